"""What `make demo` shows when QGIS opens."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QDockWidget
from qgis.utils import iface, plugins

from ..engine.runs.run import Run
from ..plugin.choices.terms import DEMO
from ..plugin.runs.layers import show_run


def show_demo(run: Path) -> None:
    for image in Run.open(run).job.images.values():
        QgsProject.instance().addMapLayer(QgsRasterLayer(image.path, image.name)).setCustomProperty(DEMO, True)
    show_run(Run.open(run))
    plugins["terradelta"].show_dock()
    window = iface.mainWindow()
    window.resize(1366, 768)
    window.findChild(QDockWidget, "Browser").hide()
    window.resizeDocks([window.findChild(QDockWidget, "Layers")], [240], Qt.Orientation.Horizontal)
    iface.mapCanvas().zoomToFullExtent()
