"""A few thousand pixels of a product, against which every guess about it is checked."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..geo.grid import Grid, sample_windows
from ..plan import Band
from .product import Layer
from .raster import Raster

SIDE, STRIDE = 96, 3
ENOUGH = 500
"""Pixels with data, below which more patches are read."""

ORIGIN_TAG = "TERRADELTA_ORIGIN"


class Probe:
    """It reads a file only when asked about it, and the same places in each."""

    def __init__(self, layers: list[Layer], open_raster: Callable[[str], Raster]) -> None:
        self._layers, self.open_raster = layers, open_raster
        self._read: dict[tuple[str, int], NDArray[np.float64]] = {}

    @cached_property
    def grid(self) -> Grid:
        """That of the middle band by size, which a panchromatic or an aerosol band does not sway."""
        grids = sorted((self.open_raster(layer.file).grid for layer in self._layers), key=lambda grid: -grid.width)
        return grids[(len(grids) - 1) // 4]

    @cached_property
    def metres(self) -> float | None:
        """The pixel size that was asked for on export, which degrees and Mercator shrink towards the poles."""
        crs = self.grid.crs
        if crs and crs.is_projected:
            return float(abs(self.grid.transform.determinant) ** 0.5 * crs.linear_units_factor[1])
        return max(self.grid.pixel_sides()) if crs else None

    def dtype(self, layer: Layer | Band) -> np.dtype[np.generic]:
        return np.dtype(self.open_raster(layer.file).dataset.dtypes[layer.index - 1])

    def origin(self, layer: Layer) -> str | None:
        """Which scenes its file shows, if that was fetched from a catalogue."""
        return self.open_raster(layer.file).dataset.tags().get(ORIGIN_TAG)

    def tags(self, layer: Layer) -> tuple[float, float]:
        """The scale and offset that its file states."""
        raster = self.open_raster(layer.file)
        if raster.palette is not None:
            return 1.0, 0.0
        return raster.dataset.scales[layer.index - 1], raster.dataset.offsets[layer.index - 1]

    def values(self, layer: Layer | Band) -> NDArray[np.float64]:
        """As stored, with NaN for no data and for the usual fills."""
        if (layer.file, layer.index) not in self._read:
            # Bands that are read together share their gaps, and one of flags may be all gap.
            is_named = {other.index: bool(other.code) for other in self._layers if other.file == layer.file}
            indexes = [index for index in is_named if is_named[index] == is_named[layer.index]]
            if len(indexes) > 32 or np.isnan(sample := self._sample(layer.file, indexes, self._patches)).all():
                sample = self._sample(layer.file, indexes := [layer.index], self._patches)
            for index, values in zip(indexes, sample, strict=True):
                self._read[layer.file, index] = values
        return self._read[layer.file, layer.index]

    def level(self, layer: Layer | Band, percentile: float) -> float:
        values = self.values(layer)
        return float(np.nanpercentile(values, percentile)) if np.isfinite(values).any() else 0.0

    def scaled_level(self, band: Band, percentile: float) -> float:
        return self.level(band, percentile) * band.scale + band.offset

    def levels(self, bands: list[Band], names: Collection[str], percentile: float) -> dict[str, float]:
        """Scaled, of those bands that have one of these names. No other band's file is read."""
        return {band.name: self.scaled_level(band, percentile) for band in bands if band.name in names}

    @cached_property
    def _patches(self) -> list[Grid]:
        first = self._layers[0]
        for per_side in (4, 12):
            patches = [self.grid.crop(window) for window in sample_windows(self.grid, per_side, SIDE)]
            if np.isfinite(self._sample(first.file, [first.index], patches)).sum() >= ENOUGH:
                break
        return patches

    def _sample(self, file: str, indexes: list[int], patches: list[Grid]) -> NDArray[np.float64]:
        raster, parts = self.open_raster(file), []
        for patch in patches:
            # Picking from the file's own pixels spares a warp.
            own = raster.grid.covering(patch.footprint) if raster.grid.crs == patch.crs else patch
            pixels = raster.read(indexes, own, nearest=True)
            centres = np.mgrid[0.5 : patch.width : STRIDE, 0.5 : patch.height : STRIDE].reshape(2, -1)
            columns, rows = np.array(~own.transform @ patch.transform @ tuple(centres), int)
            picked = np.s_[..., rows.clip(0, own.height - 1), columns.clip(0, own.width - 1)]
            values = pixels.values[picked]
            parts.append(np.where(pixels.valid[picked] & ~_is_fill(values), values, np.nan))
        return np.concatenate(parts, axis=1, dtype=np.float64)


def _is_fill(values: NDArray[Any]) -> NDArray[np.bool_]:
    """0, also once it is scaled to reflectance as Landsat's or Sentinel-2's is."""
    fills = (0, -0.2, -0.1) if values.dtype.kind == "f" else (0,)
    return np.isin(values.astype(np.float32), np.array(fills, np.float32))
