"""The land-cover classifiers of Papoutsis et al. (2023). `zoo` builds them by name."""
