"""One small building, alone on other ground. In an estate, its streets and neighbours give a house away."""

import math
from random import Random

import cv2
import numpy as np

from .canvas import Mask, Picture, blend, blur, grow, log_uniform, shift
from .composer import Composition

AREA = (70, 400)
"""Pixels to which a larger building is shrunk."""
MOST_SHRUNK = 0.3
BUILDINGS, SCRAPS = 2, 2
"""Set on each pair. The scraps are of unchanged ground, so that a seam betrays no change."""
CAMOUFLAGED = 0.4
"""The share of them that take the ground's colour. Dull roofs are the ones that get overlooked."""


def set_alone(pair: Composition, source: Composition, rng: Random) -> None:
    """Copy a few of the source's changed buildings, on both dates and with a little ground around them."""
    changed = source.gone | source.new
    count, numbers, sizes, centres = cv2.connectedComponentsWithStats(changed.astype(np.uint8), connectivity=4)
    whole = [
        number for number in range(1, count) if AREA[0] <= sizes[number, cv2.CC_STAT_AREA] <= AREA[1] / MOST_SHRUNK**2
    ]
    if not whole:
        return
    for is_scrap in [True] * SCRAPS + [False] * BUILDINGS:
        number, side = rng.choice(whole), len(changed)
        shape, centre = numbers == number, complex(*centres[number])
        scale = np.clip(math.sqrt(log_uniform(rng, *AREA) / np.count_nonzero(shape)), MOST_SHRUNK, 1)
        if is_scrap:
            offset = _somewhere(side, rng) - centre
            shape, centre = (shift(shape, offset) > 0.5) & ~grow(changed, 6), centre + offset
        offset = _somewhere(side, rng) - centre * scale
        building, others = (_moved(mask, scale, offset) > 0.5 for mask in (shape, changed & ~shape))
        share = blur(grow(building, rng.randint(2, 6)), rng.uniform(0.7, 1.5))
        share *= _moved(np.ones_like(shape), scale, offset) * (1 - blur(grow(others & ~building, 1), 0.7))
        share = np.maximum(share, building)
        plots = [_moved(date, scale, offset) for date in source.dates]
        if building.any() and rng.random() < CAMOUFLAGED:
            plots = [_in_colour_of(own, plot, building) for own, plot in zip(pair.dates, plots, strict=True)]
        pair.dates = [blend(own, plot, share) for own, plot in zip(pair.dates, plots, strict=True)]
        pair.new = pair.new & (share < 0.5) | building & (not is_scrap)


def _in_colour_of(ground: Picture, plot: Picture, roof: Mask) -> Picture:
    return plot * (ground[roof].mean(axis=0) / (plot[roof].mean(axis=0) + 1e-3)).clip(0.4, 1.2)


def _somewhere(side: int, rng: Random) -> complex:
    return complex(rng.uniform(0.08, 0.92), rng.uniform(0.08, 0.92)) * side


def _moved(image: Picture | Mask, scale: float, offset: complex) -> Picture:
    small = cv2.resize(image.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    matrix = np.array([[1, 0, round(offset.real)], [0, 1, round(offset.imag)]], float)
    return cv2.warpAffine(small, matrix, image.shape[:2])
