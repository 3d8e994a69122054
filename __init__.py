"""TerraDelta: change detection for QGIS."""

from typing import Any


def classFactory(iface: Any) -> Any:
    """Build the plugin. QGIS is imported only here, so the engine can import this package too."""
    from .ui.main import TerraDeltaPlugin

    return TerraDeltaPlugin(iface)
