"""Tiled inference: one pass of a detector over a plan's area, for change, land cover and Grad-CAM alike."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import shapely

from ...errors import CancelledError
from ...i18n import tr
from ..blocks.blending import gather_parts
from ..blocks.tracing import Change
from ..events import REPORT_EVERY, Found, Progress, ProgressCallback, ignore
from ..plan import Plan
from ..runs.finishing import BlockFinisher
from ..runs.polygons import on_map
from ..runs.record import Result
from ..runs.writers import OutputWriter
from ..scenes.reader import OpenFiles
from ..tiles import cluster
from ..tiles.computer import TILES, TileComputer
from ..tiles.executor import SPENT, InOrder, threaded_stage
from ..tiles.memory import collecting_only_new_objects
from ..tiles.packing import Levels, PackedTile, pack_tile
from ..tiles.store import TileStore
from ..tiles.tiling import Key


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
        self._total = self._resumed = self._done = 0
        self._reporter, self._is_finishing, self._ended = threading.current_thread(), False, threading.Event()
        self._unshown: list[Change] = []
        self._started = self._inferring_since = self._reported = time.perf_counter()
        self._process, self._thread = time.process_time(), time.thread_time()
        self._spent = SPENT.copy()

    def run(
        self, folder: Path, store: TileStore, outlined: bool = True, known: Mapping[Key, Levels] | None = None
    ) -> Result:
        """Write the plan's outputs into `folder`, with their polygons if `outlined`. `known` tiles need no detector."""
        known, finisher = known or {}, BlockFinisher(self._plan, outlined)
        keys, self._grid = finisher.layout.tiles, finisher.frame.grid
        self._total, self._resumed = finisher.layout.count_tiles(), len(store)
        computing = self.computer.tiles((key for key in keys() if key not in known and key not in store), self._waiting)
        with collecting_only_new_objects(), ExitStack() as files, closing(computing) as fresh:
            writer = OutputWriter(finisher, folder, files, self._stage)
            finishing = files.enter_context(closing(self._stage(finisher, "blocks")))
            writing = files.enter_context(closing(threaded_stage(writer.add, "writer", 1, self._waiting)))
            files.callback(self._ended.set)
            stored = store.in_order((key for key in keys() if key not in known), fresh)
            tiles = ((key, pack_tile(known[key], finisher.tiling)) if key in known else next(stored) for key in keys())
            for changes in writing.map(finishing.map(gather_parts(self._counted(tiles)))):
                self._unshown += changes
                self._tell_if_due()
            self.tiles_per_second, self._is_finishing = self.computer.inferred / self._elapsed(), True
            self._waiting()
            return writer.finish()

    def timings(self, job_started: float) -> dict[str, float]:
        """Stages overlap, so theirs are processor seconds. The serial part is the busiest thread that keeps order."""
        spent = {name: nanoseconds / 1e9 for name, nanoseconds in (SPENT - self._spent).items() if name != TILES}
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

    def _stage(self, function: Callable[[Any], Any], name: str) -> InOrder[Any, Any]:
        return self.computer.stage(function, name, self._waiting)

    def _waiting(self) -> None:
        """Only the job's own thread reports, and so hears of Cancel. The others then give up waiting."""
        if self._ended.is_set():
            raise CancelledError("Cancelled.")
        if threading.current_thread() is not self._reporter:
            return
        if self._is_finishing:
            self._progress(Progress(tr("Finishing the layers"), 1.0))
        else:
            self._tell()

    def _counted(self, tiles: Iterator[tuple[Key, PackedTile]]) -> Iterator[tuple[Key, PackedTile]]:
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
            grid = self._grid
            shapes = [shape for change in self._unshown for shape in change.footprints or change.pieces]
            outlines = shapely.to_wkb(on_map(shapes, grid))
            self._progress(Found([wkb.hex() for wkb in outlines], grid.crs.to_wkt() if grid.crs else None))
        self._unshown.clear()
