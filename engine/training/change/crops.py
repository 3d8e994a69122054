"""Training batches: random crops of labelled scenes, varied as real imagery varies."""

import math
from random import Random

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import Dataset

from ....models.card import Card
from ..conditions import coarsen, degrade, relight, resize
from ..recipe import Recipe, seeded
from ..trainer import Batch
from .fields import Farmer
from .scenes import Scene, unit_range


class Pool:
    """The scenes of one set, and the share of all crops that come from them."""

    def __init__(self, scenes: list[Scene], share: float = 1.0) -> None:
        self.scenes, self.share = scenes, share
        self.changed = [(scene.truth & scene.known)[::4, ::4].nonzero().int() * 4 for scene in scenes]
        self.checked = [scene.known[::8, ::8].nonzero().int() * 8 for scene in scenes]
        # The root keeps a few dense estates from crowding out scenes with a single farmhouse.
        self.weights = [math.sqrt(len(pixels)) for pixels in self.changed]

    def place(self, dice: Random, recipe: Recipe) -> tuple[Scene, int, int]:
        """A scene, and the row and column of a crop's centre: near a change, or wherever the truth is known."""
        if dice.random() < recipe.on_change and any(self.weights):
            places, weights, reach = self.changed, self.weights, recipe.crop * 2 // 5
        else:
            places, weights, reach = self.checked, [len(pixels) for pixels in self.checked], 4
        (index,) = dice.choices(range(len(self.scenes)), weights)
        row, column = places[index][dice.randrange(len(places[index]))].tolist()
        return self.scenes[index], row + dice.randint(-reach, reach), column + dice.randint(-reach, reach)


class Batches(Dataset[Batch]):
    """Item n holds both dates, the truth, and where the truth is known, each (batch, bands, crop, crop)."""

    def __init__(self, pools: list[Pool], card: Card, recipe: Recipe) -> None:
        self.pools, self.recipe = pools, recipe
        self.farmer = Farmer(pools[0].scenes, card.bands) if recipe.farmland else None
        self.slip = round(3 / max(card.network.get("scale", 1), 1) ** 2)
        """Pixels by which the dates may miss each other. Imagery that is enlarged is coarse, and misses by less."""

    def __getitem__(self, step: int) -> Batch:
        dice = seeded(f"{self.recipe.seed}/{step}")
        samples = [self._sample(dice) for _ in range(self.recipe.batch)]
        batch = tuple(torch.stack(part) for part in zip(*samples, strict=True))
        for index, other in enumerate(samples[1:] + samples[:1]):
            if self.recipe.patchwork and dice.random() < self.recipe.patchwork:
                _patch([part[index] for part in batch], other, dice)
        return batch

    def _sample(self, dice: Random) -> Batch:
        (pool,) = dice.choices(self.pools, [pool.share for pool in self.pools])
        scene, row, column = pool.place(dice, self.recipe)
        low, high = (math.log(limit) for limit in self.recipe.zoom)
        zoom = math.exp(dice.uniform(low, high)) if dice.random() < 0.5 else 1.0
        side = min(round(self.recipe.crop / zoom), *scene.truth.shape)

        corner = [
            min(max(centre - side // 2, 0), size - side)
            for centre, size in zip((row, column), scene.truth.shape, strict=True)
        ]

        def cut(image: Tensor, slip: int = 0) -> Tensor:
            top, left = (start + dice.randint(-slip, slip) for start in corner)
            top, left = min(max(top, 0), image.shape[1] - side), min(max(left, 0), image.shape[2] - side)
            return resize(unit_range(image[:, top : top + side, left : left + side]), self.recipe.crop)

        before, after = cut(scene.before, self.slip if dice.random() < 0.25 else 0), cut(scene.after)
        truth, known = (cut(mask[None]) > 0.5 for mask in (scene.truth, scene.known))
        if dice.random() < 0.04:  # the same picture twice is no change, however it is lit or shifted
            before, truth = cut(scene.after, self.slip + 1), torch.zeros_like(truth)
        if self.farmer and dice.random() < self.recipe.farmland:
            before, after = self.farmer.plant([before, after], truth, dice)
        if dice.random() < 0.5:  # what is removed counts as much as what is built
            before, after = after, before

        turns, mirrored = dice.randrange(4), dice.random() < 0.5
        parts = [*self._vary([before, after], dice), truth, known]
        if self.recipe.turn and dice.random() < self.recipe.turn:
            angle = dice.uniform(-math.pi / 4, math.pi / 4)
            parts = [_turn(part, angle) for part in parts]
        return tuple((part.flip(2) if mirrored else part).rot90(turns, (1, 2)) for part in parts)

    def _vary(self, dates: list[Tensor], dice: Random) -> list[Tensor]:
        recipe = self.recipe
        if dice.random() < recipe.degrade / 2:  # imagery from the coarse end of the card's range
            share = dice.uniform(0.45, 0.7)
            dates = [coarsen(date, share) for date in dates]
        dates = [relight(date, dice, recipe.jitter) for date in dates]
        if recipe.dim and dice.random() < recipe.dim:  # up to the difference that `detect` leaves unmatched
            dates[dice.randrange(2)] *= dice.uniform(0.4, 0.75)
        return [degrade(date, dice) if dice.random() < recipe.degrade else date for date in dates]


def _turn(image: Tensor, angle: float) -> Tensor:
    """The corners that open up are filled by mirroring."""
    matrix = torch.tensor([[[math.cos(angle), -math.sin(angle), 0], [math.sin(angle), math.cos(angle), 0]]])
    grid = functional.affine_grid(matrix, [1, *image.shape], align_corners=False)
    turned = functional.grid_sample(image[None].float(), grid, padding_mode="reflection", align_corners=False)[0]
    return turned > 0.5 if image.dtype == torch.bool else turned


def _patch(parts: list[Tensor], other: Batch, dice: Random) -> None:
    """Lay a rectangle of another sample over this one. Its seam shows in both dates, so betrays no change."""
    side = parts[0].shape[1]
    sizes = [dice.randint(side // 3, side * 3 // 4) for _ in range(2)]
    rows, columns = (slice(start := dice.randint(0, side - size), start + size) for size in sizes)
    for part, source in zip(parts, other, strict=True):
        part[:, rows, columns] = source[:, rows, columns]
