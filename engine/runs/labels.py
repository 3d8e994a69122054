"""From class scores to a land-cover run's rasters and polygons."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ..blocks.tracing import Change, Tracer
from ..geo.grid import Grid
from ..geo.vectors import BATCH, append_rows, check_whole
from ..plan import Plan
from ..tiles.packing import Levels, values_of
from .files import LABEL_POLYGONS, LABELS, SCORES
from .polygons import on_map, size_and_confidence
from .rasters import NOT_OBSERVED, BlockRaster, top_codes
from .record import Result

PERCENT = 100


class LabelWriter:
    """Takes blocks of `grid`. Polygons end at a block's border, or one sea would fill the memory."""

    def __init__(self, folder: Path, grid: Grid, block: int, plan: Plan, files: ExitStack) -> None:
        card, threshold = plan.model, plan.threshold
        self._path, self._grid, self._names = folder / LABEL_POLYGONS, grid, list(card.classes)
        self._threshold = threshold if card.multi_label else None
        self._labels = BlockRaster(folder / LABELS, grid, block, "uint8", NOT_OBSERVED, files, classes=card.classes)
        self._scores = BlockRaster(
            folder / SCORES, grid, block, "uint8", NOT_OBSERVED, files, self._names, scale=1 / PERCENT
        )
        self._unwritten: list[tuple[str, Change]] = []
        self._count = 0
        self._areas = dict.fromkeys(self._names, 0.0)

    def add(self, block: Window, scores: Levels) -> None:
        labels = top_codes(scores)
        self._labels.write(block, labels)
        percent = np.rint(values_of(scores) * PERCENT)
        self._scores.write(block, percent)
        pixel_area = self._grid.crop(block).pixel_area()
        for code, (name, score) in enumerate(zip(self._names, percent / np.float32(PERCENT), strict=True), 1):
            tracer = Tracer()
            present = labels == code if self._threshold is None else score >= self._threshold
            for patch in tracer.add(block, present, score, pixel_area) + tracer.finish():
                self._unwritten.append((name, patch))
                self._areas[name] += patch.area
        if len(self._unwritten) >= BATCH:
            self._write_polygons()

    def finish(self) -> Result:
        self._write_polygons()
        check_whole(self._path, "labels", self._count)
        self._labels.finish()
        self._scores.finish()
        return Result({name: round(area, 2) for name, area in self._areas.items()})

    def _write_polygons(self) -> None:
        names, patches = [name for name, _ in self._unwritten], [patch for _, patch in self._unwritten]
        fields = {"class": np.array(names, object)} | size_and_confidence(patches, self._grid)
        shapes = on_map([patch.outline() for patch in patches], self._grid)
        append_rows(self._path, "labels", fields, shapes, self._grid.crs)
        self._count += len(patches)
        self._unwritten = []
