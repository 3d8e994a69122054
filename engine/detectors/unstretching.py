"""Bytes that were stretched for display. A stretch moves every index, and its limits are lost."""

import numpy as np

from ...models.irmad import no_change_weights
from ..plan import Normalisation
from .base import Maps

DARKEST_LAND = 0.1
"""Its reflectance in near-infrared."""
MOST_PIXELS = 20_000
"""For finding unchanged ground."""
ALIKE = 1.25
"""The ratio by which air and season may change a band of unchanged ground."""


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
    usual_mean = own_mean * usual.gain
    if np.all((usual_mean < ALIKE * wanted_mean) & (wanted_mean < ALIKE * usual_mean)):
        return usual
    gain = wanted_std / np.maximum(own_std, 1)
    return Normalisation(gain.tolist(), (wanted_mean - own_mean * gain).tolist(), display=False)
