"""What is particular to training and scoring change models."""
