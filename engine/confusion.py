"""The LDGNet paper's five metrics, from counts that add up across scenes."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray


def error_kinds(found: NDArray[np.bool_], truth: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """0 to 3, in the order of Confusion's fields."""
    return np.asarray(truth * np.uint8(2) + found)


@dataclass(frozen=True)
class Confusion:
    """Counts of pixels or patches, for one positive class."""

    true_negative: int = 0
    false_positive: int = 0
    false_negative: int = 0
    true_positive: int = 0

    @classmethod
    def count(cls, found: NDArray[np.bool_], truth: NDArray[np.bool_]) -> "Confusion":
        return cls.of_kinds(error_kinds(found, truth))

    @classmethod
    def of_kinds(cls, kinds: NDArray[np.uint8]) -> "Confusion":
        return cls(*np.bincount(kinds.ravel(), minlength=4).tolist())

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    @property
    def total(self) -> int:
        return sum(astuple(self))

    def scores(self) -> dict[str, float]:
        """Percentages; 0 where there is nothing to divide by."""
        hits, errors = self.true_positive, self.false_positive + self.false_negative
        ratios = {
            "precision": (hits, hits + self.false_positive),
            "recall": (hits, hits + self.false_negative),
            "f1": (2 * hits, 2 * hits + errors),
            "iou": (hits, hits + errors),
            "accuracy": (hits + self.true_negative, self.total),
        }
        return {name: round(100 * part / max(whole, 1), 2) for name, (part, whole) in ratios.items()}
