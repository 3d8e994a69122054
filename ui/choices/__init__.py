"""The panels that set a run up."""
