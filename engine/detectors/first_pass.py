"""A quick look at half resolution, after which LDGNet is shown only the windows that need it. See docs/speed.md."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models.catalog import SHIPPED, Model
from ..job import TILE
from ..runtimes.protocol import Runtime
from ..runtimes.runtime import load_runtime
from .base import Maps
from .windows import CELL, WINDOW, Cells, answered, cover, span

Bytes = NDArray[np.uint8]

FOLDER = SHIPPED.with_name("first-passes")
MOST_WINDOWS = 6
"""More would take about as long as the whole tile."""
SPREADS = 0.3
"""The probability on a window's rim from which a change is followed further."""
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
        return ~(self._glance(*(halved(date)[None] for date in dates))[0, 0] < self._level)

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
                said[pixels] += SAY
                maps[:, *pixels] += (answer - maps[:, *pixels]) * (SAY / said[pixels])
                seen |= answered(corner)
                suspect[span(corner, 1)] |= (answer[0] >= SPREADS).reshape(WINDOW, CELL, WINDOW, CELL).any(axis=(1, 3))
        return True


def halved(tiles: Bytes) -> NDArray[Any]:
    rows = np.add(tiles[..., ::2, :], tiles[..., 1::2, :], dtype=np.uint16)
    return np.asarray((rows[..., ::2] + rows[..., 1::2] + 2) >> 2, np.uint8)
