"""Showing coarse imagery to a classifier that learned from finer pixels."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..job import COVER_SCALE
from .filters import gaussian_blur, mean_around

NOISE = 0.004
"""In reflectance. Detail that is stronger than this is sharpened, up to twice, and fainter detail is smoothed."""
ENLARGED_STEP = 0.875
"""The most that patches lie apart, as a share of their side. More overlap costs time, and gives no better a map."""


def enlarged(bands: NDArray[Any]) -> NDArray[Any]:
    """Sharpened, and with a cell of the network's map for each pixel.

    At their own size coarse fields look like houses, and enlarged without sharpening, houses look like fields.
    The noise of Landsat 5 and 7 looks like houses too.
    """
    smooth = gaussian_blur(bands, 1, radius=4)
    detail = bands - smooth
    power = mean_around(detail.mean(0) ** 2, 5)
    sharp = smooth + 2 * detail * power / (power + NOISE**2)
    if bands.dtype == np.uint8:
        sharp = sharp.clip(0, 255).round().astype(np.uint8)
    size = [COVER_SCALE * side for side in bands.shape[:0:-1]]
    return np.stack([cv2.resize(band, size, interpolation=cv2.INTER_CUBIC) for band in sharp])
