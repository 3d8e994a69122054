"""Sentinel-1, and any other radar: backscatter in decibels, whether it is stored so or as power or amplitude."""

import math
import re
from dataclasses import replace
from itertools import compress

import numpy as np

from ....i18n import tr
from ...plan import Band
from ..probe import Probe
from ..product import Layer, Product
from .base import Sensor

POWER, AMPLITUDE = 10.0, 20.0
"""Decibels to a factor of ten."""
TYPICAL_GAIN = 600
"""About the amplitude that a Level-1 GRD product stores for a backscatter of 0 dB."""
_NAMED = {
    # ASF HyP3 has a letter for it; OPERA and the Copernicus Browser give power; SNAP names the band.
    POWER: r"_RTC\d\d_G_[gs]p|OPERA_L2_RTC|\(Raw\)|(?i:linear|power|intensity)",
    AMPLITUDE: r"_RTC\d\d_G_[gs]a|(?i:amplitude)",
}
_BRIGHTEST_LAND = {"vv": -4.0, "hh": -4.0, "grey": -4.0, "vh": -10.5, "hv": -10.5}
"""The upper quartile of backscatter in decibels stays below this, even over towns."""
_DARKEST = -40
"""Decibels. A scene's median is never lower, unless it is stored ten or more times over."""
_ABOVE_NOISE = 0.02
"""A level of VH, in either unit, from which its ratio to VV is that of the ground."""
_RATIOS_IN_DOUBT = 2.4, 4.0
"""Of VV to VH. Most land in power has at least the first, and in amplitude at most the second."""
_WIDEST_AMPLITUDE = 1.33
"""The upper quartile over the median. Speckle and fields spread power further."""
STORED_ALIKE = 1.8
"""Dates whose bright ground is within this factor are in one unit. Power and amplitude differ by more."""


def grouped_by_unit(bands: list[Band], layers: list[Layer], probe: Probe) -> list[list[Band]]:
    """Those in decibels and those that are not, for SNAP converts one band at a time."""
    is_negative = [_levels(layer, probe)[1] < -1 for layer in layers]
    return [list(compress(bands, np.equal(is_negative, sign))) for sign in sorted(set(is_negative))]


def in_decibels(
    bands: list[Band], layers: list[Layer], product: Product, probe: Probe, others: list[tuple[Product, Probe]]
) -> tuple[list[Band], str]:
    """Radar bands with their conversion, and a sentence on it. All are stored alike, and the darkest tells how.

    A flood can darken a date until it looks like another unit, so the `others` have a say.
    """
    band, layer = min(zip(bands, layers, strict=True), key=lambda pair: _BRIGHTEST_LAND[pair[0].name])
    dtype = probe.dtype(layer)
    if dtype == np.uint8:
        return bands, tr("Radar, stretched to bytes.")
    middle = probe.scaled_level(band, 50)
    whole = np.iinfo(np.uint16).max if dtype == np.uint16 else 1
    if middle <= 0:
        factor = next((factor for factor in (1, 10, 100) if middle > _DARKEST * factor), 1000)
        return [replace(own, scale=own.scale / factor) for own in bands], tr("Radar in decibels.")
    if product.says("_-_decibel_gamma0"):  # the Copernicus Browser spreads -20 to 0 dB over the type
        return [replace(own, scale=20 / whole, offset=-20) for own in bands], tr("Radar in decibels.")

    named = next((unit for unit, pattern in _NAMED.items() if product.says(pattern)), None)
    if product.says(r"\(Raw\)"):
        unit, scale = POWER, 1 / whole
    elif middle > 5 and not named and _are_too_alike(bands, layers, probe):
        return bands, tr("Radar in decibels, shifted and stretched.")
    elif middle > 5:  # not calibrated
        unit = POWER if middle > 3000 and dtype.kind == "f" else AMPLITUDE
        scale = TYPICAL_GAIN ** (-AMPLITUDE / unit)
    else:
        same = [(own, other) for product, other in others for own in product.bands if own.code == layer.code]
        dates = [_levels(layer, probe), *(_levels(own, other) for own, other in same if own.code)]
        if not named and _is_stretched(band.name, dates):
            return bands, tr("Radar, stretched from 0 to 1.")
        unit, scale = named or _unit_by_ratio(bands, layers, probe) or _guess_unit(band.name, dates), 1.0
    converted = [replace(own, scale=own.scale * scale, decibels=unit) for own in bands]
    if unit == POWER:
        return converted, tr("Radar in linear power, read as decibels.")
    return converted, tr("Radar in amplitude, read as decibels.")


