"""The panels and tools for a finished run."""
