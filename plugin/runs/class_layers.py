"""The layers of teaching one's own classes: the polygons that are drawn, and the draft map."""

from __future__ import annotations

from contextlib import suppress
from itertools import count
from pathlib import Path

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsFields,
    QgsGeometry,
    QgsProject,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsVectorLayerUtils,
    QgsWkbTypes,
)

from ...engine.job import CLASS_FIELDS
from ...engine.runs.layers import categorised, paletted
from ...errors import TerraDeltaError
from ...i18n import tr
from ..choices.examples import labels_of, name_of
from ..choices.job_request import runs_folder
from .layers import adopt, open_for_writing, raster_layer, set_style, vector_layer

FIELD = "class"
_OWN_FIELDS = (QgsFields.FieldOrigin.OriginProvider, QgsFields.FieldOrigin.OriginEdit)
_DRAWN, _DRAFT = "terradelta/class-polygons", "terradelta/draft"


def unused_file(stem: str, suffix: str) -> Path:
    paths = (runs_folder() / "own-classes" / f"{stem}-{number}{suffix}" for number in count(1))
    return next(path for path in paths if not path.exists())


def new_polygon_layer(crs: QgsCoordinateReferenceSystem) -> QgsVectorLayer:
    """In a file from the start, so that no polygon is lost with QGIS."""
    path, template = unused_file("polygons", ".gpkg"), vector_layer(f"Polygon?field={FIELD}:string", "", "memory")
    template.setCrs(crs)
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerName, options.datasourceOptions = "GPKG", "polygons", ["VERSION=1.2"]
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    QgsVectorFileWriter.writeAsVectorFormatV3(template, str(path), QgsCoordinateTransformContext(), options)
    layer = vector_layer(str(path), tr("Class polygons"))
    if not layer.isValid():
        raise TerraDeltaError("{folder} cannot be written; check its access and room.", folder=path.parent)
    open_for_writing(layer)
    layer.setCrs(crs)
    layer.setCustomProperty(_DRAWN, True)
    QgsProject.instance().layerTreeRoot().insertLayer(0, QgsProject.instance().addMapLayer(layer, False))
    return layer


def likely_field(layer: QgsVectorLayer) -> str:
    """One that is named for classes, or else the first of text."""
    names = layer.fields().names()
    texts = [field.name() for field in layer.fields() if not field.isNumeric()]
    usual = [name for word in CLASS_FIELDS for name in names if name.casefold() == word]
    alike = [name for name in texts + names if FIELD in name.casefold()]
    return next(iter([name for name in usual if name.casefold() != "name"] + alike + usual + texts + names[::-1]), "")


def classes_in(layer: QgsVectorLayer, field: str, most: int) -> list[str]:
    if (index := layer.fields().indexOf(field)) < 0:
        return []
    labels = labels_of(layer.fields().at(index))
    return sorted({name_of(value, labels) for value in layer.uniqueValues(index, most)} - {""})


def colour_polygons(layer: QgsVectorLayer, colours: dict[str, str]) -> None:
    """A layer of the analyst's own keeps its style."""
    if layer.customProperty(_DRAWN):
        set_style(layer, categorised(FIELD, colours, fill=220, line=255))
        layer.triggerRepaint()


def add_polygon(
    layer: QgsVectorLayer, field: str, name: str, polygon: QgsGeometry, crs: QgsCoordinateReferenceSystem
) -> None:
    """It is saved at once, unless the analyst is editing the layer. A layer of points gets a point inside it."""
    index, editing = layer.fields().indexOf(field), layer.isEditable()
    if (value := _as_stored(layer, index, name)) is None:
        raise TerraDeltaError("The field {field} cannot hold “{name}”.", field=field, name=name)
    shown = layer.featureCount()
    polygon.transform(QgsCoordinateTransform(crs, layer.crs(), QgsProject.instance()))
    if layer.geometryType() == QgsWkbTypes.GeometryType.PointGeometry:
        polygon = polygon.pointOnSurface()
    if QgsWkbTypes.isMultiType(layer.wkbType()):
        polygon.convertToMultiType()
    feature = QgsVectorLayerUtils.createFeature(layer, polygon, {index: value})
    added = (editing or layer.startEditing()) and layer.addFeature(feature)
    if not (added and (editing or layer.commitChanges())):
        if not editing:
            layer.rollBack()
        raise TerraDeltaError("{name} cannot take another polygon; choose another layer.", name=layer.name())
    if layer.subsetString() and layer.featureCount() == shown:
        raise TerraDeltaError("The filter of {name} hides the new polygon; clear it to use that.", name=layer.name())


def _as_stored(layer: QgsVectorLayer, index: int, name: str) -> object:
    """None if the field is computed or joined, or if its type or the file's encoding cannot hold the name."""
    if index < 0 or layer.fields().fieldOrigin(index) not in _OWN_FIELDS:
        return None
    codes = {label.casefold(): code for code, label in labels_of(layer.fields().at(index)).items()}
    name = codes.get(name.casefold(), name)
    with suppress(LookupError):  # of an encoding that only Qt knows
        encoding = layer.dataProvider().encoding()
        if name.encode(encoding, "replace").decode(encoding) != name:
            return None
    with suppress(ValueError):
        return layer.fields().at(index).convertCompatible(name)
    return None


def remove_last_polygon(layer: QgsVectorLayer) -> None:
    """From a layer that `new_polygon_layer` made."""
    if is_drawn(layer) and not layer.isEditable() and layer.featureCount() and layer.startEditing():
        layer.deleteFeature(max(layer.allFeatureIds()))
        layer.commitChanges()


def is_drawn(layer: QgsVectorLayer | None) -> bool:
    return layer is not None and bool(layer.customProperty(_DRAWN))


def has_draft() -> bool:
    return any(layer.customProperty(_DRAFT) for layer in QgsProject.instance().mapLayers().values())


def show_draft(labels: Path, colours: dict[str, str], under: QgsVectorLayer | None) -> None:
    """In place of the last draft, whose file goes too."""
    project = QgsProject.instance()
    for earlier in [layer for layer in project.mapLayers().values() if layer.customProperty(_DRAFT)]:
        file = Path(earlier.source())
        project.removeMapLayer(earlier.id())
        if file.parent == labels.parent and file != labels:
            with suppress(OSError):
                file.unlink()
    layer = adopt(raster_layer(labels, tr("Your classes (draft)")), paletted(colours, 1, opacity=0.55))
    layer.setCustomProperty(_DRAFT, True)
    root = project.layerTreeRoot()
    on_top = under is not None and root.layerOrder()[:1] == [under]
    root.insertLayer(int(on_top), layer)
