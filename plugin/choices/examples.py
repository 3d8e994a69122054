"""Features that each have a class, as examples to learn from or as a reference."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsField,
    QgsGeometry,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from ...engine.job import Labelled
from ...errors import TerraDeltaError
from ...models.legends import class_name, group_by_class
from .areas import Region


@dataclass(frozen=True)
class Examples:
    """A snapshot, unsaved edits included. It is taken on the main thread, and read on a task's."""

    source: Any
    crs: QgsCoordinateReferenceSystem
    field: str
    labels: dict[str, str]

    @classmethod
    def of_layer(cls, layer: QgsVectorLayer, field: str) -> Examples:
        return replace(cls.of_source(layer, field), source=QgsVectorLayerFeatureSource(layer))

    @classmethod
    def of_source(cls, source: Any, field: str) -> Examples:
        if (index := source.fields().lookupField(field)) < 0:
            raise TerraDeltaError("Choose the field of {name} that holds the class.", name=source.sourceName())
        return cls(source, source.sourceCrs(), field, labels_of(source.fields().at(index)))

    def by_class(self) -> dict[str, list[QgsGeometry]]:
        return group_by_class(
            (name_of(feature[self.field], self.labels), QgsGeometry(feature.geometry().constGet().segmentize()))
            for feature in self.source.getFeatures(QgsFeatureRequest())
            if feature.hasGeometry()
        )

    def labelled(self) -> Labelled:
        return {name: Region(self.crs, shapes.copy).area() for name, shapes in self.by_class().items()}


def name_of(value: object, labels: dict[str, str] | None = None) -> str:
    """Empty for QGIS's NULL."""
    name = class_name(value) if isinstance(value, (str, int, float)) else ""
    return (labels or {}).get(name, name)


def labels_of(field: QgsField) -> dict[str, str]:
    """What the field's value map shows for each code."""
    widget = field.editorWidgetSetup()
    listed = (widget.type() == "ValueMap" and widget.config().get("map")) or []
    entries = [listed] if isinstance(listed, dict) else listed  # QGIS takes either
    return {code: name_of(label) for own in entries for label, value in own.items() if (code := name_of(value))}
