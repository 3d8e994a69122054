"""Installing, starting and speaking to the engine."""
