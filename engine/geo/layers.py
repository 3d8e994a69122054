"""Finding the polygons in a vector file as people send it: zipped, in a KML's folders, or among other layers."""

import os
import warnings
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError, GeometryError

from ...errors import TerraDeltaError
from .mixed_layers import list_flattened, read_flattened
from .plain_path import plain_path

SUFFIXES = (".shp", ".gpkg", ".geojson", ".kml", ".fgb")
"""Of the files that are looked for in a ZIP."""
COORDINATE_COLUMNS = {"X_POSSIBLE_NAMES": "lon,long,lng,longitude", "Y_POSSIBLE_NAMES": "lat,latitude"}


@dataclass(frozen=True)
class Layer:
    path: str
    member: str
    """Its file, if the path is that of a ZIP."""
    index: int
    """It is read by its place in the file, for KML's folders may share a name."""
    name: str
    geometry_type: str
    by_columns: bool = False
    """Whether it is a table whose points are given by columns of longitude and latitude."""

    def read(self, read: Callable[..., Any], **options: Any) -> Any:
        """With one of pyogrio's functions. GDAL warns of heights and unclosed rings, which callers mend."""
        options |= COORDINATE_COLUMNS if self.by_columns else {}
        with plain_path(self.path) as file, warnings.catch_warnings(action="ignore"):
            source = _inside(file, self.member)
            try:
                return read(source, layer=self.index, **options)
            except GeometryError:
                return read_flattened(read, source, self.name, **options)


def layers_of(path: str) -> list[Layer]:
    """Those that have shapes. Raises DataSourceError if it is no vector file."""
    with plain_path(path) as file:
        layers = [
            Layer(path, member, index, name, kind)
            for member in _members(file)
            for index, (name, kind) in enumerate(_listed(_inside(file, member)))
            if kind
        ]
    if layers or not path.lower().endswith(".csv"):
        return layers
    table = Layer(path, "", 0, PurePosixPath(path).stem, "Point", by_columns=True)
    return [table] if table.read(pyogrio.read_info, encoding="ISO-8859-1")["geometry_type"] else []


def polygon_layers(path: str, name: str | None = None, *, or_points: bool = False) -> list[Layer]:
    """The one that is named or meant; or all the folders of a KML or KMZ file, which count as one."""
    unwanted = ("Line",) if or_points else ("Line", "Point")
    layers = [own for own in layers_of(path) if not any(kind in own.geometry_type for kind in unwanted)]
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
