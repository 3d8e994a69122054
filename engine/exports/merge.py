"""Adding one GeoPackage's layers to another in a single transaction.

GDAL commits layer by layer, so a failure would leave half an export, and replacing the file would
pull it from under a QGIS that has it open. SQLite does neither.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from ...errors import TerraDeltaError
from .layer_edits import REGISTERS, drop_layer, rename_layer
from .product import Product
from .tables import (
    LISTING,
    PATIENCE,
    STYLES,
    columns_of,
    execute,
    layers_in,
    list_tables,
    products_in,
    tables_of,
    written_tables,
)

SHARED = ("gpkg_spatial_ref_sys", "gpkg_metadata", *REGISTERS)


def seal(package: Path, product: Product) -> None:
    """Finish a product that is to be a file of its own."""
    with closing(sqlite3.connect(package)) as database, database:
        list_tables(database, product.label, "")


def merge_into(target: Path, package: Path, product: Product, overwrite: bool) -> dict[str, str]:
    """With `overwrite` it takes the place of its earlier self there. No other table is lost, nor an edited one.

    Returns the name that each layer got.
    """
    with closing(sqlite3.connect(target, PATIENCE, isolation_level=None)) as database, _transaction(database, target):
        replaced = _prefix_to_replace(database, product) if overwrite else None
        if replaced is not None:
            _remove(database, product, replaced)
        if LISTING in tables_of(database):  # rows of tables that the analyst has deleted
            execute(database, "DELETE FROM {} WHERE table_name NOT IN (SELECT table_name FROM gpkg_contents)", LISTING)
        names = _fit_package(package, database, product, replaced)
        database.execute("ATTACH ? AS new", (str(package),))
        _add_layers(database)
    return names


def _prefix_to_replace(database: sqlite3.Connection, product: Product) -> str | None:
    """That of its likeliest earlier self, or else of the only product of its kind."""
    likeness = {prefix: product.likeness(label) for prefix, label in products_in(database, product.kind).items()}
    own = [prefix for prefix in likeness if any(likeness[prefix]) or len(likeness) == 1]
    return max(own, key=likeness.__getitem__, default=None)


@contextmanager
def _transaction(database: sqlite3.Connection, target: Path) -> Iterator[None]:
    """It goes through a write-ahead log. A killed job's rollback journal would shut out programs that only read."""
    borrowed_log = database.execute("PRAGMA main.journal_mode").fetchone() != ("wal",)
    try:
        if borrowed_log:
            database.execute("PRAGMA main.locking_mode = EXCLUSIVE")  # so the log also works on a network drive
            database.execute("PRAGMA main.journal_mode = WAL").fetchall()
        database.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise TerraDeltaError(
            "Another program is writing to {target}; save its edits, and try again.", target=target
        ) from error
    try:
        with database:
            yield
    finally:
        if borrowed_log:
            with suppress(sqlite3.OperationalError):  # on a full disk the log stays, and is part of the file
                database.execute("PRAGMA main.journal_mode = DELETE").fetchall()


def _remove(database: sqlite3.Connection, product: Product, prefix: str) -> None:
    for name, edited in written_tables(database, product.kind, prefix).items():
        if edited:
            if LISTING in tables_of(database):
                execute(database, "DELETE FROM {} WHERE table_name = ?", LISTING, values=(name,))
            rename_layer(database, name, _unused_name(f"{name}_edited", 1, tables_of(database)))
        else:
            drop_layer(database, name)


def _fit_package(package: Path, target: sqlite3.Connection, product: Product, prefix: str | None) -> dict[str, str]:
    """Change the new file so that nothing in it clashes with the target. Without a prefix, it gets a free one."""
    taken = tables_of(target)
    with closing(sqlite3.connect(package)) as database, database:
        layers = layers_in(database)
        if prefix is None:
            prefixes = ("" if number == 1 else f"run{number}_" for number in count(1))
            prefix = next(start for start in prefixes if not taken & {start + name for name in layers})
        wanted = {layer: prefix + layer for layer in layers}
        names = {layer: _unused_name(name, 2, taken) if name in taken else name for layer, name in wanted.items()}
        for layer, name in names.items():
            if name != layer:
                rename_layer(database, layer, name)
        list_tables(database, product.label, prefix)
        if STYLES in taken:
            defaults = execute(target, "SELECT f_table_name FROM {} WHERE useAsDefault", STYLES)
            database.executemany("UPDATE layer_styles SET useAsDefault = 0 WHERE f_table_name = ?", defaults)
        if "definition_12_063" not in columns_of(target, "main", "gpkg_spatial_ref_sys"):  # a column that stays behind
            database.execute("DELETE FROM gpkg_extensions WHERE extension_name LIKE 'gpkg_crs_wkt%'")
        if "gpkg_metadata" in taken & tables_of(database):
            (last,) = target.execute("SELECT coalesce(max(id), 0) + 1000 FROM gpkg_metadata").fetchone()
            database.execute("UPDATE gpkg_metadata SET id = id + ?", (last,))
            database.execute("UPDATE gpkg_metadata_reference SET md_file_id = md_file_id + ?", (last,))
    return names


def _unused_name(stem: str, first: int, taken: set[str]) -> str:
    return next(name for number in count(first) if (name := f"{stem}_{number}").lower() not in taken)


def _add_layers(database: sqlite3.Connection) -> None:
    present = tables_of(database)
    schema = database.execute("SELECT type, name, tbl_name, sql FROM new.sqlite_master WHERE sql NOT NULL").fetchall()
    internal = ("_node", "_parent", "_rowid", "sqlite_sequence")
    schema = [row for row in schema if not row[1].endswith(internal) or row[0] == "trigger"]
    for kind, name, _, sql in schema:
        if kind == "table" and name.lower() not in present:
            database.execute(sql)
    _check_systems(database)
    for name in (name for kind, name, _, _ in schema if kind == "table"):
        _copy_rows(database, name)
    # Last, for a feature table's triggers call functions that only GDAL has.
    for kind, _, table, sql in schema:
        if kind != "table" and table.lower() not in present:
            database.execute(sql)


def _copy_rows(database: sqlite3.Connection, table: str) -> None:
    columns = [name for name in columns_of(database, "new", table) if name in columns_of(database, "main", table)]
    if table in REGISTERS:
        columns = [name for name in columns if name not in ("id", "fid")]
    names = ", ".join(["{}"] * len(columns))
    # EXCEPT, as rows that name no layer are beyond the reach of a unique index.
    fresh = f" EXCEPT SELECT {names} FROM main.{{}}" if table == "gpkg_extensions" else ""  # nosec B608
    statement = f"INSERT {'OR IGNORE' * (table in SHARED)} INTO main.{{}} ({names}) SELECT {names} FROM new.{{}}{fresh}"  # nosec B608
    execute(database, statement, table, *columns, *columns, table, *columns, table)


def _check_systems(database: sqlite3.Connection) -> None:
    """A CRS without an EPSG code gets a number of each file's own, which the other may have given to another."""
    clashes = database.execute(
        """SELECT srs_id FROM new.gpkg_spatial_ref_sys AS ours JOIN main.gpkg_spatial_ref_sys AS theirs USING (srs_id)
        WHERE srs_id > 0 AND srs_id != 99999 AND ours.definition != theirs.definition
        AND NOT (upper(ours.organization) = upper(theirs.organization) AND upper(ours.organization) != 'NONE'
        AND ours.organization_coordsys_id = theirs.organization_coordsys_id)"""
    )
    if clashes.fetchone():
        raise TerraDeltaError("That GeoPackage numbers another custom CRS as the run's is; export to a new file.")
