"""The spectral indices by which a dense series answers each question, and what a break in one means."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..detectors.needs import is_radar
from ..detectors.spectral import is_calibrated, normalised_difference
from ..plan import Band, Scene
from ..scenes.pixels import Pixels
from .onsets import Onsets, Values
from .seasonal import find_breaks

BANDS = {
    "vegetation": (("nir", "red"),),
    "burn": (("nir", "swir22"), ("nir", "swir16")),
    "water": (("green", "swir16"), ("green", "nir")),
}
"""The normalised differences that can serve, best first. Where two questions find a break, the later one names it."""
KINDS = {
    "vegetation": ("vegetation_lost", "vegetation_gained"),
    "burn": ("burned", None),
    "water": ("dried", "flooded"),
}
"""What a fall is called, and a rise."""
PRESENT = {"vegetation": 0.3, "burn": 0.1, "water": 0.0}
"""The level that the higher side of a break must reach: there was, or is, vegetation or water."""
UNASKED = ("vegetation", "water")
SHORE, DECIBELS = -16.0, 20.0
"""Backscatter becomes an index that is 0 at this level, and 1 this much lower."""
SPECKLE = 5
"""Pixels over which backscatter is averaged."""


def bands_for(question: str, scene: Scene, is_index: bool) -> list[Band]:
    """Empty if the scene cannot answer. `is_index` says that its one band is a ready-made vegetation index."""
    if is_index:
        return scene.bands if question == "vegetation" else []
    if is_radar(scene):
        return scene.bands[:1] if question == "water" else []
    options = ([scene.band(name) for name in names] for names in BANDS.get(question, ()) if is_calibrated(scene))
    return next(([band for band in bands if band] for bands in options if all(bands)), [])


def index_of(pixels: Pixels, scene: Scene) -> Values:
    """From -1 to 1, NaN where hidden. The pixels are those of `bands_for`."""
    values = pixels.values.astype(np.float32)
    if is_radar(scene):
        shown = ndimage.uniform_filter(pixels.valid.astype(np.float32), SPECKLE)
        index = (SHORE - ndimage.uniform_filter(values[0] * pixels.valid, SPECKLE) / np.maximum(shown, 1e-3)) / DECIBELS
    else:
        index = normalised_difference(*values) if len(values) == 2 else values[0]
    return np.where(pixels.valid, index.clip(-1, 1), np.nan)


def kinds_for(questions: list[str]) -> list[str]:
    return [kind for question in questions for kind in KINDS[question] if kind]


def find_seasonal(question: str, index: Values, days: Values, kinds: list[str]) -> Onsets:
    """The breaks in a question's index (dates, pixels) that answer it, named by their places in `kinds`."""
    onsets, step = find_breaks(index, days)
    fall, rise = (kinds.index(kind) + 1 if kind else 0 for kind in KINDS[question])
    kind = np.where(step < 0, fall, rise).astype(np.uint8)
    higher = ((np.arange(len(days))[:, None] < onsets.first_seen) == (step < 0)) & ~np.isnan(index)
    level = np.where(higher, index, 0).sum(0) / np.maximum(higher.sum(0), 1)
    return replace(onsets, kind=np.maximum(kind, 1)).only((kind > 0) & (level > PRESENT[question]))
