"""The ground that a run's rasters cover."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.windows import Window

from ..imagery.grid import Grid
from ..imagery.shapes import apply_affine, draw
from ..plan import Plan

Cell = tuple[Window, NDArray[np.float32]]
"""Values (..., height, width), NaN where there are none."""


class Frame:
    """The plan's extent at the results' pixel size."""

    def __init__(self, plan: Plan) -> None:
        extent, self._scale = plan.extent, plan.result_scale
        self._left, self._top = extent.col_off // self._scale, extent.row_off // self._scale
        self.grid: Grid = plan.grid.crop(extent).coarser(self._scale)
        self.stride = plan.tiling.stride // self._scale
        to_frame = Affine.translation(-self._left, -self._top) @ Affine.scale(1 / self._scale)
        self._area = apply_affine(plan.area, to_frame)
        shapely.prepare(self._area)
        self._area_pixels = self._observed_pixels = 0

    @property
    def unobserved(self) -> float:
        """The share of the area, among the cells so far."""
        return round(1 - self._observed_pixels / max(self._area_pixels, 1), 4)

    def crop(self, cells: Iterable[Cell]) -> Iterator[Cell]:
        """Cells of the whole grid become cells of the frame, blank outside the area. Empty ones are dropped."""
        for cell, values in cells:
            left, top = cell.col_off - self._left, cell.row_off - self._top
            width, height = min(cell.width, self.grid.width - left), min(cell.height, self.grid.height - top)
            if min(left, top) < 0 or min(width, height) <= 0:
                continue
            cell, values = Window(left, top, width, height), values[..., :height, :width]
            whole = self._area.contains(box_of(cell))
            outside = np.zeros((height, width), bool) if whole else ~draw_in(self._area, cell)
            values[..., outside] = np.nan
            observed = int(np.count_nonzero(~np.isnan(values.reshape(-1, height, width)[0])))
            self._area_pixels += int(np.count_nonzero(~outside))
            self._observed_pixels += observed
            if observed:
                yield cell, values


def box_of(cell: Window) -> shapely.Polygon:
    (top, bottom), (left, right) = cell.toranges()
    return shapely.box(left, top, right, bottom)


def draw_in(shapes: Any, cell: Window) -> NDArray[np.bool_]:
    """Which of a cell's pixels lie under a geometry, or an array of them, given in pixels."""
    inside = shapely.clip_by_rect(shapes, *box_of(cell).bounds)
    return draw(inside, (cell.height, cell.width), Affine.translation(cell.col_off, cell.row_off))
