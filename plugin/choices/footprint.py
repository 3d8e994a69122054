"""Where a raster layer lies, and how its map units measure on the ground."""

from __future__ import annotations

import math
from dataclasses import dataclass

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsDistanceArea,
    QgsGeometry,
    QgsPointXY,
    QgsRasterLayer,
    QgsRectangle,
)

from ...errors import TerraDeltaError


@dataclass(frozen=True)
class Footprint:
    crs: QgsCoordinateReferenceSystem
    extent: QgsRectangle
    pixel: float | None
    """A file's pixel in map units."""

    @classmethod
    def of(cls, layer: QgsRasterLayer) -> Footprint:
        pixel = math.sqrt(layer.rasterUnitsPerPixelX() * layer.rasterUnitsPerPixelY())
        return cls(layer.crs(), layer.extent(), pixel if layer.providerType() == "gdal" else None)

    def metres_per_unit(self, place: QgsPointXY) -> float:
        measure = QgsDistanceArea()
        measure.setSourceCrs(self.crs, QgsCoordinateTransformContext())
        measure.setEllipsoid("EPSG:7030")
        step = 1e-4 if self.crs.isGeographic() else 10.0
        ends = (QgsPointXY(place.x() + step, place.y()), QgsPointXY(place.x(), place.y() + step))
        return math.sqrt(math.prod(measure.measureLine(place, end) for end in ends)) / step

    def bring(self, geometry: QgsGeometry, crs: QgsCoordinateReferenceSystem) -> QgsGeometry:
        """A geometry from `crs` into this footprint's."""
        moved = geometry.densifyByCount(8)
        try:
            moved.transform(QgsCoordinateTransform(crs, self.crs, QgsCoordinateTransformContext()))
        except QgsCsException as error:
            raise TerraDeltaError("The area cannot be placed on the web layer; draw a smaller one.") from error
        return moved.makeValid()
