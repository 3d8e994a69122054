"""When the lasting change of each pixel began."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float32]
Dates = NDArray[np.intp]
"""Places in the series, counted from 0."""
LIKELY = 0.25
"""Pixels this probable belong to a patch of change, and have a say in what becomes of it."""


@dataclass(frozen=True)
class Onsets:
    """One value for each pixel. Where the probability is low, the rest says what the change would be."""

    probability: Values
    """NaN where fewer than two dates showed the ground."""
    kind: NDArray[np.uint8]
    """Counted from 1."""
    first_seen: Dates
    last_unchanged: Dates
    confirmed: NDArray[np.bool_]

    @classmethod
    def joined(cls, strips: Iterable["Onsets"], shape: tuple[int, int]) -> "Onsets":
        """Those of a block, from its runs of pixels."""
        fields = zip(*(vars(strip).values() for strip in strips), strict=True)
        return cls(*(np.concatenate(parts).reshape(shape) for parts in fields))

    def is_among(self, names: Collection[str], kinds: list[str]) -> NDArray[np.bool_]:
        """Where the kind has one of these names. `kinds` are those that it counts."""
        return np.isin(self.kind, [code for code, kind in enumerate(kinds, 1) if kind in names])

    def only(self, counted: NDArray[np.bool_]) -> "Onsets":
        """With no change on the other pixels."""
        return replace(self, probability=self.probability * counted)

    def where(self, theirs: NDArray[np.bool_], other: "Onsets") -> "Onsets":
        """These, but the other's on those pixels."""
        return Onsets(**{name: np.where(theirs, getattr(other, name), own) for name, own in vars(self).items()})

    def overruled_by(self, other: "Onsets") -> "Onsets":
        """These, but for where the other finds a change, or comes nearer to one."""
        own, theirs = (np.nan_to_num(onsets.probability, nan=-1) for onsets in (self, other))
        return self.where(theirs > np.minimum(own, 0.5), other)


def last_where(marked: NDArray[np.bool_]) -> Dates:
    """For (dates, pixels), each pixel's last marked date."""
    return np.asarray(len(marked) - 1 - marked[::-1].argmax(0))


def from_each_date_on(values: NDArray[np.floating]) -> Values:
    """The sums over each date and all later ones."""
    return np.asarray(values[::-1].cumsum(0)[::-1], np.float32)


def at(values: NDArray[Any], dates: Dates) -> NDArray[Any]:
    """From (dates, pixels), each pixel's value on its own date."""
    return np.take_along_axis(values, dates[None], 0)[0]
