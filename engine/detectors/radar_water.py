"""Flooded and dried ground in radar backscatter, where calm water is dark.

Thresholding, region growing and change detection are joined as by Giustarini and others (2013): seeds are as dark as
water and far darker than they were, and they grow up to a shore that is fitted to the scene's own water.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...i18n import tr
from ..plan import Band, Normalisation, Output, Plan, Scene
from ..scenes.pixels import Pixels, Samples, shared_ground
from .base import Detector, Maps, Tiles
from .needs import radar_bands
from .regions import MARGIN, Mask, closed, grown, inside, mostly, probability, smoothed
from .spectral import shared_pixels, stretched_note
from .water import OUTPUTS, flooded_or_dried

BRIGHT_LAND = {"vv": -8.0, "hh": -8.0, "vh": -15.0, "hv": -15.0}
"""Decibels that about a sixth of ordinary land exceeds. All levels below are darkness: decibels under this one."""
UNCALIBRATED = 10.0
"""Land this much brighter than that is in a maker's own counts, as ALOS PALSAR's mosaics are."""
DEEPEST = 18.0
"""The most by which a flood darkens a date. Dates that differ by more are in other units."""
LEVELS_PER_DECIBEL = 10
"""In a usual stretch, which spreads 25 dB over a byte."""
SPECKLE_RADIUS = 2
"""Averaging 25 pixels leaves about 0.5 dB of Sentinel-1's speckle."""
SHORE_SHARE, STRETCHED_SHORE_SHARE, SEED_SHARE = 0.56, 0.45, 0.7
"""Of the darkness of the scene's new water. The first puts the shore halfway from ordinary land to calm water."""
LASTING, LASTING_DROP = 10.0, 5.0
"""Ground this dark was water already, unless it darkens this much more, as sand and tarmac do."""
WINDY, WINDY_DROP = 9.5, 2.5
"""Wind brightens water little across polarisations. Ground that stays this dark there, to within this, is water."""
NO_ECHO = 24.0
"""Darker than any water in like polarisation: the noise along a swath's border."""


@dataclass(frozen=True)
class Limits:
    """The least darkness, and the least drop from the dry date, of new water and of its seeds."""

    shore: float
    drop: float
    seed: float
    seed_drop: float


CALIBRATED = Limits(shore=6.0, drop=2.0, seed=9.0, seed_drop=5.0)
STRETCHED = Limits(shore=3.0, drop=0.0, seed=5.0, seed_drop=2.5)
"""Looser, because a stretch may have squeezed the contrast."""


