"""Computing a plan's tiles by key."""

import time
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any

import rasterio

from ..detectors.registry import planned_detector
from ..geo.grid import Grid
from ..plan import Plan
from ..planning.planner import open_readers
from ..scenes.dates import read_dates
from ..scenes.pixels import Pixels
from ..scenes.reader import OpenFiles
from .executor import InOrder, Pool, as_finished, threaded_stage
from .layout import Layout, window_of
from .memory import reuse_freed_memory
from .packing import STEPS, PackedTile, levels_of, pack_tile
from .prediction import predict_tiles
from .tiling import Key
from .views import view_around

TILES = "tiles"
"""The name of the pool that computes them."""


@dataclass(frozen=True)
class Computed:
    tile: PackedTile
    observed: bool
    """Whether any of it is."""
    device: str


class TileComputer:
    """A tile depends on nothing but the plan and its key, so any thread of any process gives the same one."""

    def __init__(self, plan: Plan, files: OpenFiles) -> None:
        reuse_freed_memory()
        self.plan, self.layout, self.detector = plan, Layout(plan), planned_detector(plan)
        self.readers = open_readers(list(plan.scenes.values()), self.detector.card, self.layout.grid, files)
        self.detector.load(plan)
        self.inferred = 0
        self.reading_seconds = 0.0
        """Processor time."""

    def tiles(self, keys: Iterable[Key], on_wait: Callable[[], None]) -> Generator[tuple[Key, PackedTile], None, None]:
        """As they are finished, in any order."""
        for key, computed in as_finished(self._pool(on_wait), keys):
            self._note(computed)
            yield key, computed.tile

    def stage(self, function: Callable[[Any], Any], name: str, on_wait: Callable[[], None]) -> InOrder[Any, Any]:
        """Further work that needs no file, done where the tiles are computed."""
        return threaded_stage(function, name, on_wait=on_wait)

    def _pool(self, on_wait: Callable[[], None]) -> Pool[Key, Computed]:
        return Pool(self, TILES, self.detector.threads, self.detector.batch, on_wait)

    def _note(self, computed: Computed) -> None:
        self.inferred += computed.observed

    def _read(self, grid: Grid) -> list[Pixels]:
        with rasterio.Env():
            return read_dates(self.readers, grid)

    def __call__(self, keys: list[Key]) -> list[Computed]:
        """Each tile's values at the plan's scale."""
        started, tiling = time.thread_time(), self.layout.tiling
        margin = self.detector.margin
        grids = [self.layout.grid.crop(window_of(tiling.tile(key), margin)) for key in keys]
        tiles = [self._read(grid) for grid in grids]
        self.reading_seconds += time.thread_time() - started
        is_all_there_is = max(self.layout.grid.shape) <= tiling.size
        views = [] if is_all_there_is else [view_around(key, tiling, self.layout.grid, self._read) for key in keys]
        results = predict_tiles(
            self.detector.predict, tiles, tiling.size, self.plan.channels, self.plan.scale, margin, views
        )
        coarse, device = tiling.coarser(self.plan.scale), self.detector.description
        return [
            Computed(pack_tile(levels, coarse), bool(levels[0].min() <= STEPS), device)
            for levels in map(levels_of, results)
        ]
