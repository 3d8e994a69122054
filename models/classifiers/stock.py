"""The traditional convolutional networks, from timm."""

from typing import Any

import timm
from torch import Tensor, nn

from .blocks import convolution
from .classifier import pooled_head


class TimmBody(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network: Any = network

    def forward(self, x: Tensor) -> Tensor:
        return self.network.forward_features(x)


def stock(name: str, bands: int, classes: int, ghost: bool, imagenet: bool) -> tuple[nn.Module, nn.Module]:
    """A network's convolutions as the body, and an average and one dense layer as the head."""
    network: Any = timm.create_model(name, pretrained=imagenet, in_chans=bands, num_classes=0)
    network.pre_logits = nn.Identity()  # VGG's 120 M dense parameters
    if ghost:
        for path, layer in list(network.named_modules()):
            if isinstance(layer, nn.Conv2d) and path.startswith("layer"):
                shape = (layer.in_channels, layer.out_channels, layer.kernel_size[0], layer.stride[0])
                network.set_submodule(path, convolution(*shape, ghost=True))
    return TimmBody(network), pooled_head(network.num_features, classes)
