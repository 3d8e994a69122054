"""IR-MAD: any change that stands out from how the rest of the scene changed."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from ...models.irmad import IRMAD, Transform, fit_irmad
from ..plan import KIND, PROBABILITY, Output, Plan, Scene
from ..scenes.pixels import Pixels, shared_ground
from ..scenes.sampling import NothingObservedError
from .base import Detector, Maps, Tiles
from .directions import Directions, kind_scores, shade, smoke, still_water
from .regions import Mask, box_sum, inside, mostly, probability, smoothed
from .spectral import Baseline

SAMPLE_PIXELS = 60_000
SMOKY, THROUGH_SMOKE = 0.005, 4.0
"""The share of veiled ground that makes a scene smoky, and the excess that is change even under smoke."""
MISLED = 2
"""A fit that takes in water is dropped if it marks this many times as much land as one that does not."""
WEAK = 0.7
"""A pixel whose magnitude is this share of the threshold has changed too, if most of its neighbours have."""


class Irmad(Detector):
    """Fitted once to a sample, so that tiles need nothing from each other."""

    margin, least_pixels = 12, 4

    def fit(self, scenes: list[Scene], samples: Iterable[list[Pixels]]) -> dict[str, Any]:
        patches, pixels, neighbours, likeness = list(samples), [], [], []
        for before, after in patches:
            values, valid = np.concatenate([before.values, after.values]), shared_ground([before, after])
            rows, columns = np.nonzero(valid[:-1, :-1] & valid[1:, 1:])
            chosen = np.random.default_rng(0).permutation(len(rows))[: SAMPLE_PIXELS // len(patches)]
            pixels.append(values[:, rows[chosen], columns[chosen]])
            neighbours.append(values[:, rows[chosen] + 1, columns[chosen] + 1])
            likeness.append(texture_likeness(before, after, valid)[rows[chosen], columns[chosen]])
        bands = np.concatenate(pixels, axis=1, dtype=np.float64)
        if bands.shape[1] < 20 * len(bands):
            raise NothingObservedError(
                "The dates share too few pixels for a statistical comparison; use larger or clearer images."
            )
        steps = (np.concatenate(neighbours, axis=1) - bands) / np.sqrt(2)
        directions = Directions(scenes)
        ashore = ~directions.crossed_shore(np.split(bands, 2))  # a flood may leave too little land to outvote it
        ashore |= ashore.sum() < 20 * len(bands)
        alike = np.concatenate(likeness)
        fitted = fit_irmad(bands[:, ashore], steps[:, ashore], alike[ashore])
        land = ashore & ~directions.lasting_water(np.split(bands, 2))
        land_only = False
        if 20 * len(bands) <= land.sum() < 0.98 * ashore.sum():  # an even lake can pass for all that is unchanged
            on_land = fit_irmad(bands[:, land], steps[:, land], alike[land])
            with_lake, without = (np.mean(own.excess(bands[:, land]) > 1) for own in (fitted, on_land))
            if with_lake > MISLED * without:
                fitted, ashore, land_only = on_land, land, True
        tests = [
            {"mean": transform.mean.tolist(), "to_variates": transform.to_variates.tolist(), "threshold": threshold}
            for transform, threshold in fitted.tests
        ]
        excess = fitted.excess(bands)
        unchanged = bands[:, ashore & (excess <= max(WEAK, excess[ashore].min()))]
        baseline = directions.fit(*np.split(unchanged, 2))
        veils = [smoke(*directions.spectra([date.values for date in patch], baseline)) for patch in patches]
        veiled = np.mean([(veil & shared_ground(patch)).mean() for veil, patch in zip(veils, patches, strict=True)])
        return {"tests": tests, "baseline": asdict(baseline), "smoky": bool(veiled > SMOKY), "land_only": land_only}

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        kinds = Directions(scenes).kinds
        return [Output(PROBABILITY, ["change"]), *([Output(KIND, kinds)] if len(kinds) > 1 else [])]

    def load(self, plan: Plan) -> None:
        tests = plan.fitted["tests"]
        self._irmad = IRMAD(
            [(Transform(np.array(t["mean"]), np.array(t["to_variates"])), t["threshold"]) for t in tests]
        )
        self._directions, self._baseline = Directions(list(plan.scenes.values())), Baseline(**plan.fitted["baseline"])
        self._smoky, self._land_only = plan.fitted["smoky"], plan.fitted["land_only"]

    def predict(self, tiles: Tiles) -> Maps:
        stacked = np.concatenate(tiles.dates, axis=1, dtype=np.float32)
        return np.stack([self._predict_one(*tile) for tile in zip(stacked, tiles.observed, strict=True)])

    def _predict_one(self, bands: Maps, observed: Mask) -> Maps:
        excess = self._irmad.excess(bands.reshape(len(bands), -1)).reshape(observed.shape) * observed
        before, after = self._directions.spectra(np.split(bands, 2), self._baseline)
        if len(self._directions.kinds) > 1:
            excess *= ~still_water(before, after)
        left_out = self._directions.lasting_water if self._land_only else self._directions.veiled_water
        excess *= ~left_out(np.split(bands, 2))
        if self._smoky:
            excess *= ~(smoke(before, after) | shade(before, after)) | (excess > THROUGH_SMOKE)
        excess = np.maximum(excess, np.float32(1.5) * (observed & self._directions.crossed_shore(np.split(bands, 2))))
        sure = excess > 1
        changed = (sure & (box_sum(sure, 1) > 1)) | ((excess > WEAK) & mostly(sure, 1, 0.4))
        maps = [probability(changed, np.square(excess))[None]]
        if len(self._directions.kinds) > 1:
            maps.append(kind_scores(before, after, excess > WEAK, self._directions.bare).astype(np.float32))
        return np.asarray(inside(np.concatenate(maps), self.margin))


def texture_likeness(before: Pixels, after: Pixels, valid: Mask) -> Maps:
    """The correlation of the dates' detail around each pixel, which no difference of calibration alters."""
    greys = [date.values.mean(axis=0, dtype=np.float32) for date in (before, after)]
    first, second = ((grey - smoothed(grey, valid, 2)) * valid for grey in greys)
    spread = np.sqrt(box_sum(first * first, 4)) * np.sqrt(box_sum(second * second, 4))
    return np.asarray(box_sum(first * second, 4) / np.maximum(spread, 1e-20))


DETECTOR = Irmad
