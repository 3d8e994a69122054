"""The Difference Guiding Module, by which the difference image steers the encoder (section 3.1)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


def bounded_gain(x: Tensor) -> Tensor:
    """1 + tanh(x), in the form that is quicker to compute."""
    return 2 * torch.sigmoid(2 * x)


class DifferenceAdapter(nn.Module):
    """DA: a residual, dilated, depthwise separable convolution. (batch, channels, height, width)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.adapt = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=2, dilation=2, groups=channels, bias=False),
            nn.Conv2d(channels, channels, 1, bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(inplace=True),
        )

    def forward(self, difference: Tensor) -> Tensor:
        return difference + self.adapt(difference)


class SpatialChannelAttention(nn.Module):
    """SCA, equation 4. (batch, channels, height, width)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.spatial = nn.Sequential(nn.Conv2d(2, 1, 3, padding=1), nn.Sigmoid())
        self.channel = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(channels, channels // 4, 1),
            nn.SiLU(),
            nn.Conv2d(channels // 4, channels, 1),
            nn.Sigmoid(),
        )
        self.alpha = nn.Parameter(torch.tensor(0.1))  # small, so ImageNet's features survive the first steps

    def forward(self, adapted: Tensor) -> Tensor:
        pooled = torch.cat([adapted.mean(1, keepdim=True), adapted.amax(1, keepdim=True)], dim=1)
        return adapted * (self.alpha * self.channel(adapted)) * self.spatial(pooled)


class DifferenceGuidingModule(nn.Module):
    """DGM, equation 3: both dates' features times the guidance, plus themselves.

    The paper's guidance is unbounded, and three such products in a row overflow half precision.
    A tanh keeps each stage's gain between 0 and 2.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.adapter = DifferenceAdapter(channels)
        self.attention = SpatialChannelAttention(channels)

    def forward(self, dates: Sequence[Tensor], difference: Tensor) -> list[Tensor]:
        """Each date and the difference are (batch, channels, height, width)."""
        gain = bounded_gain(self.attention(self.adapter(difference)))
        return [date * gain for date in dates]
