"""A tile as it is stored and sent: in bytes, compressed by whoever computed it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from .tiling import Key, Tiling

STEPS = 200
"""Probabilities are kept in steps of 0.005, which compress several times better than raw floats."""
UNOBSERVED = 255
Levels = NDArray[np.uint8]
"""(channels, rows, columns), from 0 to STEPS, or UNOBSERVED."""


@dataclass
class Part:
    """What a tile has of one block. It can be stored and passed on without being decompressed."""

    channels: int
    width: int
    compressed: bytes

    @classmethod
    def of(cls, levels: Levels) -> Self:
        part = cls(len(levels), levels.shape[-1], isal_zlib.compress(levels.data, 1))
        part.levels = levels
        return part

    @cached_property
    def levels(self) -> Levels:
        return np.frombuffer(isal_zlib.decompress(self.compressed), np.uint8).reshape(self.channels, -1, self.width)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the compressed bytes travel between processes."""
        return Part, (self.channels, self.width, self.compressed)


PackedTile = dict[Key, Part]
"""As `Tiling.cut` gives the parts."""


def pack_tile(levels: Levels, tiling: Tiling) -> PackedTile:
    return {step: Part.of(part) for step, part in tiling.cut(levels).items()}


def levels_of(values: NDArray[np.float32]) -> Levels:
    levels = cv2.convertScaleAbs(values.reshape(-1, values.shape[-1]), alpha=STEPS).reshape(values.shape)
    if np.isnan(values.max()):
        np.copyto(levels, UNOBSERVED, where=np.isnan(values))
    return np.asarray(levels, np.uint8)


def values_of(levels: Levels) -> NDArray[np.float32]:
    """From 0 to 1, or NaN where not observed."""
    values = np.divide(levels, STEPS, dtype=np.float32)
    if levels.max() > STEPS:
        values[levels > STEPS] = np.nan
    return values
