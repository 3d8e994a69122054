"""Filters over the last two axes, with mirrored edges. SciPy's give the same, several times more slowly."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from .base import Maps


def mean_around(values: Maps, side: int) -> Maps:
    return _each_plane(partial(cv2.blur, ksize=(side, side), borderType=cv2.BORDER_REFLECT), values)


def most_around(values: Maps, side: int) -> Maps:
    return _each_plane(partial(cv2.dilate, kernel=np.ones((side, side), np.uint8)), values)


def gaussian_blur(values: Maps, deviation: float, radius: int) -> Maps:
    side = 2 * radius + 1
    return _each_plane(
        partial(cv2.GaussianBlur, ksize=(side, side), sigmaX=deviation, borderType=cv2.BORDER_REFLECT), values
    )


def _each_plane(apply: Callable[..., object], values: Maps) -> Maps:
    values = np.ascontiguousarray(values, np.float32)
    filtered = np.empty_like(values)
    for plane in np.ndindex(values.shape[:-2]):
        apply(values[plane], dst=filtered[plane])
    return filtered
