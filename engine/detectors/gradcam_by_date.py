"""Which part of each date counts for change at one place, and which against it."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pytorch_grad_cam import HiResCAM
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from ..runtimes.deployed import Deployed
from .base import Maps
from .signed_cam import signed_cam

STAGE = 1
"""The encoder's stage that is explained: late enough to know a roof, and early enough to know only one date."""
NEAR = 4
"""Pixels around a place whose verdict is explained, where there is no change."""


class _WithFeatures(nn.Module):
    """The logits of change, as a function of how far both dates' features depart from ordinary ground."""

    def __init__(self, deployed: Deployed, dates: list[Tensor], ordinary: Tensor) -> None:
        super().__init__()
        self.deployed, self._dates, self._ordinary = deployed, dates, ordinary

    def forward(self, departures: Tensor) -> Tensor:
        features = iter((self._ordinary + departures).chunk(2))
        with self.deployed.network.encoder[STAGE].register_forward_hook(lambda *_: next(features)):
            return _logits(self.deployed, self._dates)


def evidence_by_date(deployed: Deployed, dates: list[Tensor], place: tuple[int, int]) -> Maps:
    """Signed evidence (dates, side, side) for the change at a row and column of one pair of tiles.

    Each feature is weighed by its own gradient (HiResCAM; Draelos and Carin, 2020), since an average over the tile
    says nothing of one place. The network passes each date through the stage in turn, in all its views at once.
    """
    seen: list[Tensor] = []
    with deployed.network.encoder[STAGE].register_forward_hook(lambda *call: seen.append(call[2])):
        changed = _logits(deployed, dates)[0, 0].cpu().numpy() > 0
    features = torch.cat(seen)
    ordinary = features.mean((2, 3), keepdim=True)
    region = torch.from_numpy(_region(changed, place)).to(features.device)
    network = _WithFeatures(deployed, dates, ordinary)
    maps = signed_cam(HiResCAM, network, features - ordinary, [lambda logits: logits[0][region].sum()])

    by_date = np.zeros((2, *maps.shape[1:]), np.float32)
    for turn, views in enumerate(np.split(maps, 2)):
        for view, (swapped, axes) in zip(views, deployed.network.views, strict=True):
            by_date[turn ^ swapped] += np.flip(view, tuple(axis - 2 for axis in axes))
    return functional.interpolate(torch.from_numpy(by_date)[None], changed.shape, mode="bicubic")[0].numpy()


def _logits(deployed: Deployed, dates: list[Tensor]) -> Tensor:
    features, _ = deployed.features_and_buildings(*dates)
    return functional.interpolate(deployed.network.head(features), dates[0].shape[2:], mode="bilinear")


def _region(changed: NDArray[np.bool_], place: tuple[int, int]) -> NDArray[Any]:
    """The change at a place, or else the ground right around it."""
    if changed[place]:
        changes, _ = ndimage.label(changed)
        return np.asarray(changes == changes[place])
    rows, columns = np.indices(changed.shape)
    return np.asarray((np.hypot(rows - place[0], columns - place[1]) <= NEAR) & ~changed)
