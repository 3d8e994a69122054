"""Fading overlapping tiles into one another, while holding only their margins."""

import heapq
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..tiles.tiling import Key, Tiling

Plane = NDArray[np.float32]
"""(..., height, width)"""
Parts = dict[Key, NDArray[Any]]
"""What each tile has of one block. All begin at the block's top left corner."""
_Part = TypeVar("_Part")


def blend(tiles: Iterable[tuple[Key, Plane]], tiling: Tiling) -> Iterator[tuple[Key, Plane]]:
    """Turn tiles in reading order into finished blocks in reading order."""
    for key, parts in gather_parts((key, tiling.cut(tile)) for key, tile in tiles):
        yield key, blend_parts(key, parts, tiling)


def gather_parts(tiles: Iterable[tuple[Key, dict[Key, _Part]]]) -> Iterator[tuple[Key, dict[Key, _Part]]]:
    """From tiles in reading order, as `Tiling.cut` parts them, the parts of each block in reading order.

    A tile's right and bottom margins belong to later blocks, so a block is whole once its own tile has come.
    """
    waiting: list[tuple[Key, Key, _Part]] = []

    def margins_in(block: Key) -> dict[Key, _Part]:
        margins = {}
        while waiting and waiting[0][0] == block:
            _, tile, margin = heapq.heappop(waiting)
            margins[tile] = margin
        return margins

    for key, parts in tiles:
        while waiting and (block := waiting[0][0]) < key:
            yield block, margins_in(block)
        row, column = key
        for (down, across), margin in parts.items():
            if down or across:
                heapq.heappush(waiting, ((row + down, column + across), key, margin))
        yield key, {key: parts[0, 0]} | margins_in(key)
    while waiting:
        block = waiting[0][0]
        yield block, margins_in(block)


def blend_parts(block: Key, parts: Parts, tiling: Tiling) -> Plane:
    """A block, made in the memory of its parts. NaN is not observed, in and out.

    A pixel's value is right if every tile that covers it was given.
    """
    for (row, column), part in parts.items():
        height, width = part[..., : tiling.overlap, : tiling.overlap].shape[-2:]  # beyond that, weights are 1
        down = _fade(tiling, row, tiling.height)[(block[0] - row) * tiling.stride :]
        across = _fade(tiling, column, tiling.width)[(block[1] - column) * tiling.stride :]
        part[..., :height, :] *= down[:height, None]
        part[..., :width] *= across[:width]
    margins = [part for tile, part in parts.items() if tile != block]
    if (own := parts.get(block)) is None:
        shape = (span.stop - span.start for span in tiling.block(block))
        own = np.full((*margins[0].shape[:-2], *shape), np.nan, np.float32)
        for margin in margins:
            own[..., : margin.shape[-2], : margin.shape[-1]] = 0
    for margin in margins:
        own[..., : margin.shape[-2], : margin.shape[-1]] += margin
    return own


@lru_cache(maxsize=256)
def _fade(tiling: Tiling, index: int, length: int) -> Plane:
    """One tile's weights along one side. Neighbours' weights sum to 1."""
    ramp = np.sin((np.arange(tiling.overlap) + 0.5) / tiling.overlap * np.pi / 2) ** 2
    weights = np.ones(tiling.size, np.float32)
    if index > 0:
        weights[: tiling.overlap] = ramp
    if index < tiling.count(length) - 1:
        weights[tiling.stride :] = 1 - ramp
    return weights[: length - index * tiling.stride]
