"""Reading a mask of changes or of buildings, however it was saved."""

from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .pictures import PICTURES, images_by_stem, opened, unreadable

MOST_CODES = 20
"""Values up to this are classes, of which all but 0 are marked. Higher ones are shades."""
LEAST_CODED = 0.01
"""How many of them there must be for each white pixel, to be more than stray shades."""
WITNESSES = 50
FROM_ONE = {1, 2}
"""Unchanged and changed, as OSCD's GeoTIFFs have them."""
Mask = NDArray[np.bool_]


def read_label(path: Path, blank: int | None = None) -> tuple[Mask, Mask]:
    """What is marked, and where that is known. `blank` is a value that means no data."""
    values = _values(path)
    known = ~np.isnan(values) & (values != blank)
    if path.suffix.lower() in (".jpg", ".jpeg"):
        return known & (values > 127), known
    if _has_codes_and_white(values[known]) or (255 in values and _white_is_blank(path.parent)):
        known &= values != 255
    if 0 not in values and {*np.unique(values[known]).tolist(), *_values_of_set(path.parent)} == FROM_ONE:
        return known & (values == 2), known
    most = values[known].max(initial=0)
    is_coded = most <= 1 or (most <= MOST_CODES and _has_a_patch(known & (values > 0)))
    return known & (values > (0.5 if is_coded else np.clip(most / 2, MOST_CODES, 127))), known


def _has_codes_and_white(values: NDArray[Any]) -> bool:
    """Beside class codes, 255 is the usual sign for no label."""
    codes = values[(values > 0) & (values != 255)]
    white = np.count_nonzero(values == 255)
    return bool(white and len(codes) > LEAST_CODED * white and codes.max() <= MOST_CODES)


@cache
def _values_of_set(folder: Path) -> set[float]:
    return {value for path in _witnesses(folder) for value in np.unique(np.nan_to_num(_values(path), nan=1)).tolist()}


@cache
def _white_is_blank(folder: Path) -> bool:
    """A mask without any change cannot tell, but others of its set may."""
    return any(_has_codes_and_white(_values(path)) for path in _witnesses(folder))


def _witnesses(folder: Path) -> list[Path]:
    return list(islice(images_by_stem(folder).values(), WITNESSES))


def _has_a_patch(marked: Mask) -> bool:
    """As a class has, and the noise in a black picture has not."""
    return min(marked.shape) < 3 or bool(sliding_window_view(marked, (3, 3)).all(axis=(2, 3)).any())


def _values(path: Path) -> NDArray[Any]:
    """A colour counts by its brightest channel. No data is NaN."""
    return _of_picture(path) if path.suffix.lower() in PICTURES else _of_raster(path)


def _of_picture(path: Path) -> NDArray[Any]:
    with opened(path) as picture:
        if picture.mode in ("L", "I", "I;16"):
            return np.array(picture)
        return np.asarray(np.maximum.reduce([np.array(band) for band in picture.convert("RGB").split()]))


def _of_raster(path: Path) -> NDArray[Any]:
    import rasterio  # which a machine that trains on pictures need not have

    try:
        with rasterio.open(path) as file:
            values, nodata = file.read(file.indexes[:3] if file.count > 2 else [1]).max(axis=0), file.nodata
            palette = file.colormap(1) if file.colorinterp[0].name == "palette" else None
    except OSError as error:
        raise unreadable(path) from error
    shades = np.array([max(colour[:3]) for colour in palette.values()])[values] if palette else values
    return np.where((values == nodata) & (nodata not in (0, 255)), np.nan, shades)  # those two are tagged heedlessly
