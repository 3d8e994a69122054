"""Muon (Jordan et al., 2024): momentum whose steps are made orthogonal. Short schedules gain most from it."""

from typing import Any

import torch
from timm.optim.muon import zeropower_via_newtonschulz
from torch import nn

from ..runtimes.devices import has_bf16

MOMENTUM = 0.9
NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)]


def suits_muon(weight: nn.Parameter) -> bool:
    """Matrices and full convolutions; not depthwise ones, stems or narrow heads."""
    return weight.ndim in (2, 4) and min(weight.shape[:2]) >= 16


class Muon(torch.optim.Optimizer):
    """Steps are scaled to AdamW's size, so one learning rate serves both.

    PyTorch's and timm's own classes always work in bfloat16, which most processors only imitate, slowly.
    """

    def __init__(self, weights: list[nn.Parameter], weight_decay: float) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        precision = torch.bfloat16 if has_bf16(group["params"][0].device) else torch.float32
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            matrix = weight.grad.lerp(momentum, MOMENTUM).flatten(1)
            direction = zeropower_via_newtonschulz(matrix, 5, NEWTON_SCHULZ, dtype=precision)
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(direction.reshape(weight.shape), alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)
