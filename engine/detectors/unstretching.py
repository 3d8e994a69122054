"""Bytes that were stretched for display. A stretch moves every index, and its limits are lost."""

import numpy as np
from numpy.typing import ArrayLike

from ...models.irmad import no_change_weights
from ..plan import Normalisation
from .base import Maps

DARKEST_LAND = 0.1
"""Its reflectance in near-infrared."""
MOST_PIXELS = 20_000
"""For finding unchanged ground."""
LEVELS_DIFFER, SPREADS_DIFFER = 1.25, 1.6
"""The ratios by which air and season may change a band of unchanged ground."""


def is_stretched_by_band(values: Maps) -> bool:
    """Whether all bands (bands, pixels) are cut off by a small and like share at each end, as a GIS renders them."""
    shares = np.stack([np.mean(values <= 1, axis=1), np.mean(values >= 254, axis=1)])
    least, most = shares.min(axis=1), shares.max(axis=1)
    return bool(np.all((least > 0.002) & (most < 0.1) & (most < 4 * least)))


def unstretched(values: Maps, usual: Normalisation, reflectance: Maps, nir: int) -> Normalisation:
    """What gives unchanged land the mean and standard deviation that it has in the other date's `reflectance`.

    This is Canty and Nielsen's method (2008). The `usual` tone stands if it comes to about the same.
    """
    land = np.flatnonzero(reflectance[nir] > DARKEST_LAND)
    if len(land) < 0.01 * values.shape[1]:
        return usual
    both = np.concatenate([reflectance, values], dtype=np.float64)[:, land[:: len(land) // MOST_PIXELS + 1]]
    weights = no_change_weights(both)
    mean = np.average(both, axis=1, weights=weights)
    std = np.sqrt(np.average((both - mean[:, None]) ** 2, axis=1, weights=weights))
    (wanted_mean, own_mean), (wanted_std, own_std) = np.split(mean, 2), np.split(std, 2)
    gain = wanted_std / np.maximum(own_std, 1)
    is_level = _are_alike(own_mean * usual.gain, wanted_mean, LEVELS_DIFFER)
    if is_level and _are_alike(gain, usual.gain, SPREADS_DIFFER) and not is_stretched_by_band(values):
        return usual
    return Normalisation(gain.tolist(), (wanted_mean - own_mean * gain).tolist(), display=False)


def _are_alike(first: ArrayLike, second: ArrayLike, ratio: float) -> bool:
    return bool(np.all(np.maximum(first, second) < ratio * np.minimum(first, second)))
