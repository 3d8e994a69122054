"""Reading a scene's pixels onto any grid."""

import math
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from typing import Self

import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.windows import Window

from ..geo.grid import Grid
from ..geo.shapes import clip_area, rasterize, reproject
from ..geo.wrapping import intersect, nearest_turn
from ..job import TILE, NoData
from ..plan import Mask, Scene, Screen
from .clouds.finder import CloudFinder
from .decibels import to_decibels
from .fields import field_on, torn
from .light import possible
from .masks import hidden_by
from .pixels import Pixels, shared_ground
from .radiometry import normalise
from .raster import CACHE_BYTES, Raster
from .resample import remap

MOST_BLOCK_BYTES = 400 * 2**20
"""The memory that decoded blocks may take."""
MOST_STRIP_BYTES = 160 * 2**20
"""The memory that decoded strips may take. More go to a temporary file."""


class OpenFiles(ExitStack):
    """The rasters that a job reads. Each is opened once, on first use, and all close on leaving."""

    def __init__(self, cache_bytes: int = CACHE_BYTES) -> None:
        super().__init__()
        self.cache_bytes = cache_bytes

    def __enter__(self) -> Self:
        self._rasters: dict[tuple[object, ...], Raster] = {}
        self._finders: dict[str, CloudFinder] = {}
        self._opening = threading.Lock()
        self.enter_context(rasterio.Env(GDAL_CACHEMAX=self.cache_bytes, GDAL_HTTP_TIMEOUT=60, GDAL_HTTP_MAX_RETRY=2))
        self.enter_context(rasterio.Env(CPL_VSIL_GZIP_WRITE_PROPERTIES=False))  # no files beside an archive
        self.enter_context(rasterio.Env(CPL_VSIL_CURL_NON_CACHED="/vsi"))  # or the next job would miss a replaced file
        return self

    def raster(self, path: str, crs: str | None = None, nodata: Sequence[NoData] = (), classes: bool = False) -> Raster:
        key = (path, crs, classes, *map(repr, nodata))
        with self._opening:
            if key not in self._rasters:
                self._rasters[key] = Raster(path, crs, nodata, classes)
                self.callback(self._rasters[key].close)
            return self._rasters[key]

    def cloud_finder(self, screens: list[Screen]) -> CloudFinder:
        """One for all the readers of a scene, as it remembers what it has found."""
        if (key := repr(screens)) not in self._finders:
            self._finders[key] = CloudFinder(screens, self.raster)
        return self._finders[key]


