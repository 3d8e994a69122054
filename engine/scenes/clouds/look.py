"""A date's reflectance on some cells, beside that of its neighbours. A band is read only once it is asked for."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from affine import Affine

from ...geo.binning import block_sums
from ...geo.grid import Grid
from ...plan import Screen
from ..raster import Raster
from .spectral import Reflectance

CLEAR_GROUND = 0.08
"""The reflectance of ground that no other date shows."""


class Look:
    """At the first of the screens. A cell has `side` pixels along each of its own."""

    def __init__(self, screens: list[Screen], open_raster: Callable[..., Raster], pixels: Grid, side: int) -> None:
        self._screens, self._open, self._pixels, self._side = screens, open_raster, pixels, side
        self._cells, self.is_rough = pixels.coarser(side), screens[0].is_rough
        self._known: dict[tuple[int, str], Reflectance] = {}

    def has(self, name: str) -> bool:
        return _has(self._screens[0], name)

    def can_compare(self, name: str) -> bool:
        return len(self._screens) > 1 and all(_has(screen, name) for screen in self._screens)

    def own(self, name: str) -> Reflectance:
        return self._on_cells(0, name)

    def fine_blue(self) -> Reflectance:
        """In pixels, for judging edges."""
        return self._read(self._screens[0], "blue", self._pixels)

    def darkest(self, name: str) -> Reflectance:
        """Of the other dates, of which one may be cloudy itself."""
        unseen = np.full(self._cells.shape, np.nan, np.float32)
        return reduce(np.fmin, (self._on_cells(date, name) for date in range(1, len(self._screens))), unseen)

    def gain(self, name: str) -> Reflectance:
        """Against the other dates. A guessed scale says nothing without them."""
        return self.own(name) - np.nan_to_num(self.darkest(name), nan=np.nan if self.is_rough else CLEAR_GROUND)

    def share(self, name: str) -> Reflectance:
        """What is left of a band against the other dates, beyond what the season and the air do everywhere."""
        share = self.own(name) / np.maximum(self.darkest(name), 0.02)
        return np.asarray(share / max(level_of(share, 50, unseen=1), 0.8))

    def _on_cells(self, date: int, name: str) -> Reflectance:
        if (date, name) not in self._known:
            self._known[date, name] = self._read(self._screens[date], name, self._cells)
        return self._known[date, name]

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


def level_of(values: Reflectance, percentile: float, unseen: float = 0) -> float:
    """Of the cells with data."""
    seen = values[np.isfinite(values)]
    return float(np.percentile(seen, percentile)) if seen.size else unseen
