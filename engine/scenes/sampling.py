"""Patches of the scenes, from which a plan's decisions are made."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import TypeVar

import numpy as np
import rasterio
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from ...errors import TerraDeltaError
from ..geo.grid import SAMPLE_SIDE, Grid, sample_windows
from ..geo.shapes import rasterize
from .pixels import Pixels, Samples, shared_ground
from .reader import SceneReader

ENOUGH, MOST = 4, 16
"""Patches."""
SCAN_SIDE = 512
"""Side of the thumbnails in which sparse imagery is looked for."""
MOST_TRIED = 256
"""Places that are read in full of those that a thumbnail suggests."""
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class NothingObservedError(TerraDeltaError):
    """The scenes show none of the ground together."""


def find_samples(readers: list[SceneReader], grid: Grid, area: shapely.Geometry) -> tuple[list[Window], Samples]:
    """Patches that every scene shows, and where they are.

    They come from the whole grid, so the area does not sway what is decided. It is searched only as a last resort.
    """
    if found := _search(readers, grid, None, ENOUGH) or _search(readers, grid, area, ENOUGH):
        return [window for window, _ in found], [patch for _, patch in found]
    if len(readers) == 1:
        raise NothingObservedError("{name} is all nodata or masked there; check the layer.", name=readers[0].scene.name)
    raise NothingObservedError(
        "The two dates show no ground in common: it is all nodata or masked, as cloud is. Check the layers."
    )


def check_area_is_shown(readers: list[SceneReader], grid: Grid, area: shapely.Geometry) -> None:
    """An area can lie within the files' bounds and still miss their imagery."""
    middle = grid.covering(area.representative_point())
    together = [[reader] for reader in readers] if len(readers) > 2 else [readers]  # a series may have cloudy dates
    if not any(all(own.read(middle).valid.any() for own in some) or _search(some, grid, area, 1) for some in together):
        raise NothingObservedError(
            "The area lies where the layers have no data or are masked; choose an area on the imagery."
        )


def _search(
    readers: list[SceneReader], grid: Grid, area: shapely.Geometry | None, enough: int
) -> list[tuple[Window, list[Pixels]]]:
    """Ever more thoroughly, in the whole grid or inside an area, until there are enough patches."""
    searched = grid if area is None else grid.covering(area)
    left, top = (round(corner) for corner in ~grid.transform @ (searched.transform.c, searched.transform.f))
    found: list[tuple[Window, list[Pixels]]] = []
    shown = np.zeros(len(readers))

    def holds_ground(window: Window, patch: list[Pixels]) -> bool:
        shared = shared_ground(patch)
        if area is not None and shared.any():
            shared &= rasterize(area, shared.shape, grid.crop(window).transform, all_touched=True)
        return bool(shared.any())

    def try_windows(windows: list[Window]) -> None:
        windows = [Window(own.col_off + left, own.row_off + top, own.width, own.height) for own in windows]
        windows = [own for own in windows if area is None or area.intersects(grid.crop(own).footprint)]
        for some in (windows[first : first + MOST] for first in range(0, len(windows), MOST)):
            patches = read_patches(readers, grid, some)
            shown[:] += np.sum([[pixels.valid.mean() for pixels in patch] for patch in patches], axis=0)
            found.extend(own for own in zip(some, patches, strict=True) if holds_ground(*own))
        found[:] = spread_out(found, MOST)

    try_windows(sample_windows(searched))
    if len(found) < enough and max(searched.shape) > 4 * SAMPLE_SIDE:
        try_windows(sample_windows(searched, 12))
    if len(found) < enough and max(searched.shape) > 12 * SAMPLE_SIDE:
        sparse = [reader for reader, own in zip(readers, shown, strict=True) if own <= 2 * shown.min()]
        for places in _scan(sparse, searched, area):
            try_windows(spread_out(places, MOST))
            if len(found) < enough and len(places) > MOST:
                try_windows(places)
            if found:
                break
    return found


def read_patches(readers: list[SceneReader], grid: Grid, windows: list[Window]) -> Samples:
    by_scene = in_threads(lambda reader: [reader.read(grid.crop(window)) for window in windows], readers)
    return [list(patch) for patch in zip(*by_scene, strict=True)]


def in_threads(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """`map` for a function that reads imagery."""

    def call(item: _Item) -> _Result:
        with rasterio.Env():  # without one in this thread, GDAL would print its warnings
            return function(item)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(call, items))


def _scan(readers: list[SceneReader], grid: Grid, area: shapely.Geometry | None) -> Iterator[list[Window]]:
    """Windows where the scenes seem to hold imagery, by ever finer thumbnails of the whole grid."""
    scale = -(-max(grid.shape) // SCAN_SIDE)
    while True:
        coarse, places = grid.coarser(scale), []
        for top, left in product(range(0, coarse.height, SCAN_SIDE), range(0, coarse.width, SCAN_SIDE)):
            part = coarse.crop(Window(left, top, SCAN_SIDE, SCAN_SIDE).crop(*coarse.shape))
            filled = np.logical_and.reduce([_holds_imagery(reader, part) for reader in readers])
            if area is not None:
                filled &= rasterize(area, part.shape, part.transform, all_touched=True)
            places.append(np.argwhere(filled) + np.array([top, left]))
        cells = np.unique((np.concatenate(places) + 0.5) * scale // SAMPLE_SIDE, axis=0).astype(int) * SAMPLE_SIDE
        yield [Window(left, top, SAMPLE_SIDE, SAMPLE_SIDE) for top, left in spread_out(cells.tolist(), MOST_TRIED)]
        if scale <= SAMPLE_SIDE:
            return
        scale //= 4


def _holds_imagery(reader: SceneReader, grid: Grid) -> NDArray[np.bool_]:
    """Where one band is neither nodata nor its commonest value, which is all that an untagged background has."""
    band = reader.scene.bands[0]
    pixels = reader.rasters[band.file].read([band.index], grid, classes=True)
    values = pixels.values[0]
    return np.asarray(pixels.valid & (values != np.median(values[::4, ::4])))


def spread_out(items: Sequence[_Item], count: int) -> list[_Item]:
    """At most `count` of the items, evenly spaced."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]
