"""Computing a plan's tiles by key."""

import time
from collections.abc import Callable, Generator, Iterable

import rasterio

from ..detectors.registry import planned_detector
from ..plan import Plan
from ..planning.planner import open_readers
from ..scenes.reader import OpenFiles
from .executor import compute_in_threads
from .layout import Layout, window_of
from .memory import reuse_freed_memory
from .packing import PackedTile
from .prediction import predict_tiles
from .tiling import Key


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
        return compute_in_threads(self, keys, self.detector.threads, self.detector.batch, on_wait)

    def __call__(self, keys: list[Key]) -> list[PackedTile]:
        """Each tile's values at the plan's scale."""
        started, tiling = time.thread_time(), self.layout.tiling
        margin = self.detector.margin
        grids = [self.layout.grid.crop(window_of(tiling.tile(key), margin)) for key in keys]
        with rasterio.Env():
            tiles = [[reader.read(grid) for reader in self.readers] for grid in grids]
        self.reading_seconds += time.thread_time() - started
        results = predict_tiles(self.detector.predict, tiles, tiling.size, self.plan.channels, self.plan.scale, margin)
        packed = [PackedTile.of(values) for values in results]
        self.inferred += sum(tile.observed for tile in packed)
        return packed
