"""The values that an analyst told QGIS to leave out of a layer."""

from __future__ import annotations

import math

from qgis.core import QgsMultiBandColorRenderer, QgsRasterLayer, QgsRasterRange

from ...engine.job import Blank, NoData

UNBOUNDED = 1e38


def nodata_of(layer: QgsRasterLayer) -> list[NoData]:
    return [*map(_of_range, layer.dataProvider().userNoDataValues(1)), *_transparent(layer)]


def _of_range(span: QgsRasterRange) -> NoData:
    least = span.min() if math.isfinite(span.min()) else -UNBOUNDED
    most = span.max() if math.isfinite(span.max()) else UNBOUNDED
    return least if least == most else Blank([least], [most])


def _transparent(layer: QgsRasterLayer) -> list[NoData]:
    """From its list of transparent pixels. A range in that list only picks out what to look at, such as water."""
    renderer = layer.renderer()
    if renderer is None or (listed := renderer.rasterTransparency()) is None:
        return []
    bands = list(renderer.usesBands())
    if isinstance(renderer, QgsMultiBandColorRenderer):
        clear = (own for own in listed.transparentThreeValuePixelList() if own.percentTransparent == 100)
        colours = [[own.red, own.green, own.blue] for own in clear] if len(bands) == 3 else []
    else:
        clear = (own for own in listed.transparentSingleValuePixelList() if own.percentTransparent == 100)
        colours = [[own.min] for own in clear if own.min == own.max] if len(bands) == 1 else []
    return [Blank(colour, colour, bands) for colour in colours if all(map(math.isfinite, colour))]
