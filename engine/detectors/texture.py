"""Measures of an image's texture, for telling towns from fields and finding roads and rivers."""

import math
from functools import reduce

import numpy as np
from scipy import ndimage

from .base import Maps
from .filters import gaussian_blur, mean_around, most_around

COMPASS = ((0, 1), (1, 0), (1, 1), (1, -1))
DIRECTIONS = 8
ROUGHNESS_GAIN, SPECK_GAIN = 0.93, 1.95
"""From a softened image back to the contrast between neighbours in Sentinel-2's own pixels."""


class _Shifts:
    """An image moved by up to `most` pixels, without copying it each time."""

    def __init__(self, image: Maps, most: int) -> None:
        self._padded, self._most, self._shape = np.pad(image, most, "symmetric"), most, image.shape

    def __call__(self, down: float, across: float) -> Maps:
        top, left = self._most + round(down), self._most + round(across)
        return self._padded[top : top + self._shape[0], left : left + self._shape[1]]


def _along(combine: np.ufunc, image: Maps, direction: tuple[int, int]) -> Maps:
    """The least or most of the five pixels in a line through each. SciPy's filters take several times as long."""
    moved, (down, across) = _Shifts(image, 2), direction
    return reduce(combine, (moved(step * down, step * across) for step in range(-2, 3)))


def _softened(image: Maps) -> Maps:
    """Without its finest detail, which hangs on how often it was resampled."""
    return gaussian_blur(image, 0.7, radius=3)


def roughness(image: Maps) -> Maps:
    """The mean curvature around each pixel, in its smoothest direction: a field's straight edge is not rough."""
    image = _softened(image)
    moved = _Shifts(image, 2)
    sides = (moved(2 * down, 2 * across) + moved(-2 * down, -2 * across) for down, across in COMPASS)
    return np.asarray(ROUGHNESS_GAIN * reduce(np.minimum, (mean_around(np.abs(image - own / 2), 5) for own in sides)))


def specks(image: Maps) -> Maps:
    """By how much each pixel exceeds the brightest short line through it: a roof does, and a track does not."""
    image = _softened(image)
    openings = (_along(np.maximum, _along(np.minimum, image, direction), direction) for direction in COMPASS)
    return SPECK_GAIN * (image - reduce(np.maximum, openings))


def detail(image: Maps, deviation: int) -> Maps:
    """The patterns of about one size: a difference of Gaussians."""
    return gaussian_blur(image, deviation, 3 * deviation) - gaussian_blur(image, 3 * deviation, 9 * deviation)


def line_contrast(image: Maps, length: int, flank: int) -> Maps:
    """By how much the best line of `length` pixels through each pixel exceeds the ground `flank` to each side."""
    moved, best = _Shifts(image, length // 2), np.zeros_like(image)
    for angle in np.arange(DIRECTIONS) * math.pi / DIRECTIONS:
        down, across = math.sin(angle), math.cos(angle)
        steps = range(-(length // 2), length // 2 + 1, 3)
        along = np.zeros_like(image)
        for step in steps:
            along += moved(step * down, step * across)
        along /= len(steps)
        beside = _Shifts(along, flank)
        flanks = np.maximum(beside(flank * across, -flank * down), beside(-flank * across, flank * down))
        np.maximum(best, np.minimum(along, image) - flanks, out=best)
    return best


def long_parts(lines: Maps, least: int) -> Maps:
    """Only the lines that reach `least` pixels, across small gaps."""
    parts, _ = ndimage.label(most_around(lines, 5) > 0.25, np.ones((3, 3)))
    reach = [max(side.stop - side.start for side in box) for box in ndimage.find_objects(parts)]
    return np.asarray(lines * (np.array([0, *reach]) >= least)[parts])
