"""One item as a layer of a mosaic: all its bands on a block, and where they show the ground."""

from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.enums import Resampling
from rasterio.windows import Window
from scipy import ndimage

from ..geo.grid import Grid
from ..geo.shapes import reproject
from ..plan import ATMOSPHERE
from ..scenes.masks import SCHEMES
from ..scenes.pixels import Pixels, shared_ground
from ..scenes.sensors.sentinel2 import OFFSET
from .access import Access
from .assets import AssetBand
from .baseline import SCALE, may_have_offset, sentinel2_offset
from .items import Item
from .reading import AssetReader

MARGIN = 6
"""Pixels around a cloud that are filled too. It is wider than the margin that a run hides."""


@dataclass(frozen=True)
class Cover:
    """What a cloud mask says of a block."""

    codes: NDArray[Any]
    clear: NDArray[np.bool_]


class ItemLayer(ExitStack):
    """`has_offset` is what the analyst says of Sentinel-2's +1000."""

    def __init__(self, item: Item, access: Access, pool: Executor, has_offset: bool | None = None) -> None:
        super().__init__()
        self.item, self._pool, self._has_offset = item, pool, has_offset
        self._readers = [self.enter_context(AssetReader(item, asset, access)) for asset in item.imagery]
        self._mask = self.enter_context(AssetReader(item, item.mask, access)) if item.mask else None
        self._offset: float | None = None

    @cached_property
    def grid(self) -> Grid:
        """That of the finest band."""
        return max(self._pool.map(lambda reader: reader.header.grid, self._readers), key=lambda grid: grid.width)

    @property
    def dtype(self) -> str:
        return self._readers[0].header.dtype

    @property
    def bands(self) -> list[AssetBand]:
        """How `read` encodes them. Sentinel-2 always gets its +1000, so that every date is stored alike."""
        bands = [band for reader in self._readers for band in reader.header.bands]
        if may_have_offset(self.item, self.dtype):
            return [replace(band, scale=SCALE, offset=-OFFSET) for band in bands]
        return bands

    def ground(self, crs: CRS | None) -> shapely.Geometry:
        """What its files span. The item's own footprint is only a sketch."""
        return reproject(self.grid.footprint, self.grid.crs, crs)

    def read(self, grid: Grid) -> Pixels:
        smooth = Resampling.bilinear if self.item.radar else Resampling.cubic  # cubic rings below 0 by bright targets
        parts = list(self._pool.map(lambda reader: reader.read(grid, smooth), self._readers))
        values = np.concatenate([part.values for part in parts], dtype=np.float32)
        valid = shared_ground(
            [part for part, reader in zip(parts, self._readers, strict=True) if _shows_ground(reader)]
        )
        if valid.any() and may_have_offset(self.item, self.dtype):
            values += round((self._own_offset(grid) + OFFSET) / SCALE)
        return Pixels(values, valid)

    def cover(self, grid: Grid) -> Cover:
        if not self._mask:
            return Cover(np.zeros(grid.shape, np.uint8), np.ones(grid.shape, bool))
        wider = grid.crop(Window(-MARGIN, -MARGIN, grid.width + 2 * MARGIN, grid.height + 2 * MARGIN))
        codes = self._mask.read(wider)
        cloud = SCHEMES[self._mask.asset.bands[0].name].hides(codes.values) & codes.valid
        inner = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
        return Cover(codes.values[0][inner], ~ndimage.maximum_filter(cloud, 2 * MARGIN + 1)[inner])

    def _own_offset(self, block: Grid) -> float:
        if self._has_offset is not None:
            return -OFFSET * self._has_offset
        if self._offset is None:
            self._offset = sentinel2_offset(self.item, lambda: self._dark_band(block))
        return self._offset

    def _dark_band(self, block: Grid) -> Pixels:
        """All of the scene if a small overview shows it, so that the answer does not hang on the area."""
        reader = next((own for own in self._readers if own.asset.bands[:1] and own.asset.bands[0].name == "blue"), None)
        reader = reader or self._readers[0]
        overviews = reader.header.overviews
        return reader.read(reader.header.grid.coarser(overviews[-1]) if overviews else block)


def _shows_ground(reader: AssetReader) -> bool:
    """The bands that measure the air can be 0 over clear water."""
    return not all(band.name in ATMOSPHERE for band in reader.header.bands) or len(reader.item.imagery) == 1
