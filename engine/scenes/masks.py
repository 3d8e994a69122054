"""Which codes of a mask hide the ground, by its maker's specification."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window
from scipy import ndimage

from ...errors import TerraDeltaError
from ..geo.grid import Grid, sample_windows
from ..plan import Mask
from .labels import MASKS, band_code, file_label
from .listing import stem_of
from .raster import Raster

CLOUD_MARGIN = 3
"""Pixels hidden around what a product calls cloud, whose edges it draws too tight."""
Test = Callable[[NDArray[Any]], NDArray[np.bool_]]
"""From codes (bands, height, width) to (height, width)."""


def _classes(*codes: int) -> Test:
    return lambda values: np.isin(values[0], codes)


def _flags(*patterns: int) -> Test:
    """True where all the bits of any one pattern are set."""

    def test(values: NDArray[Any]) -> NDArray[np.bool_]:
        codes = values[0].astype(np.uint16, copy=False)
        return np.asarray(np.logical_or.reduce([codes & bits == bits for bits in patterns]))

    return test


def _bands(*indexes: int) -> Test:
    return lambda values: np.asarray(values[[index for index in indexes if index < len(values)]].any(axis=0))


def _modis_clouds(values: NDArray[Any]) -> NDArray[np.bool_]:
    """The first two bits say cloudy or mixed, and together "not set". Then come shadow and a second opinion."""
    return np.asarray(_flags(1)(values) ^ _flags(1 << 1)(values) | _flags(1 << 2, 1 << 10)(values))


@dataclass(frozen=True)
class Scheme:
    title: str
    hides: Test
    snow: Test | None = None
    margin: int = CLOUD_MARGIN
    bands: int = 1
    thorough: bool = True
    """Whether it marks shadows too, and few clouds escape it."""
    hides_nodata: bool = False


SCHEMES = {
    "nonzero": Scheme("", _bands(0), margin=0, thorough=False),
    "nodata": Scheme("", _bands(0), margin=0, thorough=False, hides_nodata=True),
    # The chance of cloud, at the threshold of s2cloudless.
    "percent": Scheme("", lambda values: values[0] >= 40, thorough=False),
    "fraction": Scheme("", lambda values: values[0] >= 0.4, thorough=False),
    # No data, defective, cloud shadow, two grades of cloud, cirrus.
    "scl": Scheme("SCL", _classes(0, 1, 3, 8, 9, 10), _classes(11)),
    "msk_classi": Scheme("MSK_CLASSI", _bands(0, 1), _bands(2), bands=3, thorough=False),
    "qa60": Scheme("QA60", _flags(1 << 10, 1 << 11), thorough=False),
    # Fill, dilated cloud, cirrus, cloud, shadow. The second of those is the margin already.
    "qa_pixel": Scheme("QA_PIXEL", _flags(1, 1 << 1, 1 << 2, 1 << 3, 1 << 4), _flags(1 << 5), margin=1),
    # Landsat's Collection 1, and before it, where two bits give a confidence.
    "pixel_qa": Scheme("pixel_qa", _flags(1, 1 << 3, 1 << 5, 3 << 8), _flags(1 << 4)),
    "bqa": Scheme("BQA", _flags(1, 1 << 4, 3 << 7, 3 << 11), _flags(3 << 9)),
    "bqa_2013": Scheme("BQA", _flags(1, 3 << 12, 3 << 14), _flags(3 << 10), thorough=False),
    "cfmask": Scheme("CFMask", _classes(2, 4, 255), _classes(3)),
    # Cirrus, cloud, beside cloud, shadow.
    "fmask": Scheme("Fmask", _flags(1, 1 << 1, 1 << 2, 1 << 3), _flags(1 << 4), margin=1),
    # As python-fmask and Digital Earth Australia write it: no data, cloud, shadow.
    "fmask_classes": Scheme("Fmask", _classes(0, 2, 3), _classes(4)),
    "modis_state": Scheme("State QA", _modis_clouds, _flags(1 << 12, 1 << 15), margin=1),
    # Its bands are clear, snow, shadow, light haze, heavy haze and cloud.
    "udm2": Scheme("udm2", _bands(2, 3, 4, 5), _bands(1), bands=6),
    "udm": Scheme("udm", _flags(1, 1 << 1), thorough=False),
    "clear": Scheme("udm2", _classes(0)),
    "maxar_clouds": Scheme("clouds", _classes(2, 3)),
    # Slopes in radar's shadow, which are as dark as water, as HyP3 and OPERA mark them.
    "ls_map": Scheme("ls_map", _flags(1 << 3, 1 << 4), margin=1),
    "opera": Scheme("OPERA", _classes(1, 3), margin=1),
}
_CONFIDENCES_IN_QA_PIXEL = 0b0101_0101_0000_0000


def hidden_by(mask: Mask, raster: Raster, grid: Grid) -> NDArray[np.bool_]:
    scheme = SCHEMES[mask.scheme]
    margin = scheme.margin
    wider = grid.crop(Window(-margin, -margin, grid.width + 2 * margin, grid.height + 2 * margin))
    indexes = range(mask.index, min(mask.index + scheme.bands, raster.dataset.count + 1))
    codes = raster.read(list(indexes), wider, classes=True)
    hidden = scheme.hides(codes.values)
    if mask.snow and scheme.snow:
        hidden |= scheme.snow(codes.values)
    hidden &= codes.valid
    if scheme.hides_nodata and not codes.valid.all():
        columns, rows = raster.grid.locate_pixels(wider)
        hidden |= (
            ~codes.valid & (columns > 0) & (columns < raster.grid.width) & (rows > 0) & (rows < raster.grid.height)
        )
    if margin and hidden.any():
        hidden = ndimage.maximum_filter(hidden, 2 * margin + 1)
    return hidden[margin : margin + grid.height, margin : margin + grid.width]


def recognise_scheme(raster: Raster) -> str:
    """Of a mask that is given by hand: by its name, or else by codes that only one product has."""
    dataset, stem = raster.dataset, stem_of(raster.path)
    label, described = file_label(stem), dataset.descriptions[0] or ""
    named = next((code for code in (label and label.code, band_code(described)) if code in MASKS), None)
    if described.lower() == "clear" or named == "udm2" or (dataset.count == 8 and dataset.dtypes[0] == "uint8"):
        return "udm2" if dataset.count >= 6 else "clear"
    if named == "scl" and dataset.count >= 3:
        raise TerraDeltaError(
            "{mask} is a picture of the scene classes, not their codes. Leave it out, and clouds are found without it.",
            mask=stem,
        )
    codes, counts = np.unique(_sample(raster, 1), return_counts=True)
    binary = set(codes) in ({0, 1}, {0, 255})
    if named == "fmask" and not binary and codes.max(initial=0) <= 5:  # then 1 is clear ground or water, not cirrus
        starts_at_1 = dataset.nodata != 255 and counts[codes == 1].sum() > counts[codes == 0].sum()
        return "fmask_classes" if 5 in codes or dataset.nodata == 0 or starts_at_1 else "cfmask"
    if named and not (binary and named in ("scl", "qa_pixel", "fmask", "qa60")):  # not one worked out from it
        return "bqa_2013" if named == "bqa" and codes.max(initial=0) >= 1 << 14 else str(named)
    if set(codes) == {0} and dataset.nodata in (1, 255):  # so its only marks are those that it calls nodata
        return "nodata"
    if len(codes) > 2 and codes.min() >= 0 and codes.max() <= 1:
        return "fraction"
    if len(codes) > 3 and codes.max() <= 100 and re.search(r"(?i)prob(?!lem)|cldprb", f"{stem} {described}"):
        return "percent"
    if not codes.size or binary:
        return "msk_classi" if dataset.count == 3 else "nonzero"
    return _scheme_of_codes(codes.astype(np.int64), counts, stem)


def holds_codes(raster: Raster, index: int) -> bool:
    """A mask's band no longer does once it was divided by 10,000 with the other bands, or averaged over dates."""
    return np.dtype(raster.dataset.dtypes[index - 1]).kind != "f" or bool(np.sum(_sample(raster, index) % 1) == 0)


def _sample(raster: Raster, index: int) -> NDArray[Any]:
    patches = [raster.read([index], raster.grid.crop(window)) for window in sample_windows(raster.grid, 6, 64)]
    return np.concatenate([patch.values[0][patch.valid] for patch in patches])


def _scheme_of_codes(codes: NDArray[np.int64], counts: NDArray[np.int64], stem: str) -> str:
    filled = codes > 1
    commonest = codes[filled][counts[filled].argmax()] if filled.any() else 0
    mostly_filled = counts[codes != 0].sum() > 0.9 * counts.sum()
    confident = codes[filled] & _CONFIDENCES_IN_QA_PIXEL
    if filled.any() and (confident > 1 << 12).all() and commonest != np.iinfo(np.uint16).max:
        return "qa_pixel"
    if mostly_filled and 64 <= commonest < 255 and codes.max() <= 255:  # the top bits give the aerosol
        return "fmask"
    if mostly_filled and codes.max() <= 11 and np.isin(codes, (4, 5, 6)).any():
        return "scl"
    return "maxar_clouds" if stem.endswith("-clouds") and 1 in codes and mostly_filled else "nonzero"
