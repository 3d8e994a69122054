"""Writing tables in the format that a file's ending names."""

import shutil
import warnings
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyogrio
import shapely
from numpy.typing import NDArray
from pyarrow import compute

from ...errors import TerraDeltaError
from ...i18n import tr
from ..geo.grid import WGS84
from ..geo.plain_path import plain_path
from ..geo.shapes import repair, reproject, transformer
from ..geo.wrapping import intersect, is_on_earth
from . import formats
from .geoparquet import write_geoparquet
from .limits import for_csv, for_excel, for_shapefile
from .table import Columns, Table, free_name

SHAPEFILE_BYTES = 2**31
LOST_IN_CSV = r"^(0\d+|\d{16,})$"
"""Text that a spreadsheet takes for a number, and then shows otherwise."""


def write_tables(tables: dict[str, Table], path: Path) -> list[str]:
    """Make a new file; a format that holds one table gets the first. Returns what the analyst should know of it."""
    kind, first = formats.format_of(path), next(iter(tables.values()))
    if kind in (formats.GEOJSON, formats.KML) and not is_on_earth(first.crs):
        raise TerraDeltaError("{format} needs a place on Earth, and this run has none; choose another.", format=kind)
    if kind == formats.GEOPACKAGE:
        for name, table in tables.items():
            append_to_package(table, path, name)
        return []
    with TemporaryDirectory() as folder:  # under a name that every driver takes as it is
        plain = Path(folder, f"table{path.suffix.lower()}")
        notes = _write_flat(tables, plain)
        for file in list(Path(folder).iterdir()):
            shutil.move(file, path if file == plain else path.with_suffix("".join(file.suffixes)))
    if (field_list := path.with_suffix(formats.FIELD_LIST)).exists() and kind == formats.SHAPEFILE:
        notes.append(
            tr(
                "Names or texts too long for a Shapefile were shortened or split; {file} lists them.",
                file=field_list.name,
            )
        )
    return notes


def _write_flat(tables: dict[str, Table], path: Path) -> list[str]:
    name, first = next(iter(tables.items()))
    match formats.format_of(path):
        case formats.XLSX:
            for name, table in tables.items():
                _write(for_excel(table.with_coordinates().columns), path, name, "XLSX", append=path.exists())
        case formats.CSV:
            return _write_csv(first.with_coordinates().columns, path)
        case formats.SHAPEFILE:
            _write_shapefile(first, path)
        case formats.GEOJSON:
            _write_layer(_in_degrees(first), path, name, "GeoJSON", layer_options={"RFC7946": "YES"})
        case formats.KML:
            # Viewers show a description as HTML, so no attribute may become one.
            roles = {
                "NameField": free_name("name", first.columns),
                "DescriptionField": free_name("text", first.columns),
            }
            _write_layer(_in_degrees(first), path, name, "KML", dataset_options=roles)
        case formats.GEOPARQUET:
            write_geoparquet(replace(first, shapes=_or_none(first.shapes)), path)
    return []


def append_to_package(table: Table, path: Path, layer: str, several_parts: bool = True, **options: Any) -> None:
    """It makes the GeoPackage and the layer if need be."""
    names = {"FID": free_name("fid", table.columns), "GEOMETRY_NAME": geometry_name(table)}
    version = None if path.exists() else {"VERSION": "1.2"}  # QGIS 3.22 warns about later ones
    options |= {"append": path.exists(), "dataset_options": version, "layer_options": names}
    if several_parts:
        table = replace(table, shapes=_as_multipolygons(table.shapes))
    _write_layer(table, path, layer, "GPKG", "MultiPolygon" if several_parts else "Polygon", **options)


def geometry_name(table: Table) -> str:
    return free_name("geom", table.columns)


def _write_csv(columns: Columns, path: Path) -> list[str]:
    _write(for_csv(columns), path, path.stem, "CSV", layer_options={"WRITE_BOM": "YES", "LINEFORMAT": "CRLF"})
    codes = {name: column for name, column in columns.items() if column.type in (pa.string(), pa.int64())}
    at_risk = [
        name
        for name, column in codes.items()
        if compute.any(compute.match_substring_regex(column.cast(pa.string()), LOST_IN_CSV)).as_py()
    ]
    advice = tr(
        "Excel drops leading zeros and long digits from a CSV file, here in “{names}”; for Excel, save as .xlsx.",
        names=", ".join(at_risk),
    )
    return [advice] if at_risk else []


def _write_shapefile(table: Table, path: Path) -> None:
    columns, whole_names = for_shapefile(table.columns)
    _write_layer(replace(table, columns=columns), path, path.stem, "ESRI Shapefile", encoding="UTF-8")
    if max(file.stat().st_size for file in (path, path.with_suffix(".dbf"))) >= SHAPEFILE_BYTES:
        raise TerraDeltaError("A Shapefile holds at most 2 GB; choose another format.")
    if whole_names:
        listed = {"field": pa.array(list(whole_names)), "whole_name": pa.array(list(whole_names.values()))}
        _write_csv(listed, path.with_suffix(formats.FIELD_LIST))


def _write_layer(table: Table, path: Path, layer: str, driver: str, kind: str = "MultiPolygon", **options: Any) -> None:
    name, outlines = geometry_name(table), pa.array(shapely.to_wkb(_or_none(table.shapes)), pa.binary())
    options |= {"geometry_name": name, "geometry_type": kind, "crs": table.crs.to_wkt() if table.crs else None}
    _write(table.columns | {name: outlines}, path, layer, driver, **options)


def _write(columns: Columns, path: Path, layer: str, driver: str, **options: Any) -> None:
    with plain_path(path) as file, warnings.catch_warnings():
        # A Shapefile writes 15 decimals, and says this when it drops the last zeros of a large number.
        warnings.filterwarnings("ignore", r"Value -?\d{1,17}(\.\d*)? of field .* not successfully written")
        pyogrio.raw.write_arrow(pa.table(columns), file, layer=layer, driver=driver, **options)


def _in_degrees(table: Table) -> Table:
    """A shape across 180° is cut in two there, as GeoJSON's standard asks."""
    shapes = shapely.transform(table.shapes, transformer(table.crs, WGS84).transform, interleaved=False)
    west, _, east, _ = shapely.bounds(shapes).T
    for index in np.flatnonzero((east - west > 180) | (west < -180) | (east > 180)):
        whole = reproject(table.shapes[index], table.crs, WGS84)
        shapes[index] = repair(intersect(whole, shapely.box(-180, -90, 180, 90), WGS84))
    return replace(table, shapes=shapes, crs=WGS84)


def _or_none(shapes: NDArray[Any]) -> NDArray[Any]:
    return np.where(shapely.is_empty(shapes), np.array(None), shapes)


def _as_multipolygons(shapes: NDArray[Any]) -> NDArray[Any]:
    parts, owners = shapely.get_parts(shapes, return_index=True)
    multiple = np.full(len(shapes), None, object)
    return shapely.multipolygons(parts, indices=owners, out=multiple) if len(parts) else multiple
