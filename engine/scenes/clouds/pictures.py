"""Thick cloud in a picture of red, green and blue, which has neither infrared nor reflectance to go by.

It is white where the other date is not, shows none of the detail that even sand has, and has a soft and ragged rim,
which no roof has. A tile is judged in cells of two pixels: its own, or the file's if those are larger.
"""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..pixels import Pixels
from ..resample import shrunk
from .objects import SQUAREST_CLOUD, Cells, rims
from .spectral import Reflectance

Bytes = NDArray[np.uint8]

WHITE, TINT, RISE = 170, 25, 30
"""Levels: the least in each band, the most between the bands, and the least above the other date."""
DETAIL, BLANK = 4, 21
"""The levels by which a blank cell may differ from those around it, and the side of a square of such cells."""
LEAST_BLANK, LEAST_BLANK_SHARE = 400, 0.15
"""The cells of a cloud that lie in the middle of such a square, and their share of it."""
SHARPEST, SHARPEST_SHAPELESS, SHAPELESS = 0.25, 0.38, 0.2
"""Of its rise, the most that a cloud's rim gains from one cell to the next; more if its squareness is under the last.

A stretch steepens the rim of a cloud that is many times as bright as the ground.
"""
VEIL, REACH = 20, 24
"""The rise down to which a cloud's fringe is followed, and the cells for which it is."""


def without_clouds(own: Pixels, other: Pixels, enlargement: float, surroundings: Callable[[], Pixels]) -> Pixels:
    """Both show the same ground. `enlargement` is the width of the file's pixels in those of `own`.

    A tile may show too little of a roof's rim, so what seems cloud is checked in its `surroundings`: twice as wide.
    """
    side = round(2 * max(enlargement, 1))
    if not own.values.dtype == other.values.dtype == np.uint8 or min(own.valid.shape) < side * BLANK:
        return own
    cells = shrunk(own.values, side)
    if np.count_nonzero(white := _white(cells)) < LEAST_BLANK:
        return own
    rise = cv2.subtract(cells.min(axis=0), cv2.blur(shrunk(other.values, side).min(axis=0), (15, 15)))
    clouds = _clouds_among(white & (rise > RISE), _green(cells, own.valid, side), rise)
    if not clouds.any() or not (clouds := _without_roofs(clouds, surroundings(), side)).any():
        return own
    clouds = ndimage.binary_dilation(clouds, iterations=REACH, mask=cv2.blur(rise, (9, 9)) > VEIL)
    hidden = cv2.resize(ndimage.maximum_filter(clouds, 9).view(np.uint8), own.valid.shape[::-1])
    return replace(own, valid=own.valid & (hidden == 0))


def _white(cells: Bytes) -> Cells:
    darkest = cells.min(axis=0)
    return np.asarray((darkest > WHITE) & (cells.max(axis=0) - darkest < TINT))


def _green(cells: Bytes, valid: Cells, side: int) -> Reflectance:
    """Not a number where there is no data, since the imagery's own edge is no rim."""
    is_whole = shrunk(valid.view(np.uint8)[None] * np.uint8(255), side)[0] == 255
    return np.where(is_whole, cells[1], np.float32("nan"))


def _patches(white: Cells) -> tuple[NDArray[np.int32], int]:
    labels, count = ndimage.label(cv2.morphologyEx(white.view(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9), np.uint8)))
    return labels, count


def _clouds_among(white: Cells, green: Reflectance, rise: Bytes) -> Cells:
    levels = np.nan_to_num(green)
    plain = white & (cv2.absdiff(levels, cv2.blur(levels, (5, 5))) < DETAIL + 0.5)
    blank = cv2.erode(plain.view(np.uint8), np.ones((BLANK, BLANK), np.uint8)) > 0
    if np.count_nonzero(blank) < LEAST_BLANK:
        return np.zeros_like(white)
    labels, count = _patches(white)
    sizes, blanks, rises = (np.bincount(labels.ravel(), own) for own in (None, blank.ravel(), rise.ravel()))
    steps, squareness = rims(labels, count, green)
    is_blank = blanks >= np.maximum(LEAST_BLANK, LEAST_BLANK_SHARE * sizes)
    is_soft = steps * sizes < np.where(squareness < SHAPELESS, SHARPEST_SHAPELESS, SHARPEST) * rises
    clouds = is_blank & is_soft & (squareness < SQUAREST_CLOUD)
    return np.asarray(clouds[labels])


def _without_roofs(clouds: Cells, surroundings: Pixels, side: int) -> Cells:
    """Without those that are mostly part of a white patch with a square rim."""
    cells = shrunk(surroundings.values, side)
    patches, count = _patches(_white(cells))
    is_square = rims(patches, count, _green(cells, surroundings.valid, side))[1] >= SQUAREST_CLOUD
    roofs = ndimage.zoom(is_square[patches] & (patches > 0), 2, order=0)
    top, left = np.subtract(roofs.shape, clouds.shape) // 2
    labels, count = ndimage.label(clouds)
    shares = ndimage.mean(roofs[top:, left:][: len(clouds), : clouds.shape[1]], labels, np.arange(count + 1))
    return np.asarray(clouds & (shares <= 0.5)[labels])
