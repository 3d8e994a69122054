"""The whole network: two encoders, three DGMs, four DADF levels and a head."""

from collections.abc import Sequence
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import int8
from .dadf import DifferenceAwareDynamicFusion, PlainFusion
from .dgm import DifferenceGuidingModule
from .excitation import LocalExcitation
from .heads import BuildingHead, Levels, SubPixelHead

BACKBONE = "mobilenetv3_large_100.ra_in1k"
CHANNELS = (24, 40, 80, 160)
"""Width of the four stages, at 1/4, 1/8, 1/16 and 1/32 of the input's size."""
SCAN_CHANNELS = (16, 24, 48, 96)
"""Width of each level's scan. A scan is bound by memory traffic, so it is narrower than its level."""
EXCITED = {2: 8, 4: 16, 5: 32}
"""The backbone's groups of blocks that have channel attention, and the width of their features in pixels."""
IMAGENET_MEAN, IMAGENET_STD = 0.45, 0.225
VIEWS = ((False, ()), (True, (2, 3)), (False, (3,)), (True, (2,)))
"""Whether the dates are swapped, and the axes along which they are mirrored."""


class LDGNet(nn.Module):
    """Two images (batch, bands, height, width) in 0..1 to the logit of change (batch, 1, height, width).

    Height and width are multiples of 32. One logit stands for the paper's two-class softmax, which
    depends only on the difference of its two. The images are first resized by `scale`: down where
    changes are broad, up where they are a few pixels wide. Outside training, the answer is the
    mean over several `views` of the pair. A network with `kinds` has a finer head, and a second one,
    `buildings`, whose two logits say whether a building stands there on each date. A `local` one judges each
    place by the ground around it, and not by the whole image.
    """

    def __init__(
        self,
        bands: int = 3,
        dgm: bool = True,
        dadf: bool = True,
        scale: float = 1,
        views: int = 1,
        kinds: bool = False,
        local: bool = False,
        imagenet: bool = False,
    ) -> None:
        super().__init__()
        if scale not in (0.5, 1, 2) or views not in (1, 2, 4):
            raise TypeError("scale must be 0.5, 1 or 2, and views 1, 2 or 4")
        if kinds and views > 1:
            raise TypeError("kinds cannot be averaged over views, which swap the dates")
        self.scale, self.views = scale, VIEWS[:views]
        self.encoder = mobilenet_stages(bands, imagenet, local)
        self.difference_encoder = mobilenet_stages(bands, imagenet, local)[:3] if dgm else nn.ModuleList()
        self.guides = nn.ModuleList(DifferenceGuidingModule(width) for width in CHANNELS[:3] if dgm)
        fusion = DifferenceAwareDynamicFusion if dadf else PlainFusion
        self.decoder = nn.ModuleList(map(fusion, CHANNELS, SCAN_CHANNELS, (*CHANNELS[1:], None)))
        self.buildings = BuildingHead(CHANNELS) if kinds else None
        self.head: nn.Module = _linear_head()
        if kinds:
            plain, self.head = self.head, SubPixelHead(CHANNELS[0])
            self.head.imitate(*plain.parameters())

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        return functional.interpolate(self.head(self.features(before, after)), before.shape[2:], mode="bilinear")

    def features(self, before: Tensor, after: Tensor) -> Tensor:
        """The last fusion's output, at a quarter of the scaled input's size."""
        if self.training or len(self.views) == 1:
            return self.decode(self.encode(before, after))
        dates = [self._prepare(date) for date in (before, after)]
        seen = [torch.cat([_mirror(dates[date ^ swapped], axes) for swapped, axes in self.views]) for date in (0, 1)]
        parts = zip(self.decode(self._encode(seen)).chunk(len(self.views)), self.views, strict=True)
        return torch.stack([_mirror(fused, axes) for fused, (_, axes) in parts]).mean(0)  # the head is linear

    def encode(self, before: Tensor, after: Tensor) -> Levels:
        return self._encode([self._prepare(date) for date in (before, after)])

    def _encode(self, dates: Sequence[Tensor]) -> Levels:
        difference = (dates[0] - dates[1]).abs()  # equation 1
        levels = []
        for index, stage in enumerate(self.encoder):
            # Equation 2. Together, the dates share batch statistics; apart, each fits the processor's cache.
            dates = stage(torch.cat(list(dates))).chunk(2) if self.training else [stage(date) for date in dates]
            if index < len(self.guides):
                difference = self.difference_encoder[index](difference)
                dates = self.guides[index](dates, difference)  # equation 3
            levels.append(dates)
        return levels

    def decode(self, levels: Levels) -> Tensor:
        fused = None
        for fusion, level in zip(reversed(self.decoder), reversed(levels), strict=True):
            fused = fusion(*level, fused)
        return fused  # type: ignore[return-value]

    def freeze_first_stage(self) -> None:
        """Stop training the encoders' finest stage, which holds few weights and takes a third of a step."""
        for encoder in filter(None, (self.encoder, self.difference_encoder)):
            encoder[0].requires_grad_(False)

    def _prepare(self, date: Tensor) -> Tensor:
        date = (date - IMAGENET_MEAN) / IMAGENET_STD
        if self.scale < 1:
            return functional.avg_pool2d(date, 2)
        return functional.interpolate(date, scale_factor=2.0, mode="bilinear") if self.scale > 1 else date


def _linear_head() -> nn.Conv2d:
    head = nn.Conv2d(CHANNELS[0], 1, 1)
    nn.init.normal_(head.weight, std=0.02)
    nn.init.constant_(head.get_parameter("bias"), -2.0)  # change is rare
    return head


def _mirror(images: Tensor, axes: tuple[int, ...]) -> Tensor:
    return images.flip(axes) if axes else images


def mobilenet_stages(bands: int, imagenet: bool, local: bool = False) -> nn.ModuleList:
    """MobileNetV3-Large without its classifier, cut where the features have CHANNELS."""
    net: Any = timm.create_model(BACKBONE, pretrained=imagenet, in_chans=bands, features_only=True)
    for name, layer in net.blocks[1:6].named_modules():
        if name.endswith(("conv_pw", "conv_pwl")):
            int8.mark(layer)
    if local:
        for index, stride in EXCITED.items():
            for block in net.blocks[index]:
                block.se = LocalExcitation(block.se, stride)
    layers = [net.conv_stem, net.bn1, net.act1, *net.blocks]
    return nn.ModuleList(nn.Sequential(*layers[start:stop]) for start, stop in ((0, 5), (5, 6), (6, 7), (7, 9)))
