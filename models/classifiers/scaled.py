"""The two compound-scaled families, WRN and EfficientNet, from B0 to B7."""

import math
from functools import partial

from timm.layers.helpers import make_divisible
from torch import nn

from .. import int8
from .blocks import Attention, Residual, convolution, norm_relu
from .classifier import pooled_head

SIZES = (60, 70, 80, 80, 90, 100, 110, 120)
"""Side of the input."""
MULTIPLIERS = ((1.0, 1.0), (1.0, 1.1), (1.1, 1.2), (1.2, 1.4), (1.4, 1.8), (1.6, 2.2), (1.8, 2.6), (2.0, 3.1))
"""Width and depth for EfficientNet (Tan and Le, 2019); depth and width for WRN, which gains more from width."""
EFFICIENTNET_STAGES = (
    (16, 3, 1, 1, 1), (24, 3, 2, 6, 2), (40, 5, 2, 6, 2), (80, 3, 2, 6, 3),
    (112, 5, 1, 6, 3), (192, 5, 2, 6, 4), (320, 3, 1, 6, 1),
)  # fmt: skip
"""Channels, kernel, stride, expansion and repeats at B0."""


def wrn(
    bands: int, classes: int, level: int, attention: Attention, ghost: bool, stem_stride: int = 1
) -> tuple[nn.Module, nn.Module]:
    """The body and head of a wide residual network that is WRN-10-2 at B0."""
    depth, width = MULTIPLIERS[level]
    blocks = int((10 * depth - 4) // 6 * depth)
    conv = partial(convolution, ghost=ghost)
    layers, inputs = [convolution(bands, 16, 2 * stem_stride + 1, stem_stride), *norm_relu(16)], 16
    for base, stride in ((32, 1), (64, 2), (128, 2)):
        wide = make_divisible(base * width, 4)
        opening = (conv(inputs, wide, 3, stride), *norm_relu(wide), conv(wide, wide, 3), attention(wide))
        layers.append(Residual(*opening, shortcut=conv(inputs, wide, 1, stride)))
        for _ in range(blocks - 1):
            first = (*norm_relu(wide), conv(wide, wide, 3), nn.Dropout(0.1))
            layers.append(Residual(*first, *norm_relu(wide), conv(wide, wide, 3), attention(wide)))
        layers += norm_relu(wide)
        inputs = wide
    body = nn.Sequential(*layers)
    for layer in body[1:].modules():
        if isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3) and layer.groups == 1:
            int8.mark(layer)
    return body, pooled_head(inputs, classes)


def efficientnet(
    bands: int, classes: int, level: int, attention: Attention, ghost: bool
) -> tuple[nn.Module, nn.Module]:
    """The body and head of an EfficientNet whose blocks take any attention."""
    width, depth = MULTIPLIERS[level]

    def normed(
        inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, ghost: bool = False
    ) -> nn.Module:
        return nn.Sequential(convolution(inputs, outputs, kernel, stride, groups, True, ghost), nn.BatchNorm2d(outputs))

    inputs, last = make_divisible(32 * width), make_divisible(1280 * width)
    layers = [normed(bands, inputs, 3, 2), nn.SiLU()]
    for base, kernel, first_stride, expansion, repeats in EFFICIENTNET_STAGES:
        outputs = make_divisible(base * width)
        for stride in [first_stride] + [1] * (math.ceil(repeats * depth) - 1):
            wide = inputs * expansion
            block = (
                *(normed(inputs, wide, 1, ghost=ghost), nn.SiLU()),
                *(normed(wide, wide, kernel, stride, groups=wide), nn.ReLU6()),
                *(attention(wide), nn.SiLU(), normed(wide, outputs, 1, ghost=ghost)),
            )
            same_shape = stride == 1 and inputs == outputs
            layers.append(Residual(*block, nn.Dropout(0.1)) if same_shape else nn.Sequential(*block))
            inputs = outputs
    return nn.Sequential(*layers, normed(inputs, last, 1), nn.SiLU()), pooled_head(last, classes, nn.Dropout(0.2))
