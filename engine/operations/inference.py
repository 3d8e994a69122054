"""Tiled inference: one pass of a detector over a plan's area, for change, land cover and Grad-CAM alike."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import shapely

from ...i18n import tr
from ..blocks.blending import Parts, gather_parts
from ..blocks.frame import Frame
from ..blocks.levels import blend_levels
from ..blocks.tracing import Change
from ..events import REPORT_EVERY, Found, Progress, ProgressCallback, ignore
from ..plan import Plan
from ..runs.polygons import on_map
from ..runs.record import Result
from ..runs.writers import FinishedBlock, OutputWriter
from ..scenes.reader import OpenFiles
from ..tiles import cluster
from ..tiles.computer import TileComputer
from ..tiles.executor import SPENT, map_in_order
from ..tiles.layout import window_of
from ..tiles.memory import collecting_only_new_objects
from ..tiles.packing import Levels
from ..tiles.store import TileStore
from ..tiles.tiling import Key, Tiling


def _computer(plan: Plan, files: OpenFiles) -> TileComputer:
    if not (on := cluster.current.get()):
        return TileComputer(plan, files)
    from ..tiles.remote import RemoteComputer

    return RemoteComputer(plan, on)


class TiledInference:
    """Tiles from the store or else from the detector, blended into blocks and written, with progress reports."""

    def __init__(self, plan: Plan, files: OpenFiles, doing: str, progress: ProgressCallback) -> None:
        self._plan, self._doing, self._progress = plan, doing, progress
        self.computer = _computer(plan, files)
        self._frame = Frame(self.computer.layout)
        self._total, self._resumed, self._done = self.computer.layout.count_tiles(), 0, 0
        self._unshown: list[Change] = []
        self._started = self._inferring_since = self._reported = time.perf_counter()
        self._process, self._thread = time.process_time(), time.thread_time()
        self._spent = SPENT.copy()

    def run(
        self, folder: Path, store: TileStore, outlined: bool = True, known: Mapping[Key, Levels] | None = None
    ) -> Result:
        """Write the plan's outputs into `folder`, with their polygons if `outlined`. `known` tiles need no detector."""
        known = known or {}
        layout = self.computer.layout
        tiling, self._resumed = layout.tiling.coarser(layout.scale), len(store)
        missing = (key for key in layout.tiles() if key not in known and key not in store)
        computing = self.computer.tiles(missing, self._tell)
        with collecting_only_new_objects(), ExitStack() as files, closing(computing) as fresh:
            writer = OutputWriter(self._plan, self._frame, folder, files, outlined)
            stored = store.in_order((key for key in layout.tiles() if key not in known), fresh)
            tiles = ((key, known[key]) if key in known else next(stored) for key in layout.tiles())
            blocks = gather_parts(self._counted(tiles), tiling)
            finished = files.enter_context(closing(map_in_order(partial(self._finish, writer, tiling), blocks)))
            written = map_in_order(writer.add, filter(None, finished), "writer", threads=1)
            for changes in files.enter_context(closing(written)):
                self._unshown += changes
                self._tell_if_due()
            self.tiles_per_second = self.computer.inferred / self._elapsed()
            self._progress(Progress(tr("Finishing the layers"), 1.0))
            return replace(writer.finish(), unobserved=self._frame.unobserved)

    def timings(self, job_started: float) -> dict[str, float]:
        """Stages overlap, so theirs are processor seconds. The serial part is the busiest thread that keeps order."""
        spent = {name: nanoseconds / 1e9 for name, nanoseconds in (SPENT - self._spent).items()}
        reading, own = self.computer.reading_seconds, time.thread_time() - self._thread
        writing, serial = own + sum(spent.values()), max(own, spent.get("writer", 0), spent.get("polygons", 0))
        timings = {
            "preparing": self._started - job_started,
            "reading_cpu": reading,
            "network_cpu": time.process_time() - self._process - reading - writing,
            "writing_cpu": writing,
            "serial_cpu": serial,
            "tiles_inferred": self.computer.inferred,
            "tiles_resumed": self._resumed,
            "total": time.perf_counter() - job_started,
        }
        return {name: round(value, 3) for name, value in timings.items()}

    def _finish(self, writer: OutputWriter, tiling: Tiling, block: tuple[Key, Parts]) -> FinishedBlock | None:
        key, parts = block
        cropped = self._frame.cropped(window_of(tiling.block(key)), blend_levels(key, parts, tiling))
        return writer.prepare(*cropped) if cropped else None

    def _counted(self, tiles: Iterator[tuple[Key, Levels]]) -> Iterator[tuple[Key, Levels]]:
        for tile in tiles:
            yield tile
            self._done += 1
            if self._done == self._resumed:
                self._inferring_since = time.perf_counter()
            self._tell_if_due(at_once=self._done == 1)

    def _tell_if_due(self, at_once: bool = False) -> None:
        if at_once or time.perf_counter() - self._reported >= REPORT_EVERY:
            self._tell()

    def _elapsed(self) -> float:
        return time.perf_counter() - self._inferring_since

    def _tell(self) -> None:
        self._reported = time.perf_counter()
        fresh, elapsed = self._done - self._resumed, self._elapsed()
        left = elapsed / fresh * (self._total - self._done) if fresh > 0 and elapsed > 0.5 else None
        working = tr("{doing} on {device}", doing=self._doing, device=self.computer.detector.description)
        self._progress(Progress(tr("Resuming") if fresh < 0 else working, self._done / self._total, left))
        if self._unshown and self._progress is not ignore:
            grid = self._frame.grid
            shapes = [shape for change in self._unshown for shape in change.footprints or change.pieces]
            outlines = shapely.to_wkb(on_map(shapes, grid))
            self._progress(Found([wkb.hex() for wkb in outlines], grid.crs.to_wkt() if grid.crs else None))
        self._unshown.clear()
