"""Whether a Sentinel-2 item's values carry the +1000. Catalogues claim it for files from which it was taken off."""

import re
from collections.abc import Callable

import numpy as np

from ..scenes.pixels import Pixels
from ..scenes.sensors.sentinel2 import OFFSET, SENTINEL2
from .items import Item

SCALE = 1e-4
_FLAG = "earthsearch:boa_offset_applied"
"""Items that have it are the ones whose claims are often wrong."""


def may_have_offset(item: Item, dtype: str) -> bool:
    """Whether it is stored as ESA stores it."""
    scales = {band.scale for asset in item.imagery for band in asset.bands}
    return item.sensor is SENTINEL2 and dtype == "uint16" and scales <= {None, 1, SCALE}


def sentinel2_offset(item: Item, dark_band: Callable[[], Pixels]) -> float:
    """What to add to reflectance. Dark pixels refute a claim; bright ones alone may be a desert."""
    claimed = _claims_offset(item)
    if claimed is False:
        return 0.0
    pixels = dark_band()
    darkest, dark = np.percentile(pixels.values[:, pixels.valid], (1, 10)) * SCALE if pixels.valid.any() else (1, 1)
    if not claimed:
        least = 0.9
    elif _FLAG in item.properties:
        least = 0.7 if dark > 0.95 * OFFSET else 0.9
    else:  # the correction can take some water or shadow below no light at all
        least = 0.5 if dark > OFFSET else 0.7
    return -OFFSET if darkest > least * OFFSET else 0.0


def _claims_offset(item: Item) -> bool | None:
    if item.properties.get(_FLAG):
        return False
    if stated := [band.offset for asset in item.imagery for band in asset.bands if band.offset is not None]:
        return any(stated)
    named = re.search(r"_N(\d\d)\d\d_", item.id)
    baseline = item.properties.get("s2:processing_baseline") or (named and named[1])
    return str(baseline).partition(".")[0].zfill(2) >= "04" if baseline else None
