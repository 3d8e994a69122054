"""Where a NetCDF variable lies. xarray keeps a file's first GeoTransform through every crop, and GDAL believes it."""

import re
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from rasterio.errors import RasterioIOError

from ...errors import TerraDeltaError

AXES = (("x", "y"), ("X", "Y"), ("lon", "lat"), ("longitude", "latitude"))
UNDERSTOOD = re.compile(r"#axis=|#units=degrees?_|^x#(standard_name|long_name=(longitude|x coord))|^lon(gitude)?#")
"""The attributes by which GDAL knows the coordinates. It then turns the rows over too, if they run northwards."""
SWAP = Affine(0, 1, 0, 1, 0, 0)
Axis = NDArray[np.float64]


def transform_of(dataset: Any) -> Affine:
    """By its coordinates. GDAL takes the last dimension for x, whichever it is."""
    if dataset.driver != "netCDF" or not (axes := _coordinates(dataset.files[0])):
        return dataset.transform
    x, y = axes
    if not _has_x_first(dataset, x, y):
        return _as_stored(dataset, x, y)
    return SWAP @ _as_stored(dataset, y, x)


def _has_x_first(dataset: Any, x: Axis, y: Axis) -> bool:
    with rasterio.open(dataset.name, IGNORE_XY_AXIS_NAME_CHECKS="YES") as placed:
        first_column, _ = placed.xy(0, 0)
    return dataset.shape == (len(x), len(y)) and bool(abs(first_column - y[0]) < abs(first_column - x[0]))


def _as_stored(dataset: Any, columns: Axis, rows: Axis) -> Affine:
    """To the coordinates of its columns and rows, unless GDAL has read those itself."""
    tags = dataset.tags()
    is_stated = any(name.endswith("#GeoTransform") for name in tags)
    if not is_stated or any(UNDERSTOOD.search(f"{name}={value}") for name, value in tags.items()):
        return dataset.transform
    if (len(rows), len(columns)) != dataset.shape:
        raise TerraDeltaError("{path} has its axes in another order; save it with y and x last.", path=dataset.files[0])
    across, down = np.diff(columns).mean(), np.diff(rows).mean()
    found = Affine(*map(float, (across, 0, columns[0] - across / 2, 0, down, rows[0] - down / 2)))
    return dataset.transform if found.almost_equals(dataset.transform, abs(across) / 1e6) else found


def _coordinates(path: str) -> list[Axis]:
    for names in AXES:
        with suppress(RasterioIOError), warnings.catch_warnings(action="ignore"):
            return [_values(path, name) for name in names]
    return []


def _values(path: str, name: str) -> Axis:
    with rasterio.open(f'NETCDF:"{path}":{name}') as axis:
        return np.asarray(axis.read(1, out_dtype="float64").ravel())
