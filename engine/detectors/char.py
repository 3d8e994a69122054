"""Telling char, pixel by pixel, from what else lowers the burn ratio: harvest, autumn, water, cloud and shadow."""

import numpy as np

from .base import Maps
from .regions import Mask
from .spectral import Spectrum, normalised_difference

CHAR_RATIO, CHAR_NDVI = 0.2, 0.35
"""The highest burn ratio of char, or its highest NDVI. Leaves that have only turned brown stay above them."""
DARKENING, DARKENING_WITHOUT_SWIR = 0.08, 0.15
"""The least darkening of char."""
BLACK = 0.33
"""A darkening that the shadow of smoke does not reach."""
REDDENING = 0.3
"""The most red that char gains for the near-infrared that it loses. Stubble and bare soil gain more."""
PALE_NIR, PALE_REDDENING, PALE_RATIO = 0.14, 0.1, -0.25
"""Ground that stays this bright and gains this much red is a tilled field, unless its burn ratio is as low as ash's."""


class Scorching:
    """The signs of fire between two dates that are alike in light and air."""

    def __init__(self, before: Spectrum, after: Spectrum) -> None:
        self._before, self._after = before, after
        earlier, self._ratio = burn_ratio(before), burn_ratio(after)
        self.dnbr = earlier - self._ratio
        self.darkening = normalised_difference(before["nir"], after["nir"])
        """The normalised fall in near-infrared."""
        self.was_dry = earlier < (0.1 if "swir" in before else 0.3)
        self.is_black = self.was_dry & (self.darkening > BLACK)
        self.is_land = ~(is_water(before) | is_water(after))
        self._reddening = _reddening(before, after)
        self.is_harvest = self._reddening >= 1
        if "green" in before and "red" in before:  # smoke brightens green as much as red, and soil does not
            self.is_harvest &= after["red"] - before["red"] >= 1.2 * (after["green"] - before["green"])

    def is_char(self, least_dnbr: float) -> Mask:
        before, after = self._before, self._after
        char = (self.darkening > DARKENING) & (before["nir"] - after["nir"] > 0.03) & self.is_land
        if "red" not in before:  # then a crop that was cut differs from char only in staying bright
            dark = self.was_dry | (after["nir"] < 0.2)
            return char & dark & (self._ratio < CHAR_RATIO) & (self.dnbr > least_dnbr)
        red_darkening = normalised_difference(before["red"], after["red"])
        # Ground from which cloud or snow has gone is darker too.
        was_white = (before["red"] > 0.2) & (
            before["red"] > (before["swir"] if "swir" in before else 0.85 * before["nir"])
        )
        is_tilled = (after["nir"] > PALE_NIR) & (self._reddening > PALE_REDDENING) & (self._ratio > PALE_RATIO)
        char &= (self._reddening < REDDENING) & ~was_white & ~is_tilled
        if "swir" not in before:
            dark = (self.darkening > DARKENING_WITHOUT_SWIR) & (after["nir"] < 0.16) & (self._ratio < CHAR_NDVI)
            return char & (self.is_black | (dark & (self.was_dry | (self.dnbr > least_dnbr))))
        black = (self.dnbr > 0.27) & (self._ratio < -0.1) & (red_darkening > 0.05)  # however restless the scene
        black |= self.is_black & (self.dnbr > 0.03)  # shadow alone would raise the ratio
        # Uneven smoke makes a scene seem restless, and keeps char from darkening in red.
        ashen = (self._ratio < -0.1) & (self._reddening < PALE_REDDENING) & (self.dnbr > max(0.6 * least_dnbr, 0.15))
        return char & (self._ratio < CHAR_RATIO) & (black | ashen | (self.dnbr > least_dnbr))


def burn_ratio(date: Spectrum) -> Maps:
    """Without short-wave infrared it is NDVI."""
    return normalised_difference(date["nir"], date["swir" if "swir" in date else "red"])


def _reddening(before: Spectrum, after: Spectrum) -> Maps:
    """The red gained for each part of near-infrared lost. A little ash on ground that lost none is allowed."""
    if "red" not in before:
        return np.zeros_like(before["nir"])
    return (after["red"] - before["red"]) / np.maximum(before["nir"] - after["nir"], 0.15 * before["red"] + 1e-4)


def is_water(date: Spectrum) -> Mask:
    if "green" not in date:
        return (date["nir"] < 0.04) & (date["swir" if "swir" in date else "red"] < 0.04)
    greener = date["green"] > date["nir"]
    return greener & (date["green"] > 1.3 * date["swir"]) if "swir" in date else greener
