"""A quick look at half resolution, which clears tiles in which LDGNet would find nothing. See docs/speed.md."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models.catalog import SHIPPED, Model
from ..job import TILE
from ..runtimes.protocol import Runtime
from ..runtimes.runtime import load_runtime
from .base import Maps

Cells = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

FOLDER = SHIPPED.with_name("first-passes")
CELL = 16
"""Pixels along the side of what the first pass judges as one."""
WINDOW, CELLS = 192 // CELL, TILE // CELL
"""In cells. A window answers for all but its rim, unless that is the tile's rim too."""
STARTS = np.arange(0, CELLS - WINDOW + 1, 2)
"""The cells at which a window may start: those in step with the network's coarsest features."""
MOST_WINDOWS = 5
"""More would take longer than the whole tile."""
SIGN = 0.1
"""The probability in a window from which its whole tile is looked at."""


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

    def clears(self, *dates: Bytes) -> bool:
        """Whether a tile shows no sign of change.

        Windows serve only to dismiss suspicions: with so little ground around it, a change would get other outlines.
        """
        suspect = ~(self._glance(*(halved(date)[None] for date in dates))[0, 0] < self._level)  # as is an overflow
        corners = cover(suspect)
        return corners is not None and all(self._is_quiet(corner, dates) for corner in corners)

    def _is_quiet(self, corner: tuple[int, int], dates: tuple[Bytes, ...]) -> bool:
        probability = self._on_window(*(date[None, :, *_window(corner, CELL)] for date in dates))[0, 0]
        highest = probability.reshape(WINDOW, CELL, WINDOW, CELL).max(axis=(1, 3))
        return bool((highest[_answered(corner)[_window(corner, 1)]] < SIGN).all())


def cover(cells: Cells) -> list[tuple[int, int]] | None:
    """Windows, as indices of STARTS, that between them answer for the cells; None if that takes too many."""
    corners: list[tuple[int, int]] = []
    while cells.any():
        if len(corners) == MOST_WINDOWS:
            return None
        merit = _MERIT @ cells @ _MERIT.T
        corners.append(divmod(int(merit.argmax()), len(STARTS)))
        cells = cells & ~_answered(corners[-1])
    return corners


def halved(tiles: Bytes) -> NDArray[Any]:
    rows = np.add(tiles[..., ::2, :], tiles[..., 1::2, :], dtype=np.uint16)
    return np.asarray((rows[..., ::2] + rows[..., 1::2] + 2) >> 2, np.uint8)


def _window(corner: tuple[int, int], unit: int) -> tuple[slice, ...]:
    return tuple(slice(start * unit, (start + WINDOW) * unit) for start in STARTS[list(corner)])


def _answered(corner: tuple[int, int]) -> Cells:
    return np.outer(*_MERIT[list(corner)] > 0)


def _merit() -> NDArray[np.float64]:
    """(starts, cells) along one side: about 1 where a window answers, and a little more towards its middle."""
    from_middle = np.abs(np.arange(CELLS).clip(1, CELLS - 2) - STARTS[:, None] - (WINDOW - 1) / 2)
    return np.where(from_middle < WINDOW / 2 - 1, 1 - from_middle**2 / 200, 0)


_MERIT = _merit()
