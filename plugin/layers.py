"""Putting a run on the map: its outlines while it lasts, then its layer group."""

from __future__ import annotations

import time
from pathlib import Path

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ..engine.events import Found
from ..engine.results.files import CHANGES, LAYERS, RECORD, style_file

_OURS = "terradelta/result"
MOST_LIVE = 200_000
"""Outlines held in memory while a run lasts."""


def add_run(run: Path, title: str) -> None:
    project = QgsProject.instance()
    root = project.layerTreeRoot()
    taken = {group.name() for group in root.findGroups()}
    names = (title if number == 1 else f"{title} ({number})" for number in range(1, len(taken) + 2))
    group = root.insertGroup(0, next(name for name in names if name not in taken))
    for name, file in LAYERS.items():
        if file == CHANGES:
            layer = _vector_layer(f"{run / file}|layername={name}", name.capitalize(), "ogr")
        else:
            options = QgsRasterLayer.LayerOptions(loadDefaultStyle=False)
            options.skipCrsValidation = True
            layer = QgsRasterLayer(str(run / file), name.capitalize(), "gdal", options)
        node = group.addLayer(_adopt(layer, name))
        node.setItemVisibilityChecked(name != "probability")
        node.setExpanded(False)


def is_result(layer: QgsMapLayer) -> bool:
    return bool(layer.customProperty(_OURS))


def run_of(layer: QgsMapLayer | None) -> Path | None:
    """The run folder that a result layer comes from."""
    if layer is None or not is_result(layer):
        return None
    folder = Path(layer.source().split("|layername=")[0]).parent
    return folder if (folder / RECORD).is_file() else None


class LiveOutlines:
    """A scratch layer of what a run has found so far. The analyst may remove it at any time."""

    def __init__(self) -> None:
        self._id, self._next_repaint = "", 0.0

    def add(self, found: Found) -> None:
        project = QgsProject.instance()
        if not self._id:
            layer = _vector_layer("Polygon?index=yes", "Changes so far (unfinished)", "memory")
            layer.setCrs(QgsCoordinateReferenceSystem.fromWkt(found.crs or ""))
            layer.setCustomProperty("skipMemoryLayersCheck", 1)
            project.layerTreeRoot().insertLayer(0, _adopt(layer, "changes"))
            self._id = layer.id()
        layer = project.mapLayer(self._id)
        if layer is None or layer.featureCount() > MOST_LIVE:
            return
        features = [QgsFeature() for _ in found.polygons]
        for feature, polygon in zip(features, found.polygons):
            geometry = QgsGeometry()
            geometry.fromWkb(bytes.fromhex(polygon))
            feature.setGeometry(geometry)
        layer.dataProvider().addFeatures(features)
        if time.monotonic() >= self._next_repaint:  # less often as they pile up, or drawing would starve the engine
            self._next_repaint = time.monotonic() + 1 + layer.featureCount() / 2000
            layer.updateExtents()
            layer.triggerRepaint()

    def remove(self) -> None:
        if self._id:
            QgsProject.instance().removeMapLayer(self._id)
        self._id, self._next_repaint = "", 0.0


def _vector_layer(source: str, name: str, provider: str) -> QgsVectorLayer:
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True  # results of plain pictures have no CRS
    return QgsVectorLayer(source, name, provider, options)


def _adopt(layer: QgsMapLayer, style: str) -> QgsMapLayer:
    layer.loadNamedStyle(str(style_file(style)))
    layer.setCustomProperty(_OURS, True)
    return QgsProject.instance().addMapLayer(layer, False)
