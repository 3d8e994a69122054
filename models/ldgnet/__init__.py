"""LDGNet, the Lightweight Difference Guiding Network. Equation numbers are the paper's."""
