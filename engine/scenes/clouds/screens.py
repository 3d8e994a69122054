"""The bands of a scene in which clouds are sought, as reflectance or as a guess at it."""

from dataclasses import replace

import numpy as np

from ...plan import Band, Scene, Screen
from ..light import BYTE_WHITE
from ..probe import Probe

SCREENED = ("blue", "red", "nir", "swir16", "cirrus")
"""The last three may be lacking."""
FINEST_GUESSED = 2.5
"""Metres. In finer pictures, clouds are looked for tile by tile."""
USUAL_BLUE, USUAL_INFRARED = 0.11, 0.3
"""Reflectances that are seldom passed: by middling ground in blue, and by bright ground in any band."""
STRETCHED = 0.2
"""The darkest blue of a picture that was stretched from there is under this share of its middling blue."""


def screen_of(scene: Scene, probe: Probe) -> Screen | None:
    bands = {name: replace(band, name=name) for name in SCREENED if (band := scene.band(name))}
    if not {"blue", "red"} <= bands.keys() or len(set(scene.colours)) == 1:
        return None
    if scene.reflectance:
        return Screen(list(bands.values()), scene.crs, scene.nodata, is_rough="nir" not in bands)
    rough = [bands[name] for name in SCREENED[:3] if name in bands]
    if (probe.metres or 0) < FINEST_GUESSED or not (scale := _guessed_scale(rough, probe)):
        return None
    return Screen([replace(band, scale=scale, offset=0.0) for band in rough], scene.crs, scene.nodata, is_rough=True)


def _guessed_scale(bands: list[Band], probe: Probe) -> float | None:
    """It errs on the small side, which hides less. None after a stretch, which makes fields as white as cloud."""
    dark, middle = (probe.level(bands[0], percentile) for percentile in (2, 40))
    if probe.dtype(bands[0]) == np.uint8:
        most = BYTE_WHITE / 255 if dark > STRETCHED * middle else 0
    elif bands[-1].name == "nir":
        most = USUAL_INFRARED / max(*(probe.level(band, 75) for band in bands), 1e-9)
    else:
        most = 1e-4 if middle > 1 else 1
    return min(USUAL_BLUE / middle, most) if middle > 0 else None
