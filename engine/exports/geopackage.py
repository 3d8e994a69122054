"""Building a run's GeoPackage."""

import json
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import rasterio
import rasterio.shutil
import shapely
from rasterio.enums import Resampling
from rasterio.io import MemoryFile

from ...i18n import tr
from ..events import Progress, ProgressCallback
from ..geo.shapes import clip_area
from ..geo.vectors import Rows, append_rows, read_batches
from ..review import estimate
from ..review.cover_accuracy import accuracy_json, measurements
from ..runs.files import ACCURACY, SAMPLE, SCORES
from ..runs.layers import layers_of, reviewed_changes_style, stock_style
from ..runs.rasters import overview_factors
from ..runs.run import Run
from ..runs.transition_table import Transition
from ..tables.writing import append_to_package
from .findings import Findings
from .severity_totals import severity_sizes
from .tables import RUN, STYLES
from .transition_totals import reviewed_transitions

WORTH_OVERVIEWS = 2048
"""Pixels along a side."""


def build_package(package: Path, findings: Findings, version: int, progress: ProgressCallback) -> None:
    run, grid = findings.run, findings.grid
    _add_table(package, RUN, {"json": [json.dumps(run.record.to_json(), indent=2, ensure_ascii=False)]})
    set_version(package, version)
    layers = layers_of(run)
    area = clip_area(run.job.area, grid.footprint, grid.crs) if run.job.area else grid.footprint
    parts = np.array([shapely.MultiPolygon(list(shapely.get_parts(area)))])
    append_rows(package, "area", {}, parts, grid.crs, "MultiPolygon")
    styles = {"area": (stock_style("area"), "geom")}
    _add_records(package, findings)

    for done, layer in enumerate(layers):
        progress(Progress(tr("Exporting the layer {name}", name=layer.name), done / len(layers)))
        styles[layer.name] = (layer.style, "geom" if layer.table else "")
        if layer.name == "changes":
            styles[layer.name] = (reviewed_changes_style(run), "geom")
        if layer.name in ("changes", "label_polygons"):
            for batch in findings.batches():
                append_to_package(findings.table(batch), package, layer.name, several_parts=False)
        elif layer.table:
            _add_features(package, layer.name, read_batches(layer.file, layer.table))
        else:
            _add_raster(package, layer.name, layer.file)
    for band, name in enumerate(run.classes, 1):
        table = re.sub(r"[^a-z0-9]+", "_", f"score {band} {name}".lower())[:48].strip("_")
        _add_raster(package, table, run.folder / SCORES, band)
        styles[table] = (stock_style("probability"), "")
    add_styles(package, styles)


def set_version(package: Path, version: int) -> None:
    """After the first table and before any with geometry, for GDAL writes a spatial index as the version says."""
    with closing(sqlite3.connect(package)) as database:
        database.execute(f"PRAGMA user_version = {version:d}")


def _add_records(package: Path, findings: Findings) -> None:
    run = findings.run
    if scores := _scores(run):
        _add_table(package, "accuracy", {"json": scores})
    if table := reviewed_transitions(run, findings.batches()):
        columns = findings.in_unit(dict(zip(Transition._fields, map(pa.array, zip(*table, strict=True)), strict=True)))
        _add_table(package, "transitions", {name: column.to_pylist() for name, column in columns.items()})
    if any(run.record.result.severity.values()) and (sizes := severity_sizes(findings.batches())):
        size = run.size_field
        columns = findings.in_unit({"severity": pa.array(list(sizes)), size: pa.array(np.round(list(sizes.values())))})
        _add_table(package, "severity_totals", {name: column.to_pylist() for name, column in columns.items()})
    if run.has(SAMPLE):
        _add_features(package, "sample", read_batches(run.folder / SAMPLE, estimate.TABLE))


def _scores(run: Run) -> list[str]:
    """A land-cover sample may have gained labels since it was measured."""
    if run.kind == "cover":
        return [accuracy_json(measured) for measured in measurements(run)]
    return [(run.folder / ACCURACY).read_text(encoding="utf-8")] if run.has(ACCURACY) else []


def _add_features(package: Path, name: str, batches: Iterable[Rows]) -> None:
    for rows in batches:
        append_rows(package, name, rows.fields, rows.shapes, rows.crs, rows.geometry_type)


def _add_raster(package: Path, name: str, path: Path, band: int = 1) -> None:
    """The table takes its source's file name: rasterio would put a name given as an option in capitals.

    GeoPackage treats bytes as pictures; only int16 and float32 keep exact values and nodata.
    """
    with MemoryFile(filename=f"{name}.vrt") as description:
        rasterio.shutil.copy(path.resolve(), description.name, driver="VRT")
        with rasterio.open(description.name) as source:
            dtype, side = "int16" if source.dtypes[0] == "uint8" else "float32", max(source.shape)
            form = f"ot={dtype}" if source.scales[0] == 1 else "ot=float32&unscale=true"  # it keeps no scale
        with rasterio.open(f"vrt://{description.name}?bands={band}&{form}") as typed:
            rasterio.shutil.copy(typed, package, driver="GPKG", append_subdataset="YES", blocksize=512, zlevel=1)
    if side > WORTH_OVERVIEWS:
        with rasterio.open(package, "r+", driver="GPKG", table=name, zlevel=1) as stored:
            stored.build_overviews(overview_factors(side), Resampling.nearest)


def add_styles(package: Path, styles: dict[str, tuple[str, str]]) -> None:
    """The table from which QGIS takes each layer's default style. Each is QML, and the name of the geometry."""
    columns: dict[str, list[Any]] = {
        "f_table_name": list(styles),
        "f_geometry_column": [geometry for _, geometry in styles.values()],
        "styleName": list(styles),
        "styleQML": [style for style, _ in styles.values()],
        "useAsDefault": [True] * len(styles),
    }
    unused = ("f_table_catalog", "f_table_schema", "styleSLD", "description", "owner", "ui")
    _add_table(package, STYLES, columns | {name: [""] * len(styles) for name in unused})
    with closing(sqlite3.connect(package)) as database:
        database.execute("ALTER TABLE layer_styles ADD COLUMN update_time DATETIME")


def _add_table(package: Path, name: str, columns: dict[str, list[Any]]) -> None:
    values = [np.array(column, object if isinstance(column[0], str) else None) for column in columns.values()]
    append_rows(package, name, dict(zip(columns, values, strict=True)))
