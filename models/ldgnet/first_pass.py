"""A network that only says where LDGNet should look, for a tenth of the work."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .network import CHANNELS, IMAGENET_MEAN, IMAGENET_STD, mobilenet_stages

WIDTH = 48


class FirstPassNetwork(nn.Module):
    """The first three stages of LDGNet's encoder on both dates at half resolution, and a few plain convolutions.

    Its head gives a logit for each cell of 16 x 16 pixels: whether any of them changed. The dates' order is immaterial.
    """

    def __init__(self, bands: int = 3, imagenet: bool = False) -> None:
        super().__init__()
        self.encoder = mobilenet_stages(bands, imagenet)[:3]
        fine, middle, coarse = (2 * channels for channels in CHANNELS[:3])
        self.fine, self.middle, self.coarse = _layer(fine, 3, stride=2), _layer(middle, 1), _layer(coarse, 3)
        self.mix = nn.Sequential(_layer(WIDTH, 3), _layer(WIDTH, 3))
        self.head = nn.Conv2d(WIDTH, 1, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -2.0)

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        """Each cell's logit, on all of its pixels."""
        return functional.interpolate(self.cell_logits(before, after), before.shape[2:])

    def cell_logits(self, before: Tensor, after: Tensor) -> Tensor:
        return self.head(self.features(*(functional.avg_pool2d(date, 2) for date in (before, after))))

    def features(self, before: Tensor, after: Tensor) -> Tensor:
        """Of dates that are already halved."""
        dates = (torch.cat([before, after]) - IMAGENET_MEAN) / IMAGENET_STD
        levels = []
        for stage in self.encoder:
            dates = stage(dates)
            earlier, later = dates.chunk(2)
            levels.append(torch.cat([(earlier - later).abs(), earlier + later], dim=1))
        fine, middle, coarse = levels
        coarse = functional.interpolate(self.coarse(coarse), scale_factor=2.0)
        return self.mix(self.fine(fine) + self.middle(middle) + coarse)


def _layer(inputs: int, kernel: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, WIDTH, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(WIDTH), nn.ReLU(inplace=True))
