"""The tiles of a heatmap of change that need no network, because the run saw no sign of change in them."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..plan import Plan
from ..runs.files import PROBABILITY
from ..runs.run import Run
from ..scenes.pixels import Pixels
from ..scenes.raster import Raster
from ..tiles.layout import Layout, window_of
from ..tiles.packing import UNOBSERVED, Levels
from ..tiles.tiling import Key

COLD = 0.05
"""Ground of at most this probability has no heat, which begins at the 0.12 or so that no evidence at all gives."""


class ColdTiles(Mapping[Key, Levels]):
    """Each is 0 wherever the run observed the ground."""

    def __init__(self, run: Run, plan: Plan) -> None:
        self._layout, self._channels = Layout(plan), plan.channels
        self._probability = Raster(str(run.folder / PROBABILITY), classes=True)  # or its zeros might pass for a collar
        self._keys = {key for key in self._layout.tiles() if self._read(key).values.max() <= COLD}

    def close(self) -> None:
        self._probability.close()

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[Key]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, key: Key) -> Levels:
        levels = ~self._read(key).valid * np.uint8(UNOBSERVED)
        return np.repeat(levels[None], self._channels, axis=0)

    def _read(self, key: Key) -> Pixels:
        return self._probability.read([1], self._layout.grid.crop(window_of(self._layout.tiling.tile(key))))
