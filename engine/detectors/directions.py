"""Which way a change went, and whether it is only smoke, as far as the bands tell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kinds import OTHER
from ..plan import RGB, Scene
from .base import Maps
from .needs import shared_names
from .regions import Mask, box_sum, mostly
from .spectral import Baseline, Spectrum, is_calibrated, normalised_difference
from .water import is_grey_water

KINDS = ["flooded", "dried", "vegetation_lost", "vegetation_gained", OTHER]
ROLES = {"blue": ("blue",), "green": ("green",), "red": ("red", "green"), "nir": ("nir",), "swir": ("swir16", "swir22")}
GREENING, WETTING = 0.08, 0.25
"""The least change in NDVI, and in the water index, that gives a change its direction."""
BARE = 0.1
"""The NDVI up to which ground is snow, rock or sand, in true reflectance. In raw counts, plants can be as low."""
MOST_GAIN = 1.7
"""Air and light alter true near-infrared by less. Beyond it, most of the ground really changed, as in a large fire."""
VOTERS = 3
"""Changed pixels this near vote on each other's kind, so that a change is not cut into crumbs."""


class Directions:
    """For arrays whose first axis holds the bands of some scenes."""

    def __init__(self, scenes: list[Scene]) -> None:
        shared, latest = shared_names(scenes), scenes[-1]
        bands = {role: [latest.band(name) for name in names if name in shared] for role, names in ROLES.items()}
        self._places = {role: latest.bands.index(own[0]) for role, own in bands.items() if own and own[0]}
        self.kinds = KINDS if self._places.keys() >= {"nir", "red", "green"} else [OTHER]
        self._is_calibrated = all(map(is_calibrated, scenes))
        self.bare = BARE if self._is_calibrated else 0.0

    def fit(self, before: NDArray[Any], after: NDArray[Any]) -> Baseline:
        """What brings the later date's bands to the earlier's, from pixels that did not change."""
        earlier, later = self._spectrum(before), self._spectrum(after)
        gains = {role: float(np.median(earlier[role]) / (np.median(later[role]) or 1)) for role in earlier}
        if not self._is_calibrated:
            return Baseline(gains, {})
        if not 1 / MOST_GAIN < gains.get("nir", 1) < MOST_GAIN:
            return Baseline({}, {})
        hazes = {role: float(np.median(earlier[role] - later[role])) for role in earlier if role in RGB}
        return Baseline({role: gain for role, gain in gains.items() if role not in hazes}, hazes)

    def lasting_water(self, dates: Sequence[NDArray[Any]]) -> Mask:
        if self.kinds != KINDS:
            return np.zeros(dates[0].shape[1:], bool)
        before, after = map(self._spectrum, dates)
        return self._is_water(before) & self._is_water(after)

    def veiled_water(self, dates: Sequence[NDArray[Any]]) -> Mask:
        """Lasting water under glint or thin cloud, which brighten near-infrared as much as green. Silt does not."""
        if self.kinds != KINDS or not self._is_calibrated:
            return np.zeros(dates[0].shape[1:], bool)
        change = self._spectrum(np.abs(dates[1] - dates[0]))
        plain = np.maximum(*(_water_index(self._spectrum(date)) for date in dates)) > 0.2  # asphalt is grey too
        return self.lasting_water(dates) & plain & (change["nir"] > 0.8 * change["green"])

    def crossed_shore(self, dates: Sequence[NDArray[Any]]) -> Mask:
        """Plain water on one date and plain land on the other, which no difference of calibration explains."""
        if self.kinds != KINDS:
            return np.zeros(dates[0].shape[1:], bool)
        before, after = (_water_index(self._spectrum(date)) for date in dates)
        return (np.maximum(before, after) > 0.3) & (np.minimum(before, after) < -0.2)

    def spectra(self, dates: Sequence[NDArray[Any]], baseline: Baseline) -> tuple[Spectrum, Spectrum]:
        before, after = map(self._spectrum, dates)
        return before, baseline.applied(after)

    def _is_water(self, date: Spectrum) -> Mask:
        grey = is_grey_water(date["green"], date["nir"], date.get("swir", date["nir"]))
        return (_water_index(date) > 0.2) | (grey & self._is_calibrated)

    def _spectrum(self, values: NDArray[Any]) -> Spectrum:
        return {role: values[place].astype(np.float32, copy=False) for role, place in self._places.items()}


def kind_scores(before: Spectrum, after: Spectrum, changed: Mask, bare: float) -> NDArray[np.bool_]:
    """For each of KINDS, where it wins. Vegetation has an NDVI above `bare`."""
    infrared = "swir" if "swir" in before else "nir"
    wet_before, wet_after = _water_index(before), _water_index(after)
    green_before, green_after = (normalised_difference(date["nir"], date["red"]) for date in (before, after))
    greening = green_after - green_before
    flooded = _is_new_water(before, after, wet_after - wet_before, infrared)
    dried = _is_new_water(after, before, wet_before - wet_after, infrared)
    land = ~flooded & ~dried & ((before["nir"] > before["green"]) | (after["nir"] > after["green"]))
    lost = land & (greening < -GREENING) & (green_before > bare)
    gained = land & (greening > GREENING) & (green_after > bare)
    tests = np.stack([flooded, dried, lost, gained, ~(flooded | dried | lost | gained)])
    votes = box_sum(tests & changed, VOTERS)
    votes[-1] |= ~votes.any(axis=0)
    return np.asarray(votes == votes.max(axis=0))


def still_water(before: Spectrum, after: Spectrum) -> Mask:
    """Water that looks the same on both dates. A fit to the land around it can take it for odd."""
    alike = [np.abs(normalised_difference(before[role], after[role])) < 0.1 for role in before]
    return np.asarray((_water_index(before) > 0.2) & np.logical_and.reduce(alike))


def smoke(before: Spectrum, after: Spectrum) -> Mask:
    """A wide veil on either date, which brightens blue more than red, and which short-wave infrared sees through."""
    if not before.keys() >= {"blue", "red", "nir", "swir"}:
        return np.zeros((), bool)
    blue, red, swir = (normalised_difference(after[role], before[role]) for role in ("blue", "red", "swir"))
    veils = ((sign * blue > 0.03) & (sign * (blue - red) > 0.03) & (sign * swir < 0.03) for sign in (1, -1))
    later, earlier = (mostly(veil & (np.abs(swir) < 0.2), 7, 0.4) for veil in veils)
    return later | earlier


def shade(before: Spectrum, after: Spectrum) -> Mask:
    """Wide ground that every band shows dimmer, though not as dark as char: the shadow of smoke, if there is smoke."""
    red, nir, swir = (normalised_difference(before[role], after[role]) for role in ("red", "nir", "swir"))
    return mostly((red > 0.02) & (swir > 0.02) & (nir < 0.3) & (swir < 0.6 * nir), 7, 0.4)


def _water_index(date: Spectrum) -> Maps:
    return normalised_difference(date["green"], date["swir" if "swir" in date else "nir"])


def _is_new_water(dry: Spectrum, wet: Spectrum, rise: Maps, infrared: str) -> Mask:
    absorbed = (wet[infrared] < wet["green"]) & (wet[infrared] < 0.7 * dry[infrared])
    return absorbed & (rise > WETTING) & (dry[infrared] > 0.7 * dry["green"])
