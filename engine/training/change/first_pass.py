"""Teaching a first pass to overlook no change, however small."""

import math
from typing import Any

from torch import Tensor
from torch.nn import functional

from .losses import cross_entropy
from .sample import Sample
from .task import ChangeTask

LONE_WEIGHT = 6
"""How many times more a changed cell counts if none around it changed. A large change needs only one cell to pass."""


class FirstPassTask(ChangeTask):
    guarded = "recall"

    def loss(self, network: Any, *batch: Tensor) -> Tensor:
        """A window covers more than a cell, so a changed cell passes if a changed neighbour does."""
        sample = Sample(*batch)
        logits = network.cell_logits(sample.before, sample.after)
        cell = sample.truth.shape[-1] // logits.shape[-1]
        share, known = (
            functional.avg_pool2d(mask.float(), cell) for mask in (sample.truth & sample.known, sample.known)
        )
        changed = share > 0.1
        crowd = functional.avg_pool2d(changed.float(), 5, 1, 2, divisor_override=1).clamp(min=1)
        clear = (functional.max_pool2d(share, 3, 1, 1) == 0) & (known == 1)
        likeliest = functional.max_pool2d(logits.masked_fill(~changed, -math.inf), 3, 1, 1)
        weights = changed * (1 + LONE_WEIGHT / crowd) + clear
        return cross_entropy(likeliest.where(changed, logits), changed, weights)
