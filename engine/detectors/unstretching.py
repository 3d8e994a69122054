"""Back to roughly reflectance, from bytes that were stretched for display.

A stretch moves every index. Its limits are lost, so those of the other date stand in, or else those of ordinary ground.
"""

from dataclasses import replace

import numpy as np

from ...models.irmad import no_change_weights
from ..plan import Normalisation, Scene
from ..scenes.radiometry import normalise
from .base import Maps

CUT = 2
"""The percentage that QGIS and ArcGIS cut off each end of a band."""
TYPICAL_LIMITS = {
    "green": (0.05, 0.15),
    "red": (0.035, 0.19),
    "nir": (0.13, 0.36),
    "nir08": (0.13, 0.36),
    "swir16": (0.08, 0.32),
    "swir22": (0.04, 0.24),
}
"""The reflectance of land at those percentiles."""
WATER, DARKEST_LAND = 0.02, 0.1
"""Their reflectance in the infrared."""
MOST_PIXELS = 20_000
"""For finding unchanged ground."""


def is_stretched_by_band(values: Maps) -> bool:
    """Whether the bytes' bands (bands, pixels) are all cut off by a small and like share at each end."""
    shares = np.stack([np.mean(values <= 1, axis=1), np.mean(values >= 254, axis=1)])
    least, most = shares.min(axis=1), shares.max(axis=1)
    return bool(np.all((least > 0.002) & (most < 0.1) & (most < 4 * least)))


def unstretched(scenes: list[Scene], dates: list[Maps], stretched: list[bool], match: bool) -> list[Scene]:
    """`dates` are the scenes' bands (bands, pixels) on the same ground, before their tones."""
    anchor = stretched.index(False) if False in stretched else 0
    names = [band.name for band in scenes[anchor].bands]
    nir = names.index("nir" if "nir" in names else "nir08")
    tones = [
        _like_ordinary_ground(date, names, nir) if is_stretched else scene.tone
        for scene, date, is_stretched in zip(scenes, dates, stretched, strict=True)
    ]
    known = normalise(dates[anchor][..., None], tone)[..., 0] if (tone := tones[anchor]) else dates[anchor]
    land = known[nir] > DARKEST_LAND
    for index, date in enumerate(dates):
        if match and stretched[index] and index != anchor and land.mean() > 0.01:
            tones[index] = _like_other_date(date[:, land], known[:, land])
    return [replace(scene, tone=tone) for scene, tone in zip(scenes, tones, strict=True)]


def _like_ordinary_ground(values: Maps, names: list[str], nir: int) -> Normalisation:
    low, high = np.percentile(values, (CUT, 100 - CUT), axis=1)
    least, most = np.transpose([TYPICAL_LIMITS[name] for name in names])
    if _shows_water(values[nir]):
        least = np.where(np.isin(names, ("green", "red")), least, WATER)
    gain = (most - least) / (high - low)
    return Normalisation(gain.tolist(), (least - low * gain).tolist(), display=False)


def _like_other_date(values: Maps, reflectance: Maps) -> Normalisation:
    """Unchanged ground gets the other date's mean and standard deviation (Canty and Nielsen, 2008)."""
    both = np.concatenate([reflectance, values], dtype=np.float64)[:, :: values.shape[1] // MOST_PIXELS + 1]
    weights = no_change_weights(both)
    mean = np.average(both, axis=1, weights=weights)
    std = np.sqrt(np.average((both - mean[:, None]) ** 2, axis=1, weights=weights))
    (wanted_mean, own_mean), (wanted_std, own_std) = np.split(mean, 2), np.split(std, 2)
    gain = wanted_std / np.maximum(own_std, 1)
    return Normalisation(gain.tolist(), (wanted_mean - own_mean * gain).tolist(), display=False)


def _shows_water(nir: Maps) -> bool:
    """Then the darkest pixels are a cluster of their own, and not the tail of the land's."""
    return bool(np.mean(nir < 40) > 2 * np.mean((nir >= 40) & (nir < 80)))
