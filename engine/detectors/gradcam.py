"""Grad-CAM: a network's evidence for one of its classes, as heat from 0 to 1."""

import threading
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pytorch_grad_cam import GradCAM
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from ...models.catalog import Model
from ...models.ldgnet.heads import kind_shares
from ..plan import Plan
from ..runtimes.deployed import Deployed
from ..runtimes.devices import FallbackRuntime, without_tf32
from ..runtimes.patches import Maps, over_patches
from .base import Detector, Tiles
from .enlarging import enlarged
from .gradcam_by_date import evidence_by_date
from .signed_cam import signed_cam

FULL_HEAT = 12.0
"""The evidence, in log-odds, that is drawn hottest. One fixed scale serves every tile, area and class."""
FAINTEST_PART = 5.0
"""At one place, the strongest part of either date is drawn hottest, unless it adds fewer log-odds than this."""
BLUR = 49
"""Pixels across which the earlier date is blurred, to see which date holds the evidence."""
PATCHES_AT_ONCE = 16


def log_odds(logits: Tensor, index: int, exclusive: bool) -> Tensor:
    """Of one class, from one image's logits (classes, ...): against all the others if they exclude each other."""
    rivals = torch.cat([logits[:index], logits[index + 1 :]])
    return (logits[index] - rivals.logsumexp(0) if exclusive and len(rivals) else logits[index]).mean()


def evidence(features: Tensor, head: nn.Module, index: int, exclusive: bool) -> Maps:
    """Grad-CAM (batch, 1, rows, columns) before its ReLU, in log-odds, on the features that `head` reads."""
    targets = [partial(log_odds, index=index, exclusive=exclusive)] * len(features)
    return np.asarray(signed_cam(GradCAM, head, features, list(targets))[:, None] * features[0, 0].numel())


class EvidenceRuntime:
    """Images to the evidence for one class. A compiled graph beside PyTorch would nearly double the memory.

    A network that knows on which date a building stands adds a channel: the later date's share of the evidence.
    """

    batch, threads = 1, 1

    def __init__(self, model: Model, index: int, device: str) -> None:
        self._index, self._device, self._deployed = index, device, _load(model, device)
        self.description = f"{device.upper()} (PyTorch, f32)"

    def __call__(self, *dates: NDArray[Any]) -> Maps:
        with _one_at_a_time, without_tf32():  # the library changes the head's state, and PyTorch uses all cores
            network, card = self._deployed.network, self._deployed.card
            features, buildings = self._deployed.features_and_buildings(*_tensors(dates, self._device))
            maps = evidence(features, network.head, self._index, exclusive=not card.multi_label)
            if buildings is None:
                return maps
            built, _, rebuilt = kind_shares(network.head(features), buildings).split(1, dim=1)
            return np.concatenate([maps, (built + rebuilt / 2).cpu().numpy()], axis=1)


class GradCam(Detector):
    """Its plan is the explained run's. `fitted` gives the class's index, and any one place."""

    def load(self, plan: Plan) -> None:
        build = partial(EvidenceRuntime, self.model, plan.fitted["class"])
        self._evidence = FallbackRuntime(plan.job.device, build)
        self.threads, self.description = self._evidence.threads, self._evidence.description
        self._place, self._coarse = plan.fitted.get("place"), plan.scale == 1

    def predict(self, tiles: Tiles) -> Maps:
        if not self.card.finds_change:
            images = [enlarged(tile) if self._coarse else tile for tile in tiles.dates[0][:, : len(self.card.bands)]]
            maps = np.stack([over_patches(tile, self.card.patch, PATCHES_AT_ONCE, self._evidence) for tile in images])
            return np.asarray((maps / FULL_HEAT).clip(0, 1))
        before, after = tiles.dates
        heat, later_share = self._heat(before, after)
        if self._place:
            with _one_at_a_time:  # one small tile, for which any processor will do
                dates = _tensors((before, after), "cpu")
                signed = evidence_by_date(_load(self.model, "cpu"), dates, tuple(self._place))[None]
            signed /= max(np.abs(signed).max(), FAINTEST_PART)
            return np.concatenate([heat, signed.clip(0, 1), (-signed).clip(0, 1)], axis=1)
        later = heat * (self._outlasts_blur(heat, before, after) if later_share is None else later_share)
        return np.concatenate([heat, heat - later, later], axis=1)

    def _heat(self, before: NDArray[Any], after: NDArray[Any]) -> tuple[Maps, Maps | None]:
        """The heat, and the later date's share of it if the network tells that."""
        coarse = torch.from_numpy(self._evidence(before, after))
        maps = functional.interpolate(coarse, before.shape[-1], mode="bilinear").numpy()
        return (maps[:, :1] / FULL_HEAT).clip(0, 1), maps[:, 1:].clip(0, 1) if maps.shape[1] > 1 else None

    def _outlasts_blur(self, heat: Maps, before: NDArray[Any], after: NDArray[Any]) -> NDArray[np.bool_]:
        """What evidence remains when the earlier date is blurred away lies in the later one."""
        if not heat.any():
            return np.zeros(heat.shape, bool)
        remaining, _ = self._heat(ndimage.uniform_filter(before, BLUR, axes=(2, 3)), after)
        return remaining > heat / 3


def _tensors(dates: tuple[NDArray[Any], ...], device: str) -> list[Tensor]:
    return [torch.from_numpy(date).to(device, memory_format=torch.channels_last) for date in dates]


_one_at_a_time = threading.Lock()


@lru_cache(maxsize=2)
def _load(model: Model, device: str) -> Deployed:
    deployed = Deployed(model)
    if model.card.finds_change:
        fold_batch_norms(deployed)
    return deployed.prepared(device, half=False)


def fold_batch_norms(network: nn.Module) -> None:
    """Each into the convolution that is declared before it, which in LDGNet is the one that it follows."""
    for parent in list(network.modules()):
        for (name, layer), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, name, nn.utils.fuse_conv_bn_eval(layer, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))  # timm's hold their activation


DETECTOR = GradCam
