"""Writing a result raster a cell at a time."""

from pathlib import Path
from typing import Any

import rasterio
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.windows import Window

from ..imagery.grid import Grid


class CellRaster:
    """A compressed GeoTIFF whose blocks are the cells, so each is encoded once. Unwritten cells take no room."""

    def __init__(self, path: Path, grid: Grid, cell: int, dtype: str, nodata: float) -> None:
        self._path = path
        self._dataset = rasterio.open(
            path, "w+", "GTiff", grid.width, grid.height, 1, grid.crs, grid.transform, dtype, nodata,
            tiled=True, blockxsize=cell, blockysize=cell, compress="deflate", zlevel=1,
            sparse_ok=True, num_threads="all_cpus", bigtiff="if_safer",
        )  # fmt: skip
        self._dataset.set_band_description(1, path.stem)

    def read(self, window: Window) -> NDArray[Any]:
        return self._dataset.read(1, window=window)

    def write(self, window: Window, values: NDArray[Any]) -> None:
        self._dataset.write(values[None], window=window)

    def finish(self) -> None:
        """Add overviews, and read the last one back: GDAL is silent when the end of a file fails to be written."""
        side = max(self._dataset.shape)
        factors = [4**level for level in range(1, 16) if level == 1 or side > 128 * 4**level]
        # With overview blocks as large as a cell, GDAL takes ten times as long, in memory that grows with the scene.
        with rasterio.Env(GDAL_TIFF_OVR_BLOCKSIZE=128, ZLEVEL_OVERVIEW=1):
            self._dataset.build_overviews(factors, Resampling.nearest)
        self.close()
        with rasterio.open(self._path, overview_level=len(factors) - 1) as smallest:
            smallest.read()

    def close(self) -> None:
        self._dataset.close()
