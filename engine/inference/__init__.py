"""Running a network over tiles: devices, runtimes and blending."""
