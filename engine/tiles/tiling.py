"""Where tiles lie on a grid."""

import math
from dataclasses import astuple, dataclass
from itertools import product
from typing import Any

from ..job import OVERLAP, TILE

Key = tuple[int, int]
"""Row and column of a tile, and of the block that starts where it does."""
Span = tuple[slice, slice]
"""Rows and columns of pixels."""


@dataclass(frozen=True)
class Tiling:
    """Overlapping tiles from a grid's top left corner, and the blocks that divide the grid without overlap."""

    width: int
    height: int
    size: int = TILE
    overlap: int = OVERLAP

    @property
    def stride(self) -> int:
        return self.size - self.overlap

    def coarser(self, scale: int) -> "Tiling":
        """The same tiles, in pixels that are `scale` times as wide."""
        return Tiling(*(math.ceil(length / scale) for length in astuple(self)))

    def count(self, length: int) -> int:
        """Tiles along a side of this many pixels."""
        return max(math.ceil((length - self.overlap) / self.stride), 1)

    def all_keys(self) -> list[Key]:
        """In reading order."""
        return list(product(range(self.count(self.height)), range(self.count(self.width))))

    def between(self, start: float, stop: float, length: int) -> range:
        """The tiles that overlap a stretch of a side of `length` pixels."""
        first = math.floor((start - self.size) / self.stride) + 1
        return range(max(first, 0), min(math.ceil(stop / self.stride), self.count(length)))

    def tile(self, key: Key) -> Span:
        """The part of a tile that is on the grid."""
        return self._span(key, self.size)

    def block(self, key: Key) -> Span:
        return self._span(key, self.stride)

    def cut(self, tile: Any) -> dict[Key, Any]:
        """Copies of what a tile's array has of each block, by how many blocks down and across from its own that is."""
        starts = {(down, across): (down * self.stride, across * self.stride) for down in (0, 1) for across in (0, 1)}
        parts = {step: tile[..., y : y + self.stride, x : x + self.stride] for step, (y, x) in starts.items()}
        return {step: part.copy() for step, part in parts.items() if part.size}

    def _span(self, key: Key, side: int) -> Span:
        top, left = key[0] * self.stride, key[1] * self.stride
        return slice(top, max(min(top + side, self.height), top)), slice(left, max(min(left + side, self.width), left))
