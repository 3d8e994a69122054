"""Cloud on the first date of a series of ready-made NDVI, which has no bands for the usual search for clouds.

It passes for bare ground, so its going looks like regrowth. But a cloud fades out, and a field or a clearing ends.
"""

from dataclasses import replace

import numpy as np
from rasterio.windows import Window
from scipy import ndimage

from ..detectors.regions import Mask
from ..geo.grid import Grid
from ..plan import SeriesDate
from ..scenes.clouds.objects import rims
from ..scenes.reader import OpenFiles, SceneReader
from .courses import LEAST_STEP
from .indices import bands_for, index_of
from .onsets import LIKELY, Onsets, Values

FINEST, MARGIN = 10, 64
"""Metres, for any rim is soft in finer pixels; and how many such pixels around a block are searched for the rim."""
SHARPEST_CLOUD = 0.45
"""Of its mean rise in NDVI, the most that a cloud's rim gains from one pixel to the next."""


def without_lifted_clouds(found: Onsets, kinds: list[str], dates: list[SeriesDate], grid: Grid) -> Onsets:
    """A block's changes, without the gains that rest on the first day alone, where that was cloudy."""
    gained = found.is_among(["vegetation_gained"], kinds) & (found.probability >= LIKELY)
    first_day = next(date.day for date in dates if date.shown)
    for index, first in enumerate(dates):
        if not (first.day == first_day and first.is_index and first.image.clouds):
            continue
        if (doubtful := gained & (found.last_unchanged == index)).any():
            following = np.bincount(found.first_seen[doubtful]).argmax()
            found = found.only(~(doubtful & _under_cloud(first, dates[following], grid)))
    return found


def _under_cloud(first: SeriesDate, following: SeriesDate, grid: Grid) -> Mask:
    scale = max(round(FINEST / (grid.pixel_size() or FINEST)), 1)
    cells = grid.coarser(scale)
    around = cells.crop(Window(-MARGIN, -MARGIN, cells.width + 2 * MARGIN, cells.height + 2 * MARGIN))
    rise = _ndvi(following, around) - _ndvi(first, around)
    labels, count = ndimage.label(
        ndimage.binary_opening(rise > LEAST_STEP, np.ones((2, 2), bool)), np.ones((3, 3), bool)
    )
    is_soft = rims(labels, count, rise)[0] < SHARPEST_CLOUD * ndimage.mean(rise, labels, np.arange(count + 1))
    nearest = ndimage.distance_transform_edt(labels == 0, return_distances=False, return_indices=True)
    clouds = is_soft[labels[*nearest]] & (count > 0)  # a fringe goes with its patch
    return clouds[MARGIN:, MARGIN:].repeat(scale, 0).repeat(scale, 1)[: grid.height, : grid.width]


def _ndvi(date: SeriesDate, grid: Grid) -> Values:
    scene = replace(date.scene, bands=bands_for("vegetation", date.scene, date.is_index))
    with OpenFiles() as files:
        return index_of(SceneReader(scene, files).read(grid), scene)
