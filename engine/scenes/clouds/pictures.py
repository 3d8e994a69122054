"""Thick cloud in a picture of red, green and blue, which has neither infrared nor reflectance to go by.

It is white where the other date is not, shows none of the detail that even sand has, and has a soft and ragged rim,
which no roof has. A tile is judged by itself, in cells of two pixels: its own, or the file's if those are larger.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..pixels import Pixels
from ..resample import shrunk
from .objects import SQUAREST_CLOUD, Cells, rims

Bytes = NDArray[np.uint8]

WHITE, TINT, RISE = 170, 25, 30
"""Levels: the least in each band, the most between the bands, and the least above the other date."""
DETAIL, BLANK = 4, 21
"""The levels by which a blank cell may differ from those around it, and the side of a square of such cells."""
LEAST_BLANK, LEAST_BLANK_SHARE = 400, 0.15
"""The cells of a cloud that lie in the middle of such a square, and their share of it."""
SHARPEST = 0.25
"""Of its rise, the most that a cloud's rim gains from one cell to the next."""
VEIL, REACH = 20, 24
"""The rise down to which a cloud's fringe is followed, and the cells for which it is."""


def without_clouds(own: Pixels, other: Pixels, enlargement: float) -> Pixels:
    """Both show the same ground. `enlargement` is the width of the file's pixels in those of `own`."""
    side = round(2 * max(enlargement, 1))
    if not own.values.dtype == other.values.dtype == np.uint8 or min(own.valid.shape) < side * BLANK:
        return own
    cells = shrunk(own.values, side)
    darkest = cells.min(axis=0)
    white = (darkest > WHITE) & (cells.max(axis=0) - darkest < TINT)
    if np.count_nonzero(white) < LEAST_BLANK:
        return own
    rise = cv2.subtract(darkest, cv2.blur(shrunk(other.values, side).min(axis=0), (15, 15)))
    if not (clouds := _clouds_among(white & (rise > RISE), cells[1], rise)).any():
        return own
    clouds = ndimage.binary_dilation(clouds, iterations=REACH, mask=cv2.blur(rise, (9, 9)) > VEIL)
    hidden = cv2.resize(ndimage.maximum_filter(clouds, 9).view(np.uint8), own.valid.shape[::-1])
    return replace(own, valid=own.valid & (hidden == 0))


def _clouds_among(white: Cells, green: Bytes, rise: Bytes) -> Cells:
    plain = white & (cv2.absdiff(green, cv2.blur(green, (5, 5))) <= DETAIL)
    blank = cv2.erode(plain.view(np.uint8), np.ones((BLANK, BLANK), np.uint8)) > 0
    if np.count_nonzero(blank) < LEAST_BLANK:
        return np.zeros_like(white)
    labels, count = ndimage.label(cv2.morphologyEx(white.view(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9), np.uint8)))
    sizes, blanks, rises = (np.bincount(labels.ravel(), own) for own in (None, blank.ravel(), rise.ravel()))
    steps, squareness = rims(labels, count, green.astype(np.float32))
    is_blank = blanks >= np.maximum(LEAST_BLANK, LEAST_BLANK_SHARE * sizes)
    clouds = is_blank & (steps * sizes < SHARPEST * rises) & (squareness < SQUAREST_CLOUD)
    return np.asarray(clouds[labels])
