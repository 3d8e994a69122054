"""What a run leaves behind: the run folder, and the GeoPackage exported from it."""
