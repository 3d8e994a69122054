"""The bands that hold reflected light, and the values that they cannot have."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..plan import Band
from .labels import RADAR
from .pixels import Pixels

BYTE_WHITE = 0.4
"""The reflectance that a usual stretch shows as 255."""
LEAST_REFLECTANCE = -0.09995
"""A stored 0 falls below this in Landsat, and in Sentinel-2 with its offset. So does any negative fill."""


def is_reflective(band: Band) -> bool:
    return band.name not in (*RADAR, "lwir", "grey", "angle") and not band.name.startswith("band ")


def possible(pixels: Pixels, bands: list[Band]) -> NDArray[np.bool_]:
    """Where no band of reflectance has a gap, as each has its own in Landsat 7. Resampling spreads one by a pixel."""
    if pixels.values.min(initial=0) >= LEAST_REFLECTANCE:
        return pixels.valid
    gaps = (pixels.values < LEAST_REFLECTANCE)[list(map(is_reflective, bands))].any(axis=0) & pixels.valid
    return np.asarray(pixels.valid & ~ndimage.maximum_filter(gaps, 3)) if gaps.any() else pixels.valid
