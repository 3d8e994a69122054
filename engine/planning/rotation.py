"""Finding that one image is slightly rotated or enlarged against another, as scans and screenshots are.

A similarity is a complex number: its angle is the rotation, and its length the scale.
"""

import cmath
import math
from functools import cache
from itertools import product

import cv2
import numpy as np
from affine import Affine

from ..scenes.pixels import Pixels
from .matching import CLEAR_PEAK, binned, correlate, find_edges, find_peak, moved_back

BINNING = 4
TURN, MOST_TURNS = math.radians(2.5), 4
GROWTH, MOST_GROWTHS = 0.045, 3
"""The steps of the search, which cost a site's match little, and their number on either side."""
SURE_PEAK = CLEAR_PEAK + 1
"""Among so many tries, unrelated images score higher than in one."""
SLIGHTEST = 0.01
"""The least departure from 1. The lattice follows a smaller one well enough."""


def find_similarity(moving: Pixels, fixed: Pixels) -> complex | None:
    """What takes ground from where it lies in `fixed` to where it lies in `moving`, apart from any shift."""
    coarse, target = binned(moving, BINNING), find_edges(fixed, BINNING)

    @cache
    def score(steps: tuple[int, ...]) -> float:
        turned = find_edges(_undone(coarse, _similarity(*steps)))
        return find_peak(correlate(turned, target, min(target.shape) // 4))[1]

    if score((0, 0)) >= max(CLEAR_PEAK, *map(score, ((1, 0), (-1, 0), (0, 1), (0, -1)))):
        return None
    best = max(product(range(-MOST_TURNS, MOST_TURNS + 1), range(-MOST_GROWTHS, MOST_GROWTHS + 1)), key=score)
    if score(best) < SURE_PEAK:
        return None
    similarity = _similarity(*best)
    similarity *= _remainder(_undone(binned(moving, 2), similarity), binned(fixed, 2))
    return similarity if abs(similarity - 1) > SLIGHTEST else None


def about(middle: tuple[float, float], similarity: complex) -> Affine:
    """The similarity as a transform of pixels, which leaves one place where it is."""
    turn = Affine(similarity.real, -similarity.imag, 0, similarity.imag, similarity.real, 0)
    return Affine.translation(*middle) @ turn @ ~Affine.translation(*middle)


def _similarity(turns: int, growths: int) -> complex:
    return cmath.exp(complex(growths * GROWTH, turns * TURN))


def _remainder(moving: Pixels, fixed: Pixels) -> complex:
    """The similarity that best fits the shifts of the four quarters, which by now differ by a few pixels at most."""
    edges, target = find_edges(moving), find_edges(fixed)
    edges = moved_back(edges, find_peak(correlate(edges, target, min(target.shape) // 4))[0])
    height, width = (side // 2 for side in target.shape)
    places, shifts, weights = [], [], []
    for top, left in product((0, height), (0, width)):
        quarter = np.s_[top : top + height, left : left + width]
        shift, score = find_peak(correlate(edges[quarter], target[quarter], BINNING + 1))
        places.append(complex(left, top))
        shifts.append(complex(*shift))
        weights.append(max(score, 0.1) ** 2)
    return complex(1 + np.polyfit(places, shifts, 1, w=weights)[0])


def _undone(pixels: Pixels, similarity: complex) -> Pixels:
    """Of one band."""
    height, width = pixels.valid.shape
    matrix = np.reshape(about((width / 2, height / 2), similarity)[:6], (2, 3))
    grey, valid = (
        cv2.warpAffine(plane, matrix, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        for plane in (pixels.values[0], pixels.valid.astype(np.float32))
    )
    return Pixels(grey[None], valid > 0.99)
