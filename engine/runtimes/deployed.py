"""A network as every runtime runs it."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...models.card import FIRST_PASS, Card
from ...models.catalog import Model
from ...models.ldgnet.heads import kind_shares
from ...models.weights import load_network
from ..job import TILE
from .patches import patch_starts

NO_CHANGE = 0.002
"""Under this probability the shares of each kind mean nothing, and are 0, which is quicker to compress."""


class Deployed(nn.Module):
    """Square images as they are read, bytes or floats, to a result.

    For change, two stacks of tiles give probabilities (tiles, 1, height, width), and then a channel for each
    kind if the network tells them. A first pass takes halved tiles, and gives a probability for each cell.
    For land cover, a stack of patches gives logits (patches, classes, rows, columns).
    """

    def __init__(self, model: Model, side: int = TILE) -> None:
        super().__init__()
        self.network: Any = load_network(model)
        self.card, self.side = model.card, side
        self._half = False
        self.eval().requires_grad_(False)

    def forward(self, *dates: Tensor) -> Tensor:
        features, buildings = self.features_and_buildings(*dates)
        if not self.card.finds_change:
            return self.network.cell_logits(features)
        if self.card.architecture == FIRST_PASS:
            return self.network.head(features).sigmoid()
        coarse, side = self.network.head(features), int(dates[0].shape[-1])
        change = _enlarged(coarse, side).sigmoid()
        if buildings is None:
            return change
        kinds = kind_shares(coarse, buildings)
        kinds = kinds * (functional.max_pool2d(coarse, 4, 2, 1).sigmoid() >= NO_CHANGE)
        cells = torch.arange(side, device=kinds.device) // (side // int(kinds.shape[-1]))
        return torch.cat([change, kinds.index_select(3, cells).index_select(2, cells)], dim=1)

    def features_and_buildings(self, *dates: Tensor) -> tuple[Tensor, Tensor | None]:
        """The last feature map, which the head reads and Grad-CAM weighs; and any logits of each date's buildings."""
        # Autocast leaves the input's scaling and the scan in f32. A CUDA graph cannot use its cache.
        with torch.autocast(dates[0].device.type, torch.float16, enabled=self._half, cache_enabled=False):
            if not self.card.network.get("kinds"):
                return self.network.features(*map(self._in_units, dates)).float(), None
            levels = self.network.encode(*map(self._in_units, dates))
            return self.network.decode(levels).float(), self.network.buildings(levels).float()

    def _in_units(self, date: Tensor) -> Tensor:
        date = date.float()
        return date * (self.card.white / 255) if self.card.units == "display" else date

    def prepared(self, device: str, half: bool) -> Self:
        """On a device, in the memory layout that its kernels are fastest in; with `half`, convolving in f16."""
        self._half = half
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _enlarged(maps: Tensor, side: int) -> Tensor:
    """Bilinear enlargement by picking columns and rows: OpenVINO's own is ten times slower on a single channel."""
    cells = int(maps.shape[-1])
    places = ((torch.arange(side, device=maps.device) + 0.5) * (cells / side) - 0.5).clamp(0, cells - 1)
    first = places.long()
    second, share = (first + 1).clamp(max=cells - 1), places - first
    wide = maps.index_select(3, first) * (1 - share) + maps.index_select(3, second) * share
    return wide.index_select(2, first) * (1 - share[:, None]) + wide.index_select(2, second) * share[:, None]


def blank_inputs(card: Card, side: int = TILE) -> tuple[Tensor, ...]:
    """One call's worth for the card's network: a tile of each date, or one row of a tile's patches."""
    dtype = torch.uint8 if card.units == "display" else torch.float32
    if card.finds_change:
        return tuple(torch.zeros(1, len(card.bands), side, side, dtype=dtype) for _ in range(2))
    return (torch.zeros(len(patch_starts(side, card.patch)), len(card.bands), card.patch, card.patch, dtype=dtype),)
