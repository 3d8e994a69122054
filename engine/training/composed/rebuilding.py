"""Another building where a new one stands, so that both dates have one."""

import cmath
from random import Random

import cv2
import numpy as np

from .canvas import Mask, Picture, blend, blur, grow, log_uniform

LEAST_AREA, MOST_UNLIKE = 60, 5
"""The pixels of a building, and the ratio of two areas within which one is scaled to the other."""
REPLACED, SCRAPS = 0.6, 0.25
"""The shares of new buildings that get a forerunner, and a scrap of open ground, so that a seam betrays none."""


def set_forerunners(earlier: Picture, new: Mask, source: Picture, roofs: Mask, rng: Random) -> tuple[Picture, Mask]:
    """The earlier date with some of the source's `roofs` where `new` buildings will stand, and where those then are."""
    stood, donors = np.zeros_like(new), _buildings(roofs)
    bare = np.argwhere(~grow(roofs, 12))
    for plot in _buildings(new):
        if not (fitting := [own for own in donors if 1 / MOST_UNLIKE < plot.sum() / own.sum() < MOST_UNLIKE]):
            continue
        donor, way = rng.choice(fitting), rng.random()
        scale = (plot.sum() / donor.sum()) ** 0.5 * log_uniform(rng, 0.75, 1.15)
        turn = cmath.rect(scale, _bearing(plot) - _bearing(donor))
        moves = _mapping(_middle(donor), _middle(plot), turn)
        roof, others = (cv2.warpAffine(own.astype(np.uint8), moves, new.shape) > 0 for own in (donor, roofs & ~donor))
        share = blur(grow(roof, rng.randint(2, 7)) & ~grow(others | stood | new & ~plot, 1), rng.uniform(0.7, 1.5))
        if way < REPLACED:
            stood |= roof
        elif way < REPLACED + SCRAPS and len(bare):
            moves = _mapping(complex(*bare[rng.randrange(len(bare))][::-1]), _middle(plot), turn)
        else:
            continue
        moved = cv2.warpAffine(source, moves, new.shape, borderMode=cv2.BORDER_REFLECT)
        earlier = blend(earlier, moved, np.maximum(share, roof))
    return earlier, stood


def whole_of_overlaps(gone: Mask, new: Mask) -> Mask:
    """The whole of each change in which a new building stands where another stood."""
    numbers = cv2.connectedComponents((gone | new).astype(np.uint8), connectivity=4)[1]
    return np.isin(numbers, numbers[gone & new])


def _buildings(mask: Mask) -> list[Mask]:
    count, numbers, sizes, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)
    return [numbers == number for number in range(1, count) if sizes[number, cv2.CC_STAT_AREA] >= LEAST_AREA]


def _middle(building: Mask) -> complex:
    return complex(*np.argwhere(building).mean(axis=0)[::-1])


def _bearing(building: Mask) -> float:
    """Of its long side, in radians."""
    _, (width, depth), degrees = cv2.minAreaRect(cv2.findNonZero(building.astype(np.uint8)))
    return float(np.radians(degrees + 90 * (depth > width)))


def _mapping(start: complex, end: complex, turn: complex) -> Mask:
    offset = end - start * turn
    return np.array([[turn.real, -turn.imag, offset.real], [turn.imag, turn.real, offset.imag]])
