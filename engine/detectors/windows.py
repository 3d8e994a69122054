"""Covering the suspect cells of a tile with a few small windows."""

import numpy as np
from numpy.typing import NDArray

from ..job import TILE

Cells = NDArray[np.bool_]
Corner = tuple[int, int]
"""A window, as two indices of STARTS."""

CELL = 16
"""Pixels along the side of what the first pass judges as one."""
WINDOW, CELLS = 192 // CELL, TILE // CELL
"""In cells. A window answers for all but its rim, unless that is the tile's rim too."""
STARTS = np.arange(0, CELLS - WINDOW + 1, 2)
"""The cells at which a window may start: those in step with the network's coarsest features."""


def cover(cells: Cells, most: int) -> list[Corner] | None:
    """Windows that between them answer for the cells; None if that takes over `most`."""
    corners: list[Corner] = []
    while cells.any():
        if len(corners) == most:
            return None
        # Not with `@`, after which BLAS's idle threads spin on the cores that the network needs.
        merit = np.einsum("ax,bx->ab", np.einsum("ay,yx->ax", _MERIT, cells), _MERIT)
        corners.append(divmod(int(merit.argmax()), len(STARTS)))
        cells = cells & ~answered(corners[-1])
    return corners


def span(corner: Corner, unit: int = CELL) -> tuple[slice, ...]:
    """A window's rows and columns, in pixels or with `unit` 1 in cells."""
    return tuple(slice(start * unit, (start + WINDOW) * unit) for start in STARTS[list(corner)])


def answered(corner: Corner) -> Cells:
    return np.outer(*_MERIT[list(corner)] > 0)


def _merit() -> NDArray[np.float64]:
    """(starts, cells) along one side: about 1 where a window answers, and a little more towards its middle."""
    from_middle = np.abs(np.arange(CELLS).clip(1, CELLS - 2) - STARTS[:, None] - (WINDOW - 1) / 2)
    return np.where(from_middle < WINDOW / 2 - 1, 1 - from_middle**2 / 200, 0)


_MERIT = _merit()
