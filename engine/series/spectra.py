"""The bands that a dense series keeps of each date, to tell what burned."""

from collections.abc import Callable

import numpy as np

from ..detectors.burn import Burn
from ..detectors.spectral import Spectrum
from ..scenes.pixels import Pixels
from .onsets import Values

ReadSpectrum = Callable[[int], Values]
"""Gives a block's planes of `spectrum_of` on one date."""


def spectrum_of(pixels: Pixels, roles: list[str]) -> Values:
    """A plane for each of a burn's roles, NaN if hidden or lacking. As square roots, dark values fit in bytes."""
    roots = dict(zip(roles, np.where(pixels.valid, np.sqrt(pixels.values.clip(0, 1)), np.nan), strict=True))
    return np.array([roots.get(role, np.full(pixels.valid.shape, np.nan)) for role in Burn.roles], np.float32)


def no_spectrum(shape: tuple[int, ...]) -> Values:
    """That of a date which shows nothing."""
    return np.full((len(Burn.roles), *shape), np.nan, np.float32)


def by_role(*dates: Values) -> list[Spectrum]:
    """Two dates' planes of `spectrum_of` as reflectance, in the bands that both have."""
    is_lacking = [np.isnan(plane).all() for plane in np.add(*dates)]
    shared = {role: place for place, role in enumerate(Burn.roles) if role in ("nir", "swir") or not is_lacking[place]}
    return [{role: np.square(roots[place]) for role, place in shared.items()} for roots in dates]
