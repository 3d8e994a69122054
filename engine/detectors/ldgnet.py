"""LDGNet, the change network."""

import numpy as np

from ..plan import KIND, PROBABILITY, Output, Plan, Scene
from .base import Maps, NetworkDetector, Tiles
from .first_pass import FirstPass, load_first_pass

BUILDING_KINDS = ["built", "demolished", "rebuilt"]
"""In the order of the network's shares."""
NO_CHANGE = 0.002
"""A lower probability is stored as 0. Its shares of each kind mean nothing, and would be slow to compress."""


class ChangeNetwork(NetworkDetector):
    teachable = True
    _first_pass: FirstPass | None = None

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        if self.card.network.get("kinds"):
            return [Output(PROBABILITY, ["change"]), Output(KIND, BUILDING_KINDS)]
        return [Output(PROBABILITY, [self.card.kind or "change"])]

    def load(self, plan: Plan) -> None:
        super().load(plan)
        self.batch = self.network.batch
        if plan.first_pass_from:
            self._first_pass = load_first_pass(self.model, plan.job.device, plan.job.full_precision)

    def predict(self, tiles: Tiles) -> Maps:
        """Tiles whose dates are the same get 0 without the network, and so does ground that the first pass clears."""
        wanted = np.array([not np.array_equal(*dates) for dates in zip(*tiles.dates, strict=True)])
        if wanted.all() and not self._first_pass:
            maps = self.network(*tiles.dates)
        else:
            channels = sum(len(output.bands) for output in self.outputs([]))
            maps = np.zeros((len(wanted), channels, *tiles.observed.shape[1:]), np.float32)
            for index in np.flatnonzero(wanted) if self._first_pass else ():
                wanted[index] = not self._first_pass.fill(maps[index], *(date[index] for date in tiles.dates))
            if wanted.any():
                maps[wanted] = self.network(*(date[wanted] for date in tiles.dates))
        self.description = self.network.description  # a GPU may have given way to the CPU
        maps[:, 1:] *= maps[:, :1] >= NO_CHANGE
        return maps


DETECTOR = ChangeNetwork
