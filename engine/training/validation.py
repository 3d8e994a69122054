"""Scoring a network while it trains, without GDAL. Published scores come from `evaluation` instead."""

from itertools import product

import torch
from torch import nn
from torch.nn import functional

from ..job import TILE
from .scenes import Scene, unit_range
from .scores import Confusion


@torch.no_grad()
def validate(network: nn.Module, scenes: list[Scene], device: torch.device) -> dict[str, float]:
    total = Confusion()
    for scene in scenes:
        for top, left in product(*(range(0, size, TILE) for size in scene.truth.shape)):
            tile = (..., slice(top, top + TILE), slice(left, left + TILE))
            truth = scene.truth[tile]
            height, width = truth.shape
            dates = unit_range(torch.stack([scene.before[tile], scene.after[tile]]).to(device))
            dates = functional.pad(dates, (0, -width % 32, 0, -height % 32), mode="replicate")
            logits = network(*dates.contiguous(memory_format=torch.channels_last).chunk(2))
            total += Confusion.count((logits[0, 0, :height, :width] > 0).cpu().numpy(), truth.numpy())
    return total.scores()
