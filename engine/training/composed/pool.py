"""Composed pairs as training samples."""

from random import Random

import cv2
import numpy as np
import torch
from torch import Tensor

from ....errors import TerraDeltaError
from ....models.card import Card
from ..change.examples import Example
from ..change.sample import Sample
from ..change.sites import as_sites
from ..conditions import resize
from ..recipe import Recipe, seeded
from .composer import Composer, Composition
from .earthworks import clear_ground
from .lone import set_alone
from .rebuilding import set_forerunners, whole_of_overlaps
from .regions import PIXEL_SIZE, Region


class ComposedPool:
    """Some regions, and the share of all crops that are composed from them. Overbuilding needs none."""

    def __init__(self, regions: list[Region], share: float, card: Card, recipe: Recipe) -> None:
        if card.bands != ["red", "green", "blue"] or card.units != "display":
            raise TerraDeltaError("Pairs are composed in red, green and blue; choose a recipe for those bands.")
        if share and not can_compose(regions):
            raise TerraDeltaError("Composing pairs needs both buildings and open ground; give imagery that has both.")
        cv2.setNumThreads(1)  # on pictures this small, its threads only wait for each other
        self.share, self._recipe = share, recipe
        detail = min(card.network.get("scale", 1), 1)  # no finer than the network looks
        scale = detail * PIXEL_SIZE / (card.pixel_size or PIXEL_SIZE)
        self._composer = Composer(regions, round(recipe.crop * detail), recipe.drawn, scale, recipe.sites)

    def sample(self, rng: Random) -> Sample:
        sample = self._as_sample(self._composer.compose(rng))
        if self._recipe.sites:
            sites = as_sites(_as_example(sample))
            return sample._replace(truth=sites.truth[None], known=sites.known[None])
        return sample

    def examples(self, count: int) -> list[Example]:
        """The same pairs each time, to validate on."""
        return [_as_example(self.sample(seeded(index))) for index in range(count)]

    def overbuild(self, real: Sample, rng: Random) -> Sample:
        """A real pair, with its own seasons and sensors, and more buildings on it; for sites, cleared ground."""
        pair = self._as_composition(real)
        if self._recipe.sites:
            clear_ground(pair, self._composer.scale / PIXEL_SIZE, rng)
        else:
            self._composer.build(pair, rng)
        # Some keep their real look, or the network would expect such buildings only under a made-up sensor.
        sample = self._as_sample(self._composer.photograph(pair, rng) if rng.random() < 0.4 else pair)
        return sample._replace(mapped=sample.truth & sample.known & (real.mapped | ~real.truth))

    def with_lone_buildings(self, ground: Sample, source: Sample, rng: Random) -> Sample:
        pair = self._as_composition(ground)
        set_alone(pair, self._as_composition(source), rng)
        return self._as_sample(pair)._replace(mapped=torch.zeros_like(ground.mapped))

    def with_forerunners(self, pair: Sample, source: Sample, rng: Random) -> Sample:
        """Some of its new buildings replace one of the source's. The whole of such a change is rebuilt."""
        earlier, donors = (date.permute(1, 2, 0).contiguous().numpy() for date in (pair.before, source.after))
        new, roofs = pair.truth & pair.mapped & ~pair.buildings[:1], source.buildings[1:] & source.mapped
        earlier, stood = set_forerunners(earlier, new[0].numpy(), donors, roofs[0].numpy(), rng)
        rebuilt = torch.from_numpy(whole_of_overlaps(stood, new[0].numpy()))[None]
        return pair._replace(
            before=torch.from_numpy(earlier).permute(2, 0, 1),
            truth=pair.truth | rebuilt,
            buildings=pair.buildings | rebuilt,
            mapped=pair.mapped | rebuilt,
        )

    def _as_composition(self, real: Sample) -> Composition:
        dates = [resize(date, self._composer.side).permute(1, 2, 0).contiguous().numpy() for date in real[:2]]
        truth, known = (resize(mask.float(), self._composer.side)[0].numpy() > 0.5 for mask in real[2:4])
        return Composition(dates, [np.zeros_like(truth), truth], np.zeros_like(truth), truth, known)

    def _as_sample(self, pair: Composition) -> Sample:
        def masks(*layers: np.ndarray) -> Tensor:
            return resize(torch.from_numpy(np.stack(layers)).float(), self._recipe.crop) > 0.5

        before, after = (
            resize(torch.from_numpy(date.clip(0, 1)).permute(2, 0, 1), self._recipe.crop) for date in pair.dates
        )
        rebuilt, known = whole_of_overlaps(pair.gone, pair.new), masks(pair.known)
        buildings = masks(*(standing | rebuilt for standing in pair.buildings))
        return Sample(before, after, masks(pair.gone | pair.new), known, buildings, known)


def can_compose(regions: list[Region]) -> bool:
    return any(region.has_buildings for region in regions) and any(region.open_weight for region in regions)


def _as_example(sample: Sample) -> Example:
    return Example(sample.before, sample.after, sample.truth[0], sample.known[0])
