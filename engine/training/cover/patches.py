"""A split's labelled patches, read as they are needed."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from ....errors import TerraDeltaError
from ....models.card import Card
from ....models.legends import default_colours
from ..conditions import resize
from ..pictures import PICTURES, read_picture
from . import bigearthnet
from .folders import Patch, find_in_folders


@dataclass(frozen=True)
class PatchSet(Dataset[tuple[Tensor, Tensor]]):
    """Item n is a patch (bands, side, side) in the card's units, and a 1 or 0 for each of the card's classes."""

    patches: list[Patch]
    card: Card
    read: Callable[[Patch, Card], NDArray[np.float32]]

    @classmethod
    def find(cls, dataset: Path, split: str, card: Card) -> "PatchSet":
        """A card without classes takes the set's."""
        if bigearthnet.is_at(dataset):
            found = cls(bigearthnet.find_patches(dataset, split, card), card, bigearthnet.read_patch)
            names, card = list(bigearthnet.CLASSES), replace(card, multi_label=True)
        else:
            found = cls(find_in_folders(dataset, split), card, _read_image)
            names = sorted({label for patch in found.patches for label in patch.labels})
        if not found.patches:
            raise TerraDeltaError(f"{dataset} has no {split} patches; it needs a folder of images for each class.")
        card = replace(card, classes=card.classes or default_colours(names))
        if unknown := [name for name in names if _key(name) not in map(_key, card.classes)]:
            raise TerraDeltaError(
                f"{card.name} has no class {unknown[0]}, which {dataset} has; use a set that fits it."
            )
        return replace(found, card=card)

    def __len__(self) -> int:
        return len(self.patches)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        patch = self.patches[index]
        present = {_key(label) for label in patch.labels}
        labels = torch.tensor([float(_key(name) in present) for name in self.card.classes])
        values = torch.from_numpy(self.read(patch, self.card))
        if values.shape[1] != values.shape[2]:
            raise TerraDeltaError(f"{patch.path} is not square; crop it, or remove it from the set.")
        return resize(values, self.card.patch), labels

    def sample(self, count: int, rng: Random) -> "PatchSet":
        return replace(self, patches=rng.sample(self.patches, min(max(count, 1), len(self))))


def _key(name: str) -> str:
    """The folder SeaLake holds the class "Sea, lake"."""
    return re.sub(r"[\W_]", "", name).casefold()


def _read_image(patch: Patch, card: Card) -> NDArray[np.float32]:
    """A picture, or a raster as `classify` would read it. Only the second needs GDAL."""
    if patch.path.suffix.lower() in PICTURES and card.bands == ["red", "green", "blue"]:
        return read_picture(patch.path).transpose(2, 0, 1) * np.float32(card.white / 255)
    from ...detectors.needs import named_bands
    from ...job import Image
    from ...scenes.discovery import discover_scenes
    from ...scenes.reader import OpenFiles, SceneReader

    with OpenFiles() as files:
        # A patch is too small to judge an offset by, and no published set carries one.
        (scene,) = discover_scenes([Image(str(patch.path), sentinel2_offset=False)], files)
        reader = SceneReader(replace(scene, bands=named_bands(card, scene)), files)
        values = reader.read(reader.grid).values
    if values.dtype == np.uint8:
        return values * np.float32(card.white / 255)
    if card.units != "reflectance":
        raise TerraDeltaError(f"{patch.path} is not 8-bit, as {card.name} needs; convert the set's images.")
    return values.astype(np.float32)
