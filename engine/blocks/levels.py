"""Blending tiles in the bytes in which they are stored. Training blends floats, and does without their libraries."""

from typing import Any

import numpy as np

from ..tiles.packing import Levels, levels_of, values_of
from ..tiles.tiling import Key, Tiling
from .blending import Parts, blend_parts


def blend_levels(block: Key, parts: Parts, tiling: Tiling) -> Levels:
    """Only a block's top and left strips lie under several tiles, so only those are turned into floats."""

    def blended(strip: Any) -> Levels:
        return levels_of(blend_parts(block, {tile: values_of(part[strip]) for tile, part in parts.items()}, tiling))

    if block not in parts:
        return blended(...)
    levels = parts[block].copy()
    for strip in (np.s_[..., : tiling.overlap, :], np.s_[..., : tiling.overlap]):
        if any(part[strip].any() for part in parts.values()):
            levels[strip] = blended(strip)
    return levels
