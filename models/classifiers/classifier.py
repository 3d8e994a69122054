"""What every classifier shares: a body that maps a patch to features, and a head that names them."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Classifier(nn.Module):
    """Square patches (batch, bands, side, side) to logits (batch, classes).

    The body gives a map (batch, channels, rows, columns). A `pooled` head averages that map before
    anything else, so it can also name any part of it.
    """

    def __init__(self, body: nn.Module, head: nn.Module, bands: int, size: int, pooled: bool = True) -> None:
        super().__init__()
        self.body, self.head, self.size, self.pooled = body, head, size, pooled
        self.mean = nn.Buffer(torch.zeros(bands, 1, 1))
        self.spread = nn.Buffer(torch.ones(bands, 1, 1))
        self.ceiling = nn.Buffer(torch.full((bands, 1, 1), torch.inf))
        """The brightest value met in training."""

    def forward(self, patches: Tensor) -> Tensor:
        return self.head(self.features(patches))

    def features(self, patches: Tensor) -> Tensor:
        patches = (torch.minimum(patches, self.ceiling) - self.mean) / self.spread
        if patches.shape[-1] != self.size:
            patches = functional.interpolate(patches, self.size, mode="bicubic")
        return self.body(patches)

    def cell_logits(self, features: Tensor) -> Tensor:
        """Logits (batch, classes, rows, columns) for each place on the map; one place if the head is not pooled."""
        if not self.pooled:
            return self.head(features)[..., None, None]
        batch, channels, rows, columns = features.shape
        logits = self.head(features.permute(0, 2, 3, 1).reshape(-1, channels, 1, 1))
        return logits.reshape(batch, rows, columns, -1).permute(0, 3, 1, 2)

    def region_logits(self, features: Tensor, region: Tensor) -> Tensor:
        """Logits (batch, classes) for the part of each patch where region (batch, 1, side, side) is 1."""
        if not self.pooled:
            return self.head(features)
        weights = functional.adaptive_avg_pool2d(region, (features.shape[2], features.shape[3])) + 1e-6
        return self.head((features * weights).sum((2, 3), keepdim=True) / weights.sum((2, 3), keepdim=True))


def pooled_head(channels: int, classes: int, *before_output: nn.Module) -> nn.Module:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), *before_output, nn.Linear(channels, classes))
