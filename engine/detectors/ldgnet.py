"""LDGNet, the change network."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..plan import KIND, PROBABILITY, Output, Plan, Scene
from .base import Maps, NetworkDetector, Tiles
from .first_pass import FirstPass, load_first_pass
from .large_roofs import LargeRoofs
from .rebuilt import settle_rebuilt

BUILDING_KINDS = ["built", "demolished", "rebuilt"]
"""In the order of the network's shares."""


class ChangeNetwork(NetworkDetector):
    teachable = True
    _first_pass: FirstPass | None = None

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        if self.card.network.get("kinds"):
            return [Output(PROBABILITY, ["change"]), Output(KIND, BUILDING_KINDS)]
        return [Output(PROBABILITY, [self.card.kind or "change"])]

    def load(self, plan: Plan) -> None:
        super().load(plan)
        self.batch, self._large_roofs = self.network.batch, LargeRoofs(self.network)
        if plan.first_pass_from:
            self._first_pass = load_first_pass(self.model, plan.job.device, plan.job.full_precision)

    def predict(self, tiles: Tiles) -> Maps:
        maps = self._from_close_by(tiles)
        for index, own in enumerate(maps if self.card.network.get("kinds") else ()):
            if tiles.views:
                self._large_roofs.add(own, [date[index] for date in tiles.dates], tiles.views[index])
            settle_rebuilt(own)
        return maps

    def _from_close_by(self, tiles: Tiles) -> Maps:
        """Tiles whose dates are the same get 0 without the network, and so does ground that the first pass clears."""
        wanted = np.array([not np.array_equal(*dates) for dates in zip(*tiles.dates, strict=True)])
        channels = sum(len(output.bands) for output in self.outputs([]))
        maps = np.zeros((len(wanted), channels, *tiles.observed.shape[1:]), np.float32)
        if self._first_pass:
            for index in np.flatnonzero(wanted):
                wanted[index] = not self._first_pass.fill(maps[index], *(date[index] for date in tiles.dates))
        if wanted.all():
            return self.look_closely(*tiles.dates)
        if wanted.any():
            maps[wanted] = self.look_closely(*(date[wanted] for date in tiles.dates))
        return maps

    def look_closely(self, *dates: NDArray[Any]) -> Maps:
        maps = self.network(*dates)
        self.description = self.network.description  # a GPU may have given way to the CPU
        return maps


DETECTOR = ChangeNetwork
