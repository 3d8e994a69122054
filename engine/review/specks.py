"""Specks: gaps of a few pixels in the ground that counts."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..detectors.regions import Mask, box_sum

SPECK = 32
"""The most pixels in one."""


def label_gaps(gaps: Mask) -> tuple[NDArray[np.int32], Mask]:
    """A label for each gap, and the pixels of those that are specks."""
    labels = ndimage.label(gaps)[0]
    return labels, gaps & (np.bincount(labels.ravel()) <= SPECK)[labels]


def bridged(changed: Mask, gaps: Mask) -> Mask:
    """With the specks whose known neighbours mostly changed, so that they do not break an object into many."""
    if not (gaps.any() and changed.any()):
        return changed
    is_amid_change = box_sum(changed, 1) >= box_sum(~changed & ~gaps, 1).clip(1)
    return np.asarray(changed | (label_gaps(gaps)[1] & is_amid_change))
