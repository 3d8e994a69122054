"""The side that runs inside QGIS, without widgets: tasks, the engine client and layers."""
