"""Running a network that sees small patches over a whole tile."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..job import COVER_SCALE

Maps = NDArray[np.float32]
STEP = 0.5
"""The most that patches lie apart, as a share of their side."""


def patch_starts(side: int, patch: int, step: float = STEP) -> NDArray[np.int64]:
    """Where patches begin along a tile's side, from edge to edge."""
    return np.linspace(0, side - patch, math.ceil((side - patch) / (step * patch)) + 1).round().astype(np.int64)


def over_patches(
    tile: NDArray[Any], patch: int, batch: int, network: Callable[[NDArray[Any]], Maps], step: float = STEP
) -> Maps:
    """One map (channels, side, side) at the results' scale, from the network's small map for each patch.

    The network sees patches as it did in training, with the same borders and the same pooling.
    """
    side = tile.shape[1]
    starts = patch_starts(side, patch, step)
    views = [tile[:, top : top + patch, left : left + patch] for top in starts for left in starts]
    maps = np.concatenate([network(np.stack(views[first : first + batch])) for first in range(0, len(views), batch)])
    count, (_, channels, cells, _) = len(starts), maps.shape
    mosaic = maps.reshape(count, count, channels, cells, cells).transpose(2, 0, 3, 1, 4)
    weights = _weights(side, patch, cells, step)
    return np.asarray(weights @ mosaic.reshape(channels, count * cells, count * cells) @ weights.T)


@lru_cache
def _weights(side: int, patch: int, cells: int, step: float) -> Maps:
    """(result pixels, patches x cells) along one side: linear between a patch's cells, fading towards its edges."""
    pixels = np.arange(COVER_SCALE / 2, side, COVER_SCALE)
    across = (pixels[:, None] - patch_starts(side, patch, step)) / patch
    fade = np.where((across > 0) & (across < 1), np.sin(np.pi * across) ** 2, 0)
    place = np.clip(across * cells - 0.5, 0, cells - 1)
    weights = (fade[..., None] * np.maximum(1 - np.abs(place[..., None] - np.arange(cells)), 0)).reshape(
        len(pixels), -1
    )
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
