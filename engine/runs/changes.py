"""From probabilities to a run's mask and polygons."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from ..blocks.footprints import as_buildings, square
from ..blocks.tracing import Change, Traced, Tracer, trace
from ..geo.grid import Grid
from ..geo.shapes import apply_affine
from ..geo.vectors import BATCH, Rows, append_rows, check_whole, read_batches
from ..kinds import BUILDINGS
from ..plan import Plan
from ..tiles.executor import InOrder
from .files import CHANGES, MASK
from .measures import Measures, Planes
from .migrations import IMPLIED_FIELDS
from .rasters import NOT_OBSERVED, BlockRaster, EncodedBlock
from .record import Result
from .severity import BURNED
from .when import Dating

LOT, LOT_BLOCKS = 200, 8
"""Outlines are finished in lots of about this many, which fit the processor's cache, or else of this many blocks."""


@dataclass(frozen=True)
class TracedBlock:
    window: Window
    mask: EncodedBlock
    severity: EncodedBlock | None
    traced: dict[tuple[str, int], Traced]
    """By kind, and by the date on which the changes were first seen."""


class ChangeWriter:
    """Any thread may `trace` a block of `grid`; one thread `add`s them in reading order. Files close with `files`."""

    def __init__(
        self, folder: Path, grid: Grid, block: int, plan: Plan, files: ExitStack, dating: Dating | None = None
    ) -> None:
        self._path, self._grid, self._threshold, self._min_area = folder / CHANGES, grid, plan.threshold, plan.min_area
        self._mask = BlockRaster(folder / MASK, grid, block, "uint8", NOT_OBSERVED, files)
        self._measures = Measures(folder, grid, block, plan, files)
        self._dating, self._kinds = dating, plan.kinds
        self._tracers: dict[tuple[str, int], Tracer] = {}
        self._squared = () if plan.job.pixel_outlines else BUILDINGS
        self._whole: list[Change] = []
        self._blocks = self._lots = 0
        self._finishers = files.enter_context(closing(InOrder[list[Change]]("outlines")))
        self._unwritten: list[Change] = []
        self._appender = files.enter_context(closing(InOrder[None]("polygons", threads=1)))
        self._count, self._areas = 0, dict.fromkeys(plan.kinds, 0.0)

    def trace(
        self,
        block: Window,
        probability: NDArray[np.float32],
        kinds: NDArray[Any] | None,
        measured: Planes,
        first_seen: NDArray[Any] | None = None,
    ) -> TracedBlock:
        """Neighbours of different kinds or dates stay apart, but a building is not cut up by dates.

        NaN is not observed. `kinds` counts the plan's from 1, if it has several. `measured` holds its measures.
        """
        changed, mask = probability >= self._threshold, np.isnan(probability) * np.uint8(NOT_OBSERVED)
        traced, severity, pixel_area = {}, None, self._grid.crop(block).pixel_area()
        for code, kind in enumerate(self._kinds if changed.any() else (), 1):
            of_kind = changed if kinds is None else changed & (kinds == code)
            summed, parts = self._measures.summed(kind, of_kind, measured), {0: of_kind}
            if first_seen is not None and kind not in BUILDINGS:
                parts = {date: of_kind & (first_seen == date) for date in np.unique(first_seen[of_kind]).tolist()}
            for date, part in parts.items():
                traced[kind, date] = trace(block, part, probability, pixel_area, kind, summed, self._min_area)
                mask |= part
            if kind == BURNED:
                severity = self._measures.severity_block(block, of_kind & (mask == 1), measured)
        return TracedBlock(block, self._mask.encode(block, mask), severity, traced)

    def add(self, block: TracedBlock) -> list[Change]:
        """Returns the changes whose outlines have been finished meanwhile."""
        self._mask.add(block.mask)
        if self._measures.severity and block.severity:
            self._measures.severity.add(block.severity)
        self._tracers |= {key: Tracer() for key in block.traced if key not in self._tracers}
        nothing = Traced(block.window)
        joined = (tracer.join(block.traced.get(key, nothing)) for key, tracer in self._tracers.items())
        self._take(list(chain.from_iterable(joined)))
        self._blocks += 1
        is_first = not self._lots  # for which the analyst is waiting
        if is_first or len(self._whole) >= LOT or self._blocks % LOT_BLOCKS == 0:
            self._send_lot()
        return self._collect(self._finishers.rest() if is_first else self._finishers.ready())

    def finish(self) -> Result:
        self._take([change for tracer in self._tracers.values() for change in tracer.finish()])
        self._send_lot()
        self._collect(self._finishers.rest())
        self._write()
        list(self._appender.rest())
        check_whole(self._path, "changes", self._count)
        self._mask.finish()
        areas = {kind: round(area, 2) for kind, area in self._areas.items()}
        return Result(areas, self._count, round(sum(self._areas.values()), 2), severity=self._measures.finish())

    def _take(self, changes: list[Change]) -> None:
        small = [change for change in changes if change.area < self._min_area]
        _erase([change.outline() for change in small], self._mask)
        if self._measures.severity:
            _erase([change.outline() for change in small if change.kind == BURNED], self._measures.severity)
        self._whole += [change for change in changes if change.area >= self._min_area]

    def _send_lot(self) -> None:
        if self._whole:
            self._finishers.submit(self._outlined, self._whole)
            self._whole, self._lots = [], self._lots + 1

    def _outlined(self, changes: list[Change]) -> list[Change]:
        """Each with its pieces joined, and its buildings squared."""
        for change in changes:
            change.outline()
        if patches := [change for change in changes if change.kind in self._squared]:
            square(patches, shapely.box(0, 0, self._grid.width, self._grid.height))
        return changes

    def _collect(self, lots: Iterator[list[Change]]) -> list[Change]:
        finished = []
        for lot in lots:
            finished += lot
            self._unwritten += lot
            if len(self._unwritten) >= BATCH:
                self._write()
        return finished

    def _parted(self, changes: list[Change]) -> list[Change]:
        """With a change for each building. One that is too small once parted from its neighbours goes."""
        patches = [change for change in changes if change.kind in self._squared]
        parted = [change for change in changes if change.kind not in self._squared]
        for patch, buildings in zip(patches, as_buildings(patches) if patches else [], strict=True):
            kept = [building for building in buildings if building.area >= self._min_area]
            if not kept or len(kept) < len(buildings):
                staying = shapely.union_all([building.outline().buffer(1.5) for building in kept])
                _erase(list(shapely.get_parts(patch.outline() - staying)), self._mask)
            parted += kept
        return parted

    def _write(self) -> None:
        changes, self._unwritten = self._parted(self._unwritten), []
        self._count += len(changes)
        for change in changes:
            self._areas[change.kind] += change.area
        fields = measures(changes, self._grid) | {"kind": np.array([change.kind for change in changes], object)}
        fields |= self._measures.fields(changes)
        outlines = [change.outline() for change in changes]
        if self._dating:
            fields |= self._dating.fields(np.array(outlines, object))
        self._appender.submit(append_rows, self._path, "changes", fields, on_map(outlines, self._grid), self._grid.crs)
        list(self._appender.ready())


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


def on_map(outlines: list[shapely.Geometry], grid: Grid) -> NDArray[Any]:
    return shapely.orient_polygons(apply_affine(np.array(outlines, object), grid.transform))


def measures(changes: list[Change], grid: Grid) -> dict[str, NDArray[Any]]:
    totals = [(change.pixels, change.area, change.probability_sum) for change in changes]
    pixels, area, probability = np.array(totals, np.float64).reshape(-1, 3).T
    return {
        "area_m2": area.round(2) if grid.crs else np.full_like(area, np.nan),
        "confidence": (probability / pixels).round(3),
        "pixels": pixels.astype(np.int64),
    }
