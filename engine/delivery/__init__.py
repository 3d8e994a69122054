"""What an analyst hands over: the GeoPackage and the report."""
