"""The wider, coarser views that a detector may ask for. They are fixed to the grid, and nine tiles share each."""

from collections.abc import Callable

from rasterio.windows import Window

from ..detectors.base import WIDER, Tiles, View
from ..geo.grid import Grid
from ..scenes.pixels import Pixels, shared_ground
from .prediction import as_tiles
from .tiling import Key, Tiling

ACROSS = 3
"""Tiles along a view's side, apart from its margin."""


def view_around(key: Key, tiling: Tiling, grid: Grid, read: Callable[[Grid], list[Pixels]]) -> View:
    side, margin = WIDER * tiling.size, (WIDER * tiling.size - ACROSS * tiling.stride - tiling.overlap) // 2
    top, left = (index // ACROSS * ACROSS * tiling.stride - margin for index in key)
    starts = ((margin + index % ACROSS * tiling.stride) // WIDER for index in key)
    rows, columns = (slice(start, start + tiling.size // WIDER) for start in starts)

    def read_view() -> Tiles | None:
        dates = read(grid.crop(Window(left, top, side, side)).coarser(WIDER))
        return as_tiles([(dates, valid)], tiling.size) if (valid := shared_ground(dates)).any() else None

    return View((top, left), (rows, columns), read_view)
