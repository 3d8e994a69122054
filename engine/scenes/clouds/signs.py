"""The signs of cloud, snow and shadow in one look. Each further band is read only where those before leave a doubt."""

import numpy as np
from numpy.typing import NDArray

from .look import Look, level_of
from .objects import Cells, Patches, clouds_among, wide_parts, with_fringe
from .shadows import DARKER
from .spectral import DIMMEST, Reflectance, is_white, looks_like_cloud, looks_like_snow

CLOUD_RISE, SNOW_RISE, VEIL_RISE = 0.09, 0.06, 0.04
"""In blue reflectance, against another date."""
HAZE = 0.07
"""The most by which air, or a correction for it, alters all the ground."""
SOFTEST_GROUND = 0.4
"""Of its mean rise, the least that the rim of a field or a quarry gains from one pixel to the next."""
ROUGHLY_WHITE, ROUGH_REACH = 0.22, 3
"""At a guessed scale: the blue that salt and lake beds seldom reach, and the cells of a cloud's fringe."""
CIRRUS = 0.006
"""Reflectance in the band of that name."""
CASTS = np.uint8(2)

Codes = NDArray[np.uint8]
"""For each cell: 0, or 1 if it is what was sought, or CASTS if it is the body of a cloud, which casts a shadow."""


def thick_clouds(look: Look, metres: float) -> Codes | None:
    """And fresh snow. `metres` is the size of a cell."""
    blue = look.own("blue")
    if not _has_a_square(blue > DIMMEST):
        return None
    rise = _beyond_haze(look.gain("blue"), -HAZE)
    if not _has_a_square((blue > DIMMEST) & (rise > SNOW_RISE)):
        return None
    if not _has_a_square(is_white(blue, look.own("red")) & (rise > SNOW_RISE)):
        return None
    white, snow = _cloud_and_snow(look)
    if not _has_a_square(newly_white := (white & (rise > CLOUD_RISE)) | (snow & (rise > SNOW_RISE))):
        return None
    clouds = clouds_among(newly_white, _high(look), rise, look.fine_blue(), metres, look.is_rough)
    if not clouds.any():
        return None
    if look.is_rough:  # whole towns may be white, and a dried lake as much brighter as a veil is
        return np.where(clouds, CASTS, with_fringe(clouds, white, rise, ROUGH_REACH))
    return np.where(clouds & ~snow, CASTS, with_fringe(clouds, white | snow, rise))


def thin_clouds(look: Look, metres: float) -> Codes | None:
    """They add about as much to every band. Soil adds more to red, smoke little to SWIR, and fire takes NIR away."""
    if look.is_rough or not look.can_compare("nir"):
        return None
    rise = _beyond_haze(look.gain("blue"), 0)
    if not (cores := wide_parts(rise > VEIL_RISE, metres)).any():
        return None
    patches = Patches(rise > VEIL_RISE)
    blue, red, nir = map(patches.mean, (rise, _beyond_haze(look.gain("red"), 0), look.gain("nir")))
    is_veil = patches.holding(cores) & (blue > 0.8 * red) & (nir > 0) & (nir < 2.5 * blue)
    if look.can_compare("swir16"):
        is_veil &= patches.mean(look.gain("swir16")) > 0.5 * blue
    if not is_veil.any():
        return None
    steps, _ = patches.rims(look.fine_blue())
    veils = patches.cells_of(is_veil & (steps < SOFTEST_GROUND * blue))
    return with_fringe(veils, veils, rise).astype(np.uint8) if veils.any() else None


def darkened(look: Look) -> Cells:
    """As in a shadow. Ash is redder than leaves, and a flood is darker in near-infrared than in red."""
    if not look.can_compare("nir"):
        return look.share("red") < DARKER
    return (look.share("nir") < DARKER) & (look.share("red") < 1) & (look.own("nir") > 0.8 * look.own("red"))


def _beyond_haze(gain: Reflectance, least: float) -> Reflectance:
    """Less what four fifths of the ground have gained. Ground that is cloudy on the other date has no say."""
    return np.nan_to_num(gain - np.clip(level_of(gain[gain > -HAZE], 20), least, HAZE))


def _cloud_and_snow(look: Look) -> tuple[Cells, Cells]:
    """The cells that look like each."""
    blue, red = look.own("blue"), look.own("red")
    none = np.zeros(blue.shape, bool)
    if look.is_rough:
        is_smoke = look.own("nir") < 0.9 * look.darkest("nir") if look.can_compare("nir") else none
        return is_white(blue, red) & (blue > ROUGHLY_WHITE) & ~is_smoke, none
    nir, swir = look.own("nir"), look.own("swir16") if look.has("swir16") else None
    snow = none if swir is None else looks_like_snow((blue + red) / 2, nir, swir)
    return looks_like_cloud(blue, red, nir, swir), snow


def _high(look: Look) -> Cells:
    """Water vapour hides all but dry highlands from the cirrus band, and those show in it all over."""
    if not look.has("cirrus"):
        return np.zeros(look.own("blue").shape, bool)
    return np.asarray(look.own("cirrus") > 4 * max(level_of(look.own("cirrus"), 20), 0) + CIRRUS)


def _has_a_square(cells: Cells) -> bool:
    """Of two cells by two, as any cloud worth the name has."""
    pairs = cells[1:] & cells[:-1]
    return bool((pairs[:, 1:] & pairs[:, :-1]).any())
