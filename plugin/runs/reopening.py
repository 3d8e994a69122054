"""Letting go of files that are replaced, and opening the new ones in the same layers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from qgis.core import QgsDataProvider, QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.PyQt.QtXml import QDomDocument, QDomElement

from ...engine.runs.access import finish_interrupted
from ...engine.runs.files import SIDECARS
from ...errors import TerraDeltaError
from .layers import file_of

BLANK = (
    '<VRTDataset rasterXSize="1" rasterYSize="1"><GeoTransform>0,1,0,1,0,-1</GeoTransform>'
    '<VRTRasterBand dataType="Float32" band="1"/></VRTDataset>'
)
"""A raster that needs no file."""
_TICKET = "terradelta/released"
"""The property by which a layer gets its source back, as does any duplicate that was made of it meanwhile."""


class Released:
    """Windows cannot replace an open file, and QGIS keeps to the old one until every layer has let go of it."""

    def __init__(self) -> None:
        self._sources: dict[str, tuple[Path, str, str]] = {}

    def let_go(self, layers: Sequence[QgsMapLayer], raster_stand_in: str = BLANK) -> None:
        if any(layer.isEditable() for layer in layers):
            raise TerraDeltaError("The changes are being edited; save or discard the edits first.")
        for layer in layers:
            drop_stray_log(file_of(layer))
            if not self._sources:
                QgsProject.instance().writeMapLayer.connect(self._save_own_source)
            layer.setCustomProperty(_TICKET, ticket := uuid4().hex)
            self._sources[ticket] = (file_of(layer), layer.source(), layer.providerType())
            stand_in = ("Polygon", "memory") if isinstance(layer, QgsVectorLayer) else (raster_stand_in, "gdal")
            _point_at(layer, *stand_in)

    def reopen(self) -> None:
        """A layer whose file is gone leaves the map."""
        project, sources, self._sources = QgsProject.instance(), self._sources, {}
        if sources:
            project.writeMapLayer.disconnect(self._save_own_source)
        for layer in [layer for layer in project.mapLayers().values() if layer.customProperty(_TICKET, "") in sources]:
            file, source, provider = sources[layer.customProperty(_TICKET)]
            layer.removeCustomProperty(_TICKET)
            if _is_gone(file):
                project.removeMapLayer(layer.id())
            else:
                _point_at(layer, source, provider)

    def _save_own_source(self, layer: QgsMapLayer, saved: QDomElement, document: QDomDocument) -> None:
        """A project that is saved meanwhile must not keep the stand-in."""
        if own := self._sources.get(layer.customProperty(_TICKET, "")):
            _, source, provider = own
            path, *options = source.split("|")
            source = "|".join([QgsProject.instance().writePath(path), *options])
            for tag, text in (("datasource", source), ("provider", provider)):
                element = saved.firstChildElement(tag)
                element.replaceChild(document.createTextNode(text), element.firstChild())


def identity(file: Path) -> int | None:
    """It stays as a file is edited, and differs once that is replaced. None if there is no such file."""
    try:
        return file.stat().st_ino
    except OSError:
        return None


def drop_stray_log(file: Path) -> None:
    """GDAL, on closing a GeoPackage that was deleted without its log, would leave an empty file in its place."""
    if _is_gone(file):
        for suffix in SIDECARS:
            Path(f"{file}{suffix}").unlink(missing_ok=True)


def _is_gone(file: Path) -> bool:
    """And not just on its way, as a job moves its files in."""
    with suppress(TerraDeltaError):
        finish_interrupted(file.parent)
        return not file.is_file()
    return False


def _point_at(layer: QgsMapLayer, source: str, provider: str) -> None:
    """The layer keeps its id, so the analyst's style and layouts still hold."""
    crs = layer.crs()
    layer.setDataSource(source, layer.name(), provider, QgsDataProvider.ProviderOptions())
    layer.setCrs(crs)
    layer.triggerRepaint()
