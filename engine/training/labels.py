"""Reading a mask of changes or of buildings, however it was saved."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .pictures import PICTURES, opened, unreadable

MOST_CODES = 20
"""Values up to this are classes, of which all but 0 are marked. Higher ones are shades."""
LEAST_ONES = 0.01
"""The share of the marked pixels from which ones are no stray shades."""
Mask = NDArray[np.bool_]


def read_label(path: Path, blank: int | None = None) -> tuple[Mask, Mask]:
    """What is marked, and where that is known. `blank` is a value that means no data."""
    values, known = _of_picture(path) if path.suffix.lower() in PICTURES else _of_raster(path)
    known &= values != blank
    if path.suffix.lower() in (".jpg", ".jpeg"):
        return known & (values > 127), known
    marked = values[known & (values > 0)]
    if np.isin(marked, (1, 255)).all() and np.count_nonzero(marked == 1) > LEAST_ONES * len(marked):
        known &= values != 255  # which beside ones is the usual sign for no label
    most = values[known].max(initial=0)
    return known & (values > (0.5 if most <= MOST_CODES else min(most, 255) / 2)), known


def _of_picture(path: Path) -> tuple[NDArray[Any], Mask]:
    """A colour counts by its brightest channel."""
    with opened(path) as picture:
        is_grey = picture.mode in ("L", "I", "I;16")
        values = np.array(picture) if is_grey else np.array(picture.convert("RGB")).max(axis=2)
    return values, np.ones(values.shape, bool)


def _of_raster(path: Path) -> tuple[NDArray[Any], Mask]:
    import rasterio  # which a machine that trains on pictures need not have

    try:
        with rasterio.open(path) as file:
            values, nodata = file.read(file.indexes[:3] if file.count > 2 else [1]).max(axis=0), file.nodata
    except OSError as error:
        raise unreadable(path) from error
    return values, np.isfinite(values) & (values != (nodata or None))  # 0 means unchanged, even if it is called nodata
