"""Roofs of a hectare or more. From close by they are as blank as a car park, so LDGNet is shown them from further off.

That second look takes whole estates for buildings too, and so it is believed only of what looks like one roof.
"""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np
from scipy import ndimage

from ..scenes.resample import shrunk
from .base import WIDER, Maps, View
from .roof_looks import Bytes, broad, may_differ_by_a_roof, roofs_in

FAINT, SURE = 0.6, 0.8
"""The probabilities at a roof's rim, and all over a broad square of it."""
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
        if not may_differ_by_a_roof(*(shrunk(date, WIDER) for date in dates)):
            return
        if (roofs := self._in_view(view)) is None:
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
        for label in np.unique(labels[broad((maps[0] >= SURE) & observed) & (labels > 0)]):
            patch = labels == label
            is_demolished = maps[1:, patch].mean(axis=1).argmax() == 1
            roofs |= roofs_in(patch, tiles.dates[0 if is_demolished else 1][0], observed)
        if not roofs.any():
            return None
        levels = np.rint(255 * maps).astype(np.uint8)
        levels[0] *= roofs
        return levels
