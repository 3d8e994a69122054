"""Labelled pairs as tensors in memory."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from ....models.card import Card
from ..pictures import PICTURES, has_16_bits, opened, read_picture
from .datasets import LabelledPair
from .losses import rims


@dataclass(frozen=True)
class Example:
    """Two dates (bands, height, width), as bytes or reflectance; what changed, and where that is known."""

    before: Tensor
    after: Tensor
    truth: Tensor
    known: Tensor

    def without_changes(self) -> "Example":
        """For a set whose idea of change is another: only its unchanged ground is believed."""
        return replace(self, known=self.known & ~self.truth)

    def without_rims(self) -> "Example":
        """For a set whose outlines are loose: it says where changes are, and not where they end."""
        return replace(self, known=self.known & ~rims(self.truth))


def unit_range(image: Tensor) -> Tensor:
    return image / 255 if image.dtype == torch.uint8 else image.float()


def load_examples(pairs: list[LabelledPair], card: Card) -> list[Example]:
    return [_load(pair, card) for pair in tqdm(pairs, "Reading pairs", leave=False, disable=None)]


def as_tensor(values: NDArray[Any]) -> Tensor:
    """A date in the least memory that serves."""
    return torch.tensor(values if values.dtype == np.uint8 else values.astype(np.float16))


def _load(pair: LabelledPair, card: Card) -> Example:
    if not (_is_plain(pair.before) and _is_plain(pair.after)) or card.bands != ["red", "green", "blue"]:
        return _load_rasters(pair, card)
    before, after = (read_picture(path).transpose(2, 0, 1) for path in (pair.before, pair.after))
    truth, known = map(torch.from_numpy, pair.labels(before.shape[1:], after.shape[1:]))
    known = torch.tensor(True).expand_as(truth) if known.all() else known  # which takes no memory
    return Example(torch.from_numpy(before), torch.from_numpy(after), truth, known)


def _is_plain(path: Path) -> bool:
    if path.suffix.lower() not in PICTURES:
        return False
    with opened(path) as picture:
        return not has_16_bits(picture)


def _load_rasters(pair: LabelledPair, card: Card) -> Example:
    """Both dates as `detect` reads them, and the labels brought from the earlier one's grid. Only this needs GDAL."""
    from ....models.catalog import Model
    from ...detectors.registry import make_detector
    from ...job import Image
    from ...planning.comparable import Corrector
    from ...planning.overlap import find_overlap, local_grids, working_grid
    from ...planning.planner import open_readers
    from ...scenes.discovery import discover_scenes
    from ...scenes.pixels import Pixels
    from ...scenes.reader import OpenFiles, SceneReader
    from ...scenes.resample import resample

    with OpenFiles() as files:
        scenes = discover_scenes([Image(str(pair.before)), Image(str(pair.after))], files)
        whole, detector = [SceneReader(scene, files) for scene in scenes], make_detector(Model(card, Path()))
        overlap, labelled = find_overlap(whole, None), whole[0].grid
        grid = working_grid(local_grids(whole, overlap), overlap, card.pixel_size)
        scenes = [replace(scene, bands=bands) for scene, bands in zip(scenes, detector.needs(scenes), strict=True)]
        scenes, _ = Corrector(detector, grid, grid.footprint, files).correct(scenes, grid.footprint)
        before, after = (reader.read(grid) for reader in open_readers(scenes, card, grid, files))
    labels, known = pair.labels(labelled.shape)
    truth = resample(Pixels(labels[None].astype(np.uint8), known), labelled, grid, True)
    masks = (truth.values[0] > 0, truth.valid & before.valid & after.valid)
    return Example(as_tensor(before.values), as_tensor(after.values), *map(torch.from_numpy, masks))
