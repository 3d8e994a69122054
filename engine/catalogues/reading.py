"""Reading windows of an asset onto any grid, under a signature that may run out meanwhile."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, Resampling
from rasterio.errors import RasterioError
from rasterio.vrt import WarpedVRT
from rasterio.warp import reproject

from ...errors import TerraDeltaError
from ..geo.grid import Grid
from ..scenes.pixels import Pixels
from .access import Access
from .assets import Asset, AssetBand
from .items import Item

_Result = TypeVar("_Result")
TRIES, UNSIGNED_TRIES = 3, 2
"""A signed asset gets one more, since other threads may use up its new signature."""


@dataclass(frozen=True)
class Header:
    grid: Grid
    dtype: str
    bands: list[AssetBand]
    """As the item describes them, and where it does not, as the file does."""
    overviews: list[int]


class AssetReader(ExitStack):
    """For one thread at a time. It opens the file on first use, and again under each new signature."""

    def __init__(self, item: Item, asset: Asset, access: Access) -> None:
        super().__init__()
        self.item, self.asset, self._access = item, asset, access
        self._opened: tuple[str, int] | None = None
        self._dataset: Any = None
        self._header: Header | None = None

    @property
    def header(self) -> Header:
        self._header = self._header or self._attempt(self._describe)
        return self._header

    def read(self, grid: Grid, resampling: Resampling = Resampling.nearest) -> Pixels:
        """The stored values, from the coarsest overview that is fine enough."""
        shrink = (grid.pixel_area() / self.header.grid.pixel_area()) ** 0.5
        fine_enough = sum(factor <= 1.01 * shrink for factor in self.header.overviews)
        return self._attempt(lambda dataset: self._warp(dataset, grid, resampling), fine_enough - 1)

    def _warp(self, dataset: Any, grid: Grid, resampling: Resampling) -> Pixels:
        nodata = next(value for value in (dataset.nodata, self.asset.nodata, 0) if value is not None)
        values = np.zeros((len(self.header.bands), *grid.shape), self.header.dtype)
        reproject(
            rasterio.band(dataset, [band.index for band in self.header.bands]), values, resampling=resampling,
            src_nodata=nodata, dst_nodata=nodata, dst_crs=grid.crs, dst_transform=grid.transform,
        )  # fmt: skip
        valid = np.isfinite(values).all(axis=0) & (values != nodata).any(axis=0)
        return Pixels(np.nan_to_num(values), valid)

    def _describe(self, dataset: Any) -> Header:
        if not _crs_of(dataset):
            raise TerraDeltaError("The imagery of {item} has no coordinates; choose another.", item=self.item.id)
        shown = [index for index in dataset.indexes if dataset.colorinterp[index - 1] != ColorInterp.alpha]
        described = self.asset.bands or [AssetBand(dataset.descriptions[index - 1] or "", index) for index in shown]
        if max(band.index for band in described) > dataset.count:
            raise TerraDeltaError("{item} describes more bands than its file has; choose another.", item=self.item.id)
        bands = [
            band
            if band.scale
            else AssetBand(band.name, band.index, dataset.scales[band.index - 1], dataset.offsets[band.index - 1])
            for band in described
        ]
        with WarpedVRT(dataset, _crs_of(dataset)) as upright:  # radar may be placed by control points alone
            placed = upright if dataset.transform.is_identity or dataset.transform.b else dataset
            grid = Grid(placed.crs, placed.transform, placed.width, placed.height)
        return Header(grid, dataset.dtypes[0], bands, dataset.overviews(1))

    def _attempt(self, work: Callable[[Any], _Result], overview: int = -1) -> _Result:
        for tried in range(TRIES):
            if tried and not self._access.renew(self.item, self.asset) and tried >= UNSIGNED_TRIES:
                break
            try:
                return self._with_dataset(work, overview)
            except RasterioError:
                self._opened = None
        raise TerraDeltaError(
            "{href} cannot be read. Check the connection; if its catalogue needs an account, give your keys as "
            "the manual says under “Finding imagery”, or choose another catalogue.",
            href=self.asset.href,
        )

    def _with_dataset(self, work: Callable[[Any], _Result], overview: int) -> _Result:
        path, options = self._access.locate(self.item, self.asset)
        with rasterio.Env(**options):
            if self._opened != (path, overview):
                self.close()
                # One driver only: a VRT under an image's name could send GDAL anywhere.
                driver = "JP2OpenJPEG" if self.asset.jpeg2000 else "GTiff"
                level = {"overview_level": overview} if overview >= 0 else {}
                self._dataset = rasterio.open(path, driver=driver, **level)
                self.callback(self._dataset.close)
                self._opened = (path, overview)
            return work(self._dataset)


def _crs_of(dataset: Any) -> Any:
    return dataset.crs or dataset.gcps[1]
