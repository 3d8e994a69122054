"""The Difference Guiding Module, by which the difference image steers the encoder (section 3.1)."""

import torch
from torch import Tensor, nn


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

    def forward(self, dates: Tensor, difference: Tensor) -> Tensor:
        """dates is (2 x batch, channels, height, width), earlier dates first; difference has one batch."""
        gain = 1 + torch.tanh(self.attention(self.adapter(difference)))
        return torch.cat([date * gain for date in dates.chunk(2)])
