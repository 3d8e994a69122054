"""From stored numbers to reflectance, by the first scaling under which the pixels can be reflectance."""

from dataclasses import replace

import numpy as np

from ..plan import RGB, Band
from .labels import is_number
from .probe import Probe
from .product import Layer, Product, Scaling
from .sensors import Sensor
from .sensors.sentinel2 import SENTINEL2

LIKELY, UNUSUAL, IMPOSSIBLE = range(3)
FINEST_UNNAMED = 2.5
"""Metres."""
_TELLING = ("blue", "red", "nir", "swir22")
_PICTURE = r"(?i)(true|false).?colou?r"
"""Rendered for the eye, whatever its type."""
_WHOLE_TYPE = Scaling(1 / 65535)
"""As the Copernicus Browser stores it, also once its files are stacked or renamed."""
_OWN_MAKING = (Scaling(1e-3), Scaling(1e-2))
"""No maker stores thousandths or percent, but analysts do."""


def in_reflectance(
    bands: list[Band], layers: list[Layer], product: Product, sensor: Sensor | None, probe: Probe, sure: bool
) -> list[Band] | None:
    """The bands, which come with their files' tags, scaled to reflectance; None if nothing says how.

    `sure` is whether the sensor is known, rather than guessed.
    """
    dtype = probe.dtype(layers[0])
    stated = [layer.scaling for layer in layers if layer.scaling]
    options = [[_with(band, own) for band, own in zip(bands, stated, strict=True)]] if len(stated) == len(bands) else []
    if options and product.band_files and dtype.kind != "f":  # as its maker saved it
        return options[0]
    if product.says(_PICTURE):
        return None

    stored = _scaled(bands, Scaling(1))
    usual = _usual_scalings(sensor, product, dtype) if sensor else []
    tagged = all(band.scale != 1 for band in bands) and dtype != np.uint8
    if tagged and (usual or any(band.name == "nir" for band in bands)):
        options.append(bands)
    options += [_scaled(bands, scaling) for scaling in usual]
    if usual and sure and dtype != np.uint8 and _shows_plants(stored, probe):
        options += [_scaled(bands, scaling) for scaling in _OWN_MAKING]
    if not options and (unnamed := _plain_scaling(stored, probe)):
        options.append(_scaled(bands, unnamed))
    is_packed = tagged and any(band.scale != 1e-4 for band in bands)
    if (
        sensor is SENTINEL2
        and dtype == np.uint16
        and not (stated or is_packed)
        and all(is_number(layer.code) for layer in layers)
        and _spans_its_type(stored, probe)
    ):
        options.insert(0, _scaled(bands, _WHOLE_TYPE))
    misfits = [_misfit(option, probe) for option in options]
    if options and misfits[0] == min(misfits) == UNUSUAL and _is_overcast(options[0], probe):
        return options[0]
    if not options or min(misfits) > (UNUSUAL if sure else LIKELY):
        return None
    return options[misfits.index(min(misfits))]


def _is_overcast(bands: list[Band], probe: Probe) -> bool:
    """Or under snow: bright, and as much so in blue and red as in near-infrared."""
    middle = probe.levels(bands, ("blue", "red", "nir"), 50).values()
    return len(middle) == 3 and 0.4 < max(middle) < min(1.2 * min(middle), 1.2)


def _usual_scalings(sensor: Sensor, product: Product, dtype: np.dtype[np.generic]) -> list[Scaling]:
    """A scale of 1/255 is for bytes alone, which are otherwise stretched for display. Fractions may need none."""
    allowed = [own for own in sensor.scalings if product.allows(own) and (own.scale == 1 / 255) == (dtype == np.uint8)]
    return [Scaling(1), *allowed] if allowed and dtype.kind == "f" else allowed


def _plain_scaling(bands: list[Band], probe: Probe) -> Scaling | None:
    """For a file that does not say. Radiance and a stretch are far brighter in blue, and 11 bits end lower."""
    if (probe.metres or 0) < FINEST_UNNAMED or not {"blue", "nir"} <= {band.name for band in bands}:
        return None
    dark, middle = (probe.levels(bands, ["blue"], percentile)["blue"] for percentile in (1, 40))
    nir = probe.levels(bands, ["nir"], 90)["nir"]
    fitting = (
        scale for scale in (1e-4, 1) if dark * scale < 0.1 and middle * scale < 0.15 and 0.205 < nir * scale < 0.65
    )
    return next(map(Scaling, fitting), None)


def _spans_its_type(bands: list[Band], probe: Probe) -> bool:
    """Whether a numbered near-infrared passes 10,000 other than on snow or cloud: white, and dimmer further out."""
    top = probe.levels(bands, ("nir", *RGB), 99)
    nir, visible = top.get("nir", 0), min(top.get(name, np.inf) for name in RGB)
    if nir <= 10_000:
        return False
    short_wave = probe.levels(bands, ("swir16", "swir22"), 75)
    return visible < 0.5 * nir or max(short_wave.values(), default=0) > 10_000


def _shows_plants(bands: list[Band], probe: Probe) -> bool:
    """Without them, dark water might be taken for land in another unit."""
    middle = probe.levels(bands, ("nir", "red"), 50)
    return middle.get("nir", 0) > 1.2 * middle.get("red", np.inf) > 0


def _scaled(bands: list[Band], scaling: Scaling) -> list[Band]:
    return [_with(band, scaling) for band in bands]


def _with(band: Band, scaling: Scaling) -> Band:
    return replace(band, scale=scaling.scale, offset=scaling.offset)


def _misfit(bands: list[Band], probe: Probe) -> int:
    """How the values would look as reflectance."""
    telling = [band for band in bands if band.name in _TELLING] or bands
    dark, middle, bright = np.array([[probe.scaled_level(band, share) for band in telling] for share in (5, 50, 90)])
    if middle.min() < -0.11 or middle.max() > 1.6 or bright.max() < 0.002:
        return IMPOSSIBLE
    dimmest = 0.075 if any(band.name == "nir" for band in bands) else 0.02
    return LIKELY if -0.03 < dark.min() < 0.45 and bright.max() > dimmest else UNUSUAL
