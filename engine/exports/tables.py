"""Telling an export's tables from the analyst's own in a GeoPackage. Standard library only.

Each table that we write is listed in `terradelta_tables`, with what it is part of and a checksum.
"""

from __future__ import annotations

import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

RUN, STYLES, LISTING = "run", "layer_styles", "terradelta_tables"
EXPORT, SUMMARY = "export", "summary"
"""The kinds of product that consist of tables."""
OUR_STYLE = "styleName = f_table_name AND description = ''"
"""QGIS gives a description to each style that the analyst saves."""
GEOPACKAGE_1_2 = 10200
PATIENCE = 20
"""Seconds to wait for another program's lock."""

_UNLISTED_RECORDS = {"accuracy": {"json"}, "transitions": {"changes", "area_m2"}, "sample": {"stratum", "stratum_area"}}
_UNLISTED_RASTERS = ("errors", "gradcam", "mask", "probability", "labels", "labels_before", "labels_after")
_UNLISTED_LAYERS = ("area", "review", "changes", "label_polygons", *_UNLISTED_RASTERS)
"""What an export could hold before it listed its tables. A record is known by these columns, a layer by its style."""


def is_geopackage(path: Path) -> bool:
    if not path.is_file():
        return False
    with closing(sqlite3.connect(path, PATIENCE)) as database:
        try:
            return "gpkg_contents" in tables_of(database)
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):  # locked or unreadable, which says nothing of what it is
                raise
            return False


def version_for(path: Path) -> int:
    """The version of GeoPackage that an export into this file must follow. QGIS 3.22 warns of any after 1.2."""
    if not is_geopackage(path):
        return GEOPACKAGE_1_2
    with closing(sqlite3.connect(path, PATIENCE)) as database:
        return max(int(database.execute("PRAGMA user_version").fetchone()[0]), GEOPACKAGE_1_2)


def holds_export(path: Path, kind: str = EXPORT) -> bool:
    if not is_geopackage(path):
        return False
    with closing(sqlite3.connect(path, PATIENCE)) as database:
        return bool(products_in(database, kind))


def products_in(database: sqlite3.Connection, kind: str) -> dict[str, str]:
    """The label of each, in the order of their prefixes."""
    listed = {prefix: label for _, label, prefix, _ in _listed(database) if _kind(label) == kind}
    labels = dict.fromkeys(_unlisted_prefixes(database) if kind == EXPORT else [], EXPORT) | listed
    return {prefix: labels[prefix] for prefix in sorted(labels, key=_numbered)}


def written_tables(database: sqlite3.Connection, kind: str, prefix: str) -> dict[str, bool]:
    """Those of such a product that are still there, and whether each has been edited since."""
    listed = (row for row in _listed(database) if (_kind(row[1]), row[2]) == (kind, prefix))
    edited = {name: checksum(database, name) != state for name, *_, state in listed}
    return edited or _unlisted_tables(database, prefix)


def list_tables(database: sqlite3.Connection, label: str, prefix: str) -> None:
    """Note in a new file that all its tables are ours."""
    rows = [(name, label, prefix, checksum(database, name)) for name in layers_in(database)]
    execute(database, "CREATE TABLE {} (table_name TEXT, product TEXT, prefix TEXT, checksum TEXT)", LISTING)
    for row in rows:
        execute(database, "INSERT INTO {} VALUES (?, ?, ?, ?)", LISTING, values=row)


def checksum(database: sqlite3.Connection, table: str) -> str:
    crc = 0
    for row in execute(database, "SELECT * FROM main.{} ORDER BY rowid", table):
        blobs = [value for value in row if isinstance(value, bytes)]
        others = [value for value in row if not isinstance(value, bytes)]
        crc = zlib.crc32(b"".join([ascii(others).encode(), *blobs]), crc)
    return f"crc32:{crc:08x}"


def layers_in(database: sqlite3.Connection) -> list[str]:
    return [name for (name,) in database.execute("SELECT table_name FROM main.gpkg_contents") if name != STYLES]


def tables_of(database: sqlite3.Connection) -> set[str]:
    return {name.lower() for (name,) in database.execute("SELECT name FROM main.sqlite_master WHERE type != 'trigger'")}


def columns_of(database: sqlite3.Connection, schema: str, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?, ?)", (table, schema))]


def execute(database: sqlite3.Connection, statement: str, *names: str, values: tuple[Any, ...] = ()) -> sqlite3.Cursor:
    """Run a statement in which each {} stands for a quoted name."""
    return database.execute(statement.format(*('"' + name.replace('"', '""') + '"' for name in names)), values)


def _kind(label: str) -> str:
    return label.split()[0]


def _listed(database: sqlite3.Connection) -> list[tuple[str, str, str, str]]:
    if LISTING not in tables_of(database):
        return []
    query = "SELECT table_name, product, prefix, checksum FROM main.{} JOIN main.gpkg_contents USING (table_name)"
    return execute(database, query, LISTING).fetchall()


def _unlisted_prefixes(database: sqlite3.Connection) -> list[str]:
    """An export of 0.3.0 is known by its record."""
    listed = {name for name, *_ in _listed(database)}
    records = [name for name in layers_in(database) if name.endswith(RUN) and name not in listed]
    query = """SELECT 1 FROM main.{} WHERE json LIKE '%"terradelta":%'"""
    ours = [
        name for name in records if "json" in _columns(database, name) and execute(database, query, name).fetchall()
    ]
    return [name.removesuffix(RUN) for name in ours]


def _unlisted_tables(database: sqlite3.Connection, prefix: str) -> dict[str, bool]:
    """An export of 0.3.0 wrote a raster last, so whatever changed after its rasters was edited."""
    changed = dict(database.execute("SELECT table_name, last_change FROM main.gpkg_contents"))
    styles = f"SELECT f_table_name FROM main.{STYLES} WHERE {OUR_STYLE}"  # nosec B608
    styled = {name for (name,) in database.execute(styles)} if STYLES in changed else set()
    own = [RUN, *(name for name in _UNLISTED_LAYERS if prefix + name in styled and prefix + name in changed)]
    own += [name for name, columns in _UNLISTED_RECORDS.items() if columns <= _columns(database, prefix + name)]
    ended = max(changed[prefix + name] for name in own if name in (RUN, *_UNLISTED_RASTERS))
    return {prefix + name: changed[prefix + name] > ended for name in own}


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    return set(columns_of(database, "main", table))


def _numbered(prefix: str) -> tuple[int, str]:
    return len(prefix), prefix
