"""Burned area, from the fall in the normalised burn ratio (dNBR; Key and Benson, 2006).

It works in two phases (Bastarrika, Chuvieco and Martín, 2011). Seeds are ground that can only be char. Scars then grow
from them into ground where the ratio fell by more than the scene's noise.
"""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np

from ...i18n import tr
from ..plan import DNBR, PROBABILITY, Output, Scene
from ..scenes.pixels import Pixels, Samples
from .base import Maps, Tiles
from .char import BLACK, Scorching, burn_ratio, is_water
from .regions import Mask, closed, grown, inside, mostly, probability, smoothed
from .spectral import NEAR_INFRARED, Baseline, SpectralDetector, Spectrum, is_calibrated

MEASURE = Output(DNBR, [DNBR], [-0.5, 1.5])
THRESHOLD_BY_NOISE = (0.025, 0.06, 0.1), (0.04, 0.09, 0.27)
"""The dNBR into which a scar grows: faint in a quiet scene, and moderate severity in farmland that is all astir."""
SEED_NOISES, SEED_LIMITS = 4, (0.1, 0.6)
"""A seed's dNBR is this many times the noise, within these limits."""
EDGE = 0.58
"""Where char on dry ground is black, a scar ends at this share of its darkening.

The shadow of smoke lowers the ratio of such ground as much as the fire does, but it is not as dark.
"""
FAINTEST_WITHOUT_SWIR = 0.1
"""The darkening into which a scar grows where there is nothing else to go by."""


class Burn(SpectralDetector):
    roles: ClassVar = {"nir": NEAR_INFRARED, "swir": ("swir22", "swir16"), "red": ("red", "green"), "green": ("green",)}
    least_pixels = 16

    def essential(self, cast: dict[str, str]) -> tuple[str, ...]:
        return ("nir",) if "swir" in cast else ("nir", "red")

    def normalise(self, scenes: list[Scene], samples: Samples, match: bool) -> tuple[list[Scene], list[str]]:
        exact = self.cast(scenes).get("swir") == "swir22" and all(map(is_calibrated, scenes))
        rough = tr("Any burn severity is rough, for its classes assume reflectance at 2.2 µm on both dates.")
        scenes, notes = super().normalise(scenes, samples, match)
        return scenes, notes if exact else [*notes, rough]

    def fit(self, scenes: list[Scene], samples: Iterable[list[Pixels]]) -> dict[str, Any]:
        before, after = self.sampled(scenes, samples)
        return fit_scars(before, after, all(map(is_calibrated, scenes)))

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        return [Output(PROBABILITY, ["burned"]), MEASURE]

    def predict(self, tiles: Tiles) -> Maps:
        before, after = self.spectra(tiles)
        scars, evidence, dnbr = find_scars(before, after, tiles.observed, self.fitted)
        chance = probability(inside(scars, self.margin), inside(evidence, self.margin))
        return np.stack([chance, MEASURE.encoded(inside(dnbr, self.margin) * (chance > 0))], axis=1)


def fit_scars(before: Spectrum, after: Spectrum, calibrated: bool) -> dict[str, Any]:
    """The baseline and the limits for `find_scars`, from a sample of pixels."""
    if (land := ~(is_water(before) | is_water(after))).any():  # over water the ratio swings from end to end
        before, after = ({role: band[land] for role, band in date.items()} for date in (before, after))
    baseline = Baseline.fit([before, after], burn_ratio, None if calibrated else 25)
    seed = float(np.clip(SEED_NOISES * baseline.noise, *SEED_LIMITS))
    scorching = Scorching(before, baseline.applied(after))
    dry_char = scorching.darkening[scorching.is_char(seed) & scorching.was_dry]
    depth = float(np.median(dry_char)) if dry_char.size > 0.001 * scorching.darkening.size else 0.0
    return {
        "baseline": asdict(baseline),
        "threshold": float(np.interp(baseline.noise, *THRESHOLD_BY_NOISE)),
        "seed": seed,
        "edge": EDGE * min(depth, 0.45) if depth > BLACK else None,
    }


def find_scars(before: Spectrum, after: Spectrum, observed: Mask, fitted: dict[str, Any]) -> tuple[Mask, Maps, Maps]:
    """The scars, the evidence for them as a multiple of the threshold, and the dNBR."""
    scorching, edge = Scorching(before, Baseline(**fitted["baseline"]).applied(after)), fitted["edge"]
    land, char = observed & scorching.is_land, scorching.is_char(fitted["seed"])
    evidence = scorching.dnbr / fitted["threshold"]
    if "swir" not in before:
        by_depth = scorching.darkening / FAINTEST_WITHOUT_SWIR
        evidence = np.where(scorching.was_dry, np.minimum(by_depth, 1 + evidence), evidence)
    if edge:
        by_depth = np.square(scorching.darkening.clip(0) / edge)
        evidence = np.where(scorching.was_dry, np.minimum(by_depth, 2 + evidence), evidence)
        char &= ~scorching.was_dry | scorching.is_black
    evidence = np.maximum(evidence, np.float32(2) * (char & scorching.is_black)) * (land & ~scorching.is_harvest)

    candidates = land & (smoothed(np.minimum(evidence, 2), observed, 1) > 1)
    scars = closed(grown(mostly(land & char, 2, 0.7), candidates))
    scars &= land & mostly(scars, 2, 0.3)  # without crumbs
    return scars, evidence, scorching.dnbr


DETECTOR = Burn
