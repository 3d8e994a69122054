"""Exporting a run as one GeoPackage that opens styled without the plugin."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.io import MemoryFile

from ...errors import TerraDeltaError
from ..events import Exported, Progress, Report
from ..job import ExportJob
from ..vectors import append_rows
from .files import CHANGES, LAYERS, RECORD, style_file
from .run_folder import read_record
from .write_errors import check_space, writing_to

RASTER_TYPES = {"mask": "int16", "probability": "float32"}
"""GeoPackage treats bytes as pictures; only these types keep exact values and nodata."""


def export(job: ExportJob, report: Report = lambda event: None) -> Exported:
    """The file appears whole or not at all."""
    run, out = Path(job.run), Path(job.out)
    read_record(run)
    _check_target(run, out, job.overwrite)
    package = job.scratch / "export.gpkg"
    shutil.rmtree(job.scratch, ignore_errors=True)
    try:
        with writing_to(out):
            job.scratch.mkdir(parents=True)
            _build(package, run, report)
            check_space(out)
            package.replace(out)
    finally:
        shutil.rmtree(job.scratch, ignore_errors=True)
    return Exported(str(out))


def _build(package: Path, run: Path, report: Report) -> None:
    # A backup, unlike a copy of the file, includes edits that an open QGIS still holds in its log.
    with closing(sqlite3.connect(run / CHANGES)) as source, closing(sqlite3.connect(package)) as copy:
        source.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
    _add_table(package, "run", {"json": [(run / RECORD).read_text(encoding="utf-8")]})
    _add_styles(package)
    for done, (name, dtype) in enumerate(RASTER_TYPES.items()):
        report(Progress(f"Exporting the {name}", done / len(RASTER_TYPES)))
        _add_raster(package, run / LAYERS[name], dtype)


def _check_target(run: Path, out: Path, overwrite: bool) -> None:
    if out.suffix.lower() != ".gpkg":
        raise TerraDeltaError(f"{out.name} must end in .gpkg; rename it.")
    if out.exists() and out.samefile(run / CHANGES):
        raise TerraDeltaError(f"{out} is part of the run itself; export to another file.")
    if out.exists() and not overwrite:
        raise TerraDeltaError(f"{out} exists; choose another name, or pass --overwrite.")
    if out.with_name(f"{out.name}-wal").exists():
        raise TerraDeltaError(f"{out} is open in a program; close its layers, or export to another file.")


def _add_raster(package: Path, path: Path, dtype: str) -> None:
    """The table takes its source's file name: rasterio would put a name given as an option in capitals."""
    with MemoryFile(filename=f"{path.stem}.vrt") as description:
        rasterio.shutil.copy(path.resolve(), description.name, driver="VRT")
        with rasterio.open(f"vrt://{description.name}?ot={dtype}") as typed:
            rasterio.shutil.copy(typed, package, driver="GPKG", append_subdataset="YES")


def _add_styles(package: Path) -> None:
    """The table from which QGIS takes each layer's default style."""
    blank = [""] * len(LAYERS)
    styles: dict[str, list[str] | list[bool]] = {
        "f_table_catalog": blank,
        "f_table_schema": blank,
        "f_table_name": list(LAYERS),
        "f_geometry_column": ["" if name in RASTER_TYPES else "geom" for name in LAYERS],
        "styleName": list(LAYERS),
        "styleQML": [style_file(name).read_text(encoding="utf-8") for name in LAYERS],
        "styleSLD": blank,
        "useAsDefault": [True] * len(LAYERS),
        "description": blank,
        "owner": blank,
        "ui": blank,
        "update_time": blank,
    }
    _add_table(package, "layer_styles", styles)


def _add_table(package: Path, name: str, columns: dict[str, list[str] | list[bool]]) -> None:
    values = [np.array(column, object if isinstance(column[0], str) else None) for column in columns.values()]
    append_rows(package, name, dict(zip(columns, values, strict=True)))
