"""Finding the polygons in a vector file as people send it: zipped, in a KML's folders, or among other layers."""

import os
import re
import warnings
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError, GeometryError

from ...errors import TerraDeltaError
from .mixed_layers import list_flattened, read_flattened
from .plain_path import plain_path
from .shape_columns import ANY_TEXT, ShapeColumns, find_shape_columns, legible

SUFFIXES = (".shp", ".gpkg", ".geojson", ".kml", ".fgb")
"""Of the files that are looked for in a ZIP."""
TEXT_TABLES, WORKBOOKS = (".csv", ".tsv"), (".xlsx", ".ods")


@dataclass(frozen=True)
class Layer:
    path: str
    member: str
    """Its file, if the path is that of a ZIP."""
    index: int
    """It is read by its place in the file, for KML's folders may share a name."""
    name: str
    geometry_type: str
    columns: ShapeColumns | None = None
    """Those that hold its shapes, if it is a text table."""

    def read(self, read: Callable[..., Any], **options: Any) -> Any:
        """With one of pyogrio's functions. GDAL warns of heights and unclosed rings, which callers mend."""
        options |= self.columns.open_options if self.columns else {}
        with plain_path(self.path) as file, warnings.catch_warnings(action="ignore"):
            source = _inside(file, self.member)
            try:
                return read(source, layer=self.index, **options)
            except GeometryError:
                return read_flattened(read, source, self.name, **options)


def layers_of(path: str) -> list[Layer]:
    """Those that have shapes. Raises DataSourceError if it is no vector file."""
    with plain_path(path) as file:
        return [
            Layer(path, member, index, name, kind)
            for member in _members(file)
            for index, (name, kind) in enumerate(_listed(_inside(file, member)))
            if kind
        ]


def polygon_layers(path: str, name: str | None = None, *, or_points: bool = False) -> list[Layer]:
    """The one that is named or meant; or all the folders of a KML or KMZ file, which count as one."""
    if path.lower().endswith(WORKBOOKS):
        raise TerraDeltaError("{path} is a workbook; save its sheet as CSV.", path=path)
    unwanted = ("Line",) if or_points else ("Line", "Point")
    found = [_text_table(path, or_points)] if path.lower().endswith(TEXT_TABLES) else layers_of(path)
    layers = [own for own in found if not any(kind in own.geometry_type for kind in unwanted)]
    if not layers:
        raise TerraDeltaError("{path} holds no polygons; give a file that does.", path=path)
    if name is None and len(layers) > 1:  # the file means what it meant before a run was exported into it
        exported = _exported_tables(layers[0])
        layers = [own for own in layers if own.name not in exported] or layers
    chosen = [own for own in layers if name in (None, own.name)]
    files = {(own.member or path).lower() for own in chosen}
    if len(chosen) == 1 or (len(files) == 1 and min(files).endswith((".kml", ".kmz"))):
        return chosen
    names = sorted(own.name for own in layers)
    raise TerraDeltaError(
        "{path} has the layers {names}; name one, as in “{path}|layername={first}”.",
        path=path,
        names=", ".join(names),
        first=names[0],
    )


def _text_table(path: str, or_points: bool) -> Layer:
    """GDAL would leave out in silence a shape that it cannot read."""
    table = Layer(path, "", 0, PurePosixPath(path).stem, "Unknown")
    about, _, _, sample = table.read(pyogrio.raw.read, read_geometry=False, max_features=100, encoding=ANY_TEXT)
    if not (columns := find_shape_columns(dict(zip(about["fields"], sample, strict=True)), or_points)):
        if table.read(pyogrio.read_info, encoding=ANY_TEXT)["geometry_type"]:  # a .csvt file beside it names them
            return table
        raise TerraDeltaError(
            "{path} needs a column of WKT, or one each for longitude and latitude, named in its first line.", path=path
        )
    layer = replace(table, geometry_type="Point" if len(columns.names) == 2 else "Unknown", columns=columns)
    shapes = layer.read(pyogrio.raw.read, columns=[], encoding=ANY_TEXT)[2]
    if lacking := [row for row, shape in enumerate(shapes) if shape is None]:
        cells = table.read(pyogrio.raw.read, columns=list(columns.names), read_geometry=False, encoding=ANY_TEXT)[3]
        for row in lacking:
            texts = [str(column[row]) for column in cells]
            if all(re.search(r"\d", text) for text in texts):
                raise TerraDeltaError(
                    "Row {row} of {path} has “{text}”, which is neither whole WKT nor decimal coordinates; correct it.",
                    row=row + 2,
                    path=path,
                    text=legible(", ".join(texts))[:60],
                )
    return layer


def _listed(source: str) -> Any:
    try:
        return pyogrio.list_layers(source)
    except GeometryError:
        return list_flattened(source)


def _exported_tables(layer: Layer) -> set[str]:
    if (layer.member or layer.path).lower().endswith(".gpkg"):
        with suppress(DataSourceError, DataLayerError), plain_path(layer.path) as file:
            listing = pyogrio.raw.read(_inside(file, layer.member), sql="SELECT table_name FROM terradelta_tables")
            return set(listing[3][0])
    return set()


def _members(path: str) -> list[str]:
    """The vector files in any folder of a ZIP, without the shadow copies that macOS adds; or else an empty name."""
    if not (path.lower().endswith(".zip") and zipfile.is_zipfile(path)):
        return [""]
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name.replace("\\", "/")) for name in archive.namelist()]
    members = [own for own in members if not own.name.startswith("._")]
    databases = sorted({own.parent for own in members if own.suffix == ".gdbtable" and own.parent.name})
    return [str(own) for own in members if own.suffix.lower() in SUFFIXES] + list(map(str, databases)) or [""]


def _inside(path: str, member: str) -> str:
    return f"/vsizip/{os.path.abspath(path)}/{member}" if member else path
