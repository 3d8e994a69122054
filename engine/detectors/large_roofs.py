"""Roofs of a hectare or more. From close by they are as blank as a car park, so LDGNet is shown them from further off.

That second look takes whole estates for buildings too, and so it is believed only of what is broad, plain and square.
"""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..scenes.clouds.objects import Cells, rims
from ..scenes.resample import shrunk
from .base import WIDER, Maps, View

Bytes = NDArray[np.uint8]

BROAD = np.ones((21, 21), np.uint8)
"""A square that fits on such a roof, in a view's pixels: about 40 m."""
NEAR = (5, 5)
ROUGHEST, LEAST_DIFFERENCE = 6, 25
"""Levels by which a plain roof's pixels differ from those near them, and by which they do from the other date."""
FAINT, SURE = 0.6, 0.8
"""The probabilities at a roof's rim, and all over a broad square of it."""
LEAST_SQUARENESS = 0.45
WHOLE = 0.85
"""The share of a roof from which the close look has found it, and its finer outline is kept."""
REMEMBERED = 64
"""Views, each of which serves several tiles."""


class LargeRoofs:
    """`look` gives the probability of change, and then the shares of built, demolished and rebuilt."""

    def __init__(self, look: Callable[..., Maps]) -> None:
        self._look, self._in_view = look, lru_cache(REMEMBERED)(self._find)

    def add(self, maps: Maps, dates: list[Bytes], view: View) -> None:
        """To one tile's maps."""
        if not _may_show_one(*(shrunk(date, WIDER) for date in dates)) or (roofs := self._in_view(view)) is None:
            return
        own = np.stack([cv2.resize(plane, maps.shape[1:]) for plane in roofs[:, *view.tile]]) / np.float32(255)
        labels, count = ndimage.label(own[0] >= FAINT)
        is_found = ndimage.mean(maps[0] >= FAINT, labels, np.arange(1, count + 1)) >= WHOLE
        own[0] *= ndimage.maximum_filter(np.r_[False, ~is_found][labels], 2 * WIDER + 1)
        np.maximum(maps[0], own[0], out=maps[0])
        np.copyto(maps[1:], own[1:], where=own[0] > 0)

    def _find(self, view: View) -> Bytes | None:
        """The view's maps in 255ths, with no probability except on such roofs. None if it has none."""
        if not (tiles := view.read()):
            return None
        maps, observed = self._look(*tiles.dates)[0], tiles.observed[0]
        labels, _ = ndimage.label((maps[0] >= FAINT) & observed)
        roofs = np.zeros_like(observed)
        for label in np.unique(labels[_broad((maps[0] >= SURE) & observed)]):
            patch = labels == label
            is_demolished = maps[1:, patch].mean(axis=1).argmax() == 1
            roofs |= patch & _is_roof(patch, tiles.dates[0 if is_demolished else 1][0], observed)
        if not roofs.any():
            return None
        levels = np.rint(255 * maps).astype(np.uint8)
        levels[0] *= ndimage.maximum_filter(roofs, 3)
        return levels


def _may_show_one(earlier: Bytes, later: Bytes) -> bool:
    """A quick test, which spares most tiles the second look. Water is plain and bluish too, but on both dates."""
    first, second = (cv2.blur(cv2.merge(list(date)), NEAR) for date in (earlier, later))
    differs = np.maximum.reduce(cv2.split(cv2.absdiff(first, second))) > LEAST_DIFFERENCE
    if not _broad(differs).any():
        return False
    was, is_now = (_plain(date) & _has_roofs_colour(means) for date, means in ((earlier, first), (later, second)))
    return bool(_broad(differs & was & ~is_now).any() or _broad(differs & is_now & ~was).any())


def _is_roof(patch: Cells, picture: Bytes, observed: Cells) -> bool:
    green = np.where(observed, picture[1], np.float32("nan"))
    squareness = rims(patch.astype(np.int32), 1, green)[1][1]
    return bool(_plain(picture)[patch].mean() > 0.5 and squareness >= LEAST_SQUARENESS)


def _broad(cells: Cells) -> Cells:
    return np.asarray(cv2.erode(cells.view(np.uint8), BROAD) > 0)


def _plain(picture: Bytes) -> Cells:
    grey = picture.mean(axis=0, dtype=np.float32)
    return np.asarray(cv2.blur(np.abs(grey - cv2.blur(grey, NEAR)), NEAR) < ROUGHEST)


def _has_roofs_colour(pixels: NDArray[np.uint8]) -> Cells:
    """Any but that of plants or of soil. `pixels` is (height, width, bands)."""
    red, green, blue = cv2.split(pixels.astype(np.float32))
    is_soil = (red > 1.1 * blue) & (red < 1.25 * green) & (blue < 170)
    return np.asarray(~is_soil & (green <= np.maximum(red, blue) + 3))
