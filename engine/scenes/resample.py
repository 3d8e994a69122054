"""Moving pixels from one grid to another."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from affine import Affine
from numpy.typing import NDArray
from PIL import Image
from rasterio.crs import CRS
from rasterio.enums import Resampling
from rasterio.warp import reproject

from ..geo.grid import PICTURE, Grid, is_upright_box
from .pixels import Pixels

_ANY_PLANE = CRS.from_epsg(3857)
_ASIDE = Affine.translation(0.123, 0.123)


def resample(pixels: Pixels, source: Grid, target: Grid, classes: bool = False) -> Pixels:
    values = pixels.values if classes else _with_gaps_filled(pixels)
    mesh = source.locate(target)
    (left, top), (right, bottom) = mesh[:, 0, 0], mesh[:, -1, -1]
    if is_upright_box(mesh, left, top, right, bottom):
        height, width = pixels.valid.shape
        rows, columns = _Axis(top, bottom, target.height, height), _Axis(left, right, target.width, width)
        return _stretch(Pixels(values, pixels.valid), rows, columns, classes)
    if mesh.min() >= 0 and mesh[0].max() <= source.width and mesh[1].max() <= source.height and pixels.valid.all():
        valid = np.ones(target.shape, bool)
    else:
        valid = _warp(pixels.valid[None].astype(np.uint8), source, target, Resampling.nearest)[0] > 0
    return Pixels(_warp(values, source, target, Resampling.nearest if classes else Resampling.cubic), valid)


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


class _Axis:
    """Along one side, `count` pixels that reach from `start` to `stop` in a source of `length` pixels."""

    def __init__(self, start: float, stop: float, count: int, length: int) -> None:
        self.step = (stop - start) / count
        nearest = np.floor(start + (np.arange(count) + 0.5) * self.step + 1e-6).astype(np.intp)
        first, last = nearest.searchsorted([0, length]).tolist()
        self.nearest, self.beyond = nearest[first:last], (first, count - last)
        """The source's pixel under each of those that lie on it, and how many lie before and after it."""
        self.start, self.stop = start + first * self.step, start + last * self.step
        self.overhang = math.ceil(max(-self.start, self.stop - length, 0))

    @cached_property
    def weights(self) -> NDArray[np.float32]:
        """The cubic filter over a pixel and the two to either side, if the pixels are only shifted."""
        distances = np.abs(np.arange(-2, 3) - (self.start - self.nearest[0]))
        near, far = (
            (1.5 * distances - 2.5) * distances**2 + 1,
            ((2.5 - 0.5 * distances) * distances - 4) * distances + 2,
        )
        return np.select([distances < 1, distances < 2], [near, far]).astype(np.float32)


def _stretch(pixels: Pixels, rows: _Axis, columns: _Axis, classes: bool) -> Pixels:
    """The same filter as a warp, many times faster, for a mere shift or change of pixel size."""

    def picked(values: NDArray[Any]) -> NDArray[Any]:
        return values.take(rows.nearest, axis=-2).take(columns.nearest, axis=-1)

    shape = len(rows.nearest), len(columns.nearest)
    valid = np.ones(shape, bool) if pixels.valid.all() else picked(pixels.valid)
    values = pixels.values if classes or pixels.values.dtype == np.uint8 else pixels.values.astype(np.float32)
    if classes or not valid.size:
        values = picked(values)
    else:
        is_shift = all(abs(axis.step - 1) < 1e-7 for axis in (rows, columns))
        values = np.array([(_shifted if is_shift else _resized)(band, rows, columns) for band in values])
    if any(rows.beyond + columns.beyond):
        margins = rows.beyond, columns.beyond
        values, valid = np.pad(values, ((0, 0), *margins)), np.pad(valid, margins)
    return Pixels(values, valid)


def _shifted(band: NDArray[Any], rows: _Axis, columns: _Axis) -> NDArray[Any]:
    for weights in (columns.weights[None], rows.weights[:, None]):
        band = cv2.filter2D(band, -1, weights, borderType=cv2.BORDER_REPLICATE)
    return band[rows.nearest[0] : rows.nearest[-1] + 1, columns.nearest[0] : columns.nearest[-1] + 1]


def _resized(band: NDArray[Any], rows: _Axis, columns: _Axis) -> NDArray[Any]:
    margin = max(rows.overhang, columns.overhang)
    box = columns.start + margin, rows.start + margin, columns.stop + margin, rows.stop + margin
    image = Image.fromarray(np.pad(band, margin, "edge") if margin else band)
    return np.asarray(image.resize((len(columns.nearest), len(rows.nearest)), Image.Resampling.BICUBIC, box))


def _warp(values: NDArray[Any], source: Grid, target: Grid, resampling: Resampling) -> NDArray[Any]:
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
    )
    return warped
