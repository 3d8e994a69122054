"""Counting the true objects that a run found or missed, and its false detections, on the ground that counts."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from ..blocks.frame import box_of
from ..blocks.outlines import outline_labels
from ..geo.grid import Grid
from ..geo.pieces import Pieces
from ..geo.vectors import read_batches
from .reference import Shapes
from .specks import label_gaps

MOSTLY = 0.5
"""An object is found, and a detection is real, if the other side covers this share of it."""
ENOUGH = 200
"""Pixels. A shape of which less counts, and less than half, is left out."""


class ObjectCount:
    """It is told of each block that holds any result.

    A speck is kept as its pixels' centres, since cutting each out of the shapes would be slow.
    """

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._blocks: list[shapely.Polygon] = []
        self._gaps: list[shapely.Polygon] = []
        self._specks: list[shapely.Point] = []

    def note(self, window: Window, counts: NDArray[np.bool_]) -> None:
        self._blocks.append(box_of(window))
        if counts.all():
            return
        labels, specks = label_gaps(~counts)
        rows, columns = np.nonzero(specks)
        self._specks += list(shapely.points(columns + window.col_off + 0.5, rows + window.row_off + 0.5))
        if (gaps := ~counts & ~specks).any():
            self._gaps += list(outline_labels(labels, window.col_off, window.row_off, gaps))

    def of(self, truth: Shapes, changes: Path) -> tuple[int, int, int]:
        """The objects found and missed, and the false detections. The changes are held only a batch at a time."""
        blank = shapely.box(0, 0, self._grid.width, self._grid.height) - shapely.union_all(self._blocks)
        gaps, specks = Pieces.of(Shapes([*self._gaps, blank]).polygons), shapely.STRtree(self._specks)
        objects, specks_object = Pieces.of(truth.polygons).without(gaps), _holders(specks, truth.polygons)
        covered, false_alarms = np.zeros(objects.count), 0
        for rows in read_batches(changes, "changes"):
            found = Shapes.on_map(rows.shapes, self._grid).polygons
            detections, specks_detection = Pieces.of(found), _holders(specks, found)
            of_objects, of_detections = objects.areas_shared(detections)
            in_both = (specks_object >= 0) & (specks_detection >= 0)
            covered += _less(of_objects, specks_object[in_both])
            counting = _less(detections.without(gaps).areas(), specks_detection)
            are_real = _are_covered(found, counting, _less(of_detections, specks_detection[in_both]))
            false_alarms += int((~are_real).sum())
        hits = _are_covered(truth.polygons, _less(objects.areas(), specks_object), covered)
        return int(hits.sum()), int((~hits).sum()), false_alarms


def _holders(specks: shapely.STRtree, polygons: NDArray[Any]) -> NDArray[np.intp]:
    """The polygon that each speck lies in, or -1."""
    holders, (owners, held) = np.full(len(specks.geometries), -1), specks.query(polygons, "intersects")
    holders[held] = owners
    return holders


def _less(areas: NDArray[Any], holders: NDArray[np.intp]) -> NDArray[Any]:
    """Each polygon's area, less a pixel for each speck that it holds."""
    return np.asarray(areas - np.bincount(holders[holders >= 0], minlength=len(areas)))


def _are_covered(polygons: NDArray[Any], counting: NDArray[Any], covered: NDArray[Any]) -> NDArray[np.bool_]:
    """For those polygons of which enough counts."""
    are_judged = counting >= np.minimum(shapely.area(polygons) / 2, ENOUGH)
    return np.asarray((covered >= MOSTLY * counting)[are_judged])
