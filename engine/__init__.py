"""Everything that runs outside QGIS: imagery, inference, results, training and the command line."""
