"""Weighing a network's land-cover scores, which know the neighbourhood, against each pixel's own spectrum."""

import numpy as np

from ...models.card import Card
from ...models.legends import BARE, CLOUD, COVERS, SAND, SNOW, UNKNOWN
from ..geo.binning import block_sums
from .base import Maps
from .filters import gaussian_blur, mean_around
from .land_fits import LandFits
from .surfaces import Surfaces, ramp

DOUBT = 0.02
"""The score that the network is taken to leave for every cover, however sure it is."""
SMOOTHING = 0.8
"""The spread over which the kinds of land are averaged, in cells, so that a lone one does not stand out."""


def pooled(values: Maps, scale: int) -> Maps:
    """The mean of each square of `scale` pixels."""
    return np.asarray(block_sums(values.astype(np.float32, copy=False), scale) / scale**2)


class Fusion:
    """One tile. `scores` is (the card's classes, rows, columns), in cells of one or more of the ground's pixels.

    With `coarse`, the pixels are several times as wide as those that the network learned from.
    """

    def __init__(self, scores: Maps, ground: Surfaces, card: Card, coarse: bool) -> None:
        self._ground, self._card, self._coarse = ground, card, coarse
        self._scale = ground.red.shape[0] // scores.shape[1]
        self._network = dict(zip(card.classes, scores + 1e-5, strict=True))
        listed = {cover: card.covers.get(cover, []) for cover in COVERS} | {"water": card.water}
        self._covers = {cover: [name for name in names if name in card.classes] for cover, names in listed.items()}
        nothing = np.zeros_like(scores[0])
        self._share = {cover: sum(map(self._network.__getitem__, own), nothing) for cover, own in self._covers.items()}

    def scores(self) -> Maps:
        """For the card's legend."""
        ground, water = self._ground, self._water()
        snow, white = self._cells(ground.snow), self._cells(ground.white)
        white = np.maximum(white, ramp(mean_around(white, 11), 0.5, 0.75))  # a gap in a cloud shows no ground
        afloat = ramp(mean_around(water, 9), 0.25, 0.45)
        snow, water = snow * (1 - afloat), np.maximum(water, afloat * np.maximum(snow, self._cells(ground.foam)))
        water *= ramp(mean_around(self._cells(ground.unnatural), 7), 0.7, 0.4)
        strange = ramp(mean_around(self._cells(ground.strange) * (1 - water), 7), 0.3, 0.55)
        sand = self._cells(ground.barren * ramp(ground.red, 0.14, 0.2) * ramp(ground.roughness, 0.025, 0.015))
        beach = np.minimum(mean_around(water, 21), mean_around(sand, 21))
        dazzled = ramp(np.maximum(mean_around(np.maximum(snow, white), 21), 3 * beach), 0.05, 0.25)
        top_down: list[tuple[Maps, dict[str, Maps] | dict[str, float]]] = [
            (snow, {SNOW: 1.0}),
            (white, {UNKNOWN if ground.swir16 is None else CLOUD: 1.0}),  # only infrared tells cloud from snow
            (water, self._kinds_of_water(water)),
            (self._cells(ground.veiled), {CLOUD: 1.0}),
            (strange, {UNKNOWN: 1.0}),
            (np.ones_like(water), self._land(dazzled)),
        ]
        fused, showing = {name: np.zeros_like(water) for name in self._card.legend}, np.ones_like(water)
        for degree, parts in top_down:
            for name, part in parts.items():
                fused[name] += showing * degree * part
            showing *= 1 - degree
        return np.stack(list(fused.values()))

    def _cells(self, values: Maps) -> Maps:
        return pooled(values, self._scale)

    def _water(self) -> Maps:
        ground, share = self._ground, self._share
        seen = ramp(share["water"], 0.15, 0.5) * self._cells(ground.maybe_water)
        if ground.water is None:
            return seen
        wet = self._cells(ground.water)
        # Among buildings, a dark patch that is small or has a pattern is a shadow.
        open_water = ramp(mean_around(wet, 3), 0.45, 0.75) * ramp(self._cells(ground.roughness), 0.05, 0.03)
        shadow = ramp(share["houses"] + share["industry"], 0.5, 0.9) * (1 - open_water) * (not self._coarse)
        return np.asarray(np.max([seen, wet * (1 - shadow), ramp(self._cells(ground.channel), 0, 0.5)], axis=0))

    def _kinds_of_water(self, water: Maps) -> dict[str, Maps]:
        """The network's vote over the water nearby, so that a shore is named like the sea beside it."""
        if not (names := self._covers["water"]):
            return {UNKNOWN: np.ones_like(water)}
        scores = np.stack([self._network[name] + 1e-3 for name in names])
        votes = mean_around(scores * (water + 1e-3), 41).astype(np.float64) ** 3
        return dict(zip(names, (votes / votes.sum(0)).astype(np.float32), strict=True))

    def _land(self, dazzled: Maps) -> dict[str, Maps]:
        """Each class's share of dry ground: the network's score for its cover, times how well the cell fits that."""
        fits = LandFits(self._ground, self._cells, self._coarse, self._share["grass"])
        share = self._believed(fits)
        # Where the network sees a road or a river, it says nothing of the ground beside them.
        beside = DOUBT + 0.1 * (share["roads"] + share["water"])
        urban = ramp(share["roads"] + share["houses"] + share["industry"], 0.1, 0.5)
        industry = (share["industry"] + DOUBT / 5) * fits.built
        weights = {
            "trees": (share["trees"] + beside) * fits.trees,
            "crops": (share["crops"] + beside) * fits.field * (1 - 0.7 * fits.woody),
            "grass": (share["grass"] + beside) * fits.field * (1 - 0.92 * fits.woody),
            "houses": (share["houses"] + beside) * fits.built,
            "industry": industry * (1 - dazzled),  # which is what it calls any ground beside snow, cloud or a beach
            "roads": (share["roads"] + beside) * fits.road(urban),
        }
        land = {name: score for name, score in self._network.items() if name not in self._covers["water"]}
        for cover, weight in weights.items():
            land |= {name: weight * self._network[name] / self._share[cover] for name in self._covers[cover]}
        bare, sandy = fits.bare, fits.sandy
        for name, weight in {BARE: bare * (1 - sandy), SAND: bare * sandy, UNKNOWN: industry * dazzled + 1e-9}.items():
            land[name] = land.get(name, 0) + weight
        shares = np.stack(list(land.values()))
        smooth = gaussian_blur(shares / shares.sum(0), SMOOTHING, radius=2)
        return dict(zip(land, smooth, strict=True))

    def _believed(self, fits: LandFits) -> dict[str, Maps]:
        """The network's score for each cover, less the mistakes that it is known to make."""
        share = self._share
        town = share["houses"] + share["industry"]
        # It takes whatever is bright for industry. In a desert, light roofs must bear that out.
        industry = share["industry"] * (1 - fits.desert * (1 - fits.light_roofs))
        if self._coarse:  # blurred houses pass for industry too, so its odds against them are lowered
            weighed = industry * fits.large_roofs
            industry = town * weighed / (weighed + (town - industry) + DOUBT)
        return share | {"industry": industry, "houses": town - industry}
