"""Training batches: random crops of labelled examples, varied as real imagery varies."""

import math
from random import Random
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import Dataset

from ....models.card import Card
from ..conditions import coarsen, degrade, in_desert, relight, resize, tint
from ..recipe import Recipe, seeded
from ..trainer import Batch
from .examples import Example, unit_range
from .fields import Farmer
from .sample import Sample

if TYPE_CHECKING:
    from ..composed.pool import ComposedPool


class Pool:
    """The examples of one set, and the share of all crops that come from them."""

    def __init__(self, examples: list[Example], share: float = 1.0) -> None:
        self.examples, self.share = examples, share
        self.changed = [(example.truth & example.known)[::4, ::4].nonzero().int() * 4 for example in examples]
        self.checked = [example.known[::8, ::8].nonzero().int() * 8 for example in examples]
        # The root keeps a few dense estates from crowding out examples with a single farmhouse.
        self.weights = [math.sqrt(len(pixels)) for pixels in self.changed]

    def place(self, rng: Random, on_change: float, crop: int) -> tuple[Example, int, int]:
        """A example, and the row and column of a crop's centre: near a change, or wherever the truth is known."""
        if rng.random() < on_change and any(self.weights):
            places, weights, reach = self.changed, self.weights, crop * 2 // 5
        else:
            places, weights, reach = self.checked, [len(pixels) for pixels in self.checked], 4
        (index,) = rng.choices(range(len(self.examples)), weights)
        row, column = places[index][rng.randrange(len(places[index]))].tolist()
        return self.examples[index], row + rng.randint(-reach, reach), column + rng.randint(-reach, reach)


