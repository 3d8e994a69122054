"""What a very large roof looks like in pixels of 2 m: plain, of one colour, square-edged, and mostly with a shadow."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..scenes.clouds.objects import Cells, rims

Bytes = NDArray[np.uint8]

BROAD, MOSTLY = 21, 0.85
"""The side of a square that fits on such a roof, and the share of it that is left by ridges and skylights."""
NEAR = (5, 5)
ROUGHEST, ALIKE = 6, 28
"""Levels by which a plain roof's pixels differ from those near them, and within which two colours are the same."""
MOST_SURFACES = 6
SQUARE, CRISP = 0.45, 0.92
"""The squareness of a rim beside a shadow, and of one that needs none."""
SHADE = 0.9
"""The most that a shadow has of the light on the roof, and on the ground beyond it."""
SHADOW, BEYOND = range(1, 4), range(6, 16, 3)
"""Pixels from the rim."""


def may_differ_by_a_roof(earlier: Bytes, later: Bytes) -> bool:
    """A quick test. Water is plain and bluish too, but on both dates."""
    first, second = _colours(earlier), _colours(later)
    differs = _distance(first, second) > ALIKE
    if not broad(differs).any():
        return False
    was, is_now = _plain(earlier) & _is_roofs_colour(first), _plain(later) & _is_roofs_colour(second)
    return bool(broad(differs & was & ~is_now).any() or broad(differs & is_now & ~was).any())


def roofs_in(patch: Cells, picture: Bytes, observed: Cells) -> Cells:
    """The parts of it that are such roofs, and no yard, lane, pond or estate."""
    grey, roofs = np.where(observed, picture.mean(axis=0, dtype=np.float32), np.float32("nan")), np.zeros_like(patch)
    for surface in _surfaces(patch, picture):
        squareness = rims(surface.astype(np.int32), 1, grey)[1][1]
        if squareness >= CRISP or (squareness >= SQUARE and _shade(surface, grey) < SHADE):
            roofs |= surface
    return roofs


def broad(cells: Cells) -> Cells:
    """The middles of the squares that they mostly fill."""
    return np.asarray(cv2.blur(cells.view(np.uint8) * np.uint8(255), (BROAD, BROAD)) > 255 * MOSTLY)


def _surfaces(patch: Cells, picture: Bytes) -> Iterator[Cells]:
    """Each is of one colour around a broad, plain place, and includes whatever stands on it."""
    plain, pixels, left = _plain(picture), cv2.merge(list(picture)), patch.copy()
    for _ in range(MOST_SURFACES):
        seeds, count = ndimage.label(broad(plain & left))
        if not count:
            return
        seed = seeds == 1 + np.bincount(seeds.ravel())[1:].argmax()
        colour = np.full_like(pixels, np.median(pixels[seed], axis=0))
        alike = (left & (_distance(pixels, colour) <= ALIKE)) | seed
        pieces, _ = ndimage.label(cv2.morphologyEx(alike.view(np.uint8), cv2.MORPH_CLOSE, np.ones((2, 2), np.uint8)))
        own = pieces == pieces[seed].max()
        left &= ~own
        yield ndimage.binary_fill_holes(own) & patch


def _shade(surface: Cells, grey: NDArray[np.float32]) -> float:
    """The share of the light that is left along most of its rim, on the side where that is least."""
    padded, on_top = np.pad(grey, BEYOND.stop, constant_values=np.nan), np.nanmedian(grey[surface])
    shades = [1.0]
    for down, across in set(product((-1, 0, 1), repeat=2)) - {(0, 0)}:
        rows, columns = np.add(np.nonzero(surface & ~ndimage.shift(surface, (-down, -across), order=0)), BEYOND.stop)
        near, far = (
            padded[np.outer(steps, down) + rows, np.outer(steps, across) + columns] for steps in (SHADOW, BEYOND)
        )
        shares = near.min(axis=0) / (1 + np.minimum(np.median(far, axis=0), on_top))
        if len(known := shares[np.isfinite(shares)]) > BROAD:
            shades.append(float(np.median(known)))
    return min(shades)


def _colours(picture: Bytes) -> Bytes:
    """(height, width, bands), smoothed."""
    return np.asarray(cv2.blur(cv2.merge(list(picture)), NEAR))


def _distance(first: Bytes, second: Bytes) -> Bytes:
    return np.asarray(np.maximum.reduce(cv2.split(cv2.absdiff(first, second))))


def _plain(picture: Bytes) -> Cells:
    grey = picture.mean(axis=0, dtype=np.float32)
    return np.asarray(cv2.blur(np.abs(grey - cv2.blur(grey, NEAR)), NEAR) < ROUGHEST)


def _is_roofs_colour(colours: Bytes) -> Cells:
    """Any but that of plants or of soil, unless it is nearly white."""
    red, green, blue = cv2.split(colours.astype(np.float32))
    is_soil = (red > 1.1 * blue) & (red < 1.25 * green)
    return np.asarray((blue >= 170) | (~is_soil & (green <= np.maximum(red, blue) + 3)))
