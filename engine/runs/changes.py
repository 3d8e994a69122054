"""From traced blocks to a run's mask and polygons."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import shapely
from rasterio.windows import Window

from ..blocks.tracing import Change, Traced, Tracer
from ..geo.grid import Grid
from ..geo.vectors import Rows, read_batches
from ..plan import Plan
from ..tiles.executor import Stage, threaded_stage
from .files import CHANGES, MASK
from .measures import Measures
from .migrations import IMPLIED_FIELDS
from .polygons import Batch, Fields, PolygonWriter
from .rasters import CODES, BlockRaster
from .record import Result
from .severity import BURNED
from .thresholding import TracedBlock
from .when import Dating


class ChangeWriter:
    """One thread adds the blocks of `grid` in reading order. Files close with `files`."""

    def __init__(
        self,
        folder: Path,
        grid: Grid,
        block: int,
        plan: Plan,
        files: ExitStack,
        dating: Dating | None = None,
        stage: Stage = threaded_stage,
    ) -> None:
        self._min_area, self._dating = plan.min_area, dating
        self._mask = BlockRaster(folder / MASK, grid, block, *CODES, files)
        self._measures = Measures(folder, grid, block, plan, files)
        self._tracers: dict[tuple[str, int], Tracer] = {}
        self._polygons = PolygonWriter(folder / CHANGES, grid, plan, files, self._settle, stage)
        self._areas = dict.fromkeys(plan.kinds, 0.0)

    def add(self, block: TracedBlock) -> list[Change]:
        """Returns the changes whose outlines have been finished meanwhile."""
        self._mask.add(block.mask)
        if self._measures.severity and block.severity:
            self._measures.severity.add(block.severity)
        self._tracers |= {key: Tracer() for key in block.traced if key not in self._tracers}
        nothing = Traced(block.window)
        joined = (tracer.join(block.traced.get(key, nothing)) for key, tracer in self._tracers.items())
        return self._take(list(chain.from_iterable(joined)))

    def finish(self) -> Result:
        self._take([change for tracer in self._tracers.values() for change in tracer.finish()])
        self._polygons.finish()
        self._mask.finish()
        areas = {kind: round(area, 2) for kind, area in self._areas.items()}
        return Result(
            areas, self._polygons.count, round(sum(self._areas.values()), 2), severity=self._measures.finish()
        )

    def _take(self, changes: list[Change]) -> list[Change]:
        small = [change for change in changes if change.area < self._min_area]
        _erase([change.outline() for change in small], self._mask)
        if self._measures.severity:
            _erase([change.outline() for change in small if change.kind == BURNED], self._measures.severity)
        return self._polygons.add([change for change in changes if change.area >= self._min_area])

    def _settle(self, batch: Batch) -> Fields:
        _erase(batch.dropped, self._mask)
        for change in batch.changes:
            self._areas[change.kind] += change.area
        fields = self._measures.fields(batch.changes)
        if self._dating:
            fields |= self._dating.fields(np.array([change.outline() for change in batch.changes], object))
        return fields


def _erase(outlines: list[shapely.Polygon], raster: BlockRaster) -> None:
    """Take changes that are too small out of a raster, so that it agrees with the polygons."""
    for outline in (outline for outline in outlines if outline.area):
        left, top = map(math.floor, outline.bounds[:2])
        right, bottom = map(math.ceil, outline.bounds[2:])
        window = Window(left, top, right - left, bottom - top)
        rows, columns = np.ogrid[top:bottom, left:right]
        raster.erase(window, shapely.contains_xy(outline, columns + 0.5, rows + 0.5))


def read_changes(folder: Path) -> Iterator[Rows]:
    """A run's changes in batches, with the attributes that every change has today."""
    for rows in read_batches(folder / CHANGES, "changes"):
        lacking = IMPLIED_FIELDS.keys() - rows.fields.keys()
        implied = {name: np.full(len(rows.shapes), IMPLIED_FIELDS[name], object) for name in lacking}
        yield replace(rows, fields=rows.fields | implied)
