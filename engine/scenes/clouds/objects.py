"""Telling clouds from new white buildings, which are as bright, by their size, their edges and their height."""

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
CLOUDY = 150_000.0
"""Square metres of such patches, or of clouds, from which any ragged or softer patch near them is one."""
VEIL = 0.035
"""The rise in blue down to which a cloud's fringe is followed."""
REACH = 12
"""Cells for which a cloud is followed through its fringe, and over ground that was white before."""
_AROUND = np.ones((3, 3), bool)


def clouds_among(newly_white: Cells, high: Cells, rise: Reflectance, blue: Reflectance, metres: float) -> Cells:
    """The patches that are wider than any roof, `high` in the air, fading at their edges, or ragged.

    `rise` is how much brighter each cell is than on another date, and `metres` is their size. `blue` has their pixels.
    """
    labels, count = ndimage.label(newly_white, _AROUND)
    sizes = np.bincount(labels.ravel())
    peaks = np.zeros(count + 1)
    np.maximum.at(peaks, labels[newly_white], rise[newly_white])
    cores = ndimage.minimum_filter(newly_white, round(WIDEST_ROOF / metres), mode="constant")
    steps, squareness = rims(labels, count, blue)

    clouds = np.isin(np.arange(count + 1), labels[cores])
    clouds |= np.bincount(labels[high], minlength=count + 1) > sizes / 2
    clouds |= (steps < SHARPEST_CLOUD * peaks) & (sizes >= 3)
    ragged = squareness < SQUAREST_CLOUD
    likely = clouds | (ragged & (peaks > DAZZLING) & (sizes >= SHAPELY))
    if sizes[1:][likely[1:]].sum() * metres**2 > CLOUDY:
        clouds |= (ragged | (steps < 1.5 * SHARPEST_CLOUD * peaks)) & (sizes >= 2)
    return np.asarray(clouds[labels] & newly_white)


def with_fringe(clouds: Cells, white: Cells, rise: Reflectance) -> Cells:
    grown = ndimage.binary_dilation(clouds, _AROUND, REACH, mask=white | (rise > VEIL))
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
