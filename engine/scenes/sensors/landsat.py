"""Landsat 1 to 9: Level 1 and Level 2, of Collections 1 and 2 and from before them."""

import math
import re
from dataclasses import replace
from datetime import date

import numpy as np

from ...geo.grid import WGS84
from ...geo.shapes import reproject
from ..probe import Probe
from ..product import Layer, Product, Scaling
from ..spectra import Spectra
from ..times import acquisition_time
from .base import Sensor

OLI = {
    "B1": "coastal", "B2": "blue", "B3": "green", "B4": "red", "B5": "nir", "B6": "swir16", "B7": "swir22",
    "B8": "pan", "B9": "cirrus", "B10": "lwir", "B11": "lwir",
}  # fmt: skip
TM = {"B1": "blue", "B2": "green", "B3": "red", "B4": "nir", "B5": "swir16", "B6": "lwir", "B7": "swir22", "B8": "pan"}
TM_BEFORE_2012 = {f"{code}0": name for code, name in TM.items()} | {"B61": "lwir", "B62": "lwir"}
MSS = {"B1": "green", "B2": "red", "B3": "rededge2", "B4": "nir"}
FIRST_MSS = dict(zip(("B4", "B5", "B6", "B7"), MSS.values(), strict=True))
COASTSAT = ["blue", "green", "red", "nir", "swir16"]
CCDC = [*COASTSAT, "swir22", "lwir", "cfmask"]
"""The orders in which these tools stack the bands."""

LEVEL_1 = Scaling(2e-5, -0.1)
"""Of Landsat 8 and 9, before the sun's elevation is allowed for."""
LEVEL_2 = Scaling(2.75e-5, -0.2)
"""Of Collection 2. Collection 1 and ESPA's top-of-atmosphere products store 10,000 times the reflectance."""
_PROCESSED = r"(?i)_L2S[PR]_|[_.](sr|toa)[_.]|(?<![a-z])(sr_?|ta)b\d|_C[UA]_"
_SCALINGS = (
    Scaling(1 / 65535, when=r"\(Raw\)"),  # the Copernicus Browser spreads 0 to 1 over the type
    Scaling(1e-4, when=r"(?i)(sr|toa)_band\d|_01_(T[12]|RT)_sr|_C01_"),
    LEVEL_2,
)
OVERPASS = math.radians(27)
"""The sun's hour angle when Landsat passes, at about 10:10."""


def describe(product: Product, probe: Probe) -> Product:
    text = product.metadata(r"MTL\.(txt|xml|json)")
    if day := _field(text, "DATE_ACQUIRED|ACQUISITION_DATE"):
        product = replace(product, time=f"{day}T{_field(text, 'SCENE_CENTER_TIME')}")
    if product.says(r"L[COTEM]\d{14}[A-Z]{3}"):  # from before the collections, whose flags were laid out otherwise
        layers = [replace(layer, code="bqa_2013") if layer.code == "bqa" else layer for layer in product.layers]
        product = replace(product, layers=layers)
    if len(product.bands) == len(CCDC) and _holds_fmask(product.bands[-1], probe):
        product = product.with_codes(_order_before_fmask(product, probe))
    if len(product.bands) == len(COASTSAT) and product.says(_coastsat("5789")):
        product = product.with_codes(COASTSAT)
    if product.says(_PROCESSED) or not product.says(r"_L1(TP|GT|GS)_|L[COTEM]\d{14}[A-Z]{3}"):
        return product
    elevation = float(_field(text, "SUN_ELEVATION") or _sun_elevation(product, probe))
    sun = math.sin(math.radians(max(elevation, 5)))
    return product.with_bands([replace(band, scaling=_level_1(band, text, sun, probe)) for band in product.bands])


def _holds_fmask(band: Layer, probe: Probe) -> bool:
    return probe.dtype(band) == "int16" and {*np.nan_to_num(probe.values(band))} <= {0, 1, 2, 3, 4, 255}


def _order_before_fmask(product: Product, probe: Probe) -> list[str]:
    """CCDC's, unless the pixels speak for Landsat 8's first seven bands."""
    if not product.says(_identifier("CO", "89")):
        return CCDC
    spectra = Spectra(np.array([probe.values(band) for band in product.bands]))
    return max(CCDC, ["coastal", *CCDC[:6], "cfmask"], key=spectra.likeness)


