"""Seams: the black or white hairlines that are left where a mosaic's sheets do not quite meet."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

WHITE = 253
"""Some providers keep 255 for themselves, and pad with a little less."""
WIDEST = 12
"""Pixels. What is wider is a collar or a gap."""
MOST_RAGGED = 1.3
"""The outline of a straight line, or of two that cross, is as long as its box's. A river's or a shadow's is longer."""


def seams(values: NDArray[Any], least_length: int) -> NDArray[np.bool_]:
    """Thin, straight lines of pure black or white in (bands, height, width). A seam must enter by the rim."""
    found = _straight_lines((values == 0).all(axis=0), least_length)
    if values.dtype == np.uint8:
        found |= _straight_lines(values.min(axis=0) >= WHITE, least_length)
    return found


def _straight_lines(flat: NDArray[np.bool_], least_length: int) -> NDArray[np.bool_]:
    lines = np.zeros_like(flat)
    if np.count_nonzero(flat) < least_length or not (flat[[0, -1]].any() or flat[:, [0, -1]].any()):
        return lines
    thin = cv2.morphologyEx(flat.view(np.uint8), cv2.MORPH_TOPHAT, np.ones((WIDEST + 1,) * 2, np.uint8))
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(thin)
    for number in np.flatnonzero(boxes[1:, 2:4].max(axis=1) >= least_length) + 1:
        line = np.pad(numbers == number, 1)
        outline = sum(np.count_nonzero(np.diff(line, axis=axis)) for axis in (0, 1))
        if outline <= MOST_RAGGED * 2 * boxes[number, 2:4].sum():
            lines |= line[1:-1, 1:-1]
    return lines
