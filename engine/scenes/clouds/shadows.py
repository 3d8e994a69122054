"""Telling a cloud's shadow from a flood or a fire, which are as dark: it has the cloud's shape, a little way off."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from .objects import Cells

DARKER = 0.72
"""The most that is left of the near-infrared in a shadow, against another date."""
LEAST_MATCH = 0.3
"""How much more of a cloud's moved outline must be dark than of the ground around that."""
HEIGHTS = np.linspace(0.7, 1.4, 15)
"""Of neighbouring clouds, against that of the ones that match best."""


def shadows_of(clouds: Cells, ground: Cells, darkened: Cells, reach: int) -> Cells:
    """The darkened cells on which the clouds fall when moved, by up to `reach` cells, to where they match best.

    `ground` is what they and the snow leave in sight.
    """
    darkened = darkened & ground
    if not darkened.any():
        return darkened
    fringed = ndimage.binary_dilation(clouds, iterations=2)
    around = ndimage.binary_dilation(fringed, iterations=3) & ~fringed
    (dark_body, seen_body), (dark_around, seen_around) = _overlaps([clouds, around], [darkened, ground], reach)
    match = dark_body / np.maximum(seen_body, 1) - dark_around / np.maximum(seen_around, 1)
    best = np.unravel_index(np.argmax(match * np.sqrt(np.maximum(seen_body, 0))), match.shape)
    if match[best] < LEAST_MATCH or dark_body[best] < 4:
        return np.zeros_like(clouds)

    offsets = np.unique(np.round(np.outer(HEIGHTS, np.subtract(best, reach))).astype(int), axis=0)
    cast = np.logical_or.reduce([_moved(fringed, *offset) for offset in offsets])
    patches, _ = ndimage.label(darkened)
    sizes = np.bincount(patches.ravel())
    mostly_cast = (np.bincount(patches.ravel(), cast.ravel()) > 0.6 * sizes) & (sizes < 1.5 * fringed.sum())
    # Of wider dark ground, only what the best match covers.
    shadows = darkened & ((cast & mostly_cast[patches]) | _moved(fringed, *np.subtract(best, reach)))
    return np.asarray(ndimage.binary_dilation(shadows, np.ones((3, 3), bool)))


def _moved(cells: Cells, down: int, across: int) -> Cells:
    margin = max(abs(down), abs(across))
    return np.pad(cells, margin)[margin - down :, margin - across :][: cells.shape[0], : cells.shape[1]]


def _overlaps(moved: list[Cells], fixed: list[Cells], reach: int) -> list[list[NDArray[np.float32]]]:
    """For each pair, the cells in common at every offset from -reach to reach."""
    shape = [fft.next_fast_len(side + reach, real=True) for side in moved[0].shape]
    moving, still = ([fft.rfft2(cells.astype(np.float32), shape) for cells in own] for own in (moved, fixed))
    offsets = np.ix_(np.arange(-reach, reach + 1), np.arange(-reach, reach + 1))
    return [[fft.irfft2(one.conj() * other, shape)[offsets].round() for other in still] for one in moving]
