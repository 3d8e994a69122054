"""Shifting pixels or changing their size, with the same filter as a warp and many times faster."""

import math
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .pixels import Pixels


class Axis:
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
        near = (1.5 * distances - 2.5) * distances**2 + 1
        far = ((2.5 - 0.5 * distances) * distances - 4) * distances + 2
        return np.select([distances < 1, distances < 2], [near, far]).astype(np.float32)


def stretch(pixels: Pixels, rows: Axis, columns: Axis, classes: bool) -> Pixels:
    """Cubic, or else the nearest pixel for `classes`. What lies beyond the source is not valid."""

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


def _shifted(band: NDArray[Any], rows: Axis, columns: Axis) -> NDArray[Any]:
    for weights in (columns.weights[None], rows.weights[:, None]):
        band = cv2.filter2D(band, -1, weights, borderType=cv2.BORDER_REPLICATE)
    return band[rows.nearest[0] : rows.nearest[-1] + 1, columns.nearest[0] : columns.nearest[-1] + 1]


def _resized(band: NDArray[Any], rows: Axis, columns: Axis) -> NDArray[Any]:
    margin = max(rows.overhang, columns.overhang)
    box = columns.start + margin, rows.start + margin, columns.stop + margin, rows.stop + margin
    image = Image.fromarray(np.pad(band, margin, "edge") if margin else band)
    return np.asarray(image.resize((len(columns.nearest), len(rows.nearest)), Image.Resampling.BICUBIC, box))
