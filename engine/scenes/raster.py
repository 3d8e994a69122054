"""One raster file: where it lies, which of its pixels are real, and reading them onto any grid."""

import math
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import RasterioError
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window
from scipy import ndimage

from ...errors import TerraDeltaError
from ..geo.grid import PICTURE, Grid, is_upright_box, sample_windows
from ..geo.shapes import parse_crs
from ..job import Blank, NoData
from .collar import Collar, is_marker
from .decoding import Decoder, Request
from .netcdf import transform_of
from .part_names import JOINED
from .parts import joining_vrt
from .pixels import Pixels
from .resample import remap, resample

CACHE_BYTES = 64 * 2**20
"""GDAL's block cache, which otherwise grows to a twentieth of the computer's memory."""
CORNERS_AND_MIDDLE = 5
"""Control points that a maker puts in raw imagery. They know nothing of the terrain."""


class Raster:
    """An open file that any thread may read. A palette reads as three bands; transparency is not a band.

    `classes` marks a file of codes, such as a cloud mask, whose values are neither blended nor interpreted.
    """

    def __init__(self, path: str, crs: str | None = None, nodata: Sequence[NoData] = (), classes: bool = False) -> None:
        self.path, self.classes = path, classes
        options = {"OVERVIEW_LEVEL": "NONE"} if _has_stale_overviews(path) else {}
        self.decoder = Decoder(partial(open_dataset, path, crs, **options))
        self.dataset = open_dataset(path, crs) if options else self.decoder.dataset  # which lose the bands' names
        self._collars: dict[tuple[int, ...], Collar] = {}
        self.grid = self._place(crs)
        tagged = {value for value in self.dataset.nodatavals if value is not None}
        self._nodata = [value for value in (*nodata, *tagged) if not isinstance(value, Blank)]
        self._blanks = [own for own in nodata if isinstance(own, Blank) and {*own.bands} <= {*self.dataset.indexes}]
        self._has_mask_band = self.dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
        structure = self.dataset.tags(ns="IMAGE_STRUCTURE")
        self.lossy = self.dataset.driver == "JPEG" or "JPEG" in structure.get("COMPRESSION", "")
        self.palette = None if classes else self._read_palette()
        is_negative = "MINISWHITE" in structure and self.dataset.dtypes[0].startswith("uint") and not classes
        self._black = _largest_value(self.dataset) if is_negative and self.palette is None else None
        """In a scan that stores white as 0."""
        self._alpha = None if classes else self._find_alpha()
        self.indexes = [1, 2, 3] if self.palette is not None else list(self.dataset.indexes)
        if self._alpha:
            self.indexes.remove(self._alpha)

    def close(self) -> None:
        self.decoder.close()
        self.dataset.close()

    def strip_bytes(self) -> int:
        """Bytes in one row, if the file can only be decoded in whole rows."""
        return self.decoder.striped * self.grid.width * sum(np.dtype(dtype).itemsize for dtype in self.dataset.dtypes)

    def read(self, indexes: Sequence[int], grid: Grid, classes: bool = False, nearest: bool = False) -> Pixels:
        """The bands on `grid`, resampled unless its pixels are the file's own.

        With `nearest`, pixels are picked and not blended. So are `classes`, codes in which no collar is looked for.
        """
        classes |= self.classes
        nearest |= classes
        own = self.grid.facing(grid)
        if own is None:
            return self._read_across_edge(indexes, grid, classes, nearest)
        mesh = own.locate(grid)
        corner = mesh[:, 0, 0].round()
        direct = is_upright_box(mesh, *corner, *(corner + grid.shape[::-1]))

        scale = min(np.nan_to_num(math.dist(mesh[:, 0, 0], mesh[:, 0, 4])) / grid.width, 1e6)
        step = max(int(scale / 2), 1)  # GDAL shrinks far finer imagery first, from overviews where it can
        window = self._window_around(mesh.round() if direct else mesh, 0 if direct else 2 * max(scale, 1) + 1, step)
        if window is None:
            return Pixels(np.zeros((len(indexes), *grid.shape), self.dataset.dtypes[0]), np.zeros(grid.shape, bool))

        pixels = self._read_window(indexes, window, step, classes)
        if direct:
            left, top = window.col_off - int(corner[0]), window.row_off - int(corner[1])
            margins = ((top, grid.height - top - window.height), (left, grid.width - left - window.width))
            if not np.any(margins):
                return pixels
            return Pixels(np.pad(pixels.values, ((0, 0), *margins)), np.pad(pixels.valid, margins))
        height, width = pixels.valid.shape
        transform = own.crop(window).transform @ Affine.scale(window.width / width, window.height / height)
        return resample(pixels, Grid(self.grid.crs, transform, width, height), grid, nearest)

    def _read_across_edge(self, indexes: Sequence[int], grid: Grid, classes: bool, nearest: bool) -> Pixels:
        """Pixel by pixel, for a grid that 180° divides in the file's coordinates, or that holds a pole."""
        places = self.grid.locate_pixels(grid)
        coarser = np.nan_to_num(grid.pixel_area() / self.grid.pixel_area())  # beyond a pole, there is no area
        step = max(int(math.sqrt(coarser) / 2), 1)
        inside = (places >= 0).all(axis=0) & (places[0] <= self.grid.width) & (places[1] <= self.grid.height)
        west = places[0] < self.grid.width / 2
        values, valid = np.zeros((len(indexes), *grid.shape), self.dataset.dtypes[0]), np.zeros(grid.shape, bool)
        for side in (inside & west, inside & ~west):
            if side.any() and (window := self._window_around(places[:, side], 3 * step, step)):
                corner = np.reshape([window.col_off, window.row_off], (2, 1, 1))
                within = np.where(side, (places - corner) / step - 0.5, 0).clip(0)
                pixels = remap(self._read_window(indexes, window, step, classes), within, nearest)
                values, valid = np.where(side, pixels.values, values), np.where(side, pixels.valid, valid)
        return Pixels(values, valid)

    def _window_around(self, points: NDArray[np.float64], margin: float, step: int = 1) -> Window | None:
        """The file's pixels within `margin` of the points' bounds; None if there are none."""
        if not np.isfinite(points).all():
            return None
        points = points.reshape(2, -1)
        size = (self.grid.width, self.grid.height)
        left, top = np.clip(np.floor((points.min(1) - margin) / step) * step, 0, size).astype(int).tolist()
        right, bottom = np.clip(np.ceil((points.max(1) + margin) / step) * step, 0, size).astype(int).tolist()
        return Window(left, top, right - left, bottom - top) if right > left and bottom > top else None

    def _read_window(self, indexes: Sequence[int], window: Window, step: int, classes: bool) -> Pixels:
        values = self._decode([1] if self.palette is not None else indexes, window, step, classes)
        valid = np.isfinite(values).all(axis=0) if classes else ~is_marker(values)
        if step > 1 and not (classes or valid.all()):  # GDAL has averaged the markers into the pixels beside them
            valid = ndimage.minimum_filter(valid, 3)
        for nodata in self._nodata:
            # Real pixels reach the ends of the range in one band; other values are only ever markers.
            matches = values == nodata
            valid &= ~(matches.all(axis=0) if nodata in (0, 255) else matches.any(axis=0))
        for blank in self._blanks:
            judged = self._decode(blank.bands, window, step, classes) if blank.bands else values
            least, most = np.reshape([blank.least, blank.most], (2, -1, 1, 1))
            valid &= ~((judged >= least) & (judged <= most)).all(axis=0)
        if self._has_mask_band:
            valid &= self._decode([1], window, step, mask=True)[0] > 0
        if self._alpha:
            valid &= self._decode([self._alpha], window, step, classes=True)[0] > 0
        if self.palette is not None:
            valid &= self.palette[3][values[0]] > 0
            values = self.palette[np.array(indexes) - 1][:, values[0]]
        elif not classes:
            valid &= ~self._collar(tuple(indexes)).find(values, valid, window, step)
        if self._black:
            values = self._black - values
        if not valid.all():
            np.copyto(values, 0, where=~valid)
        return Pixels(values, valid)

    def _collar(self, indexes: tuple[int, ...]) -> Collar:
        return self._collars.setdefault(indexes, Collar(partial(self._decode, indexes), self.grid.shape, self.lossy))

    def _decode(
        self, indexes: Sequence[int], window: Window, step: int = 1, classes: bool = False, mask: bool = False
    ) -> NDArray[Any]:
        blends = step > 1 and not (classes or mask or self.palette is not None)
        request = Request(tuple(indexes), step, Resampling.average if blends else Resampling.nearest, mask)
        try:
            return self.decoder.read(request, window)
        except RasterioError as error:
            raise damaged(self.path) from error

    def _place(self, crs: str | None) -> Grid:
        dataset = self.dataset
        source = dataset.src_dataset if isinstance(dataset, WarpedVRT) else dataset
        if source.rpcs and _is_unplaced(source) and len(source.gcps[0]) <= CORNERS_AND_MIDDLE:
            raise TerraDeltaError("{path} is not orthorectified; warp it onto a map grid first.", path=self.path)
        if _is_unplaced(dataset):
            return Grid(None, PICTURE, dataset.width, dataset.height)
        if not (crs or dataset.crs) and os.path.isfile(beside := Path(self.path).with_suffix(".prj")):
            crs = beside.read_text(encoding="utf-8-sig", errors="replace")  # GDAL reads it for few formats
        if not (crs or dataset.crs):
            raise TerraDeltaError(
                "{path} has coordinates but no CRS; set the layer's CRS, or give one.", path=self.path
            )
        grid = Grid(parse_crs(crs) if crs else dataset.crs, transform_of(dataset), dataset.width, dataset.height)
        if not grid.pixel_area() > 0:
            raise TerraDeltaError(
                "The coordinates of {path} are impossible in its CRS; set the right CRS.", path=self.path
            )
        return grid

    def _read_palette(self) -> NDArray[np.uint8] | None:
        """Red, green, blue and opacity (4, codes)."""
        if self.dataset.colorinterp[0] != ColorInterp.palette:
            return None
        colours = self.dataset.colormap(1)
        table = np.zeros((4, np.iinfo(self.dataset.dtypes[0]).max + 1), np.uint8)
        table[:, list(colours)] = np.transpose(list(colours.values()))
        return table

    def _find_alpha(self) -> int | None:
        """The transparency band, known by its values: GDAL tags near-infrared as alpha, and masks go untagged."""
        dataset = self.dataset
        tagged = ColorInterp.alpha in dataset.colorinterp
        if dataset.count < 2 or not (tagged or dataset.count in (2, 4)):
            return None
        index: int = dataset.colorinterp.index(ColorInterp.alpha) + 1 if tagged else dataset.count
        sample = np.concatenate([self._decode([index], window).ravel() for window in sample_windows(self.grid, 3, 64)])
        shown = sample[(sample > 0) & ~np.isin(sample, self._nodata)]
        if not shown.size:
            return index if tagged else None
        opaque = shown.max()
        return index if (tagged or opaque in (1, 255, 65535)) and np.mean(shown == opaque) > 0.7 else None


