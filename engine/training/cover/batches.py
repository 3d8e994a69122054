"""Training batches of patches, some of them spliced from two so that the network learns where a class ends."""

import math
from functools import lru_cache
from random import Random

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import Dataset

from ..conditions import add_noise, reflect_anew, relight, reproject
from ..recipe import Recipe, seeded
from ..trainer import Batch
from .patches import PatchSet


class Batches(Dataset[Batch]):
    """Item n holds patches, the region of each that comes from its first source, and both sources' labels."""

    def __init__(self, patches: PatchSet, recipe: Recipe) -> None:
        self.patches, self.recipe = patches, recipe

    def __getitem__(self, step: int) -> Batch:
        rng, size = seeded(f"{self.recipe.seed}/{step}"), self.recipe.batch
        places = (divmod(place, len(self.patches)) for place in range(step * size, (step + 1) * size))
        drawn = [self.patches[_shuffled(len(self.patches), self.recipe.seed, epoch)[place]] for epoch, place in places]
        images = torch.stack([_move(image, rng) for image, _ in drawn])
        labels = torch.stack([label for _, label in drawn])
        whole = torch.ones(1, *images.shape[2:])
        regions = torch.stack(
            [_half(images.shape[2], rng) if rng.random() < self.recipe.splice else whole for _ in drawn]
        )
        spliced = images.roll(1, 0).lerp(images, regions)
        return torch.stack([self._vary(image, rng) for image in spliced]), regions, labels, labels.roll(1, 0)

    def _vary(self, image: Tensor, rng: Random) -> Tensor:
        card, recipe = self.patches.card, self.recipe
        if recipe.reproject and rng.random() < recipe.reproject:
            image = reproject(image, rng)
        if card.units != "reflectance":
            return relight(image, rng, recipe.jitter)
        image = reflect_anew(image, card.bands, rng, recipe.jitter, rng.random() < recipe.to_surface)
        return add_noise(image, rng, rng.uniform(0, 0.002 * recipe.jitter))  # fine grain, which JPEG removes


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> list[int]:
    return seeded(f"{seed}/epoch {epoch}").sample(range(count), count)


def _move(image: Tensor, rng: Random) -> Tensor:
    """Shifted a little, turned and perhaps mirrored."""
    side, reach = image.shape[1], image.shape[1] // 16
    top, left = rng.randint(0, 2 * reach), rng.randint(0, 2 * reach)
    image = functional.pad(image, (reach,) * 4, mode="reflect")[:, top : top + side, left : left + side]
    return (image.flip(2) if rng.random() < 0.5 else image).rot90(rng.randrange(4), (1, 2))


def _half(side: int, rng: Random) -> Tensor:
    """1 on one side of a line that passes near the centre, (1, side, side)."""
    angle, across = rng.uniform(0, 2 * math.pi), torch.linspace(-1, 1, side)
    distance = across[:, None] * math.sin(angle) + across * math.cos(angle) - rng.uniform(-0.4, 0.4)
    return (distance * side / 2 + 0.5).clamp(0, 1)[None]
