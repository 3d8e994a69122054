"""Flooded and dried ground in optical imagery, from a water index of each date.

The index sets green against short-wave infrared (MNDWI; Xu, 2006), or else near-infrared (NDWI; McFeeters, 1996).
New water grows from seeds where it is beyond doubt, and what was wet on both dates is left out.
"""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from ..plan import KIND, PROBABILITY, Output, Plan, Scene
from ..scenes.pixels import Pixels
from .base import Maps, Tiles
from .regions import Mask, grown, inside, mostly, probability, smoothed
from .spectral import NEAR_INFRARED, SpectralDetector, Spectrum, is_calibrated, normalised_difference

OUTPUTS = [Output(PROBABILITY, ["change"]), Output(KIND, ["flooded", "dried"])]
ABOVE_LAND, SHORE_LIMITS = 0.3, (-0.05, 0.2)
"""The shore lies this far above the index of the scene's dry land, within these limits."""
LOWEST_NDWI_SHORE = -0.18
"""Muddy water reflects near-infrared."""
RISE, SEED_RISE = 0.2, 0.45
"""The least rise in the index."""
SEED_DEPTH = 0.2
"""How far a seed's index is beyond the shore's."""
SOFTNESS = 0.1
"""The distance from a threshold at which a pixel's evidence is complete."""
USUAL_LIMITS = SOFTNESS, 0.0
"""A date's greatest depth of dry ground, and its least depth of new water."""
TOWARDS_LAKES = 0.35
"""New water's NDWI is at least this far from dry land's to the lakes'. Bare soil's is near 0 even before a stretch."""
BLACK = 0.045
"""Land reflects more than this in the infrared, even in shade."""
CLEAR_GREEN, MOST_HAZE = 0.03, 0.05
"""The green reflectance of the darkest ground under clear air, and the most that is put down to haze."""


class Water(SpectralDetector):
    roles: ClassVar = {
        "infrared": ("swir16", "swir22", *NEAR_INFRARED),
        "green": ("green", "red"),
        "nir": NEAR_INFRARED,
    }
    least_pixels = 8
    unstretches = False  # a flood can leave too little unchanged ground

    def essential(self, cast: dict[str, str]) -> tuple[str, ...]:
        return ("infrared", "green")

    def fit(self, scenes: list[Scene], samples: Iterable[list[Pixels]]) -> dict[str, Any]:
        dates = self.sampled(scenes, samples)
        # Haze is green and not infrared, so that under it every shadow would look like water.
        hazes = [
            float(np.clip(np.percentile(date["green"], 1) - CLEAR_GREEN, 0, MOST_HAZE)) if is_calibrated(scene) else 0.0
            for scene, date in zip(scenes, dates, strict=True)
        ]
        land = min(np.percentile(water_index(date, haze), 25) for date, haze in zip(dates, hazes, strict=True))
        is_ndwi = self.cast(scenes)["infrared"] in NEAR_INFRARED
        shore = float(np.clip(land + ABOVE_LAND, LOWEST_NDWI_SHORE if is_ndwi else SHORE_LIMITS[0], SHORE_LIMITS[1]))
        limits = [
            USUAL_LIMITS if is_calibrated(scene) else _limits(water_index(date), water_index(other), shore, is_ndwi)
            for scene, date, other in zip(scenes, dates, dates[::-1], strict=True)
        ]
        return {"hazes": hazes, "shore": shore, "limits": limits}

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        return OUTPUTS

    def load(self, plan: Plan) -> None:
        super().load(plan)
        self._is_calibrated = all(map(is_calibrated, plan.scenes.values()))

    def predict(self, tiles: Tiles) -> Maps:
        before, after = self.spectra(tiles)
        earlier, later = (
            water_index(date, haze) - self.fitted["shore"]
            for date, haze in zip((before, after), self.fitted["hazes"], strict=True)
        )
        (dry_before, wet_before), (dry_after, wet_after) = self.fitted["limits"]
        was_dry, is_dry = earlier < dry_before, later < dry_after
        flooded = self._new_water(before, after, later - earlier, later - wet_after, was_dry, tiles.observed)
        dried = self._new_water(after, before, earlier - later, earlier - wet_before, is_dry, tiles.observed)
        return flooded_or_dried(flooded, dried)

    def _new_water(self, dry: Spectrum, wet: Spectrum, rise: Maps, depth: Maps, land: Mask, observed: Mask) -> Maps:
        """The probability of water on one date and none on the other. A depth is the index beyond the shore's."""
        possible = observed & land & ~_is_black(dry) & ~_is_white(wet) & ~_is_leafy(wet)
        if self._is_calibrated:
            possible &= ~is_grey_water(dry["green"], dry["infrared"], dry.get("nir", dry["infrared"]))
        excess = np.minimum(depth, rise - RISE)
        evidence = np.maximum(1 + excess / SOFTNESS, 0) * possible
        if not evidence.any():
            return np.asarray(inside(evidence, self.margin))
        candidates = observed & (smoothed(np.minimum(evidence, 2), observed, 1) > 1)
        # Air changes the green band, but only water takes the infrared away.
        absorbed = (wet["infrared"] < 0.74 * dry["infrared"]) & (dry["infrared"] - wet["infrared"] > 0.025)
        seeds = mostly(possible & absorbed & (depth > SEED_DEPTH) & (rise > SEED_RISE), 1, 0.6)
        seeds &= mostly(depth > SEED_DEPTH, 3, 0.75)  # wider than the shadow of a building
        return probability(inside(grown(seeds, candidates), self.margin), inside(evidence, self.margin))


