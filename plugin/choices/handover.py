"""What the analyst adds to a run in handing it over. It is taken on the main thread, and read on a task's."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Callable

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsFeatureIterator,
    QgsFeatureRequest,
    QgsFields,
    QgsProcessingFeatureSource,
    QgsProject,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
    QgsWkbTypes,
)

from ...engine.events import Outcome
from ...engine.job import Handover, Job, LayerFile
from ...engine.runs.run import Run
from ...errors import TerraDeltaError
from ..engine.client import Engine
from ..runs.layers import raster_layer
from ..task import Watcher


@dataclass(frozen=True)
class LayerCopy:
    """A layer as QGIS shows it, whatever its source: with its filter, joins, encoding, CRS and unsaved edits."""

    name: str
    fields: QgsFields
    crs: QgsCoordinateReferenceSystem
    features: Callable[[], QgsFeatureIterator]

    @classmethod
    def of(cls, source: QgsVectorLayer | QgsProcessingFeatureSource, near: Run | None = None) -> LayerCopy:
        """A register of a whole country is wanted only `near` the run."""
        request, crs = QgsFeatureRequest(), source.sourceCrs()
        if near and crs.isValid():
            ground = raster_layer(near.map_file, "")
            with suppress(QgsCsException):
                to_layer = QgsCoordinateTransform(ground.crs(), crs, QgsProject.instance())
                request.setFilterRect(to_layer.transformBoundingBox(ground.extent().scaled(1.2)))
        if isinstance(source, QgsVectorLayer):
            snapshot = QgsVectorLayerFeatureSource(source)
            return cls(source.name(), source.fields(), crs, lambda: snapshot.getFeatures(request))
        return cls(source.sourceName(), source.fields(), crs, lambda: source.getFeatures(request))

    def save(self, path: Path) -> LayerFile:
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName = "GPKG"
        options.layerOptions = ["FID=terradelta_row", "GEOMETRY_NAME=terradelta_shape", "SPATIAL_INDEX=NO"]
        writer = QgsVectorFileWriter.create(
            str(path), self.fields, QgsWkbTypes.Type.Unknown, self.crs, QgsCoordinateTransformContext(), options
        )
        if writer.hasError() or not writer.addFeatures(self.features()):
            raise TerraDeltaError("{name} cannot be copied: {reason}", name=self.name, reason=writer.errorMessage())
        del writer  # which closes the file
        return LayerFile(str(path), name=self.name)


@dataclass(frozen=True)
class HandoverRequest:
    zones: LayerCopy | None = None
    zone_id: str | None = None
    register: LayerCopy | None = None
    unit: str | None = None
    title: str | None = None

    def run(self, job: Callable[[Handover], Job], engine: Engine, watcher: Watcher) -> Outcome:
        with TemporaryDirectory() as folder:
            zones = self.zones.save(Path(folder, "zones.gpkg")) if self.zones else None
            register = self.register.save(Path(folder, "register.gpkg")) if self.register else None
            return engine.run(job(Handover(zones, self.zone_id, register, self.unit, self.title)), watcher)
