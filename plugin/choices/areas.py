"""Areas from the map and from layers. They are taken on the main thread, and read on a task's."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Callable

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsGeometry,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from ...engine.job import Area
from ...errors import TerraDeltaError


@dataclass(frozen=True)
class Region:
    crs: QgsCoordinateReferenceSystem
    geometries: Callable[[], list[QgsGeometry]]

    @classmethod
    def on_map(cls, geometry: QgsGeometry, crs: QgsCoordinateReferenceSystem) -> Region:
        if geometry.isEmpty() or not math.isfinite(geometry.area()):
            raise TerraDeltaError("The map does not show a usable area; zoom to the imagery.")
        return cls(crs, lambda: [geometry])

    @classmethod
    def of_layer(cls, layer: QgsVectorLayer, selected_only: bool = False) -> Region:
        """A snapshot of the layer's features, unsaved edits included."""
        request = QgsFeatureRequest().setNoAttributes()
        if selected_only:
            if not layer.selectedFeatureCount():
                raise TerraDeltaError(
                    "Nothing is selected in {name}; select features, or use them all.", name=layer.name()
                )
            request.setFilterFids(layer.selectedFeatureIds())
        return cls.of_source(QgsVectorLayerFeatureSource(layer), layer.crs(), request)

    @classmethod
    def of_source(
        cls, source: Any, crs: QgsCoordinateReferenceSystem, request: QgsFeatureRequest | None = None
    ) -> Region:
        def geometries() -> list[QgsGeometry]:
            shapes = (
                feature.geometry()
                for feature in source.getFeatures(request or QgsFeatureRequest())
                if feature.hasGeometry()
            )
            return [QgsGeometry(shape.constGet().segmentize()) for shape in shapes]

        return cls(crs, geometries)

    def area(self) -> Area:
        parts = []
        for geometry in map(QgsGeometry, self.geometries()):
            geometry.get().dropZValue()
            geometry.get().dropMValue()
            parts.append(geometry.asWkt())
        return Area(f"GEOMETRYCOLLECTION ({', '.join(parts)})" if parts else "POLYGON EMPTY", crs_text(self.crs))


def crs_text(crs: QgsCoordinateReferenceSystem) -> str | None:
    return crs.toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED) if crs.isValid() else None