def water_index(date: Spectrum, haze: float = 0.0) -> Maps:
    return normalised_difference(date["green"] - haze, date["infrared"])


def _limits(index: Maps, other: Maps, shore: float, is_ndwi: bool) -> tuple[float, float]:
    """Those of a date on which a stretch may have made water pale, or land dark.

    Where the other date's lakes still stand out as water on it, the limits lie between them and its land.
    """
    lakes, land = index[other > shore + SEED_DEPTH], index[other < shore]
    if min(len(lakes), len(land)) < 0.02 * len(index):
        return USUAL_LIMITS
    lake, (dry, usual, palest) = float(np.median(lakes)), np.percentile(land, (25, 50, 90)).tolist()
    if lake <= max(palest + SOFTNESS / 2, 0):
        return USUAL_LIMITS
    least_depth = max(dry + TOWARDS_LAKES * (lake - dry) - shore, 0) if is_ndwi else 0
    return min(SOFTNESS, (lake + usual) / 2 - shore), least_depth


def flooded_or_dried(flooded: Maps, dried: Maps) -> Maps:
    """The bands of OUTPUTS, from the probability of each kind."""
    return np.stack([np.maximum(flooded, dried), flooded >= dried, flooded < dried], axis=1)


def is_grey_water(green: Maps, *infrared: Maps) -> Mask:
    """In reflectance. Glint or thin cloud takes water's index down to about 0, but land is brighter in the infrared."""
    return np.asarray(np.maximum.reduce(infrared) < np.minimum(1.15 * green, 0.2))


def _is_white(date: Spectrum) -> Mask:
    """Snow and ice cloud have water's index, and are far brighter."""
    return (date["green"] > 0.3) & (date.get("nir", date["green"]) > 0.25)


def _is_black(date: Spectrum) -> Mask:
    """Clear water is so dark in every band that a little glint or haze gives it land's index."""
    return (date["infrared"] < BLACK) & (date.get("nir", date["infrared"]) < BLACK)


def _is_leafy(date: Spectrum) -> Mask:
    """Forest under smoke has water's index too, but stays brighter in near-infrared than the muddiest river."""
    nir = date.get("nir", date["green"])
    return (nir > 0.15) & (nir > 1.8 * date["green"])


DETECTOR = Water
