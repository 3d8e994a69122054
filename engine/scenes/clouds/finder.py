"""Looking for clouds block by block. The blocks are fixed to the scene, so the area that is drawn changes nothing."""

from collections.abc import Callable
from functools import lru_cache, reduce

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.windows import Window

from ...geo.binning import block_sums
from ...geo.grid import Grid
from ...plan import Screen
from ..pixels import Pixels
from ..raster import Raster
from ..resample import resample
from .objects import REACH, Cells, clouds_among, with_fringe
from .shadows import DARKER, shadows_of
from .spectral import DIMMEST, Reflectance, is_white, looks_like_cloud, looks_like_snow

BLOCK, MARGIN = 128, REACH + 4
"""In cells, which are about 40 m wide."""
SHADOW_REACH = 80
"""Cells between a cloud and its shadow, at most."""
CLOUD_RISE, SNOW_RISE = 0.09, 0.06
"""In blue reflectance, against another date."""
CIRRUS = 0.006
"""Reflectance in the band of that name."""
CLEAR_GROUND, HAZE = 0.08, 0.07
"""Blue reflectance: of ground that no other date shows; and the most by which air or a correction for it alters all."""
BLOCKS_KEPT = 1024
CASTS = np.uint8(2)
Codes = NDArray[np.uint8]
"""For each cell: 0, or 1 if it is what was sought, or CASTS if it is the body of a cloud, which casts a shadow."""
Block = Callable[[int, int], Codes | None]
"""From a block's column and row to its codes, or None if all are 0."""


class CloudFinder:
    """For the first of the screens; the others are the dates that it is held against. Any thread may ask.

    Clear ground costs one band: each further band is read only where those before it leave a doubt.
    """

    def __init__(self, screens: list[Screen], open_raster: Callable[..., Raster]) -> None:
        self._own, *self._others = screens
        self._open = open_raster
        blue = next(band for band in self._own.bands if band.name == "blue")
        grid = open_raster(blue.file, self._own.crs, self._own.nodata).grid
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
        cells = self._assemble(self._shaded if shadows else self._clouds, window)
        if not cells.any():
            return np.zeros(grid.shape, bool)
        pixels = Pixels(cells[None], np.ones(cells.shape, bool))
        return np.asarray(resample(pixels, self._cells.crop(window), grid, classes=True).values[0] > 0)

    def _find_clouds(self, column: int, row: int) -> Codes | None:
        window = _block(column, row, MARGIN)
        cells, side = self._cells.crop(window), self._side
        fine = self._read(self._own, "blue", self._pixels.crop(Window(*(side * part for part in window.flatten()))))
        blue = block_sums(fine, side) / side**2
        if not _has_a_square(blue > DIMMEST):
            return None
        rise = blue - np.nan_to_num(self._darkest("blue", cells), nan=CLEAR_GROUND)
        rise = np.nan_to_num(rise - np.clip(np.percentile(rise[np.isfinite(rise)], 20), -HAZE, HAZE))
        if not _has_a_square((blue > DIMMEST) & (rise > SNOW_RISE)):
            return None

        red = self._read(self._own, "red", cells)
        if not _has_a_square(is_white(blue, red) & (rise > SNOW_RISE)):
            return None
        nir = self._read(self._own, "nir", cells)
        swir = self._read(self._own, "swir16", cells) if _has(self._own, "swir16") else None
        white = looks_like_cloud(blue, red, nir, swir)
        snow = np.zeros_like(white) if swir is None else looks_like_snow((blue + red) / 2, nir, swir)
        newly_white = (white & (rise > CLOUD_RISE)) | (snow & (rise > SNOW_RISE))
        if not _has_a_square(newly_white):
            return None
        clouds = clouds_among(newly_white, self._high(cells), rise, fine, self._metres)
        if not clouds.any():
            return None
        return _inner(np.where(clouds & ~snow, CASTS, with_fringe(clouds, white | snow, rise)), MARGIN)

    def _high(self, cells: Grid) -> Cells:
        """Water vapour hides all but dry highlands from the cirrus band, and those show in it all over."""
        if not _has(self._own, "cirrus"):
            return np.zeros(cells.shape, bool)
        cirrus = self._read(self._own, "cirrus", cells)
        ground = np.percentile(cirrus[np.isfinite(cirrus)], 20) if np.isfinite(cirrus).any() else 0
        return np.asarray(cirrus > 4 * max(ground, 0) + CIRRUS)

    def _find_darkened(self, column: int, row: int) -> Codes | None:
        cells = self._cells.crop(_block(column, row))
        darkened = (self._share("nir", cells) < DARKER) & (self._share("red", cells) < 1)  # ash is redder than leaves
        return darkened.astype(np.uint8)

    def _share(self, name: str, cells: Grid) -> Reflectance:
        """What is left of a band against the other dates, beyond what the season and the air do everywhere."""
        share = self._read(self._own, name, cells) / np.maximum(self._darkest(name, cells), 0.02)
        usual = np.median(share[np.isfinite(share)]) if np.isfinite(share).any() else 1
        return np.asarray(share / max(usual, 0.8))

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

    def _darkest(self, name: str, grid: Grid) -> Reflectance:
        """Of the other dates, of which one may be cloudy itself."""
        unseen = np.full(grid.shape, np.nan, np.float32)
        return reduce(np.fmin, (self._read(other, name, grid) for other in self._others), unseen)

    def _read(self, screen: Screen, name: str, grid: Grid) -> Reflectance:
        """With NaN where there is no data. Whole pixels are averaged, which spares a resampling if the grids agree."""
        band = next(band for band in screen.bands if band.name == name)
        raster = self._open(band.file, screen.crs, screen.nodata)
        mesh = raster.grid.locate(grid)
        across = np.hypot(*(mesh[:, 0, -1] - mesh[:, 0, 0])) / grid.width
        side = int(np.clip(np.nan_to_num(across).round(), 1, 4))
        finer = Grid(grid.crs, grid.transform @ Affine.scale(1 / side), grid.width * side, grid.height * side)
        pixels = raster.read([band.index], finer, classes=True)
        stored = pixels.values[0].astype(np.float32)
        stored[~pixels.valid | (pixels.values[0] == 0)] = np.nan
        values = block_sums(stored, side) * np.float32(band.scale / side**2) + np.float32(band.offset)
        values[(values < -0.5) | (values > 3)] = np.nan  # a marker that the file does not declare
        return values


def _has(screen: Screen, name: str) -> bool:
    return any(band.name == name for band in screen.bands)


def _has_a_square(cells: Cells) -> bool:
    """Of two cells by two, as any cloud worth the name has."""
    pairs = cells[1:] & cells[:-1]
    return bool((pairs[:, 1:] & pairs[:, :-1]).any())


def _block(column: int, row: int, margin: int = 0) -> Window:
    return Window(column * BLOCK - margin, row * BLOCK - margin, BLOCK + 2 * margin, BLOCK + 2 * margin)


def _inner(cells: Codes, margin: int) -> Codes:
    return cells[margin:-margin, margin:-margin].copy()