def _levels(layer: Layer, probe: Probe) -> list[float]:
    """Of its dark, middling, bright and brightest ground."""
    scale, offset = probe.tags(layer)
    return [probe.level(layer, share) * scale + offset for share in (2, 50, 75, 97)]


def _is_stretched(polarisation: str, dates: list[list[float]]) -> bool:
    """Whether its land is too bright even for amplitude, though nothing in it passes 1, as a town would."""
    _, _, bright, brightest = np.transpose(dates)
    return bool(brightest.max() <= 1 and AMPLITUDE * math.log10(bright[0]) > _BRIGHTEST_LAND[polarisation])


def _are_too_alike(bands: list[Band], layers: list[Layer], probe: Probe) -> bool:
    """For amplitude, in which the brightest land is at least half as bright again in VV as in VH."""
    return any(1 < like[-1] / cross[-1] < 1.3 for like, cross in _like_and_cross(bands, layers, probe))


def _unit_by_ratio(bands: list[Band], layers: list[Layer], probe: Probe) -> float | None:
    """By their levels alone, sea in amplitude passes for farmland in power, and a city in power for amplitude.

    Amplitude halves, in decibels, both the spread of the values and the gap from VV to VH. The two must agree.
    """
    for (_, like, bright, _), (_, cross, *_) in _like_and_cross(bands, layers, probe):
        unit = AMPLITUDE if bright < _WIDEST_AMPLITUDE * like else POWER
        is_borne_out = like < _RATIOS_IN_DOUBT[0] * cross if unit == AMPLITUDE else like > _RATIOS_IN_DOUBT[1] * cross
        if cross > _ABOVE_NOISE and is_borne_out:
            return unit
    return None


def _like_and_cross(bands: list[Band], layers: list[Layer], probe: Probe) -> list[tuple[list[float], list[float]]]:
    """The levels of VV and VH, and of HH and HV, where it has both."""
    levels = {band.name: _levels(layer, probe) for band, layer in zip(bands, layers, strict=True)}
    return [(levels[like], levels[cross]) for like, cross in (("vv", "vh"), ("hh", "hv")) if {like, cross} <= {*levels}]


def _guess_unit(polarisation: str, dates: list[list[float]]) -> float:
    """Of the first date, from the levels of all that are stored like it."""
    alike = [levels for levels in dates if 1 / STORED_ALIKE < levels[-1] / dates[0][-1] < STORED_ALIKE]
    dark, middle, bright, _ = np.transpose(alike)
    too_bright = 10 * math.log10(bright.max()) > _BRIGHTEST_LAND[polarisation]
    too_even = polarisation in ("vv", "hh") and dark.min() > 0.06 and middle.min() > 0.22  # speckle in power is darker
    return AMPLITUDE if too_bright or too_even else POWER


def describe(product: Product, probe: Probe) -> Product:
    """A stack without band names holds the polarisations that its product's name gives."""
    shadows = [Layer(file, 1, "opera") for file in product.sidecars(r"(?<=_v\d\.\d_)mask\.tif")]
    product = replace(product, layers=product.layers + shadows[:1])
    modes = {"DV": ["vv", "vh"], "DH": ["hh", "hv"], "SV": ["vv"], "SH": ["hh"]}
    mode = re.search(r"_(?:1S)?([DS][VH])[PRO]?_", product.names[0])
    if not mode or any(band.code for band in product.bands):
        return product
    return product.with_codes(in_stored_order(modes[mode[1]], product.bands, probe))


def in_stored_order(polarisations: list[str], layers: list[Layer], probe: Probe) -> list[str]:
    """SNAP puts VH, the darker, before VV. Bytes cannot tell, for each band may have had its own stretch."""
    can_tell = len(layers) >= len(polarisations) == 2 and probe.dtype(layers[0]) != np.uint8
    is_cross_first = can_tell and probe.level(layers[0], 50) < probe.level(layers[1], 50)
    return polarisations[::-1] if is_cross_first else polarisations


SENTINEL1 = Sensor(
    "sentinel-1",
    "Sentinel-1",
    identifier=r"(?i)S1[A-D][_-](IW|EW|S[1-6])[_-]|OPERA_L2_RTC-S1|Sentinel-1_(AWS.)?[IE]W",
    nickname=r"(?i)sentinel[ _-]?1(?!\d)|(?<![a-z])(S1[A-D]?|SAR)(?![a-z0-9])",
    stacks=("vv vh", "vv vh angle"),
    describe=describe,
)
SENSORS = (SENTINEL1,)
