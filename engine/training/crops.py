"""Training batches: random crops of labelled scenes, varied as real imagery varies."""

import math
import random

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import Dataset

from .recipe import Recipe
from .scenes import Scene, unit_range


class Batches(Dataset[tuple[Tensor, Tensor, Tensor]]):
    """Item n is the batch of step n. It depends on the seed and n alone, so a resumed run sees the same data."""

    def __init__(self, scenes: list[Scene], recipe: Recipe) -> None:
        self.scenes, self.recipe = scenes, recipe
        self.changed = [scene.truth[::4, ::4].nonzero().int() * 4 for scene in scenes]
        # The root keeps a few dense estates from crowding out scenes with a single farmhouse.
        self.weights = [math.sqrt(len(pixels)) for pixels in self.changed]

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor, Tensor]:
        dice = random.Random(f"{self.recipe.seed}/{step}")
        samples = [self._sample(dice) for _ in range(self.recipe.batch)]
        before, after, truth = (torch.stack(part) for part in zip(*samples, strict=True))
        return before, after, truth

    def _sample(self, dice: random.Random) -> tuple[Tensor, Tensor, Tensor]:
        scene, row, column = self._place(dice)
        low, high = (math.log(limit) for limit in self.recipe.zoom)
        zoom = math.exp(dice.uniform(low, high)) if dice.random() < 0.5 else 1.0
        side = min(round(self.recipe.crop / zoom), *scene.truth.shape)

        def cut(image: Tensor, slip: int = 0) -> Tensor:
            top, left = (
                min(max(centre - side // 2, 0), size - side) + dice.randint(-slip, slip)
                for centre, size in zip((row, column), scene.truth.shape, strict=True)
            )
            top, left = min(max(top, 0), image.shape[1] - side), min(max(left, 0), image.shape[2] - side)
            return _resize(unit_range(image[:, top : top + side, left : left + side]), self.recipe.crop)

        slip = 3 if dice.random() < 0.25 else 0
        before, after = cut(scene.before, slip), cut(scene.after)
        truth = (cut(scene.truth[None]) > 0.5).float()
        if dice.random() < 0.04:  # the same picture twice is no change, however it is lit or shifted
            before, truth = cut(scene.after, 4), torch.zeros_like(truth)
        if dice.random() < 0.5:  # what is removed counts as much as what is built
            before, after = after, before

        turns, mirrored = dice.randrange(4), dice.random() < 0.5
        parts = (_jitter(before, dice, self.recipe.jitter), _jitter(after, dice, self.recipe.jitter), truth)
        before, after, truth = ((part.flip(2) if mirrored else part).rot90(turns, (1, 2)) for part in parts)
        return before, after, truth

    def _place(self, dice: random.Random) -> tuple[Scene, int, int]:
        """A scene, and the row and column of a crop's centre: near a change, or anywhere."""
        if dice.random() < self.recipe.on_change and any(self.weights):
            (index,) = dice.choices(range(len(self.scenes)), self.weights)
            row, column = self.changed[index][dice.randrange(len(self.changed[index]))].tolist()
            reach = self.recipe.crop * 2 // 5
            return self.scenes[index], row + dice.randint(-reach, reach), column + dice.randint(-reach, reach)
        scene = dice.choice(self.scenes)
        return scene, dice.randrange(scene.truth.shape[0]), dice.randrange(scene.truth.shape[1])


def _resize(image: Tensor, side: int) -> Tensor:
    if image.shape[1] == side:
        return image
    return functional.interpolate(image[None], (side, side), mode="bilinear", antialias=True)[0]


def _jitter(image: Tensor, dice: random.Random, strength: float) -> Tensor:
    """One date under other light, haze, colour balance, sharpness and noise."""

    def factor(spread: float) -> float:
        return math.exp(dice.gauss(0, spread * strength))

    grey = image.mean(0, keepdim=True)
    saturation = 0.0 if dice.random() < 0.03 * strength else factor(0.2)
    image = grey + (image - grey) * saturation
    balance = torch.tensor([factor(0.04) for _ in image])[:, None, None]
    image = (grey.mean() + (image - grey.mean()) * factor(0.18)) * (balance * factor(0.15))
    if dice.random() < 0.15 * strength:
        side = image.shape[1]
        image = _resize(_resize(image, round(side * dice.uniform(0.45, 0.9))), side)
    if dice.random() < 0.15 * strength:
        noise = torch.randn(image.shape, generator=torch.Generator().manual_seed(dice.getrandbits(32)))
        image = image + noise * dice.uniform(0.005, 0.04)
    return image.clamp(0, 1)
