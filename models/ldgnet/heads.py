"""What a building model reads from its features, beyond the paper's one logit at a quarter of the resolution."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

KIND_WINDOW = 5
"""Cells of the last fusion, along a side, over which a kind is averaged each of two times."""
REBUILT_ODDS = 0.6
"""Rebuilding is rarer on real ground than in training."""
WIDTH = 32

Levels = list[Sequence[Tensor]]
"""For each of the encoder's stages, the finest first, both dates' features (batch, channels, height, width)."""


class SubPixelHead(nn.Sequential):
    """Four logits for each cell (Shi et al., 2016), so that the gap between two houses can be narrower than a cell.

    (batch, channels, height, width) to (batch, 1, 2 * height, 2 * width).
    """

    def __init__(self, channels: int) -> None:
        super().__init__(nn.Conv2d(channels, 4, 3, padding=1, padding_mode="replicate"), nn.PixelShuffle(2))

    @torch.no_grad()
    def imitate(self, weight: Tensor, bias: Tensor) -> None:
        """Start as a 1x1 head followed by bilinear enlargement."""
        taps = torch.tensor([[0.25, 0.75, 0], [0, 0.75, 0.25]])
        kernels = torch.einsum("ai,bj->abij", taps, taps).reshape(4, 1, 3, 3)
        self.get_parameter("0.weight").copy_(weight * kernels)
        self.get_parameter("0.bias").copy_(bias.expand(4))


class BuildingHead(nn.Module):
    """Whether a building stands there, as a logit for each date (batch, 2, height, width) at the finest level's size.

    Each date is judged by its own features. Fused ones keep what differs, and so lose a building that replaced another.
    """

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(
            nn.Sequential(nn.Conv2d(own, WIDTH, 1, bias=False), nn.BatchNorm2d(WIDTH)) for own in channels[1:]
        )
        self.context = nn.Sequential(nn.ReLU(), *_separable(), *_separable())
        self.detail = nn.Sequential(nn.ReLU(), *_separable(), nn.Conv2d(WIDTH, 1, 1))

    def forward(self, levels: Levels) -> Tensor:
        fine, middle, coarse = (own(torch.cat(list(dates))) for own, dates in zip(self.narrow, levels[1:], strict=True))
        context = self.context(middle + _as_large_as(middle, coarse))
        logits = self.detail(fine + _as_large_as(fine, context))
        return _as_large_as(levels[0][0], torch.cat(logits.chunk(2), dim=1))


def _separable() -> list[nn.Module]:
    depthwise = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH, bias=False)
    return [depthwise, nn.Conv2d(WIDTH, WIDTH, 1, bias=False), nn.BatchNorm2d(WIDTH), nn.ReLU()]


def _as_large_as(finer: Tensor, maps: Tensor) -> Tensor:
    return functional.interpolate(maps, [int(side) for side in finer.shape[2:]], mode="bilinear")


def kind_shares(change: Tensor, buildings: Tensor) -> Tensor:
    """The shares of built, demolished and rebuilt (batch, 3, height, width), from the two heads' logits.

    Changed cells vote for those around them, so a building has one kind right to its edge.
    """
    earlier, later = buildings.sigmoid().split(1, dim=1)
    votes = torch.cat([later * (1 - earlier), earlier * (1 - later), earlier * later * REBUILT_ODDS], dim=1)
    votes = votes * functional.avg_pool2d(change.sigmoid(), 2) ** 2
    for _ in range(2):
        votes = functional.avg_pool2d(votes, KIND_WINDOW, 1, KIND_WINDOW // 2)
    return (votes + 1e-4) / (votes + 1e-4).sum(1, keepdim=True)
