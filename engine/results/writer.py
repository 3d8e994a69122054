"""From blended cells to a run's probability, mask and polygons."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import geometry_mask
from rasterio.windows import Window

from ..imagery.grid import Grid
from ..imagery.shapes import apply_affine
from ..plan import Plan
from ..vectors import append_rows, check_whole
from .files import CHANGES, MASK, PROBABILITY
from .journal import STEPS
from .rasters import CellRaster
from .tracing import Change, Tracer

NOT_OBSERVED, NO_PROBABILITY = 255, -1
BATCH = 5000
"""Polygons written at once."""


class ResultWriter:
    """Takes cells in reading order. Its rasters cover the plan's extent; its files close with `files`."""

    def __init__(self, folder: Path, plan: Plan, files: ExitStack) -> None:
        self._plan, self._path = plan, folder / CHANGES
        self._grid: Grid = plan.pair.grid.crop(plan.extent)
        self._area = apply_affine(plan.area, Affine.translation(-plan.extent.col_off, -plan.extent.row_off))
        shapely.prepare(self._area)
        self._probability = CellRaster(folder / PROBABILITY, self._grid, plan.tiling.stride, "float32", NO_PROBABILITY)
        files.callback(self._probability.close)
        self._mask = CellRaster(folder / MASK, self._grid, plan.tiling.stride, "uint8", NOT_OBSERVED)
        files.callback(self._mask.close)
        self._tracer = Tracer()
        self._unwritten: list[Change] = []
        self._unseen: list[Change] = []
        self._area_pixels = self._observed_pixels = 0
        self.count, self.changed_area = 0, 0.0

    @property
    def unobserved(self) -> float:
        """The share of the area."""
        return round(1 - self._observed_pixels / max(self._area_pixels, 1), 4)

    def add(self, cell: Window, probability: NDArray[np.float32]) -> None:
        """`cell` is on the working grid. NaN is not observed."""
        left, top = cell.col_off - self._plan.extent.col_off, cell.row_off - self._plan.extent.row_off
        width, height = min(cell.width, self._grid.width - left), min(cell.height, self._grid.height - top)
        if min(left, top) < 0 or min(width, height) <= 0:
            return
        cell = Window(left, top, width, height)
        probability = np.rint(probability[:height, :width] * STEPS)
        probability /= STEPS
        outside = np.broadcast_to(self._outside(cell), probability.shape)
        unobserved = np.isnan(probability) | outside
        self._area_pixels += int(np.count_nonzero(~outside))
        self._observed_pixels += int(np.count_nonzero(~unobserved))
        if unobserved.all():
            return
        np.putmask(probability, unobserved, NO_PROBABILITY)
        changed = probability >= self._plan.threshold
        mask = changed.astype(np.uint8)
        mask[unobserved] = NOT_OBSERVED
        self._probability.write(cell, probability)
        self._mask.write(cell, mask)
        self._take(self._tracer.add(cell, changed, probability, self._grid.crop(cell).pixel_area()))

    def news(self) -> NDArray[Any]:
        """The outlines finished since the last call, in map coordinates."""
        changes, self._unseen = self._unseen, []
        return self._outlines(changes)

    def finish(self) -> None:
        self._take(self._tracer.finish())
        with ThreadPoolExecutor(1) as pool:
            rasters = pool.map(CellRaster.finish, (self._probability, self._mask))
            self._write_polygons()
            check_whole(self._path, "changes", self.count)
            list(rasters)

    def _outside(self, cell: Window) -> NDArray[np.bool_] | bool:
        (top, bottom), (left, right) = cell.toranges()
        box = shapely.box(left, top, right, bottom)
        if self._area.contains(box):
            return False
        inside = shapely.clip_by_rect(self._area, *box.bounds)
        return inside.is_empty or geometry_mask([inside], (cell.height, cell.width), Affine.translation(left, top))

    def _take(self, changes: list[Change]) -> None:
        for change in changes:
            if change.area < self._plan.min_area:
                self._erase(change.outline())
                continue
            self.count += 1
            self.changed_area += change.area
            self._unwritten.append(change)
            self._unseen.append(change)
        if len(self._unwritten) >= BATCH:
            self._write_polygons()

    def _erase(self, outline: shapely.Polygon) -> None:
        """Take a change that is too small out of the mask, so that mask and polygons agree."""
        left, top, right, bottom = map(int, outline.bounds)
        window = Window(left, top, right - left, bottom - top)
        rows, columns = np.ogrid[top:bottom, left:right]
        mask = self._mask.read(window)
        mask[shapely.contains_xy(outline, columns + 0.5, rows + 0.5)] = 0
        self._mask.write(window, mask)

    def _outlines(self, changes: list[Change]) -> NDArray[Any]:
        outlines = np.array([change.outline() for change in changes], object)
        return shapely.orient_polygons(apply_affine(outlines, self._grid.transform))

    def _write_polygons(self) -> None:
        changes, self._unwritten = self._unwritten, []
        totals = [(change.pixels, change.area, change.probability_sum) for change in changes]
        pixels, area, probability = np.array(totals, np.float64).reshape(-1, 3).T
        fields = {
            "area_m2": area.round(2) if self._grid.crs else np.full_like(area, np.nan),
            "confidence": (probability / pixels).round(3),
            "pixels": pixels.astype(np.int64),
        }
        append_rows(self._path, "changes", fields, self._outlines(changes), self._grid.crs)
