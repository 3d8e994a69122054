"""From whole changes to the rows of a run's GeoPackage."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ..blocks.footprints import as_buildings
from ..blocks.outliner import LOT, Outliner
from ..blocks.tracing import Change
from ..geo.grid import Grid
from ..geo.shapes import apply_affine
from ..geo.vectors import BATCH, append_rows, check_whole
from ..plan import Plan
from ..tiles.executor import Stage, threaded_stage

LOT_BLOCKS = 8
"""A lot that is not full goes after this many blocks, so that the map keeps filling in."""
Fields = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Batch:
    changes: list[Change]
    shapes: NDArray[Any]
    """On the map."""
    fields: Fields
    dropped: list[shapely.Polygon]
    """In pixels: what is no longer change."""


class PolygonWriter:
    """One thread adds each block's changes, which pass through three stages in other threads.

    Those that their block left unfinished are joined and squared in small lots, wherever `stage` says. Larger batches
    are parted into buildings that do not overlap. Each batch is then appended to the file. Just before that, `settle`
    gets it in the adding thread, and returns any further fields.
    """

    def __init__(
        self, path: Path, grid: Grid, plan: Plan, files: ExitStack, settle: Callable[[Batch], Fields], stage: Stage
    ) -> None:
        self._path, self._grid, self._min_area, self._settle = path, grid, plan.min_area, settle
        self._outliner = Outliner(plan, grid)
        self._lots = files.enter_context(closing(stage(self._outliner, "outlines")))
        self._batches = files.enter_context(closing(threaded_stage(self._parted, "outlines", threads=2)))
        self._rows = files.enter_context(closing(threaded_stage(self._append, "polygons", threads=1)))
        self._lot: list[Change] = []
        self._beside_lots: deque[list[Change]] = deque([[]])
        """Finished changes wait for the lot of their blocks, so that neighbours share a batch whatever the timing."""
        self._batch: list[Change] = []
        self._blocks, self._has_begun, self.count = 0, False, 0

    def add(self, changes: list[Change]) -> list[Change]:
        """Returns those whose outlines have been finished meanwhile."""
        finished: list[Change] = []
        for change in changes:
            (finished if self._outliner.has_finished(change) else self._lot).append(change)
        self._beside_lots[-1] += finished
        self._blocks += 1
        is_first = bool(changes) and not self._has_begun  # for which the analyst is waiting
        if is_first or len(self._lot) >= LOT or self._blocks % LOT_BLOCKS == 0:
            self._send_lot()
        finished += self._collect(self._lots.rest() if is_first and not finished else self._lots.ready())
        self._write(self._batches.ready())
        return finished

    def finish(self) -> None:
        self._send_lot()
        self._collect(self._lots.rest())
        self._batches.submit(self._batch)
        self._write(self._batches.rest())
        list(self._rows.rest())
        check_whole(self._path, "changes", self.count)

    def _send_lot(self) -> None:
        if self._lot or self._beside_lots[-1]:
            self._lots.submit(self._lot)
            self._beside_lots.append([])
            self._lot, self._has_begun = [], True

    def _collect(self, lots: Iterator[list[Change]]) -> list[Change]:
        outlined = []
        for lot in lots:
            outlined += lot
            self._batch += self._beside_lots.popleft() + lot
            if len(self._batch) >= BATCH:
                self._batches.submit(self._batch)
                self._batch = []
        return outlined

    def _parted(self, changes: list[Change]) -> Batch:
        """With a change for each building. One that is too small once parted from its neighbours goes."""
        patches = [change for change in changes if change.kind in self._outliner.squared]
        parted = [change for change in changes if change.kind not in self._outliner.squared]
        dropped: list[shapely.Polygon] = []
        for patch, buildings in zip(patches, as_buildings(patches) if patches else [], strict=True):
            kept = [building for building in buildings if building.area >= self._min_area]
            if not kept or len(kept) < len(buildings):
                staying = shapely.union_all([building.outline().buffer(1.5) for building in kept])
                dropped += list(shapely.get_parts(patch.outline() - staying))
            parted += kept
        kinds = np.array([change.kind for change in parted], object)
        fields = size_and_confidence(parted, self._grid) | {"kind": kinds}
        return Batch(parted, on_map([change.outline() for change in parted], self._grid), fields, dropped)

    def _write(self, batches: Iterator[Batch]) -> None:
        for batch in batches:
            self.count += len(batch.changes)
            self._rows.submit(replace(batch, fields=batch.fields | self._settle(batch)))
            list(self._rows.ready())

    def _append(self, batch: Batch) -> None:
        append_rows(self._path, "changes", batch.fields, batch.shapes, self._grid.crs)


def on_map(outlines: list[shapely.Geometry], grid: Grid) -> NDArray[Any]:
    return shapely.orient_polygons(apply_affine(np.array(outlines, object), grid.transform))


def size_and_confidence(changes: list[Change], grid: Grid) -> Fields:
    totals = [(change.pixels, change.area, change.probability_sum) for change in changes]
    pixels, area, probability = np.array(totals, np.float64).reshape(-1, 3).T
    return {
        "area_m2": area.round(2) if grid.crs else np.full_like(area, np.nan),
        "confidence": (probability / pixels).round(3),
        "pixels": pixels.astype(np.int64),
    }
