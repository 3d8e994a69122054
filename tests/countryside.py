"""Generated countryside in reflectance, and what fire, water and harvest do to it."""

import numpy as np
from affine import Affine
from scipy import ndimage
from support import write

CODES = ("B02", "B03", "B04", "B08", "B11", "B12")
PLACE = Affine(10, 0, 500_000, 0, -10, 4_000_000)
COVERS = {
    "forest": (0.025, 0.045, 0.03, 0.32, 0.15, 0.07),
    "char": (0.035, 0.04, 0.05, 0.09, 0.17, 0.19),
    "singed": (0.028, 0.045, 0.035, 0.26, 0.16, 0.095),
    "stubble": (0.1, 0.14, 0.19, 0.26, 0.34, 0.24),
    "tilled": (0.045, 0.06, 0.06, 0.19, 0.22, 0.17),
    "water": (0.05, 0.07, 0.05, 0.03, 0.012, 0.008),
    "smoky": (0.11, 0.09, 0.06, 0.24, 0.04, 0.035),
    "snow": (0.85, 0.85, 0.82, 0.75, 0.08, 0.06),
}


def ground(shape, seed, **patches):
    """Forest with other covers on it. Its texture is the same whatever the seed, which sets the noise."""
    values = np.broadcast_to(np.reshape(COVERS["forest"], (-1, 1, 1)), (len(CODES), *shape)).copy()
    for cover, where in patches.items():
        values[(slice(None), *where)] = np.reshape(COVERS[cover], (-1, 1, 1))
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 1.5)
    return values * (1 + 0.6 * texture + np.random.default_rng(seed + 1).normal(0, 0.015, values.shape))


def save(path, values, codes=CODES):
    chosen = values[[CODES.index(code) for code in codes]]
    return write(path, (chosen * 1e4).astype(np.uint16), transform=PLACE, names=list(codes))


def backscatter(shape, seed, water):
    """VV and VH in decibels, with Sentinel-1's speckle and with crops that differ from date to date."""
    random = np.random.default_rng(seed)
    crops = ndimage.gaussian_filter(random.normal(size=shape), 4)
    values = np.array([-10.0, -17.0])[:, None, None] + 1.5 * crops / crops.std()
    for where in water:
        values[0][where], values[1][where] = -22, -28
    return (values + 10 * np.log10(random.gamma(4.4, 1 / 4.4, values.shape))).astype(np.float32)
