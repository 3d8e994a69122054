"""The Visual State Space block of VMamba (Liu et al., 2024)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .scan import selective_scan

DIRECTIONS = 4


class SelectiveScan2D(nn.Module):
    """SS2D: scans along rows and along columns, each both ways, and sums the four results.

    (batch, height, width, channels) in and out.
    """

    def __init__(self, channels: int, states: int = 1) -> None:
        super().__init__()
        rank = math.ceil(channels / 16)
        self.to_rank = _projection(channels, rank)
        self.to_delta = _projection(rank, channels)
        self.to_b = _projection(channels, states)
        self.to_c = _projection(channels, states)
        first_steps = torch.logspace(-3, -1, channels).repeat(DIRECTIONS, 1, 1)
        self.delta_bias = nn.Parameter(first_steps.expm1().log())
        self.log_a = nn.Parameter(torch.arange(1.0, states + 1).log().repeat(DIRECTIONS, channels, 1))
        self.skip = nn.Parameter(torch.ones(channels))
        self.norm = nn.LayerNorm(channels)

    def forward(self, x: Tensor) -> Tensor:
        batch, height, width, channels = x.shape
        forwards = torch.stack([x.flatten(1, 2), x.transpose(1, 2).flatten(1, 2)], dim=1)
        u = torch.cat([forwards, forwards.flip(2)], dim=1)

        delta = functional.softplus(u @ (self.to_rank @ self.to_delta) + self.delta_bias)
        y = selective_scan(u, delta, -self.log_a.exp(), u @ self.to_b, u @ self.to_c)

        forwards, backwards = y.split(2, dim=1)
        rows, columns = (forwards + backwards.flip(2)).split(1, dim=1)
        y = rows.reshape(x.shape) + columns.reshape(batch, width, height, channels).transpose(1, 2)
        y = y + self.skip * x
        weight, bias = self.norm.weight.to(y.dtype), self.norm.bias.to(y.dtype)
        return functional.layer_norm(y, (int(channels),), weight, bias).to(x.dtype)


class VSSBlock(nn.Module):
    """A gated SS2D branch and a feed-forward branch, both residual. (batch, channels, height, width).

    Batch norm stands where VMamba opens each branch with layer norm: it costs nothing at inference.
    """

    def __init__(self, channels: int, scan_channels: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(channels)
        self.to_scan = nn.Sequential(
            nn.Conv2d(channels, scan_channels, 1, bias=False),
            nn.Conv2d(scan_channels, scan_channels, 3, padding=1, groups=scan_channels),
            nn.SiLU(),
        )
        self.to_gate = nn.Sequential(nn.Conv2d(channels, scan_channels, 1), nn.SiLU())
        self.scan = SelectiveScan2D(scan_channels)
        self.from_scan = nn.Conv2d(scan_channels, channels, 1)
        hidden = 2 * channels
        self.feed_forward = nn.Sequential(
            nn.Conv2d(channels, hidden, 1, bias=False),
            nn.Conv2d(hidden, hidden, 3, padding=1, groups=hidden, bias=False),
            nn.BatchNorm2d(hidden),
            nn.ReLU(inplace=True),
            nn.Conv2d(hidden, channels, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        scanned = self.scan(self.to_scan(normed).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        x = x + self.from_scan(scanned * self.to_gate(normed))
        return x + self.feed_forward(x)


def _projection(inputs: int, outputs: int) -> nn.Parameter:
    """One linear map for each scan direction."""
    bound = inputs**-0.5
    return nn.Parameter(torch.empty(DIRECTIONS, inputs, outputs).uniform_(-bound, bound))
