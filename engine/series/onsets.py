"""When the lasting change of each pixel began."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float32]
Dates = NDArray[np.intp]
"""Places in the series, counted from 0."""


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