class SceneReader:
    """Any thread may read. With `nearest`, coarser bands are enlarged by repeating their pixels.

    The scene's shift counts pixels of the `working` grid, or else of whichever grid is read. Finding clouds'
    `shadows` takes a look all around, which a mere sample can do without.
    """

    def __init__(
        self, scene: Scene, files: OpenFiles, nearest: bool = False, working: Grid | None = None, shadows: bool = True
    ) -> None:
        self.scene, self._files, self._nearest, self._working = scene, files, nearest, working
        self.rasters = {band.file: files.raster(band.file, scene.crs, scene.nodata) for band in scene.bands}
        self.grid = max((raster.grid for raster in self.rasters.values()), key=lambda grid: grid.width)
        """That of the finest band."""
        self._masks = [(mask, self._mask_raster(mask)) for mask in scene.masks]
        self._clouds = files.cloud_finder(scene.screens) if scene.screens else None
        self._shadows = shadows
        self._hidden = (
            clip_area(scene.hidden, self.grid.footprint, self.grid.crs) if scene.hidden else shapely.Polygon()
        )

    def read(self, grid: Grid) -> Pixels:
        """The bands on `grid`, corrected, and not valid where a file has no data or the ground is hidden."""
        scene, pixels = self.scene, self._read_aligned(grid)
        values = pixels.values
        if scene.tone:
            values = normalise(values, scene.tone, field_on(scene.tone_field, grid) if scene.tone_field else None)
        if scene.grey:
            values = np.broadcast_to(values.mean(axis=0).astype(values.dtype), values.shape)
        return Pixels(values, pixels.valid)

    def _read_aligned(self, grid: Grid) -> Pixels:
        shifts = np.reshape(self.scene.shift, (2, 1, 1))
        if self.scene.shift_field:
            shifts = field_on(self.scene.shift_field, grid, shifts)
        if self._working and self._working.transform.a != grid.transform.a:
            shifts = shifts * (self._working.transform.a / grid.transform.a)
        if shifts.size == 2:
            return self._read_observed(grid.shifted(*shifts.ravel().tolist()))
        whole, places = ~torn(shifts), shifts
        places[0] += np.arange(grid.width, dtype=np.float32)
        places[1] += np.arange(grid.height, dtype=np.float32)[:, None]
        start, stop = np.floor(places.min(axis=(1, 2))) - 2, np.ceil(places.max(axis=(1, 2))) + 3
        places -= start[:, None, None]
        pixels = remap(self._read_observed(grid.crop(Window(*start.tolist(), *(stop - start).tolist()))), places)
        return Pixels(pixels.values, pixels.valid & whole)

    def _read_observed(self, grid: Grid) -> Pixels:
        if self.scene.rotation:
            grid = replace(grid, transform=Affine(*self.scene.rotation) @ grid.transform)
        pixels = self._read_bands(grid)
        values, valid = pixels.values, pixels.valid
        for mask, raster in self._masks:
            valid &= ~hidden_by(mask, raster, grid)
        if self._clouds:
            valid &= ~self._clouds.hidden(grid, self._shadows)
        if not self._hidden.is_empty:
            own = self.grid.crs
            near = intersect(self._hidden, reproject(grid.footprint, grid.crs, own).envelope, own)
            hidden = nearest_turn(reproject(near, own, grid.crs), grid.middle[0], grid.crs)
            valid &= ~rasterize(hidden, grid.shape, grid.transform)
        return Pixels(values, valid)

    def _read_bands(self, grid: Grid) -> Pixels:
        bands = self.scene.bands
        by_file = groupby(bands, key=lambda band: band.file)
        parts = [
            self.rasters[file].read([band.index for band in own], grid, nearest=self._nearest) for file, own in by_file
        ]
        values = parts[0].values if len(parts) == 1 else np.concatenate([part.values for part in parts])
        # Bytes are display values already, whatever physical unit their tags map them to.
        physical = values.dtype != np.uint8 or self.scene.reflectance
        if physical and any(band.scale != 1 or band.offset for band in bands):
            scale, offset = np.array([(band.scale, band.offset) for band in bands], np.float32).T[..., None, None]
            values = values * scale
            values += offset
        if any(band.decibels for band in bands):
            values = to_decibels(values, bands)
        pixels = Pixels(values, shared_ground(parts))
        return Pixels(values, possible(pixels, bands)) if self.scene.reflectance else pixels

    def _mask_raster(self, mask: Mask) -> Raster:
        return self.rasters.get(mask.file) or self._files.raster(mask.file, mask.crs, classes=True)


def coarsest_pixels(scenes: Iterable[Scene], files: OpenFiles) -> float:
    """In metres; 0 for plain pictures."""
    return max(SceneReader(scene, files).grid.pixel_size() or 0 for scene in scenes)


def cache_strips(readers: Iterable[SceneReader], grid: Grid, usual: int = CACHE_BYTES) -> None:
    """Keep two rows of tiles of any file that decodes in whole rows, or each tile would decode them again."""
    rasters = {raster for reader in readers for raster in reader.rasters.values()}
    striped = {raster for raster in rasters if raster.strip_bytes()}
    rows = {raster: 2 * TILE * math.sqrt(grid.pixel_area() / raster.grid.pixel_area()) for raster in striped}
    needed = sum(raster.strip_bytes() * min(own, raster.grid.height) for raster, own in rows.items())
    cache = usual + needed
    if needed > MOST_STRIP_BYTES:
        for raster, own in rows.items():
            raster.decoder.spool(math.ceil(1.25 * own))
        cache = usual / 4 if striped == rasters else usual  # a spooled strip is never asked for again
    _set_cache(int(cache))


def cache_blocks(readers: Iterable[SceneReader]) -> None:
    """Keep the blocks under one row of tiles for the next, if they fit. It pays where decoding is most of the work."""
    needed = 0
    rasters = {raster for reader in readers for raster in reader.rasters.values()}
    for raster in (raster for raster in rasters if not (raster.strip_bytes() or raster.decoder.keeps_blocks)):
        dataset, side = raster.dataset, raster.dataset.block_shapes[0][0]
        rows = min((math.ceil(TILE / side) + 1) * side, dataset.height)
        needed += rows * dataset.width * sum(np.dtype(dtype).itemsize for dtype in dataset.dtypes)
    if needed <= MOST_BLOCK_BYTES:
        _set_cache(rasterio.env.get_gdal_config("GDAL_CACHEMAX") + needed)


def _set_cache(size: int) -> None:
    """In rasterio's environment too, where this thread has one: that is applied anew each time that a file opens."""
    rasterio.env.set_gdal_config("GDAL_CACHEMAX", size)
    if rasterio.env.hasenv():
        rasterio.env.setenv(GDAL_CACHEMAX=size)
