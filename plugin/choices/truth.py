"""A layer of true changes, for measuring or teaching."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from qgis.core import QgsMapLayer, QgsVectorLayer, QgsWkbTypes

from ...errors import TerraDeltaError
from .areas import Region
from .dates import path_as_stored
from .examples import Examples


@dataclass(frozen=True)
class Truth:
    """A snapshot, which outlives its layers."""

    reference: Region | Examples | str | None
    complete_in: Region | None

    @classmethod
    def of(cls, layer: QgsMapLayer | None, complete_in: Region | None, field: str | None = None) -> Truth:
        """For land cover, `field` holds each feature's class."""
        if not isinstance(layer, QgsVectorLayer):
            return cls(None if layer is None else path_as_stored(layer), complete_in)
        if field is not None:
            return cls(Examples.of_layer(layer, field), complete_in)
        if layer.geometryType() != QgsWkbTypes.GeometryType.PolygonGeometry:
            raise TerraDeltaError("{name} holds no polygons; choose another layer.", name=layer.name())
        return cls(Region.of_layer(layer), complete_in)

    def fields(self) -> dict[str, Any]:
        """Of a job. It reads every feature, so it is for a task's thread."""
        reference: Any = self.reference
        if isinstance(reference, (Region, Examples)):
            reference = reference.area() if isinstance(reference, Region) else reference.labelled()
        return {"reference": reference, "area": self.complete_in.area() if self.complete_in else None}
