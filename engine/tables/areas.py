"""Reading an area, or ground by its classes, from a vector file as people save and send them."""

import numpy as np
import shapely
from pyogrio.errors import DataSourceError
from rasterio.crs import CRS

from ...errors import TerraDeltaError
from ...models.legends import class_name, group_by_class
from ..geo.grid import WGS84
from ..geo.layers import TEXT_TABLES, WORKBOOKS, layers_of
from ..geo.shapes import as_area, enclosed, repair
from ..job import CLASS_FIELDS, Area, Labelled, LayerFile
from .reading import LayerReader

MOST_STRAYS = 0.1
"""The share of a reference's features that may be points or open lines, such as a pin that was left in it."""
FEW_DEGREES = 5
"""An extent that is a large area in degrees, and none to speak of in metres or pixels."""


def is_vector(path: str) -> bool:
    """A damaged one is still no raster."""
    file = LayerFile.at(path).path
    if file.lower().endswith((".geojson", ".json", ".shp", ".kml", ".kmz", ".parquet", *TEXT_TABLES, *WORKBOOKS)):
        return True
    try:
        return bool(layers_of(file))
    except DataSourceError:
        return False


def read_area(path: str, is_reference: bool = False) -> Area:
    """All the polygons of a vector file's layer. A reference may be empty, but must not stand for more than those."""
    layer = LayerReader(LayerFile.at(path), [])
    features = layer.features()
    if not np.isfinite(shapely.get_coordinates(features)).all():
        raise TerraDeltaError("{path} has coordinates that are not numbers; correct or remove them.", path=path)
    if is_reference or 2 not in shapely.get_dimensions(features):  # beside a site's polygon, a loop is a track
        features = enclosed(features)
    shape = repair(shapely.GeometryCollection(list(features[shapely.is_geometry(features)])))
    if shape.is_empty and not (is_reference and not len(features)):
        raise TerraDeltaError("{path} holds no polygons; give a file that does.", path=path)
    strays = int(np.isin(shapely.get_dimensions(features), (0, 1)).sum())
    if is_reference and strays > max(MOST_STRAYS * len(features), 3):
        raise TerraDeltaError(
            "{path} has {count} points or open lines among its polygons; outline those changes, or remove them.",
            path=path,
            count=strays,
        )
    return as_area(shape, _likely_crs(layer))


def read_labelled(path: str, field: str | None = None) -> Labelled:
    """A layer's polygons and points, by their value in `field`. Those without a value are left out."""
    layer = LayerReader(LayerFile.at(path), [], or_points=True)
    columns = layer.attributes()
    values = columns[_class_field([name for name in columns if name != layer.key], field, path)].to_pylist()
    features = zip(map(class_name, values), enclosed(layer.features()), strict=True)
    by_class = group_by_class((name, shape) for name, shape in features if shape is not None)
    crs = _likely_crs(layer)
    return {name: as_area(shapely.GeometryCollection(shapes), crs) for name, shapes in by_class.items()}


def _likely_crs(layer: LayerReader) -> CRS | None:
    """None stands for the imagery's. GeoJSON is taken for degrees whatever it holds, and CSV states no CRS."""
    west, south, east, north = layer.bounds
    if west > 360 or east < -360 or south > 90 or north < -90:
        return None if layer.crs and layer.crs.is_geographic else layer.crs
    return layer.crs or (WGS84 if max(east - west, north - south) < FEW_DEGREES else None)


def _class_field(fields: list[str], wanted: str | None, path: str) -> str:
    """Unasked, the only field, or one with a usual name."""
    spellings = {name.casefold(): name for name in fields}
    names = [wanted.casefold()] if wanted else list(spellings) if len(fields) == 1 else CLASS_FIELDS
    if found := [spellings[name] for name in names if name in spellings]:
        return found[0]
    raise TerraDeltaError(
        "Choose the field of {path} that holds the class, from: {names}.", path=path, names=", ".join(fields) or "-"
    )
