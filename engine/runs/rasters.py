"""Writing and reading a result raster a block at a time."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import reduce
from html import escape
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

from ...models.legends import rgb_of
from ..geo.grid import Grid
from ..scenes.raster import CACHE_BYTES
from ..tiles.packing import STEPS, Levels
from .encoding import EncodedBlock, Encoding
from .tiff import REDUCTION, TiffFile

NOT_OBSERVED, NO_VALUE = 255, -1
"""The nodata of rasters of codes, and of rasters of values from 0 to 1."""
CODES, VALUES = ("uint8", NOT_OBSERVED), ("float32", NO_VALUE)
"""The data type and nodata of each."""
GRADES = "uint8", 0
"""Those of a raster of burn severity."""


class BlockRaster:
    """A compressed GeoTIFF whose blocks are the blocks, so each is encoded once. Unwritten blocks take no room.

    One thread writes. `classes` gives the codes from `first` on their names and colours,
    and `scale` is what a stored 1 stands for.
    """

    def __init__(
        self,
        path: Path,
        grid: Grid,
        block: int,
        dtype: str,
        nodata: float,
        files: ExitStack,
        bands: Sequence[str] = (),
        classes: dict[str, str] | None = None,
        first: int = 1,
        scale: float = 1,
    ) -> None:
        names = tuple(bands) or (path.stem,)
        with rasterio.open(
            path, "w", "GTiff", grid.width, grid.height, len(names), grid.crs, grid.transform, dtype, nodata,
            tiled=True, blockxsize=block, blockysize=block, compress="deflate", interleave="band",
            sparse_ok=True, bigtiff="if_safer", photometric="minisblack",
        ) as empty:  # fmt: skip
            empty.descriptions = names
            if scale != 1:
                empty.scales = [scale] * len(names)
            if classes:
                _name_codes(path, empty, classes, first)
        rasterio.open(path).close()  # GDAL is silent when the end of a file fails to be written
        self._file = TiffFile(path, overview_factors(max(grid.shape)), nodata, files)
        self._block, self._dtype = block, dtype
        self._encode = Encoding(block, dtype, nodata)

    def add(self, block: EncodedBlock) -> None:
        key = block.window.row_off // self._block, block.window.col_off // self._block
        for level, tile in zip(self._file.levels, block.tiles, strict=False):
            level.put(key, tile)
        for level in self._file.levels[len(block.tiles) :]:
            level.draw(block.window, block.reduced, REDUCTION ** len(block.tiles))

    def write(self, block: Window, values: NDArray[Any]) -> None:
        self.add(self._encode(block, values))

    def erase(self, window: Window, where: NDArray[np.bool_]) -> None:
        """Set some pixels of any window to 0."""
        for level in self._file.levels:
            level.draw(window, np.zeros((1, *where.shape), self._dtype), where=where)

    def finish(self) -> None:
        self._file.finish()


def _name_codes(path: Path, dataset: Any, classes: dict[str, str], first: int) -> None:
    """A GeoTIFF keeps the names in a file beside it."""
    dataset.write_colormap(1, {code: (*rgb_of(colour), 255) for code, colour in enumerate(classes.values(), first)})
    names = "".join(f"<Category>{escape(name)}</Category>" for name in ("",) * first + tuple(classes))
    band = f'<PAMRasterBand band="1"><CategoryNames>{names}</CategoryNames></PAMRasterBand>'
    Path(f"{path}.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>", encoding="utf-8")


def top_codes(scores: Levels) -> NDArray[np.uint8]:
    """Which of the scores (choices, height, width) is highest, counted from 1."""
    codes, highest = np.ones(scores.shape[1:], np.uint8), scores[0]
    for code, score in enumerate(scores[1:], 2):  # argmax takes many times as long across planes
        np.maximum(codes, (score > highest) * np.uint8(code), out=codes)
        highest = np.maximum(highest, score)
    codes[scores[0] > STEPS] = NOT_OBSERVED
    return codes


def small_cache() -> rasterio.Env:
    """For a pass over a run's rasters."""
    return rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES)


def overview_factors(side: int) -> list[int]:
    return [REDUCTION**level for level in range(1, 16) if level == 1 or side > 128 * REDUCTION**level]


class StoredRaster:
    """A finished result raster, which closes with `files`."""

    def __init__(self, path: Path, files: ExitStack) -> None:
        self.dataset = file = files.enter_context(rasterio.open(path))
        self.grid = Grid(file.crs, file.transform, file.width, file.height)
        self.block: int = file.block_shapes[0][0]

    def read(self, window: Window) -> NDArray[Any]:
        """The first band; values from 0 to 1 are NaN where there are none."""
        values = self.dataset.read(1, window=window)
        if values.dtype.kind == "f":
            np.putmask(values, values == NO_VALUE, np.nan)
        return values

    def windows(self) -> Iterator[Window]:
        """The blocks that were written, in reading order."""
        for row, column in product(*(range(-(-side // self.block)) for side in self.grid.shape)):
            if self.dataset.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", bidx=1):
                yield self.dataset.block_window(1, row, column)


def join_values(paths: list[Path], out: Path) -> None:
    """Rasters of values on one grid become one, in which each fills the gaps of those before it."""
    if len(paths) == 1:
        paths[0].replace(out)
        return
    with ExitStack() as files:
        first, *_ = parts = [StoredRaster(path, files) for path in paths]
        joined = BlockRaster(out, first.grid, first.block, *VALUES, files, first.dataset.descriptions)
        for window in sorted({window for part in parts for window in part.windows()}, key=Window.toranges):
            layers = (part.dataset.read(window=window) for part in parts)
            joined.write(window, reduce(lambda top, under: np.where(top == NO_VALUE, under, top), layers))
        joined.finish()
