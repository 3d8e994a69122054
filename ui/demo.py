"""What `make demo` shows when QGIS opens."""

from __future__ import annotations

import json
from pathlib import Path

from qgis.core import QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QDockWidget
from qgis.utils import iface, plugins

from ..engine.results.files import RECORD
from ..plugin.layers import add_run


def show_demo(run: Path) -> None:
    job = json.loads((run / RECORD).read_bytes())["job"]
    for date in ("before", "after"):
        QgsProject.instance().addMapLayer(QgsRasterLayer(job[date]["path"], job[date]["name"]))
    add_run(run, "Changes: demo")
    plugins["terradelta"].show_dock()
    window = iface.mainWindow()
    window.resize(1366, 768)
    window.findChild(QDockWidget, "Browser").hide()
    window.resizeDocks([window.findChild(QDockWidget, "Layers")], [240], Qt.Orientation.Horizontal)
    iface.mapCanvas().zoomToFullExtent()
