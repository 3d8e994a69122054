"""A block of a result raster, made ready for its file by any thread of any process."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from .tiff import OVERVIEW_TILE, REDUCTION, compress_tile


@dataclass(frozen=True)
class EncodedBlock:
    window: Window
    tiles: list[list[bytes]]
    """The compressed bands at full resolution, and in the first overview if the block is one tile of that too."""
    reduced: NDArray[Any]
    """(bands, height, width): its pixels in the next overview."""


@dataclass(frozen=True)
class Encoding:
    """How a raster holds its blocks."""

    side: int
    dtype: str
    nodata: float

    def __call__(self, block: Window, values: NDArray[Any]) -> EncodedBlock:
        """NaN becomes nodata."""
        if values.dtype.kind == "f" and np.isnan(values.max()):
            values = np.where(np.isnan(values), self.nodata, values)
        values, tiles = values.astype(self.dtype, copy=False).reshape(-1, *values.shape[-2:]), []
        for side in (self.side, OVERVIEW_TILE) if self.side == REDUCTION * OVERVIEW_TILE else (self.side,):
            tiles.append(compress_tile(values, side, self.nodata))
            values = values[:, ::REDUCTION, ::REDUCTION].copy()
        return EncodedBlock(block, tiles, values)
