"""Telling a burn from a clearing or a new lake in a dense series. The burn ratio falls in all, but only one chars."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ..detectors.burn import SEED_LIMITS, Burn
from ..detectors.char import Scorching
from ..detectors.regions import Mask, box_sum, closed, mostly
from ..detectors.spectral import Spectrum
from ..plan import Band, Scene
from ..scenes.pixels import Pixels
from .onsets import LIKELY, Dates, Onsets, Values

GAP = 2
"""Half the widest gap that a scar steps over, in pixels."""


def bands_by_role(scene: Scene) -> dict[str, Band]:
    """Those in which char shows, as far as the scene has them."""
    able = {role: [band for band in map(scene.band, names) if band] for role, names in Burn.roles.items()}
    return {role: bands[0] for role, bands in able.items() if bands}


def spectrum_of(pixels: Pixels, roles: list[str]) -> Values:
    """A plane for each of a burn's roles, NaN if hidden or lacking. As square roots, dark values fit in bytes."""
    roots = dict(zip(roles, np.where(pixels.valid, np.sqrt(pixels.values.clip(0, 1)), np.nan), strict=True))
    return np.array([roots.get(role, np.full(pixels.valid.shape, np.nan)) for role in Burn.roles], np.float32)


def only_charred(falls: Onsets, read_spectrum: Callable[[int], Values]) -> Onsets:
    """Of a block's falls in the burn ratio, the scars that grow from char through ground of the same date."""
    fell = falls.probability >= LIKELY
    before, after = (_on_own_dates(dates, fell, read_spectrum) for dates in (falls.last_unchanged, falls.first_seen))
    shared = [role for role in Burn.roles if not np.isnan(before[role] + after[role]).all() or role in ("nir", "swir")]
    scorching = Scorching(*({role: date[role] for role in shared} for date in (before, after)))
    seeds = mostly(fell & scorching.is_char(SEED_LIMITS[0]), 1, 0.5)
    candidates, scars = fell & scorching.is_land & ~scorching.is_harvest, np.zeros_like(fell)
    for date in np.unique(falls.first_seen[seeds]):
        theirs = candidates & (falls.first_seen == date)
        scars |= theirs & ndimage.binary_propagation(seeds & theirs, mask=box_sum(theirs, GAP) > 0)
    return falls.only(closed(scars))


def _on_own_dates(dates: Dates, wanted: Mask, read_spectrum: Callable[[int], Values]) -> Spectrum:
    """Each wanted pixel's reflectance on its own date."""
    roots = np.full((len(Burn.roles), *dates.shape), np.nan, np.float32)
    for date in np.unique(dates[wanted]):
        np.copyto(roots, read_spectrum(date), where=wanted & (dates == date))
    return dict(zip(Burn.roles, np.square(roots), strict=True))
