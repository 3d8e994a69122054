"""Showing a new threshold at once, while the engine's new outlines follow."""

from __future__ import annotations

from string import Template

from qgis.core import QgsDataProvider, QgsLayerTreeLayer, QgsMapLayer, QgsProject
from qgis.PyQt.QtXml import QDomDocument, QDomElement

from ...engine.runs.files import CHANGES, ERRORS, MASK, PROBABILITY
from ...engine.runs.layers import Layer, stock_style
from ...engine.runs.run import Run
from ...engine.runs.severity import RASTER as SEVERITY
from ...errors import TerraDeltaError
from ...i18n import tr
from .layers import add_layer, find_layer, layers_in, remove_layers, set_style

JUST_UNDER = 1e-4
BLANK = (
    '<VRTDataset rasterXSize="1" rasterYSize="1"><GeoTransform>0,1,0,1,0,-1</GeoTransform>'
    '<VRTRasterBand dataType="Float32" band="1"/></VRTDataset>'
)
"""A raster that needs no file."""


class TuningPreview:
    """Paints the probabilities in the mask's place, and lets go of the files that the engine is about to replace."""

    def __init__(self) -> None:
        self._painted, self._threshold = "", 1.0
        self._sources: dict[str, tuple[str, str]] = {}
        self._filters: dict[str, str] = {}
        self._hidden: list[str] = []

    def show(self, run: Run, threshold: float, min_area: float) -> None:
        self._threshold = threshold
        changes, mask = find_layer(run, CHANGES), find_layer(run, MASK)
        if changes is not None and not changes.isEditable():
            own = self._filters.setdefault(changes.id(), changes.subsetString())
            large = f"{'area_m2' if run.pixel_size else 'pixels'} >= {min_area:f}"
            changes.setSubsetString(f"({own}) AND {large}" if own else large)
        for outdated in (mask, find_layer(run, SEVERITY)):
            if outdated is not None and (node := _node(outdated.id())) is not None and node.itemVisibilityChecked():
                node.setItemVisibilityChecked(False)
                self._hidden.append(outdated.id())
        style = Template(stock_style("threshold")).substitute(below=threshold - JUST_UNDER)
        if (painted := _layer(self._painted)) is None:
            self._painted = add_layer(run, Layer("", run.folder / PROBABILITY, style), tr("New threshold")).id()
        else:
            set_style(painted, style)
            painted.triggerRepaint()

    def release_changes(self, run: Run) -> None:
        """Windows cannot replace an open file, and SQLite must not find another database under its log."""
        copies = layers_in(run.folder / CHANGES)
        if any(changes.isEditable() for changes in copies):
            raise TerraDeltaError("The changes are being edited; save or discard the edits first.")
        for changes in copies:
            changes.setSubsetString(self._filters.pop(changes.id(), changes.subsetString()))
            self._let_go(changes, "Polygon", "memory")
        remove_layers(run.folder / ERRORS)  # which measured the outlines that are about to go

    def release(self, run: Run) -> None:
        """All that tuning replaces."""
        self.release_changes(run)
        looks_again = self._threshold < (run.plan.first_pass_from or 0)
        for layer in (find_layer(run, MASK), find_layer(run, SEVERITY)):
            self._let_go(layer, BLANK if looks_again else str(run.folder / PROBABILITY), "gdal")
        if looks_again:  # which replaces the probabilities too
            self._let_go(_layer(self._painted), BLANK, "gdal")
            self._let_go(find_layer(run, PROBABILITY), BLANK, "gdal")

    def _let_go(self, layer: QgsMapLayer | None, stand_in: str, provider: str) -> None:
        if layer is not None:
            if not self._sources:
                QgsProject.instance().writeMapLayer.connect(self._save_own_source)
            self._sources[layer.id()] = (layer.source(), layer.providerType())
            _point_at(layer, stand_in, provider)

    def _save_own_source(self, layer: QgsMapLayer, saved: QDomElement, document: QDomDocument) -> None:
        """A project that is saved meanwhile must not keep the stand-in."""
        if layer.id() in self._sources:
            source, provider = self._sources[layer.id()]
            path, *options = source.split("|")
            source = "|".join([QgsProject.instance().writePath(path), *options])
            for tag, text in (("datasource", source), ("provider", provider)):
                element = saved.firstChildElement(tag)
                element.replaceChild(document.createTextNode(text), element.firstChild())

    def reopen(self) -> None:
        if self._sources:
            QgsProject.instance().writeMapLayer.disconnect(self._save_own_source)
        for key, source in self._sources.items():
            if (layer := _layer(key)) is not None:
                _point_at(layer, *source)
        self._sources.clear()

    def end(self) -> None:
        self.reopen()
        for key, own in self._filters.items():
            if (layer := _layer(key)) is not None:
                layer.setSubsetString(own)
        for node in (node for node in map(_node, self._hidden) if node is not None):
            node.setItemVisibilityChecked(True)
        QgsProject.instance().removeMapLayer(self._painted)
        self._painted, self._filters, self._hidden = "", {}, []


def min_area_steps(run: Run) -> list[float]:
    """Round areas from nothing to some ten thousand pixels, and the run's own."""
    pixel = (run.pixel_size or 1) ** 2
    steps = [digit * 10.0**power for power in range(9) for digit in (1, 2, 3, 5, 7)]
    return sorted({0.0, run.plan.min_area, *(step for step in steps if pixel < step <= 40_000 * pixel)})


def _layer(key: str) -> QgsMapLayer | None:
    return QgsProject.instance().mapLayer(key)


def _node(key: str) -> QgsLayerTreeLayer | None:
    return QgsProject.instance().layerTreeRoot().findLayer(key)


def _point_at(layer: QgsMapLayer, source: str, provider: str) -> None:
    """The layer keeps its identity, so the analyst's style and layouts still hold."""
    crs = layer.crs()
    layer.setDataSource(source, layer.name(), provider, QgsDataProvider.ProviderOptions())
    layer.setCrs(crs)
    layer.triggerRepaint()
