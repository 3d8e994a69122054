"""Filling an empty GeoTIFF with tiles that any thread may have compressed, and adding its overviews on the way.

GDAL compresses three to fifteen times more slowly than ISA-L, and decodes the whole file again to make overviews.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import product, repeat
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from isal import isal_zlib
from numpy.typing import NDArray
from rasterio.windows import Window

from ..tiles.tiling import Key

OVERVIEW_TILE = 128
REDUCTION = 4
"""From each level to the next."""
MOST_OPEN = 8
"""Tiles of one level that are kept uncompressed, in case more is drawn on them."""
GDAL_NODATA = 42113
"""The number of a TIFF tag."""


def compress_tile(values: NDArray[Any], side: int, nodata: float) -> list[bytes]:
    """Each band of a tile, which may end early at the image's edge."""
    if values.shape[1:] != (side, side):
        values, part = np.full((len(values), side, side), nodata, values.dtype), values
        values[:, : part.shape[1], : part.shape[2]] = part
    return [isal_zlib.compress(band.data, 1) for band in np.ascontiguousarray(values)]


class TiffFile:
    """A tiled, deflated file that GDAL has made, with its bands apart and none of its tiles. For one thread."""

    def __init__(self, path: Path, factors: Sequence[int], nodata: float, files: ExitStack) -> None:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            bands, shape, dtype = page.samplesperpixel, (page.imagelength, page.imagewidth), page.dtype
            colours: dict[str, Any] = {"photometric": page.photometric, "colormap": page.colormap}
        self._path, self._file = path, files.enter_context(path.open("r+b"))
        sides = {1: page.tilewidth} | dict.fromkeys(factors, OVERVIEW_TILE)
        self.levels = [
            Level(self._file, shape, factor, np.full((bands, side, side), nodata, dtype))
            for factor, side in sides.items()
        ]
        """The full resolution, and then the overviews."""
        with tifffile.TiffWriter(path, append="force") as tiff:
            for level in self.levels[1:]:
                tiff.write(
                    repeat(b"", level.offsets.size), shape=(bands, *level.shape) if bands > 1 else level.shape,
                    dtype=dtype, tile=(OVERVIEW_TILE, OVERVIEW_TILE), compression="adobe_deflate",
                    planarconfig="separate" if bands > 1 else None, metadata=None, **colours,
                    subfiletype=tifffile.FILETYPE.REDUCEDIMAGE, extratags=[(GDAL_NODATA, "s", 0, str(nodata), False)],
                )  # fmt: skip

    def finish(self) -> None:
        """Tell the file where its tiles are."""
        for level in self.levels:
            level.flush(keeping=0)
        self._file.close()
        with tifffile.TiffFile(self._path, mode="r+") as tiff:
            number = tifffile.DATATYPE.LONG8 if tiff.is_bigtiff else tifffile.DATATYPE.LONG
            for index, level in enumerate(self.levels):
                tags = tiff.pages[index].aspage().tags
                tags["TileOffsets"].overwrite(level.offsets.ravel().tolist(), dtype=number)
                tags["TileByteCounts"].overwrite(level.sizes.ravel().tolist(), dtype=number)


class Level:
    """The image with one pixel in `factor` along each side. Windows are given at full resolution."""

    def __init__(self, file: BinaryIO, shape: tuple[int, int], factor: int, blank: NDArray[Any]) -> None:
        self._file, self._factor, self._blank, self._side = file, factor, blank, blank.shape[-1]
        self.shape = tuple(-(-length // factor) for length in shape)
        counts = len(blank), *(-(-length // self._side) for length in self.shape)
        self.offsets, self.sizes = np.zeros(counts, np.int64), np.zeros(counts, np.int64)
        self._open: dict[Key, NDArray[Any]] = {}

    def put(self, key: Key, bands: list[bytes]) -> None:
        """A whole tile, in the place of its last version if it fits there."""
        self._open.pop(key, None)
        for band, compressed in enumerate(bands):
            index = band, *key
            fits = len(compressed) <= self.sizes[index]
            self.offsets[index] = self._file.seek(self.offsets[index]) if fits else self._file.seek(0, os.SEEK_END)
            self.sizes[index] = self._file.write(compressed)

    def draw(self, window: Window, values: NDArray[Any], step: int = 1, where: NDArray[np.bool_] | None = None) -> None:
        """Set a window's pixels to `values` (bands, height, width): all of them, or those `where` says.

        The values may be only one pixel in `step`, if that divides the factor and the window's offsets.
        """
        cuts = (self._cut(span, step) for span in window.toranges())
        for (row, within_rows, rows), (column, within_columns, columns) in product(*cuts):
            tile = self._opened((row, column))[:, within_rows, within_columns]
            np.copyto(tile, values[:, rows, columns], where=True if where is None else where[rows, columns])
        self.flush(keeping=MOST_OPEN)

    def flush(self, keeping: int) -> None:
        while len(self._open) > keeping:
            key, tile = next(iter(self._open.items()))
            self.put(key, compress_tile(tile, self._side, self._blank.flat[0]))

    def _cut(self, span: tuple[int, int], step: int) -> Iterator[tuple[int, slice, slice]]:
        """For each tile along a side of a window: its number, its pixels, and those of the window that they show."""
        side, factor, origin = self._side, self._factor, int(span[0])
        start, stop = (-(-int(end) // factor) for end in span)
        for number in range(start // side, -(-stop // side)):
            first, last = max(start, number * side), min(stop, (number + 1) * side)
            shown = slice((first * factor - origin) // step, (last * factor - origin) // step, factor // step)
            yield number, slice(first - number * side, last - number * side), shown

    def _opened(self, key: Key) -> NDArray[Any]:
        if key not in self._open:
            self._open[key] = self._blank.copy()
            for band, offset, size in zip(self._open[key], self.offsets[:, *key], self.sizes[:, *key], strict=True):
                if size:
                    self._file.seek(offset)
                    band.ravel()[:] = np.frombuffer(isal_zlib.decompress(self._file.read(size)), band.dtype)
        return self._open[key]
