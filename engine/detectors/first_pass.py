"""A quick look at half resolution, after which LDGNet is shown only the windows that need it. See docs/speed.md."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models.catalog import SHIPPED, Model
from ..job import TILE
from ..runtimes.protocol import Runtime
from ..runtimes.runtime import load_runtime
from ..scenes.resample import shrunk
from .base import Maps
from .windows import CELL, WINDOW, Cells, answered, cover, span

Bytes = NDArray[np.uint8]

FOLDER = SHIPPED.with_name("first-passes")
MOST_WINDOWS = 6
"""More would take about as long as the whole tile."""
SPREADS, SURE = 0.3, 0.9
"""A change is followed beyond a window's rim from the first probability, and is in doubt up to the second."""
MOST_DOUBT = 0.9
"""The share of any one cell that may be in doubt. Broad doubt needs more ground around it than a window has."""
_RAMP = np.minimum(np.arange(WINDOW * CELL), np.arange(WINDOW * CELL)[::-1]).clip(1, 3 * CELL).astype(np.float32) ** 2
SAY = np.outer(_RAMP, _RAMP)
"""How much each of a window's pixels counts where windows overlap."""


def first_pass_of(model: Model) -> Model | None:
    """An analyst's own or taught model has none, for nothing is known of what it looks for."""
    card = FOLDER / f"{model.card.name}.json"
    return Model.at(card) if model.shipped and card.exists() else None


def load_first_pass(model: Model, device: str, full_precision: bool) -> "FirstPass | None":
    if (own := first_pass_of(model)) is None:
        return None
    own.verify()
    glance = load_runtime(own, device, full_precision, TILE // 2)
    return FirstPass(glance, own.card.threshold, load_runtime(model, device, full_precision, WINDOW * CELL))


class FirstPass:
    def __init__(self, glance: Runtime, level: float, on_window: Callable[..., Maps]) -> None:
        self._glance, self._level, self._on_window = glance, level, on_window

    def suspects(self, *dates: Bytes) -> Cells:
        """The cells in which something may have changed, or the numbers overflowed."""
        return ~(self._glance(*(shrunk(date, 2)[None] for date in dates))[0, 0] < self._level)

    def would_spare(self, *dates: Bytes) -> bool:
        """Whether it looks set to save at least half of a tile's work."""
        return cover(self.suspects(*dates), MOST_WINDOWS // 2) is not None

    def fill(self, maps: Maps, *dates: Bytes) -> bool:
        """Write one tile's answer into its maps of zeros. False if the tile had better be shown whole."""
        suspect, allowed = self.suspects(*dates), MOST_WINDOWS
        seen, said = np.zeros_like(suspect), np.zeros(maps.shape[1:], np.float32)
        while (suspect & ~seen).any():
            if (corners := cover(suspect & ~seen, allowed)) is None:
                return False
            allowed -= len(corners)
            for corner in corners:
                pixels = span(corner)
                answer = self._on_window(*(date[None, :, *pixels] for date in dates))[0]
                if _by_cell((answer[0] >= SPREADS) & (answer[0] < SURE)).mean(axis=2).max() > MOST_DOUBT:
                    return False
                said[pixels] += SAY
                maps[:, *pixels] += (answer - maps[:, *pixels]) * (SAY / said[pixels])
                seen |= answered(corner)
                suspect[span(corner, 1)] |= _by_cell(answer[0] >= SPREADS).any(axis=2)
        return True


def _by_cell(window: NDArray[Any]) -> NDArray[Any]:
    """(rows of cells, columns of cells, a cell's pixels)"""
    return window.reshape(WINDOW, CELL, WINDOW, CELL).swapaxes(1, 2).reshape(WINDOW, WINDOW, -1)
