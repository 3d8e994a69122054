"""Moving pixels from one grid to another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.enums import Resampling
from rasterio.warp import reproject

from .grid import Grid
from .pixels import Pixels

_ANY_PLANE = CRS.from_epsg(3857)


def resample(pixels: Pixels, source: Grid, target: Grid, classes: bool = False) -> Pixels:
    values = pixels.values
    if pixels.valid.any() and not pixels.valid.all() and not classes:
        # An average colour in the gaps keeps them from darkening the real pixels beside them.
        values = np.where(
            pixels.valid, values, values[:, pixels.valid].mean(axis=1).astype(values.dtype)[:, None, None]
        )
    mesh = source.locate(target).reshape(2, -1)
    if pixels.valid.all() and mesh.min() >= 1 and (mesh.max(axis=1) <= (source.width - 1, source.height - 1)).all():
        valid = np.ones(target.shape, bool)
    else:
        valid = _warp(pixels.valid[None].astype(np.uint8), source, target, Resampling.nearest)[0] > 0
    return Pixels(_warp(values, source, target, Resampling.nearest if classes else Resampling.cubic), valid)


def _warp(values: NDArray[Any], source: Grid, target: Grid, resampling: Resampling) -> NDArray[Any]:
    warped = np.zeros((len(values), *target.shape), values.dtype)
    reproject(
        values,
        warped,
        src_transform=source.transform,
        src_crs=source.crs or _ANY_PLANE,
        dst_transform=target.transform,
        dst_crs=target.crs or _ANY_PLANE,
        resampling=resampling,
    )
    return warped
