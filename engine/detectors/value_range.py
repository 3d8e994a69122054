"""Bringing imagery without physical units onto the values of the image that a model was taught on."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...models.card import Card
from ..scenes.pixels import Samples

OTHER_UNITS = 6.0
"""Imagery this many times brighter or darker than the taught one may be stored on another scale."""
BYTE = 255
MOST_LEVELS = 2**17
"""Values that lie closer together than their largest divided by this are continuous."""


@dataclass(frozen=True)
class ValueRange:
    """Of the magnitudes in all bands. Zeros are left out, for they often fill a clip's corners."""

    dark: float
    white: float
    """The 1st and the 95th percentile."""
    top: float
    step: float | None
    """Between neighbouring values, if they are evenly spaced: 257 for bytes that were widened to 16 bits."""
    is_bytes: bool = False

    @classmethod
    def measure(cls, samples: Samples) -> "ValueRange":
        values = np.concatenate([pixels.values[:, pixels.valid][:, ::7].ravel() for (pixels,) in samples])
        is_bytes = values.dtype == np.uint8
        magnitudes = np.abs(values[values != 0].astype(np.float64)) if values.any() else np.ones(1)
        dark, white, top = np.percentile(magnitudes, [1, 95, 100]).tolist()
        return cls(dark, white, top, 1.0 if is_bytes else _step(magnitudes), is_bytes)

    @classmethod
    def taught(cls, card: Card) -> "ValueRange":
        dark, top = card.network.get("dark", math.inf), card.network.get("top", card.white)
        return cls(dark, card.white, top, card.network.get("step"))

    def recorded_in(self, card: Card) -> Card:
        return replace(card, white=self.white, network={"dark": self.dark, "top": self.top, "step": self.step})

    def gain_onto(self, taught: "ValueRange") -> float:
        """Matching the brightness comes last, for a clip is darker or brighter than the whole image."""
        gains = [1.0]
        if self.step and taught.step and self._has_depth_of(taught, taught.step / self.step):
            may_be_resampled = self.step == 1 and not self.is_bytes  # which fills in the values between steps
            gains.insert(int(may_be_resampled), taught.step / self.step)
        return next((gain for gain in gains if self._could_be_part_of(taught, gain)), taught.white / self.white)

    @property
    def bits(self) -> int:
        """That the values fill, or a byte's."""
        return max(round(self.top / (self.step or 1)), BYTE).bit_length()

    def _has_depth_of(self, taught: "ValueRange", gain: float) -> bool:
        """A dark clip fills fewer bits too, but only a lesser depth halves the darkest values."""
        if self.bits == taught.bits == 8:
            return True
        return self.bits <= taught.bits and gain * self.dark > 0.6 * taught.dark

    def _could_be_part_of(self, taught: "ValueRange", gain: float) -> bool:
        dark, white, step = gain * self.dark, gain * self.white, taught.step or 1
        has_other_depth = white / step > 1.5 * BYTE if taught.bits == 8 else self.is_bytes
        is_darker_than_any_part = white < taught.white / OTHER_UNITS and dark < taught.dark / 3
        return not (has_other_depth or is_darker_than_any_part or white > OTHER_UNITS * taught.white)


def _step(values: NDArray[np.float64]) -> float | None:
    gaps = np.diff(np.unique(values))
    if not len(gaps) or gaps.min() < values.max() / MOST_LEVELS:
        return None
    least = gaps[gaps < 1.05 * gaps.min()]  # floats round each gap a little differently
    return float(least.mean()) if 2 * len(least) > len(gaps) > 8 else None
