"""Counting the true objects that a run found or missed, and its false detections, on the ground that counts."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window
from scipy import ndimage

from ..blocks.frame import box_of
from ..blocks.outlines import outline_labels
from ..geo.grid import Grid
from ..geo.pieces import Pieces
from ..geo.vectors import read_batches
from .reference import Shapes

MOSTLY = 0.5
"""An object is found, and a detection is real, if the other side covers this share of it."""
ENOUGH = 200
"""Pixels. A shape of which less counts, and less than half, is left out."""


class ObjectCount:
    """It is told of each block that holds any result."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._blocks: list[shapely.Polygon] = []
        self._left_out: list[shapely.Polygon] = []

    def note(self, window: Window, counts: NDArray[np.bool_]) -> None:
        self._blocks.append(box_of(window))
        if not counts.all():
            self._left_out += list(outline_labels(ndimage.label(~counts)[0], window.col_off, window.row_off, ~counts))

    def of(self, truth: Shapes, changes: Path) -> tuple[int, int, int]:
        """The objects found and missed, and the false detections. The changes are held only a batch at a time."""
        blank = shapely.box(0, 0, self._grid.width, self._grid.height) - shapely.union_all(self._blocks)
        left_out = Pieces.of(Shapes([*self._left_out, blank]).polygons)
        objects, covered, false_alarms = Pieces.of(truth.polygons).without(left_out), np.zeros(len(truth.polygons)), 0
        for rows in read_batches(changes, "changes"):
            found = Shapes.on_map(rows.shapes, self._grid).polygons
            detections = Pieces.of(found)
            of_objects, of_detections = objects.areas_shared(detections)
            covered += of_objects
            false_alarms += int(np.sum(~_are_covered(found, detections.without(left_out).areas(), of_detections)))
        hits = _are_covered(truth.polygons, objects.areas(), covered)
        return int(hits.sum()), int((~hits).sum()), false_alarms


def _are_covered(polygons: NDArray[Any], counting: NDArray[Any], covered: NDArray[Any]) -> NDArray[np.bool_]:
    """For those polygons of which enough counts."""
    are_judged = counting >= np.minimum(shapely.area(polygons) / 2, ENOUGH)
    return np.asarray((covered >= MOSTLY * counting)[are_judged])
