"""Looking for clouds block by block. The blocks are fixed to the scene, so the area that is drawn changes nothing."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from rasterio.windows import Window

from ...geo.grid import Grid
from ...plan import Screen
from ..pixels import Pixels
from ..raster import Raster
from ..resample import resample
from .look import Look
from .objects import REACH, Cells
from .shadows import shadows_of
from .signs import CASTS, Codes, darkened, thick_clouds, thin_clouds

BLOCK, MARGIN = 128, REACH + 4
"""In cells, which are about 40 m wide."""
SHADOW_REACH = 80
"""Cells between a cloud and its shadow, at most."""
BLOCKS_KEPT = 1024

Block = Callable[[int, int], Codes | None]
"""From a block's column and row to its codes, or None if all are 0."""


class CloudFinder:
    """For the first of the screens; the others are the dates that it is held against. Any thread may ask."""

    def __init__(self, screens: list[Screen], open_raster: Callable[..., Raster]) -> None:
        self._screens, self._open, own = screens, open_raster, screens[0]
        blue = next(band for band in own.bands if band.name == "blue")
        grid = open_raster(blue.file, own.crs, own.nodata).grid
        size = grid.pixel_size() or 10
        self._pixels = grid.coarser(max(round(10 / size), 1))
        self._side = 4 if size < 15 else 2
        """Of a cell, in pixels."""
        self._cells = self._pixels.coarser(self._side)
        self._metres = self._cells.pixel_size() or 40
        self._clouds: Block = lru_cache(BLOCKS_KEPT)(self._find_clouds)
        self._darkened: Block = lru_cache(BLOCKS_KEPT)(self._find_darkened)
        self._shaded: Block = lru_cache(BLOCKS_KEPT)(self._find_shaded)

    def hidden(self, grid: Grid, shadows: bool = True) -> Cells:
        """The pixels of any grid that are under cloud or fresh snow, or in a cloud's shadow."""
        corners = self._cells.locate(grid).reshape(2, -1)
        size = (self._cells.width, self._cells.height)
        start, stop = (np.clip(end, 0, size).astype(int) for end in (corners.min(1) - 1, corners.max(1) + 2))
        window = Window(*start.tolist(), *(stop - start).tolist())
        if shadows or max(window.width, window.height) > 2 * BLOCK:
            cells: Codes | None = self._assemble(self._shaded if shadows else self._clouds, window)
        else:  # the blocks around a sample would take several times as long to decode as it does
            cells = self._clouds_in(window) if min(window.width, window.height) > 0 else None
        if cells is None or not cells.any():
            return np.zeros(grid.shape, bool)
        pixels = Pixels(cells[None], np.ones(cells.shape, bool))
        return np.asarray(resample(pixels, self._cells.crop(window), grid, classes=True).values[0] > 0)

    def _find_clouds(self, column: int, row: int) -> Codes | None:
        clouds = self._clouds_in(_block(column, row, MARGIN))
        return None if clouds is None else _inner(clouds, MARGIN)

    def _clouds_in(self, cells: Window) -> Codes | None:
        look = self._look(cells)
        found = [codes for find in (thick_clouds, thin_clouds) if (codes := find(look, self._metres)) is not None]
        return np.maximum.reduce(found) if found else None

    def _find_darkened(self, column: int, row: int) -> Codes | None:
        return darkened(self._look(_block(column, row))).astype(np.uint8)

    def _look(self, cells: Window) -> Look:
        pixels = self._pixels.crop(Window(*(self._side * part for part in cells.flatten())))
        return Look(self._screens, self._open, pixels, self._side)

    def _find_shaded(self, column: int, row: int) -> Codes | None:
        window = _block(column, row, SHADOW_REACH)
        clouds = self._assemble(self._clouds, window)
        if (clouds == CASTS).any():
            clouds |= shadows_of(clouds == CASTS, clouds == 0, self._assemble(self._darkened, window) > 0, SHADOW_REACH)
        return _inner(clouds, SHADOW_REACH) if clouds.any() else None

    def _assemble(self, blocks: Block, window: Window) -> Codes:
        (top, bottom), (left, right) = window.toranges()
        rows, columns = (range(start // BLOCK, -(-stop // BLOCK)) for start, stop in ((top, bottom), (left, right)))
        whole = np.zeros((len(rows) * BLOCK, len(columns) * BLOCK), np.uint8)
        for down, row in enumerate(rows):
            for across, column in enumerate(columns):
                inside = 0 <= row * BLOCK < self._cells.height and 0 <= column * BLOCK < self._cells.width
                if inside and (cells := blocks(column, row)) is not None:
                    whole[down * BLOCK : (down + 1) * BLOCK, across * BLOCK : (across + 1) * BLOCK] = cells
        return whole[top % BLOCK :, left % BLOCK :][: bottom - top, : right - left]


def _block(column: int, row: int, margin: int = 0) -> Window:
    return Window(column * BLOCK - margin, row * BLOCK - margin, BLOCK + 2 * margin, BLOCK + 2 * margin)


def _inner(cells: Codes, margin: int) -> Codes:
    return cells[margin:-margin, margin:-margin].copy()