def _level_1(band: Layer, text: str, sun: float, probe: Probe) -> Scaling | None:
    """Reflectance at the top of the atmosphere. The older sensors' bytes have gains that only the metadata knows."""
    gain, bias = (_field(text, f"REFLECTANCE_{part}_BAND_{str(band.code)[1:]}") for part in ("MULT", "ADD"))
    if gain and bias:
        return Scaling(float(gain) / sun, float(bias) / sun)
    return Scaling(LEVEL_1.scale / sun, LEVEL_1.offset / sun) if probe.dtype(band) == "uint16" else None


def _field(text: str, key: str) -> str:
    """From the metadata in any of its three formats."""
    found = re.search(rf'\b(?:{key})(?:\s*=\s*"?|>|":\s*"?)([^"<,\s]+)', text)
    return found[1] if found else ""


def _sun_elevation(product: Product, probe: Probe) -> float:
    """In degrees, to within a few, from the day and the latitude."""
    day = acquisition_time(*product.names) or ""
    if len(day) < 10 or not probe.grid.crs:
        return 90.0
    latitude = math.radians(reproject(probe.grid.footprint, probe.grid.crs, WGS84).centroid.y)
    season = 2 * math.pi * (date.fromisoformat(day[:10]).timetuple().tm_yday + 10) / 365
    declination = math.radians(-23.44) * math.cos(season)
    at_equinox = math.cos(latitude) * math.cos(declination) * math.cos(OVERPASS)
    return math.degrees(math.asin(math.sin(latitude) * math.sin(declination) + at_equinox))


def _coastsat(missions: str) -> str:
    """The name that CoastSat gives to its downloads."""
    return rf"\d{{4}}(-\d\d){{5}}_L[{missions}]_.+_ms"


def _identifier(instruments: str, missions: str) -> str:
    """Collection names; names from before 2017 and 2012; AppEEARS's; the Copernicus Browser's; CoastSat's."""
    return (
        rf"(?<![A-Za-z])(L[{instruments}]0[{missions}]_|L[{instruments}][{missions}]\d{{13}}|L0[{missions}]\.00\d_)"
        rf"|Landsat_[{missions}](-[{missions}])?_(TM_|ETM\+_)?L[12]_|{_coastsat(missions)}"
    )


SENSORS = (
    Sensor(
        "landsat-8",
        "Landsat 8 or 9",
        identifier=_identifier("CO", "89"),
        nickname=r"(?i)landsat(?![ _-]?0?[4-7](?!\d))|(?<![a-z])(LC?0?[89]|OLI)(?![a-z0-9])",
        metres=((23, 45),),
        bands=OLI,
        stacks=(
            "B1 B2 B3 B4 B5 B6 B7",
            "B2 B3 B4 B5 B6 B7",
            "B2 B3 B4 B5 B6 B7 B10",
            "B1 B2 B3 B4 B5 B6 B7 B10",
            "B1 B2 B3 B4 B5 B6 B7 B9 B10 B11",
            "B1 B2 B3 B4 B5 B6 B7 B8 B9 B10 B11",
        ),
        scalings=(*_SCALINGS, replace(LEVEL_1, unless=_PROCESSED), Scaling(1e-4)),
        describe=describe,
    ),
    Sensor(
        "landsat-5",
        "Landsat 4, 5 or 7",
        identifier=_identifier("TE", "457") + r"|(?<![A-Za-z])L(5|4|7[12])\d{6}_\d{11}|p\d{3}r\d{3}_[457]d?[tx]\d{8}",
        nickname=r"(?i)landsat(?![ _-]?0?[89](?!\d))|(?<![a-z])(L[TE]?0?[457]|E?TM)(?![a-z0-9])",
        metres=((23, 45),),
        bands=TM | TM_BEFORE_2012,
        stacks=("B1 B2 B3 B4 B5 B7", "B1 B2 B3 B4 B5 B6 B7", "B1 B2 B3 B4 B5 B7 B6", "B1 B2 B3 B4 B5 B6 B6 B7"),
        scalings=(*_SCALINGS, Scaling(1e-4)),
        describe=describe,
    ),
    Sensor(
        "landsat-mss",
        "Landsat 4 or 5 MSS",
        identifier=r"(?<![A-Za-z])LM(0[45]_|[45]\d{13})",
        bands=MSS,
        stacks=("B1 B2 B3 B4",),
        describe=describe,
    ),
    Sensor(
        "landsat-1",
        "Landsat 1, 2 or 3",
        identifier=r"(?<![A-Za-z])LM(0[1-3]_|[1-3]\d{13})",
        nickname=r"(?i)(?<![a-z])(MSS|landsat[ _-]?0?[1-3])(?![a-z0-9])",
        bands=FIRST_MSS,
        stacks=("B4 B5 B6 B7",),
        describe=describe,
    ),
)