class Batches(Dataset[Batch]):
    """Item n holds the parts of a Sample, each (batch, channels, crop, crop)."""

    def __init__(self, pools: list[Pool], card: Card, recipe: Recipe, composed: "ComposedPool | None" = None) -> None:
        self.pools, self.recipe, self.composed = pools, recipe, composed
        self.farmer = Farmer(pools[0].examples, card.bands) if recipe.farmland and pools else None
        self.slip = round(3 / max(card.network.get("scale", 1), 1) ** 2)
        """Pixels by which the dates may miss each other. Imagery that is enlarged is coarse, and misses by less."""

    def __getitem__(self, step: int) -> Batch:
        rng = seeded(f"{self.recipe.seed}/{step}")
        samples = [self._sample(rng) for _ in range(self.recipe.batch)]
        batch = tuple(torch.stack(part) for part in zip(*samples, strict=True))
        for index, other in enumerate(samples[1:] + samples[:1]):
            if self.recipe.patchwork and rng.random() < self.recipe.patchwork:
                _patch([part[index] for part in batch], other, rng)
        return batch

    def _sample(self, rng: Random) -> Batch:
        if self.composed and rng.random() < self.composed.share:
            sample = self.composed.sample(rng)
        else:
            sample = self._crop(rng, self.recipe.on_change)
            if self.composed and rng.random() < self.recipe.overbuild:
                sample = self.composed.overbuild(sample, rng)
        if self.composed and self.recipe.lone and rng.random() < self.recipe.lone:
            sample = self.composed.with_lone_buildings(sample, self._donor(self.composed, rng), rng)
        if self.composed and self.recipe.rebuilt and rng.random() < self.recipe.rebuilt:
            sample = self.composed.with_forerunners(sample, self._donor(self.composed, rng), rng)
        if rng.random() < 0.5:  # what is removed counts as much as what is built
            sample = sample.swapped()
        if self.recipe.at_edge and rng.random() < self.recipe.at_edge:
            sample = _at_edge(sample, rng)
        turns, mirrored = rng.randrange(4), rng.random() < 0.5
        parts = [*self._degrade([sample.before, sample.after], rng), *sample[2:]]
        return tuple((part.flip(2) if mirrored else part).rot90(turns, (1, 2)) for part in parts)

    def _donor(self, composed: "ComposedPool", rng: Random) -> Sample:
        """Another crop, from which to take buildings."""
        return self._crop(rng, on_change=1) if self.pools and rng.random() < 0.5 else composed.sample(rng)

    def _crop(self, rng: Random, on_change: float) -> Sample:
        (pool,) = rng.choices(self.pools, [pool.share for pool in self.pools])
        example, row, column = pool.place(rng, on_change, self.recipe.crop)
        low, high = (math.log(limit) for limit in self.recipe.zoom)
        zoom = math.exp(rng.uniform(low, high)) if rng.random() < 0.5 else 1.0
        side = min(round(self.recipe.crop / zoom), *example.truth.shape)

        corner = [
            min(max(centre - side // 2, 0), size - side)
            for centre, size in zip((row, column), example.truth.shape, strict=True)
        ]

        def cut(image: Tensor, slip: int = 0) -> Tensor:
            top, left = (start + rng.randint(-slip, slip) for start in corner)
            top, left = min(max(top, 0), image.shape[1] - side), min(max(left, 0), image.shape[2] - side)
            return resize(unit_range(image[:, top : top + side, left : left + side]), self.recipe.crop)

        before, after = cut(example.before, self.slip if rng.random() < 0.25 else 0), cut(example.after)
        truth, known = (cut(mask[None]) > 0.5 for mask in (example.truth, example.known))
        if rng.random() < 0.04:  # the same picture twice is no change, however it is lit or shifted
            before, truth = cut(example.after, self.slip + 1), torch.zeros_like(truth)
        if self.farmer and rng.random() < self.recipe.farmland:
            before, after = self.farmer.plant([before, after], truth, rng)
        parts = [*(relight(date, rng, self.recipe.jitter) for date in (before, after)), truth, known]
        if self.recipe.turn and rng.random() < self.recipe.turn:
            angle = rng.uniform(-math.pi / 4, math.pi / 4)
            parts = [_turn(part, angle) for part in parts]
        before, after, truth, known = parts
        buildings = torch.cat([torch.zeros_like(truth), truth])
        return Sample(before, after, truth, known, buildings, truth & known & self.recipe.all_built)

    def _degrade(self, dates: list[Tensor], rng: Random) -> list[Tensor]:
        recipe = self.recipe
        if rng.random() < recipe.degrade / 2:  # imagery from the coarse end of the card's range
            share = rng.uniform(0.45, 0.7)
            dates = [coarsen(date, share) for date in dates]
        if recipe.coarse and rng.random() < recipe.coarse:  # pixels up to four times the size, on one date or both
            share, which = rng.uniform(0.24, 0.6), rng.choice(((0,), (1,), (0, 1), (0, 1)))
            dates = [coarsen(date, share) if index in which else date for index, date in enumerate(dates)]
        if recipe.dim and rng.random() < recipe.dim:  # up to the difference that `detect` leaves unmatched
            dates[rng.randrange(2)] *= rng.uniform(0.4, 0.75)
        if recipe.desert and rng.random() < recipe.desert:
            dates = in_desert(dates, rng)
        dates = [tint(date, rng) if recipe.tint and rng.random() < recipe.tint else date for date in dates]
        return [degrade(date, rng) if rng.random() < recipe.degrade else date for date in dates]


def _turn(image: Tensor, angle: float) -> Tensor:
    """The corners that open up are filled by mirroring."""
    matrix = torch.tensor([[[math.cos(angle), -math.sin(angle), 0], [math.sin(angle), math.cos(angle), 0]]])
    grid = functional.affine_grid(matrix, [1, *image.shape], align_corners=False)
    turned = functional.grid_sample(image[None].float(), grid, padding_mode="reflection", align_corners=False)[0]
    return turned > 0.5 if image.dtype == torch.bool else turned


def _at_edge(sample: Sample, rng: Random) -> Sample:
    """As at a corner of the imagery, beyond which `detect` mirrors it. Roofs that the edge cuts take odd shapes."""
    side = sample.truth.shape[1]
    kept = [rng.randint(side // 2, side) for _ in range(2)]
    rows, columns = (torch.from_numpy(np.pad(range(length), (0, side - length), "symmetric")) for length in kept)
    return Sample(*(part[:, rows][:, :, columns] for part in sample))


def _patch(parts: list[Tensor], other: Batch, rng: Random) -> None:
    """Lay a rectangle of another sample over this one. Its seam shows in both dates, so betrays no change."""
    side = parts[0].shape[1]
    sizes = [rng.randint(side // 3, side * 3 // 4) for _ in range(2)]
    rows, columns = (slice(start := rng.randint(0, side - size), start + size) for size in sizes)
    for part, source in zip(parts, other, strict=True):
        part[:, rows, columns] = source[:, rows, columns]
