"""Whether Sentinel-2's values carry the +1000 that its products have had since 2022."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...i18n import tr
from ..plan import Band
from .light import is_reflective
from .probe import Probe
from .product import Layer, Product
from .sensors.sentinel2 import OFFSET, RAW

REDDEST = 2.8
"""The ratio of red to blue reflectance that little bare ground exceeds."""
DARK_BANDS = {"cirrus", "swir22", "red", "blue"}
"""Those that are near 0 somewhere in almost any scene. The others are so only over water."""
BRIGHTEST_GREEN = 0.12
"""The darkest green of a scene without the offset is seldom above this."""
Levels = dict[str, NDArray[np.float64]]
"""The reflectance of each band's dark, middling and bright ground."""


@dataclass(frozen=True)
class Offset:
    present: bool
    reason: str
    in_doubt: bool = False
    """Only their brightness speaks for it: a desert is as bright without one, and another date can tell."""
    is_guess: bool = False
    """It has no dark band, and plain dry ground may be that bright in its others."""

    def applied(self, bands: list[Band]) -> list[Band]:
        return [replace(band, offset=band.offset - OFFSET * (self.present and is_reflective(band))) for band in bands]

    @property
    def note(self) -> str:
        if self.present:
            return tr("Sentinel-2 with the +1000 offset, {reason}.", reason=self.reason)
        return tr("Sentinel-2 without the +1000 offset, {reason}.", reason=self.reason)


def without_usual_offset(bands: list[Band]) -> list[Band]:
    """That one is yet to be settled. Any other is how the file packs its values."""
    return [replace(band, offset=0.0) if math.isclose(band.offset, -OFFSET, rel_tol=1e-4) else band for band in bands]


def offset_in(bands: list[Band]) -> bool | None:
    """Whether bands were read with it; None if their packing hides that."""
    return None if any(band.offset for band in without_usual_offset(bands)) else any(band.offset for band in bands)


def find_offset(bands: list[Band], layers: list[Layer], told: bool | None, product: Product, probe: Probe) -> Offset:
    if told is not None:
        return Offset(told, tr("as you set"))
    if (stated := layers[0].scaling) and stated.scale == bands[0].scale:
        return Offset(bool(stated.offset), tr("by the product's metadata"))
    if product.says(RAW):
        return Offset(False, tr("as the Copernicus Browser saves it"))
    # Tags and catalogues often claim an offset that was already taken off, so the pixels decide.
    dark, is_packed = _dark_level(bands, probe), any(band.offset for band in bands)
    tagged = not is_packed and any(probe.tags(layer)[1] for layer in layers)
    if tagged and probe.origin(layers[0]):
        return Offset(True, tr("as it was fetched"))
    present = dark > OFFSET * (0.7 if tagged else 0.9)
    if present and not tagged and _is_desert(bands, probe):
        return Offset(False, tr("judging by the colour of its bare ground"))
    if present and not tagged and _has_deep_shade(bands, probe):
        present = False
    in_doubt, names = present and not tagged, {band.name for band in bands}
    is_guess = in_doubt and not names & DARK_BANDS and ("green" not in names or dark < BRIGHTEST_GREEN)
    return Offset(present, tr("judging by its darkest pixels"), in_doubt, is_guess)


def _is_desert(bands: list[Band], probe: Probe) -> bool:
    """Whether even its darkest ground is bright, and would be redder than sand if an offset were taken off."""
    dark = probe.levels(bands, ("blue", "red"), 1)
    return len(dark) == 2 and dark["red"] > 2 * OFFSET and dark["red"] - OFFSET > REDDEST * (dark["blue"] - OFFSET)


def _has_deep_shade(bands: list[Band], probe: Probe) -> bool:
    """Whether a few pixels of bright land are too dark for an offset, though not in blue, as a gap's rim would be.

    Enlarging a coarse band darkens a few of its pixels too, so red must agree with SWIR 2.
    """
    darkest = probe.levels(bands, ("blue", "red", "swir22"), 0.1)
    if len(darkest) < 3 or probe.levels(bands, ("red",), 50)["red"] < 2 * OFFSET:
        return False
    return max(darkest["red"], darkest["swir22"]) < 0.9 * OFFSET and darkest["blue"] > OFFSET


def settled(offset: Offset, own: Levels, others: list[Levels]) -> Offset:
    """Drop an offset that was a hunch, if another date is as bright without one. `own` still has it.

    An offset lifts every level of every band. Smoke lifts only the visible ones, and char lowers only the darkest.
    """
    for other in others:
        lifts = [own[name] - other[name] for name in own.keys() & other.keys()]
        if lifts and np.median(lifts) < OFFSET / 2:
            return Offset(False, tr("judging by the other date"))
    return offset


def levels_of(bands: list[Band], probe: Probe) -> Levels:
    """Only the dark bands are read, if there are any."""
    chosen = [band for band in bands if band.name in DARK_BANDS] or bands
    return {band.name: np.array([probe.scaled_level(band, share) for share in (1, 50, 90)]) for band in chosen}


def _dark_level(bands: list[Band], probe: Probe) -> float:
    """The scaled value of the darkest pixels in the darkest band, which is near 0 in almost any scene."""
    names = tuple(band.name for band in bands)
    return min(probe.levels(bands, (*DARK_BANDS, "nir") if DARK_BANDS & {*names} else names, 1).values())
