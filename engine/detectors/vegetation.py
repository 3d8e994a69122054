"""Vegetation lost and gained, from the change in NDVI (Tucker, 1979) beyond that of unchanged ground."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any, ClassVar

import numpy as np

from ..plan import KIND, MAGNITUDE, PROBABILITY, Output, Plan, Scene
from ..scenes.labels import NDVI
from ..scenes.pixels import Pixels
from .base import Maps, Tiles
from .needs import is_index
from .regions import Mask, grown, inside, mostly, probability, smoothed
from .spectral import NEAR_INFRARED, Baseline, SpectralDetector, Spectrum, is_calibrated, normalised_difference

MEASURE = Output(MAGNITUDE, [MAGNITUDE], [-1.0, 1.0])
"""The change in NDVI."""
NOISES, THRESHOLD_LIMITS = 2.5, (0.12, 0.25)
"""A change is this many times the noise, within these limits."""
SEED = 1.5
"""A seed's change, as a multiple of the threshold."""
MOST_HAZE = 0.05
"""The red reflectance by which the air of two dates may differ."""
BLUE_IN_SOIL, RED_IN_SMOKE = 0.6, 0.75
"""What the one band gains for each part that the other does, as soil is laid bare and as smoke drifts over."""
GREEN = 0.3
"""The least NDVI of vegetation. It keeps out water, snow and roofs, whose NDVI can swing widely."""


class Vegetation(SpectralDetector):
    roles: ClassVar = {"nir": NEAR_INFRARED, "red": ("red", "green"), "blue": ("blue",)}
    least_pixels = 4

    def essential(self, cast: dict[str, str]) -> tuple[str, ...]:
        return (NDVI,) if NDVI in cast else ("nir", "red")

    @classmethod
    def cast(cls, scenes: list[Scene]) -> dict[str, str]:
        return {NDVI: NDVI} if all(map(is_index, scenes)) else super().cast(scenes)

    def fit(self, scenes: list[Scene], samples: Iterable[list[Pixels]]) -> dict[str, Any]:
        dates, calibrated = self.sampled(scenes, samples), all(map(is_calibrated, scenes))
        if (land := np.maximum(*map(ndvi, dates)) > 0).mean() > 0.01:  # over water NDVI swings from end to end
            dates = [{role: band[land] for role, band in date.items()} for date in dates]
        baseline = Baseline.fit(dates, ndvi, None) if NDVI in dates[0] else _through_haze(dates, calibrated)
        # A stretch moves NDVI, so vegetation is then judged against the scene's greenest ground.
        greenest = max(float(np.percentile(ndvi(date), 95)) for date in (dates[0], baseline.applied(dates[1])))
        return {
            "baseline": asdict(baseline),
            "threshold": float(np.clip(NOISES * baseline.noise, *THRESHOLD_LIMITS)),
            "clears_smoke": calibrated and "blue" in dates[0],
            "green": GREEN if calibrated else float(np.clip(greenest - GREEN, 0, GREEN)),
        }

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        return [Output(PROBABILITY, ["change"]), Output(KIND, ["vegetation_lost", "vegetation_gained"]), MEASURE]

    def load(self, plan: Plan) -> None:
        super().load(plan)
        self._baseline = Baseline(**plan.fitted["baseline"])

    def predict(self, tiles: Tiles) -> Maps:
        before, after = self.spectra(tiles)
        after = self._baseline.applied(after)
        if self.fitted["clears_smoke"]:
            before, after = _without_smoke(before, after, tiles.observed)
        earlier, later = ndvi(before), ndvi(after)
        change = later - earlier
        vegetated = tiles.observed & (np.maximum(earlier, later) > self.fitted["green"])
        evidence = change / self.fitted["threshold"] * vegetated
        # A pixel counts if its neighbours lean the same way, which those along a displaced edge do not.
        around = smoothed(evidence.clip(-2, 2), tiles.observed, 1)
        lost, gained = (
            grown(mostly(sign * evidence > SEED, 1, 0.5), (sign * around > 0.8) & (sign * evidence > 0.8))
            for sign in (-1, 1)
        )
        found, evidence, change = (inside(maps, self.margin) for maps in (lost | gained, evidence, change))
        chance = probability(found, np.abs(evidence))
        return np.stack([chance, evidence <= 0, evidence > 0, MEASURE.encoded(change * (chance > 0))], axis=1)


def _through_haze(dates: list[Spectrum], calibrated: bool) -> Baseline:
    """Haze moves NDVI further than the search for unchanged ground looks, so the darkest reds are matched first."""
    darkest = [float(np.percentile(date["red"], 2)) for date in dates]
    haze = float(np.clip(darkest[0] - darkest[1], -MOST_HAZE, MOST_HAZE))
    baseline = Baseline.fit([dates[0], dates[1] | {"red": dates[1]["red"] + haze}], ndvi, None if calibrated else 50)
    return replace(baseline, bias=baseline.bias | {"red": baseline.bias.get("red", 0.0) + haze})


def _without_smoke(before: Spectrum, after: Spectrum, observed: Mask) -> tuple[Spectrum, Spectrum]:
    """With the red that a veil adds taken off the date that has it. Blue tells its part from that of bare soil."""
    blue, red = (smoothed(after[role] - before[role], observed, 1) for role in ("blue", "red"))
    veil = RED_IN_SMOKE * (blue - BLUE_IN_SOIL * red) / (1 - BLUE_IN_SOIL * RED_IN_SMOKE)
    earlier, later = (np.minimum(sign * veil, sign * red).clip(0) for sign in (-1, 1))
    return before | {"red": before["red"] - earlier}, after | {"red": after["red"] - later}


def ndvi(date: Spectrum) -> Maps:
    return date[NDVI].clip(-1, 1) if NDVI in date else normalised_difference(date["nir"], date["red"])


DETECTOR = Vegetation
