"""From labelled blocks to a land-cover run's rasters and polygons."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..blocks.tracing import Change
from ..geo.grid import Grid
from ..geo.vectors import BATCH, append_rows, check_whole
from ..plan import Plan
from .classes import PERCENT, LabelledBlock
from .files import LABEL_POLYGONS, LABELS, SCORES
from .polygons import on_map, size_and_confidence
from .rasters import CODES, BlockRaster
from .record import Result


class LabelWriter:
    """One thread adds the blocks of `grid`. Files close with `files`."""

    def __init__(self, folder: Path, grid: Grid, block: int, plan: Plan, files: ExitStack) -> None:
        self._path, self._grid, classes = folder / LABEL_POLYGONS, grid, plan.model.classes
        self._labels = BlockRaster(folder / LABELS, grid, block, *CODES, files, classes=classes)
        self._scores = BlockRaster(folder / SCORES, grid, block, *CODES, files, list(classes), scale=1 / PERCENT)
        self._unwritten: list[Change] = []
        self._count = 0
        self._areas = dict.fromkeys(classes, 0.0)

    def add(self, block: LabelledBlock) -> None:
        self._labels.add(block.labels)
        self._scores.add(block.scores)
        self._unwritten += block.patches
        for patch in block.patches:
            self._areas[patch.kind] += patch.area
        if len(self._unwritten) >= BATCH:
            self._write_polygons()

    def finish(self) -> Result:
        self._write_polygons()
        check_whole(self._path, "labels", self._count)
        self._labels.finish()
        self._scores.finish()
        return Result({name: round(area, 2) for name, area in self._areas.items()})

    def _write_polygons(self) -> None:
        patches = self._unwritten
        names = np.array([patch.kind for patch in patches], object)
        fields = {"class": names} | size_and_confidence(patches, self._grid)
        shapes = on_map([patch.outline() for patch in patches], self._grid)
        append_rows(self._path, "labels", fields, shapes, self._grid.crs)
        self._count += len(patches)
        self._unwritten = []
