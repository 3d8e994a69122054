"""Pixel values, which never travel without their mask."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Pixels:
    values: NDArray[Any]
    """(bands, height, width)"""
    valid: NDArray[np.bool_]
    """(height, width); where it is False the values are finite but mean nothing."""

    def average(self) -> NDArray[Any]:
        """The valid pixels' mean colour (bands, 1, 1), for filling gaps."""
        means = [band[self.valid].mean() for band in self.values]  # all bands at once take ten times as long
        return np.array(means).astype(self.values.dtype)[:, None, None]


Samples = list[list[Pixels]]
"""Patches from all over a grid: for each, the same ground in every scene."""


def shared_ground(dates: list[Pixels]) -> NDArray[np.bool_]:
    """Where every date is valid."""
    return np.asarray(np.logical_and.reduce([pixels.valid for pixels in dates]))
