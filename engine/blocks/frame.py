"""The ground that a run's rasters cover."""

import threading
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.windows import Window

from ..geo.grid import Grid
from ..geo.shapes import apply_affine, rasterize
from ..tiles.layout import Layout
from ..tiles.packing import UNOBSERVED

Block = tuple[Window, NDArray[Any]]
"""(..., height, width): levels as tiles store them, or else values that are NaN where there are none."""


class Coverage(NamedTuple):
    """A block's pixels."""

    in_area: int = 0
    observed: int = 0


class Frame:
    """The plan's extent at the results' pixel size."""

    def __init__(self, layout: Layout, on_imagery: float) -> None:
        self._on_imagery = on_imagery
        extent, self._scale = layout.extent, layout.scale
        self._left, self._top = extent.col_off // self._scale, extent.row_off // self._scale
        self.grid: Grid = layout.grid.crop(extent).coarser(self._scale)
        self.stride = layout.tiling.stride // self._scale
        to_frame = Affine.translation(-self._left, -self._top) @ Affine.scale(1 / self._scale)
        self._area = apply_affine(layout.area, to_frame)
        shapely.prepare(self._area)
        self._area_pixels = self._observed_pixels = 0
        self._turn = threading.Lock()

    @property
    def unobserved(self) -> float:
        """The share of the area, among the blocks counted so far. What lies off the imagery counts too."""
        return round(1 - self._on_imagery * self._observed_pixels / max(self._area_pixels, 1), 4)

    def count(self, coverage: Coverage) -> None:
        self._area_pixels += coverage.in_area
        self._observed_pixels += coverage.observed

    def crop(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """All are counted, and empty ones are dropped."""
        for block in blocks:
            cropped, coverage = self.cropped(*block)
            self.count(coverage)
            if cropped:
                yield cropped

    def cropped(self, block: Window, values: NDArray[Any]) -> tuple[Block | None, Coverage]:
        """A block of the whole grid as one of the frame, blank outside the area; None if that is all. Thread-safe."""
        left, top = block.col_off - self._left, block.row_off - self._top
        width, height = min(block.width, self.grid.width - left), min(block.height, self.grid.height - top)
        if min(left, top) < 0 or min(width, height) <= 0:
            return None, Coverage()
        block, values, in_area = Window(left, top, width, height), values[..., :height, :width], width * height
        with self._turn:  # GEOS indexes a prepared shape as it goes
            part = (
                None if self._area.contains(box_of(block)) else shapely.clip_by_rect(self._area, *box_of(block).bounds)
            )
        are_levels = values.dtype == np.uint8
        if part is not None:
            inside = rasterize(part, (height, width), Affine.translation(left, top))
            values[..., ~inside], in_area = UNOBSERVED if are_levels else np.nan, int(np.count_nonzero(inside))
        first = values[(0,) * (values.ndim - 2)]
        observed = int(np.count_nonzero(first != UNOBSERVED if are_levels else ~np.isnan(first)))
        return (block, values) if observed else None, Coverage(in_area, observed)


def box_of(block: Window) -> shapely.Polygon:
    (top, bottom), (left, right) = block.toranges()
    return shapely.box(left, top, right, bottom)


def rasterize_in(shapes: Any, block: Window) -> NDArray[np.bool_]:
    """Which of a block's pixels lie under a geometry, or an array of them, given in pixels."""
    inside = shapely.clip_by_rect(shapes, *box_of(block).bounds)
    return rasterize(inside, (block.height, block.width), Affine.translation(block.col_off, block.row_off))
