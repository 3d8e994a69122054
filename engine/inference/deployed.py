"""A network as every runtime runs it."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...models.card import Card
from ...models.catalog import Model
from ...models.weights import load_network
from ..job import TILE


class Deployed(nn.Module):
    """Square tiles as they are read, bytes or floats, to probabilities (tiles, height, width)."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network = load_network(model)
        self.display = model.card.units == "display"
        self.eval().requires_grad_(False)

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        dtype = next(self.network.parameters()).dtype
        before, after = (date.to(dtype) / 255 if self.display else date.to(dtype) for date in (before, after))
        coarse = self.network.coarse_logits(before, after).float().squeeze(1)
        # Bilinear enlargement as two matrix products: OpenVINO's own is ten times slower on a single channel.
        identity = torch.eye(int(coarse.shape[-1]), device=coarse.device)[None]
        enlarge = functional.interpolate(identity, int(before.shape[-1]), mode="linear")[0]
        return torch.sigmoid(enlarge.T @ coarse @ enlarge)

    def prepared(self, device: str, half: bool) -> Self:
        """On a device, in the type and memory layout that its kernels are fastest in."""
        dtype = torch.float16 if half else torch.float32
        return self.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]


def blank_tile(card: Card) -> Tensor:
    """A stack of one tile, in the shape and type that the card's network takes."""
    return torch.zeros(1, len(card.bands), TILE, TILE, dtype=torch.uint8 if card.units == "display" else torch.float32)