class RadarWater(Detector):
    margin, least_pixels = MARGIN, 16

    def needs(self, scenes: list[Scene]) -> list[list[Band]]:
        return radar_bands(self.card, scenes)

    def normalise(self, scenes: list[Scene], samples: Samples, match: bool) -> tuple[list[Scene], list[str]]:
        """To darkness. Without calibration, the bright land sets the level: in decibels, that of the drier date."""
        toned, dates = [], shared_pixels(samples)
        ranges = [np.percentile(values, (0.5, 99.5)) for values in dates]
        spreads, tops = [float(top - bottom) or 1.0 for bottom, top in ranges], [float(top) for _, top in ranges]
        if 0 < max(tops) < 1.25 * min(tops):  # one stretch, which a flood fills more
            spreads = [max(spreads)] * len(dates)
        lands = [np.percentile(values, 85, axis=1) for values in dates]
        for scene, land, pixels, spread in zip(scenes, lands, samples[0], spreads, strict=True):
            if _in_decibels(scene, pixels, land):
                usual = np.array([BRIGHT_LAND.get(band.name, -np.inf) for band in scene.bands])
                alike = [other for other in lands if (other < land + DEEPEST).all()]
                gain, land = 1.0, usual if (land < usual + UNCALIBRATED).all() else np.max(alike, axis=0)
            else:
                gain = 1 / LEVELS_PER_DECIBEL if pixels.values.dtype == np.uint8 else 20 / spread
            toned.append(replace(scene, tone=Normalisation([-gain] * len(land), (gain * land).tolist(), display=False)))
        guessed = any(band.name not in BRIGHT_LAND for band in scenes[-1].bands)
        notes = [tr("The single band is taken for radar backscatter, in which water is dark.")] * guessed
        return toned, notes + [stretched_note()] * any(pixels.values.dtype == np.uint8 for pixels in samples[0])

    def fit(self, scenes: list[Scene], samples: Iterable[list[Pixels]]) -> dict[str, Any]:
        least, share = (CALIBRATED, SHORE_SHARE) if _are_calibrated(scenes) else (STRETCHED, STRETCHED_SHORE_SHARE)
        patches = [(patch, shared_ground(patch)) for patch in samples]
        before, after = (
            np.concatenate([_despeckled(own[date].values, shared).mean(axis=0)[shared] for own, shared in patches])
            for date in (0, -1)
        )
        # Rain brightens soil, so ground that is brighter after a flood must have been plainly water to count as dried.
        flooded, dried = _fitted(least, share, before, after), _fitted(CALIBRATED, share, after, before)
        return {"flooded": asdict(flooded), "dried": asdict(dried)}

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        return OUTPUTS

    def load(self, plan: Plan) -> None:
        self._flooded, self._dried = (Limits(**plan.fitted[kind]) for kind in ("flooded", "dried"))
        scenes = list(plan.scenes.values())
        names = [band.name for band in scenes[-1].bands] if _are_calibrated(scenes) else []
        self._like = [place for place, name in enumerate(names) if name in ("vv", "hh")]
        self._cross = [place for place, name in enumerate(names) if name in ("vh", "hv") and self._like]

    def predict(self, tiles: Tiles) -> Maps:
        dates = [_despeckled(date, tiles.observed) for date in tiles.dates]
        telling = tiles.observed & ~self._misleading(dates)
        before, after = (date.mean(axis=1) for date in dates)  # the polarisations' speckle is independent
        flooded = self._new_water(before, after, telling, self._flooded)
        return flooded_or_dried(flooded, self._new_water(after, before, telling, self._dried))

    def _misleading(self, dates: list[Maps]) -> Mask:
        """A swath's border, and water that the wind roughened on one date."""
        misleading = np.zeros_like(dates[0][:, 0], bool)
        for date in dates if self._like else ():
            misleading |= mostly(date[:, self._like].mean(axis=1) > NO_ECHO, SPECKLE_RADIUS, 0)
        if self._cross:
            before, after = (date[:, self._cross].mean(axis=1) for date in dates)
            misleading |= (np.maximum(before, after) > WINDY) & (np.abs(after - before) < WINDY_DROP)
        return misleading

    def _new_water(self, dry: Maps, wet: Maps, observed: Mask, limits: Limits) -> Maps:
        drop = wet - dry
        was_land = observed & ((dry < LASTING) | (drop > LASTING_DROP))
        evidence = wet / limits.shore * (was_land & (drop > limits.drop))
        seeds = mostly(was_land & (wet > limits.seed) & (drop > limits.seed_drop), 1, 0.7)
        water = closed(grown(seeds, evidence > 1)) & was_land
        return probability(inside(water, self.margin), inside(evidence, self.margin))


def _are_calibrated(scenes: list[Scene]) -> bool:
    return all(scene.tone and scene.tone.gain[0] == -1 for scene in scenes)


def _in_decibels(scene: Scene, pixels: Pixels, land: NDArray[Any]) -> bool:
    """By the bands' names or, without any, by the level of their bright `land`."""
    named = all(band.name in BRIGHT_LAND for band in scene.bands)
    is_stretched = pixels.values.dtype == np.uint8 or (land.min() > 0 and not scene.bands[0].decibels)
    return not is_stretched and (named or -25 < land.max() < -2)


def _despeckled(values: NDArray[Any], observed: Mask) -> Maps:
    """Each polarisation's mean over neighbouring pixels."""
    return smoothed(values.astype(np.float32, copy=False), observed[..., None, :, :], SPECKLE_RADIUS)


def _fitted(least: Limits, shore_share: float, dry: Maps, wet: Maps) -> Limits:
    """Limits between the scene's land and its own new water, if the sample holds any."""
    drop = wet - dry
    water = wet[(wet > least.seed) & (drop > least.seed_drop)]
    if len(water) < 0.001 * len(wet):
        return least
    level = min(float(np.median(water)), 16.0)
    return replace(least, shore=max(least.shore, shore_share * level), seed=max(least.seed, SEED_SHARE * level))


DETECTOR = RadarWater