def open_dataset(path: str, given_crs: str | None = None, **options: str) -> Any:
    try:
        dataset = rasterio.open(joining_vrt(path) if path.startswith(JOINED) else path, **options)
    except RasterioError as error:
        if not os.path.exists(path) and ":" not in path[2:] and not path.startswith(("/vsi", "<")):
            raise TerraDeltaError("{path} does not exist; check the path.", path=path) from error
        if path.lower().endswith(".pdf"):  # rasterio's GDAL only writes it
            raise TerraDeltaError(
                "{path} is a PDF, which cannot be read here; save it as a GeoTIFF, in QGIS with Export > Save As.",
                path=path,
            ) from error
        raise TerraDeltaError(
            "{path} cannot be opened as a raster; check that it is whole and in reach, or save it as a GeoTIFF.",
            path=path,
        ) from error
    if not dataset.count:
        raise TerraDeltaError(
            "{path} holds several rasters; name one of: {names}.", path=path, names=", ".join(dataset.subdatasets[:6])
        )
    if "complex" in dataset.dtypes[0]:
        raise TerraDeltaError("{path} holds complex numbers; convert it to amplitude first.", path=path)
    control_points, crs = dataset.gcps
    if not (control_points and (crs or given_crs) and dataset.transform.is_identity):
        return dataset
    for places in ([(own.col, own.row) for own in control_points], [(own.x, own.y) for own in control_points]):
        if np.linalg.matrix_rank(np.subtract(places, places[0]), rtol=1e-9) < 2:
            raise TerraDeltaError("The control points of {path} lie in one line; georeference it again.", path=path)
    return WarpedVRT(dataset, src_crs=crs or parse_crs(str(given_crs)))


def damaged(path: str) -> TerraDeltaError:
    return TerraDeltaError(
        "Part of {path} cannot be read: it is cut short, damaged or out of reach. Get a fresh copy.", path=path
    )


def _largest_value(dataset: Any) -> int:
    return int(2 ** int(dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS", np.iinfo(dataset.dtypes[0]).bits)) - 1)


def _is_unplaced(dataset: Any) -> bool:
    return bool(dataset.transform.is_identity or (dataset.transform == PICTURE and not dataset.crs))


def _has_stale_overviews(path: str) -> bool:
    """They would show whatever the file held before it was written again."""
    beside = f"{path}.ovr"
    return os.path.isfile(beside) and os.path.isfile(path) and os.path.getmtime(beside) < os.path.getmtime(path)
