"""Moving pixels from one grid to another."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.enums import Resampling
from rasterio.warp import reproject

from ..geo.grid import PICTURE, Grid, is_upright_box
from .pixels import Pixels
from .stretching import Axis, stretch

_ANY_PLANE = CRS.from_epsg(3857)
_ASIDE = Affine.translation(0.123, 0.123)


def resample(pixels: Pixels, source: Grid, target: Grid, classes: bool = False) -> Pixels:
    values = pixels.values if classes else _with_gaps_filled(pixels)
    mesh = source.locate(target)
    (left, top), (right, bottom) = mesh[:, 0, 0], mesh[:, -1, -1]
    if is_upright_box(mesh, left, top, right, bottom):
        height, width = pixels.valid.shape
        rows, columns = Axis(top, bottom, target.height, height), Axis(left, right, target.width, width)
        return stretch(Pixels(values, pixels.valid), rows, columns, classes)
    if mesh.min() >= 0 and mesh[0].max() <= source.width and mesh[1].max() <= source.height and pixels.valid.all():
        valid = np.ones(target.shape, bool)
    else:
        valid = _warp(pixels.valid[None].astype(np.uint8), source, target, Resampling.nearest)[0] > 0
    if classes:
        return Pixels(_warp(values, source, target, Resampling.nearest), valid)
    return Pixels(_warp(values, source, target, Resampling.cubic, **_scales(mesh, target)), valid)


def _scales(mesh: NDArray[np.float64], target: Grid) -> dict[str, float]:
    """The target's pixels for one of the source's. GDAL goes by the windows' sides, and so blurs a turned image."""
    down, across = (mesh[:, 3, 2] - mesh[:, 1, 2]) / target.height, (mesh[:, 2, 3] - mesh[:, 2, 1]) / target.width
    x, y = 0.5 / np.hypot(down, across)
    return {"XSCALE": x, "YSCALE": y} if np.isfinite(x + y) and min(x, y) > 0.25 else {}


def remap(pixels: Pixels, places: NDArray[Any], classes: bool = False) -> Pixels:
    """The pixels at any columns and rows (2, height, width), which count from the middle of the first pixel."""
    columns, rows = places.astype(np.float32, copy=False)
    values = pixels.values if classes else _with_gaps_filled(pixels)
    values = values if values.dtype == np.uint8 else values.astype(np.float64 if classes else np.float32)
    method = cv2.INTER_NEAREST if classes else cv2.INTER_CUBIC
    bands: list[Any] = []
    for first in range(0, len(values), 4):  # bands that lie pixel by pixel share the work on each place
        together = cv2.merge(list(values[first : first + 4]))
        bands += cv2.split(cv2.remap(together, columns, rows, method, borderMode=cv2.BORDER_REPLICATE))
    valid = cv2.remap(pixels.valid.view(np.uint8), columns, rows, cv2.INTER_NEAREST)
    return Pixels(np.array(bands, pixels.values.dtype if classes else None), valid > 0)


def _with_gaps_filled(pixels: Pixels) -> NDArray[Any]:
    """An average colour in the gaps keeps them from darkening the real pixels beside them."""
    if pixels.valid.all() or not pixels.valid.any():
        return pixels.values
    return np.where(pixels.valid, pixels.values, pixels.average())


def _warp(values: NDArray[Any], source: Grid, target: Grid, resampling: Resampling, **options: float) -> NDArray[Any]:
    if source.crs == target.crs and PICTURE in (source.transform, target.transform):
        # rasterio takes that transform to mean none at all, and turns the image over. Both move off the origin.
        source, target = (replace(grid, transform=_ASIDE @ grid.transform) for grid in (source, target))
    warped = np.zeros((len(values), *target.shape), values.dtype)
    reproject(
        values,
        warped,
        src_transform=source.transform,
        src_crs=source.crs or _ANY_PLANE,
        dst_transform=target.transform,
        dst_crs=target.crs or _ANY_PLANE,
        resampling=resampling,
        **options,
    )
    return warped


def shrunk(values: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    """Each band's mean over squares of this side."""
    return np.stack([cv2.resize(band, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA) for band in values])
