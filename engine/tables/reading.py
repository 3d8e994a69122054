"""Reading a polygon layer as users have it: in any format and encoding, and with whatever is wrong with its rings."""

import codecs
import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyogrio
import shapely
from numpy.typing import NDArray
from pyarrow import compute
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

from ...errors import TerraDeltaError
from ...i18n import tr
from ...redact import redact_all
from ..geo.grid import WGS84
from ..geo.layers import Layer, polygon_layers
from ..geo.shape_columns import ANY_TEXT
from ..geo.shapes import enclosed, parse_crs, polygonal
from ..job import LayerFile
from .formats import FORMATS, GEOPARQUET
from .geoparquet import read_geoparquet
from .table import Columns, free_name

ROW_NUMBERS = ("", "fid", "ogc_fid", "terradelta_row")
"""A key of another name is one of the user's attributes."""
KML_SETTINGS = {"timestamp", "begin", "end", "altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon"}
WESTERN = "cp1252"

Bounds = tuple[float, float, float, float]


class LayerReader:
    """`notes` gains what the analyst should know of how the layer was read."""

    def __init__(self, source: LayerFile, notes: list[str], or_points: bool = False) -> None:
        self._source, self._notes = source, notes
        self.name = source.name or Path(source.path).name
        self.crs: CRS | None
        self._whole: pa.Table | None = None
        if FORMATS.get(Path(source.path).suffix.lower()) == GEOPARQUET:
            self._whole, self._shapes, self.crs = read_geoparquet(source.path)
            self.bounds: Bounds = tuple(shapely.total_bounds([*self._shapes, shapely.Polygon()]))
            return
        try:
            self._layers = polygon_layers(source.path, source.layer, or_points=or_points)
        except (DataSourceError, DataLayerError):
            raise self._unreadable() from None
        options = {"force_total_bounds": True, "encoding": ANY_TEXT}
        self._abouts = {layer: self._read(layer, pyogrio.read_info, **options) for layer in self._layers}
        self._about = self._abouts[self._layers[0]]
        self.crs = parse_crs(self._about["crs"]) if self._about["crs"] else None
        extents = np.array([about["total_bounds"] or (np.nan,) * 4 for about in self._abouts.values()])
        self.bounds = (*np.fmin.reduce(extents[:, :2]), *np.fmax.reduce(extents[:, 2:]))
        if (columns := self._layers[0].columns) and columns.in_degrees:
            belies_prj = self.crs and self.crs.is_projected and np.abs(self.bounds).max() <= 360
            self.crs = self.crs if self.crs and not belies_prj else WGS84

    def shapes(self) -> NDArray[Any]:
        """Valid and flat; empty for a feature without a polygon."""
        return self.shapes_and_points()[0]

    def shapes_and_points(self, near: shapely.Geometry | None = None) -> tuple[NDArray[Any], NDArray[Any]]:
        """With the points of the features that have nothing else. Those that are not `near` may be left out."""
        features = self.features(near)
        return polygonal(enclosed(features)), shapely.get_parts(features[shapely.get_dimensions(features) == 0])

    def features(self, near: shapely.Geometry | None = None) -> NDArray[Any]:
        """As they are stored, but flat."""
        if self._whole is not None:
            return np.asarray(shapely.force_2d(self._shapes))
        options: dict[str, Any] = {"columns": [], "force_2d": True, "mask": near, "encoding": ANY_TEXT}
        outlines = np.concatenate([self._read(layer, pyogrio.raw.read, **options)[2] for layer in self._layers])
        return np.asarray(shapely.from_wkb(outlines, on_invalid="fix"))

    @property
    def full_name(self) -> str:
        """For a page that is handed over: with the layer, if the file has several, and without an address's secrets."""
        file = Path(redact_all(self._source.path)).name
        return self._source.name or (f"{file} ({self._source.layer})" if self._source.layer else file)

    @property
    def key(self) -> str:
        """The attribute that numbers the rows, if any does."""
        return "" if self._whole is not None else str(self._about["fid_column"])

    def attributes(self) -> Columns:
        table = self._whole
        if table is None:
            table = pa.concat_tables(map(self._attribute_table, self._layers), promote_options="permissive")
        columns: Columns = {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            columns[free_name(name or "field", columns)] = _plain(column.combine_chunks())
        if self._whole is None and "KML" in self._about["driver"]:
            return {name: column for name, column in columns.items() if name not in KML_SETTINGS}
        return columns

    def metadata(self) -> dict[str, str]:
        return dict(self._about["layer_metadata"] or {})

    def _attribute_table(self, layer: Layer) -> pa.Table:
        if self._source.encoding:
            return self._decoded(layer, self._source.encoding)
        try:
            table = self._table(layer)
            table.validate(full=True)
            return table
        except (pa.ArrowInvalid, UnicodeDecodeError):
            self._notes.append(
                tr(
                    "{name} does not say how its text is encoded, so it was read as Western European. "
                    "If its letters look wrong, give the encoding.",
                    name=self.name,
                )
            )
            return self._decoded(layer, WESTERN)

    def _decoded(self, layer: Layer, encoding: str) -> pa.Table:
        try:
            codecs.lookup(encoding)
        except LookupError as error:
            raise TerraDeltaError("{name} is no encoding; give one such as cp1251.", name=encoding) from error
        if self._about["driver"] == "ESRI Shapefile":  # the only format that GDAL decodes as it is told
            return self._table(layer, encoding=encoding)
        about, _, _, values = self._read(layer, pyogrio.raw.read, read_geometry=False, encoding=encoding)
        return pa.table([pa.array(column, from_pandas=True) for column in values], list(about["fields"]))

    def _table(self, layer: Layer, **options: Any) -> pa.Table:
        key, fields = self._abouts[layer]["fid_column"], self._abouts[layer]["fields"]
        is_attribute = key.lower() not in ROW_NUMBERS and key not in fields
        if not (is_attribute or len(fields)):
            return pa.table({})
        _, table = self._read(layer, pyogrio.raw.read_arrow, read_geometry=False, return_fids=is_attribute, **options)
        return table.select(range(is_attribute + len(fields)))  # some drivers give the shapes all the same

    def _read(self, layer: Layer, read: Any, **options: Any) -> Any:
        try:
            return layer.read(read, **options)
        except (DataSourceError, DataLayerError, OSError):  # whose message repeats an address with its token
            raise self._unreadable() from None

    def _unreadable(self) -> TerraDeltaError:
        return TerraDeltaError(
            "{path} cannot be read as polygons; check that it is there, with all its files.", path=self._source.path
        )


def _plain(column: pa.Array) -> pa.Array:
    """In a type that every format can hold. Lists and the like become JSON."""
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_nested(kind):
        values = column.to_pylist()
        texts = [None if value is None else json.dumps(value, ensure_ascii=False, default=str) for value in values]
        return pa.array(texts, pa.string())
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return pa.array([None if value is None else value.hex() for value in column.to_pylist()], pa.string())
    if pa.types.is_decimal(kind):
        return column.cast(pa.float64() if kind.scale else pa.string())
    if pa.types.is_float32(kind):  # or 0.1 would be written as 0.10000000149
        column = column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(kind):  # one NaN would turn a spreadsheet's column into text
        return compute.if_else(compute.is_nan(column), None, column)
    is_text = pa.types.is_large_string(kind) or pa.types.is_null(kind) or pa.types.is_time(kind)
    return column.cast(pa.string()) if is_text else column
