"""A run's two dates as colour pictures, for comparing and reviewing."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection
from uuid import uuid4

from osgeo import gdal
from qgis.core import (
    QgsContrastEnhancement,
    QgsCoordinateReferenceSystem,
    QgsMultiBandColorRenderer,
    QgsProject,
    QgsRasterLayer,
    QgsRasterMinMaxOrigin,
)

from ...engine.job import Image
from ...engine.plan import Scene
from ...engine.runs.run import Run
from ...engine.scenes.part_names import JOINED, whole_of
from ...errors import TerraDeltaError
from .layers import raster_layer

PRODUCT = "terradelta/product"
"""The property of a layer that holds the path of the product which it shows."""


def layer_of_product(path: str) -> QgsRasterLayer | None:
    layers = QgsProject.instance().mapLayers().values()
    return next((layer for layer in layers if layer.customProperty(PRODUCT) == path and layer.isValid()), None)


def date_layers(run: Run, but: Collection[str] = ()) -> list[list[QgsRasterLayer]]:
    """For each date, layers that are not in the project. They look as the analyst's own do, if those are in colour."""
    return [[_date_layer(image, scene) for image, scene in date if scene.name not in but] for date in run.pictured]


def _date_layer(image: Image, scene: Scene) -> QgsRasterLayer:
    name, colours = scene.name, scene.colours or (scene.bands * 3)[:3]
    files, numbers = [band.file for band in colours], [band.index for band in colours]
    if lost := next(filter(_is_lost, files), None):  # a layer stays valid, and would show nothing
        raise _missing(name, lost)
    if shown := layer_of_product(image.path):
        return _in_plain_view(shown)
    for layer in QgsProject.instance().mapLayers().values():
        if layer.source() == image.path and layer.isValid() and _has_chosen_colours(layer, scene):
            return _in_plain_view(layer)

    layer = raster_layer(_readable(files[0]), name)
    if not layer.isValid():
        raise _missing(name, files[0])
    if len(set(files)) == 3:
        stack = _virtual(list(map(_readable, files)), separate=True, resolution="highest", bandList=[1])
        layer, numbers = raster_layer(stack, name), [1, 2, 3]
    if len(set(numbers)) == 3:
        renderer = QgsMultiBandColorRenderer(layer.dataProvider(), *numbers)
        renderer.setAlphaBand(layer.renderer().alphaBand())
        layer.setRenderer(renderer)
        stretch = QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum
        layer.setContrastEnhancement(stretch, QgsRasterMinMaxOrigin.Limits.CumulativeCut)
    if image.crs:
        layer.setCrs(QgsCoordinateReferenceSystem(image.crs))
    return layer


def _readable(file: str) -> str:
    return _virtual(_parts_of(file)) if file.startswith(JOINED) else file


def _virtual(files: list[str], **options: object) -> str:
    path = f"/vsimem/terradelta-{uuid4().hex}.vrt"
    gdal.BuildVRT(path, files, **options).FlushCache()
    return path


def _is_lost(file: str) -> bool:
    if file.startswith(JOINED):
        return not _parts_of(file)
    return os.path.isabs(file) and not file.startswith("/vsi") and not os.path.exists(file)


def _missing(name: str, path: str) -> TerraDeltaError:
    return TerraDeltaError(
        "The imagery of {name} is no longer at {path}; move it back, or repair its layer's source.",
        name=name,
        path=path.removeprefix(JOINED),
    )


def _has_chosen_colours(layer: QgsRasterLayer, scene: Scene) -> bool:
    """Not if it shows its first three bands, as QGIS does unasked, while true colour lies in others."""
    if not isinstance(renderer := layer.renderer(), QgsMultiBandColorRenderer):
        return False
    shown = [renderer.redBand(), renderer.greenBand(), renderer.blueBand()]
    return shown != [1, 2, 3] or not scene.colours or shown == [band.index for band in scene.colours]


def _in_plain_view(layer: QgsRasterLayer) -> QgsRasterLayer:
    """A copy that shows at any scale and time, however the analyst has hidden the layer."""
    copy = layer.clone()
    copy.setScaleBasedVisibility(False)
    copy.temporalProperties().setIsActive(False)
    copy.setOpacity(1)
    return copy


def _parts_of(whole: str) -> list[str]:
    folder = posixpath.dirname(whole.removeprefix(JOINED))
    files = (posixpath.join(folder, name) for name in gdal.ReadDir(folder) or [])
    return sorted(file for file in files if whole_of(file) == whole)
