"""Polygons and points that each have a class, laid on a grid's pixels."""

from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize
from rasterio.windows import Window

from ...errors import TerraDeltaError
from ..job import Area, Labelled
from .grid import Grid
from .placing import on_grid
from .shapes import apply_affine, parse_crs, polygonal, transformer


class LabelledShapes:
    """In a grid's pixels. A point stands for the pixel that it is in, and so does a polygon too small to hold one."""

    def __init__(self, labelled: Labelled, grid: Grid) -> None:
        self.names = list(labelled)
        by_class = [_on_pixels(area, grid) for area in labelled.values()]
        shapes = np.concatenate([np.empty(0, object), *by_class])
        largest_first = np.argsort(-shapely.area(shapes), kind="stable")
        self.shapes: NDArray[Any] = shapes[largest_first]
        self.classes = np.repeat(np.arange(len(by_class)), [len(own) for own in by_class])[largest_first]
        """Each shape's place among the names."""
        self._tree = shapely.STRtree(self.shapes)

    def rasterize(self, window: Window) -> NDArray[np.int32]:
        """Each pixel's shape, or -1. The smaller of two wins, for it was drawn to correct the larger."""
        (top, bottom), (left, right) = window.toranges()
        near = np.sort(self._tree.query(shapely.box(left, top, right, bottom)))
        inside = shapely.clip_by_rect(self.shapes[near], left, top, right, bottom)
        drawn = [(shape, int(index)) for shape, index in zip(inside, near, strict=True) if shape.area]
        indexes = np.full((window.height, window.width), -1, np.int32)
        if drawn:
            rasterize(drawn, out=indexes, transform=Affine.translation(left, top))
        return indexes


def _on_pixels(area: Area, grid: Grid) -> NDArray[Any]:
    """Polygons that touch or overlap stay apart, for each was drawn by itself."""
    parts = shapely.get_parts(shapely.get_parts(shapely.from_wkt(area.wkt, on_invalid="fix")))
    if not np.isfinite(shapely.get_coordinates(parts)).all():
        raise TerraDeltaError("Some of the polygons have coordinates that are not numbers; correct or remove them.")
    crs = parse_crs(area.crs) if area.crs and grid.crs else grid.crs
    placed = apply_affine(on_grid(polygonal(parts), crs, grid), ~grid.transform)
    polygons = shapely.get_parts(polygonal(shapely.intersection(placed, shapely.box(0, 0, grid.width, grid.height))))
    polygons = polygons[shapely.area(polygons) > 0]
    x, y = shapely.get_coordinates(parts[shapely.get_dimensions(parts) == 0]).T
    if crs != grid.crs:
        x, y = transformer(crs, grid.crs).transform(x, y)
    tiny = shapely.area(polygons) < 1
    middles = shapely.get_coordinates(shapely.point_on_surface(polygons[tiny]))
    corners = np.floor(np.concatenate([np.column_stack(~grid.transform @ (x, y)), middles]))
    corners = corners[((corners >= 0) & (corners < (grid.width, grid.height))).all(1)]
    return np.concatenate([polygons[~tiny], shapely.box(*corners.T, *(corners + 1).T)])
