"""Labelled pairs as tensors in memory."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ...errors import TerraDeltaError
from ...models.card import Card
from .datasets import PICTURES, LabelledPair, find_pairs, read_picture


@dataclass(frozen=True)
class Scene:
    """Two dates (bands, height, width), as bytes or as floats in 0..1, and a boolean truth (height, width)."""

    before: Tensor
    after: Tensor
    truth: Tensor


def unit_range(image: Tensor) -> Tensor:
    return image / 255 if image.dtype == torch.uint8 else image.float()


def load_scenes(dataset: Path, split: str, card: Card) -> list[Scene]:
    scenes = []
    for pair in tqdm(find_pairs(dataset, split), f"Reading {split}", leave=False, disable=None):
        if pair.before.suffix.lower() in PICTURES and card.bands == ["red", "green", "blue"]:
            dates = [torch.from_numpy(read_picture(path, "RGB")).permute(2, 0, 1) for path in (pair.before, pair.after)]
        else:
            dates = _read_rasters(pair, card)
        truth = torch.from_numpy(pair.truth())
        if any(date.shape[1:] != truth.shape for date in dates):
            raise TerraDeltaError(f"{pair.label} and its two dates differ in size; make them the same.")
        scenes.append(Scene(dates[0], dates[1], truth))
    return scenes


def _read_rasters(pair: LabelledPair, card: Card) -> list[Tensor]:
    """Both dates as `detect` reads them, on the earlier one's grid, where labels lie. Only this needs GDAL."""
    from ..fit import named_bands
    from ..imagery.pair import Date, Pair, make_comparable
    from ..job import DetectJob, Image
    from ..plan import open_sources

    with ExitStack() as files:
        sources = open_sources(DetectJob(Image(str(pair.before)), Image(str(pair.after)), ""), files)
        grid = sources[0].grid
        before, after = (Date(source, named_bands(card, source)) for source in sources)
        dates = Pair(before, after, grid)
        dates = make_comparable(dates, dates.sample(grid.footprint), card.units == "display", align=False, match=True)
        values = [date.read(grid).values for date in (dates.before, dates.after)]
    return [torch.tensor(date if date.dtype == np.uint8 else date.astype(np.float16)) for date in values]
