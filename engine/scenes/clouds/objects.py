"""Telling clouds from new white buildings, which are as bright, by their size, their edges and their height."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from .spectral import Reflectance

Cells = NDArray[np.bool_]
WIDEST_ROOF = 450.0
"""Metres."""
SHARPEST_CLOUD = 0.33
"""Of its whole brightness, the most that a soft edge gains from one pixel to the next."""
SQUAREST_CLOUD = 0.45
"""The agreement of a patch's edges with two directions at right angles, from 0 to 1."""
DAZZLING, SHAPELY = 0.25, 12
"""The rise in blue, and the cells, from which a patch with ragged edges is more like a cloud than a building site."""
ROUGHLY_DAZZLING = 0.17
"""That rise where the scale is a guess, or a picture's white cuts cloud off."""
CLOUDY = 150_000.0
"""Square metres of such patches, or of clouds, from which any ragged or softer patch near them is one."""
VEIL = 0.035
"""The rise in blue down to which a cloud's fringe is followed."""
REACH = 12
"""Cells for which a cloud is followed through its fringe, and over ground that was white before."""
_AROUND = np.ones((3, 3), bool)


class Patches:
    """Cells that touch. Each measure has a value for every patch."""

    def __init__(self, cells: Cells) -> None:
        self._labels, self._count = ndimage.label(cells, _AROUND)
        self._cells, self._owners = cells, self._labels[cells] - 1
        self.sizes = np.bincount(self._owners, minlength=self._count)

    def mean(self, values: NDArray[Any]) -> Reflectance:
        return np.asarray(np.bincount(self._owners, np.nan_to_num(values[self._cells]), self._count) / self.sizes)

    def most(self, values: Reflectance) -> Reflectance:
        peaks = np.zeros(self._count)
        np.maximum.at(peaks, self._owners, values[self._cells])
        return peaks

    def holding(self, cells: Cells) -> Cells:
        return self.mean(cells) > 0

    def rims(self, pixels: Reflectance) -> tuple[Reflectance, Reflectance]:
        steps, squareness = rims(self._labels, self._count, pixels)
        return steps[1:], squareness[1:]

    def cells_of(self, chosen: Cells) -> Cells:
        return np.asarray(np.append(False, chosen)[self._labels])


def clouds_among(
    newly_white: Cells, high: Cells, rise: Reflectance, blue: Reflectance, metres: float, is_rough: bool
) -> Cells:
    """The patches that are wider than any roof, `high` in the air, fading at their edges, or ragged.

    `rise` is how much brighter each cell is than on another date, and `metres` is their size. `blue` has their pixels.
    """
    patches = Patches(newly_white)
    sizes, peaks, (steps, squareness) = patches.sizes, patches.most(rise), patches.rims(blue)

    ragged = squareness < SQUAREST_CLOUD
    clouds = patches.holding(wide_parts(newly_white, metres)) & (ragged | (not is_rough))
    clouds |= (patches.mean(high) > 0.5) | (steps < SHARPEST_CLOUD * peaks) & (sizes >= 3)
    likely = clouds | (ragged & (peaks > (ROUGHLY_DAZZLING if is_rough else DAZZLING)) & (sizes >= SHAPELY))
    if sizes[likely].sum() * metres**2 > CLOUDY:
        clouds |= (ragged | (steps < 1.5 * SHARPEST_CLOUD * peaks)) & (sizes >= 2)
    return patches.cells_of(clouds)


def wide_parts(cells: Cells, metres: float) -> Cells:
    """The middles of the squares in them that are wider than any roof."""
    return np.asarray(ndimage.minimum_filter(cells, max(round(WIDEST_ROOF / metres), 2), mode="constant"))


def with_fringe(clouds: Cells, white: Cells, rise: Reflectance, reach: int = REACH) -> Cells:
    grown = ndimage.binary_dilation(clouds, _AROUND, reach, mask=white | (rise > VEIL))
    return np.asarray(ndimage.binary_dilation(grown, _AROUND))


def rims(labels: NDArray[np.int32], count: int, pixels: Reflectance) -> tuple[Reflectance, Reflectance]:
    """For each label: the usual step from pixel to pixel across its edge, and how square its edges are."""
    side, nearest = len(pixels) // len(labels), ndimage.maximum_filter(labels, 3)
    near_edge = nearest != ndimage.minimum_filter(labels, 3)
    cells = sliding_window_view(np.pad(pixels, 1, "edge"), (side + 2, side + 2))[::side, ::side][near_edge]
    across, down = np.nan_to_num(np.diff(cells, axis=2)), np.nan_to_num(np.diff(cells, axis=1))

    steps = np.zeros(labels.shape)
    steps[near_edge] = np.maximum(np.abs(across).max(axis=(1, 2)), np.abs(down).max(axis=(1, 2)))
    rim = near_edge & (labels > 0)
    rim_cells = np.maximum(np.bincount(labels[rim], minlength=count + 1), 1)
    usual_steps = np.bincount(labels[rim], ndimage.maximum_filter(steps, 3)[rim], count + 1) / rim_cells

    # Four times its direction is the same for every side of a rectangle, however that is turned.
    slopes = _sobel(across) + 1j * _sobel(down.transpose(0, 2, 1)).transpose(0, 2, 1)
    strength = np.abs(slopes) ** 2
    votes = np.zeros(count + 1, complex)
    np.add.at(votes, nearest[near_edge], (slopes**4 / (strength + 1e-9)).sum(axis=(1, 2)))
    return usual_steps, np.abs(votes) / (np.bincount(nearest[near_edge], strength.sum(axis=(1, 2)), count + 1) + 1e-9)


def _sobel(steps: Reflectance) -> Reflectance:
    """The slope at each inner pixel of some cells, from the steps along their rows."""
    slopes = steps[:, :, 1:] + steps[:, :, :-1]
    return slopes[:, :-2] + 2 * slopes[:, 1:-1] + slopes[:, 2:]
