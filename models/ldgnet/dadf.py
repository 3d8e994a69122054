"""One level of the decoder, with and without Difference-Aware Dynamic Fusion (section 3.2)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dgm import bounded_gain
from .vss import VSSBlock


class PlainFusion(nn.Module):
    """Equation 6 on unweighted features: what the paper's ablation keeps when DADF is off.

    before, after and the result are (batch, channels, height, width); coarser is the level below,
    at half that size, or None at the deepest level.
    """

    def __init__(self, channels: int, scan_channels: int, coarser_channels: int | None) -> None:
        super().__init__()
        self.reduce = _pointwise(2 * channels, channels)
        if coarser_channels:
            self.from_coarser = _pointwise(coarser_channels, channels)
        self.vss = VSSBlock(channels, scan_channels)

    def forward(self, before: Tensor, after: Tensor, coarser: Tensor | None) -> Tensor:
        joint = self.reduce(torch.cat([before, after], dim=1))
        if coarser is not None:
            enlarged = functional.interpolate(self.from_coarser(coarser), scale_factor=2.0, mode="bilinear")
            joint = joint + enlarged[..., : joint.shape[2], : joint.shape[3]]  # half of an odd size was rounded up
        return self.vss(joint)


class DifferenceAwareDynamicFusion(PlainFusion):
    """DADF, equations 5 to 7.

    Two departures keep it inside half precision and on one scale: the difference passes through a
    tanh where it weights the dates, and through a 1x1 convolution with batch norm where it is mixed in.
    """

    def __init__(self, channels: int, scan_channels: int, coarser_channels: int | None) -> None:
        super().__init__(channels, scan_channels, coarser_channels)
        self.align = _pointwise(channels, channels)
        self.attention = nn.Sequential(_pointwise(channels, channels), nn.Sigmoid())

    def forward(self, before: Tensor, after: Tensor, coarser: Tensor | None) -> Tensor:
        difference = (before - after).abs()  # equation 5
        weight = bounded_gain(difference / 8)  # the backbone's features have a spread of about 8
        fused = super().forward(before * weight, after * weight, coarser)  # equation 6
        attention = self.attention(difference)
        return attention * fused + (1 - attention) * self.align(difference) + fused  # equation 7


def _pointwise(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))
