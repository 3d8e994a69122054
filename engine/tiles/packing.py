"""A tile as it is stored and sent: in bytes, compressed by whoever computed it."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

STEPS = 200
"""Probabilities are kept in steps of 0.005, which compress several times better than raw floats."""
UNOBSERVED = 255
Levels = NDArray[np.uint8]
"""(channels, rows, columns), from 0 to STEPS, or UNOBSERVED."""


@dataclass(frozen=True)
class PackedTile:
    levels: Levels
    compressed: bytes

    @classmethod
    def of(cls, values: NDArray[np.float32]) -> Self:
        """`values` are from 0 to 1, or NaN where not observed."""
        levels = levels_of(values)
        return cls(levels, isal_zlib.compress(levels.data, 1))

    @classmethod
    def from_bytes(cls, channels: int, width: int, compressed: bytes) -> Self:
        return cls(np.frombuffer(isal_zlib.decompress(compressed), np.uint8).reshape(channels, -1, width), compressed)

    @property
    def observed(self) -> bool:
        """Whether any of it is."""
        return bool(self.levels[0].min() <= STEPS)

    @property
    def stored(self) -> tuple[int, int, bytes]:
        """The arguments of `from_bytes`."""
        return len(self.levels), self.levels.shape[-1], self.compressed

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the compressed bytes travel between processes."""
        return self.from_bytes, self.stored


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
