"""The attention and ghost modules that WRN and EfficientNet share. All map (batch, channels, height, width)."""

import math
from collections.abc import Callable

import torch
from timm.layers.cbam import CbamModule
from timm.layers.squeeze_excite import SEModule
from torch import Tensor, nn

Attention = Callable[[int], nn.Module]


class EfficientChannelAttention(nn.Module):
    """ECA (Wang et al., 2020), with the bias that the paper's version has and timm's lacks."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1
        self.across_channels = nn.Conv1d(1, 1, kernel, padding="same")

    def forward(self, x: Tensor) -> Tensor:
        return x * self.across_channels(x.mean((2, 3))[:, None]).sigmoid()[:, 0, :, None, None]


class CoordinateAttention(nn.Module):
    """One gate for each row and one for each column (Hou et al., 2021)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = max(8, channels // 32)
        self.squeeze = nn.Sequential(nn.Conv1d(channels, narrow, 1), nn.BatchNorm1d(narrow), nn.Hardswish())
        self.rows, self.columns = nn.Conv1d(narrow, channels, 1), nn.Conv1d(narrow, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = self.squeeze(torch.cat([x.mean(3), x.mean(2)], dim=2)).split(list(x.shape[2:]), dim=2)
        return x * self.rows(rows).sigmoid()[..., None] * self.columns(columns).sigmoid()[:, :, None]


def _cbam(channels: int) -> nn.Module:
    """CBAM (Woo et al., 2018), without the batch norm that timm adds to its spatial gate."""
    module = CbamModule(channels, rd_channels=max(channels // 16, 1), mlp_bias=True)
    module.set_submodule("spatial.conv", nn.Conv2d(2, 1, 7, padding="same", bias=False))
    return module


ATTENTIONS: dict[str, Attention] = {
    "se": lambda channels: SEModule(channels, rd_channels=max(channels // 16, 1), act_layer=nn.SiLU),
    "eca": EfficientChannelAttention,
    "cbam": _cbam,
    "coord": CoordinateAttention,
}


class GhostConvolution(nn.Module):
    """Half the channels from a full convolution, and half from a cheap depthwise one on those (Han et al., 2020)."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        half = outputs // 2
        self.primary = convolution(inputs, half, kernel, stride)
        self.cheap = nn.Sequential(convolution(half, half, 3, groups=half), *norm_relu(half))

    def forward(self, x: Tensor) -> Tensor:
        primary = self.primary(x)
        return torch.cat([primary, self.cheap(primary)], dim=1)


def convolution(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, bias: bool = False, ghost: bool = False
) -> nn.Module:
    if ghost:
        return GhostConvolution(inputs, outputs, kernel, stride)
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=bias)


def norm_relu(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]


class Residual(nn.Module):
    """A branch plus its input, or plus a projection of its input."""

    def __init__(self, *branch: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.branch, self.shortcut = nn.Sequential(*branch), shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x) + self.shortcut(x)
