"""The teacher: frozen DINOv2 (Oquab et al., 2024), and a small head that draws buildings from its features."""

from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ....models.ldgnet.network import IMAGENET_MEAN, IMAGENET_STD
from ...runtimes.devices import has_bf16

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
LAYERS = (3, 7, 11)
CELL = 8
"""Pixels along the side of a token. Pictures are enlarged to make them the backbone's 14."""
WINDOW, MARGIN = 192, 16
"""The most pixels along a side that it is shown at once, and those at the rim that a neighbour labels instead."""


class Head(nn.Module):
    """Tokens, and the picture itself for the edges, to logits (batch, 1, height, width)."""

    def __init__(self, token_channels: int) -> None:
        super().__init__()
        self.halved, self.quartered = _layer(3, 16, stride=2), _layer(16, 32, stride=2)
        self.coarse = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(token_channels, 96, 1), _layer(96, 64))
        self.middle = nn.Sequential(_layer(64 + 32, 48), _layer(48, 32))
        self.fine = nn.Sequential(_layer(32 + 16, 16), nn.Conv2d(16, 1, 1))

    def forward(self, tokens: Tensor, pictures: Tensor) -> Tensor:
        halved = self.halved(pictures - IMAGENET_MEAN)
        features = self.middle(torch.cat([_doubled(self.coarse(tokens)), self.quartered(halved)], 1))
        return _doubled(self.fine(torch.cat([_doubled(features), halved], 1)).float())


class Teacher:
    """Pictures are (batch, 3, height, width) in 0..1, at half a metre, with sides that are multiples of CELL."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        backbone: Any = timm.create_model(BACKBONE, pretrained=True, dynamic_img_size=True)
        self.backbone = backbone.eval().to(device)
        self.channels: int = len(LAYERS) * backbone.embed_dim
        self.head = Head(self.channels).eval().to(device)

    def precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=has_bf16(self.device))

    @torch.no_grad()
    def tokens(self, pictures: Tensor) -> Tensor:
        size = [side // CELL * self.backbone.patch_embed.patch_size[0] for side in pictures.shape[2:]]
        enlarged = functional.interpolate((pictures - IMAGENET_MEAN) / IMAGENET_STD, size, mode="bicubic")
        with self.precision():
            layers = self.backbone.forward_intermediates(enlarged, LAYERS, norm=True, intermediates_only=True)
        return torch.cat(layers, 1)

    @torch.no_grad()
    def buildings(self, image: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The probability of a building on each pixel of an image (height, width, 3) of any size."""
        height, width, _ = image.shape
        padded = np.pad(image, [(0, -height % CELL), (0, -width % CELL), (0, 0)], "symmetric")
        picture = torch.from_numpy(padded).permute(2, 0, 1)[None].to(self.device) / 255
        probability = torch.empty(picture.shape[2:])
        for top, rows in _windows(picture.shape[2]):
            for left, columns in _windows(picture.shape[3]):
                shown = picture[..., rows, columns]
                with self.precision():
                    logits = self.head(self.tokens(shown), shown)[0, 0, top - rows.start :, left - columns.start :]
                probability[top : rows.stop, left : columns.stop] = logits.sigmoid()
        return probability[:height, :width].numpy()


def _windows(length: int) -> list[tuple[int, slice]]:
    """Along one side: where each window takes over from the one before, and what it is shown."""
    starts = range(0, max(length - 2 * MARGIN, 1), WINDOW - 2 * MARGIN)
    return [(start and start + MARGIN, slice(start, start + WINDOW)) for start in starts]


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="bilinear")
