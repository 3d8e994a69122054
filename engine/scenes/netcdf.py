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

AXES = (("x", "y"), ("lon", "lat"), ("longitude", "latitude"))
UNDERSTOOD = re.compile(r"#axis=|#units=degrees?_|^x#(standard_name|long_name=(longitude|x coord))|^lon(gitude)?#")
"""The attributes by which GDAL knows the coordinates. It then turns the rows over too, if they run northwards."""


def transform_of(dataset: Any) -> Affine:
    """By its coordinates, unless GDAL has read those itself."""
    tags = dataset.tags() if dataset.driver == "netCDF" else {}
    is_stated = any(name.endswith("#GeoTransform") for name in tags)
    is_read = any(UNDERSTOOD.search(f"{name}={value}") for name, value in tags.items())
    if not is_stated or is_read or not (axes := _coordinates(dataset.files[0])):
        return dataset.transform
    x, y = axes
    if (len(y), len(x)) != dataset.shape:
        raise TerraDeltaError(
            "{path} has its axes the other way round; save it with y before x.", path=dataset.files[0]
        )
    across, down = np.diff(x).mean(), np.diff(y).mean()
    found = Affine(*map(float, (across, 0, x[0] - across / 2, 0, down, y[0] - down / 2)))
    return dataset.transform if found.almost_equals(dataset.transform, abs(across) / 1e6) else found


def _coordinates(path: str) -> list[NDArray[np.float64]]:
    for names in AXES:
        with suppress(RasterioIOError), warnings.catch_warnings(action="ignore"):
            return [_values(path, name) for name in names]
    return []


def _values(path: str, name: str) -> NDArray[np.float64]:
    with rasterio.open(f'NETCDF:"{path}":{name}') as axis:
        return np.asarray(axis.read(1, out_dtype="float64").ravel())
