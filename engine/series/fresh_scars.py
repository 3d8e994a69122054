"""Fires in a dense series that show from one clear date to the next.

A fire in dry grass, or under trees, lowers the burn ratio too little or too briefly to break a seasonal course.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..detectors.burn import SEED_LIMITS, find_scars, fit_scars
from ..detectors.char import Scorching, burn_ratio
from ..detectors.regions import Mask, box_sum, probability
from ..detectors.spectral import Spectrum
from .burns import GAP
from .courses import NEXT_YEAR, YEAR
from .onsets import Dates, Onsets, Values
from .spectra import ReadSpectrum, by_role, no_spectrum

SAMPLE = 50_000
"""Pixels to which a comparison is fitted."""
CHANCES = 2
"""A scar must show again within this many clear dates, since one may be hazy."""


@dataclass(frozen=True)
class _Scars:
    """For each pixel, the deepest that any date shows against the clear one before it."""

    probability: Values
    first_seen: Dates
    last_unchanged: Dates
    dnbr: Values
    """The lesser fall from the two clear dates before it, since thin cloud raises the ratio."""
    before: Values
    """The planes of `spectrum_of`."""

    def where(self, theirs: Mask, others: "_Scars") -> "_Scars":
        """These, but the others on those pixels."""
        return _Scars(**{name: np.where(theirs, getattr(others, name), own) for name, own in vars(self).items()})


def find_fresh_scars(days: Values, read_spectrum: ReadSpectrum, kind: int) -> Onsets:
    """Those of a block. A scar stands or falls as a whole, by the vote of its char."""
    scars = _deepest_scars(len(days), read_spectrum)
    found = scars.probability > 0
    char, doubted, confirmed = (np.zeros_like(found) for _ in range(3))
    char[found], doubted[found], confirmed[found] = _checked(scars, found, days, read_spectrum)
    for date in np.unique(scars.first_seen[found]):
        theirs = found & (scars.first_seen == date)
        patches, count = ndimage.label(box_sum(theirs, GAP) > 0)
        ayes, noes, again = (
            np.bincount(patches[theirs & char & own], minlength=count + 1) for own in (~doubted, doubted, confirmed)
        )
        found[theirs], confirmed[theirs] = (ayes > noes)[patches[theirs]], (2 * again > ayes + noes)[patches[theirs]]
    kinds = np.full(found.shape, kind, np.uint8)
    return Onsets(scars.probability * found, kinds, scars.first_seen, scars.last_unchanged, confirmed)


def _deepest_scars(count: int, read_spectrum: ReadSpectrum) -> _Scars:
    latest = read_spectrum(0)
    shape = latest.shape[1:]
    last_but_one = no_spectrum(shape)
    seen_on = np.zeros(shape, np.intp)
    scars = _Scars(np.zeros(shape, np.float32), seen_on, seen_on, np.full(shape, -np.inf, np.float32), latest)
    for date in range(1, count):
        spectrum = read_spectrum(date)
        dates = by_role(latest, spectrum)
        observed = np.asarray(~np.isnan([band for own in dates for band in own.values()]).any(0))
        if observed.any():
            chance, earlier = _burn_probability(dates, observed), by_role(last_but_one, spectrum)[0]
            dnbr = np.minimum(burn_ratio(earlier), burn_ratio(dates[0])) - burn_ratio(dates[1])
            deeper = (chance > 0.5) & (dnbr > scars.dnbr)
            scars = scars.where(deeper, _Scars(chance, np.full(shape, date), seen_on, dnbr, latest))
        is_hidden = np.isnan(spectrum)
        last_but_one = np.where(is_hidden, last_but_one, latest)
        latest, seen_on = np.where(is_hidden, latest, spectrum), np.where(is_hidden.all(0), seen_on, date)
    return scars


def _checked(scars: _Scars, found: Mask, days: Values, read_spectrum: ReadSpectrum) -> tuple[Mask, Mask, Mask]:
    """For each pixel that was found: whether it is char, whether other dates cast doubt, and whether they bear it out.

    A shadow is gone by the next date. A tilled field or a slope in a low sun has looked so before or, if the series
    has only begun, does again in a later year.
    """
    first_seen, dnbr, before = scars.first_seen[found], scars.dnbr[found], scars.before[:, found]
    char, recurs, stayed, healed = np.zeros((4, len(dnbr)), bool)
    later_dates = np.zeros(len(dnbr), int)
    for date, day in enumerate(days if found.any() else ()):
        spectrum = read_spectrum(date)[:, found]
        scorching = Scorching(*by_role(before, spectrum))
        is_char, is_scarred = scorching.is_char(SEED_LIMITS[0]), scorching.dnbr > dnbr / 2
        is_later = (date > first_seen) & ~np.isnan(scorching.dnbr)
        later_dates += is_later
        char |= is_char & (date == first_seen)
        stayed |= is_later & is_scarred & (later_dates <= CHANCES)
        is_back = healed & (days[first_seen] < YEAR) & (day - days[first_seen] >= NEXT_YEAR)
        recurs |= is_char & ((date < first_seen) | is_back)
        healed |= is_later & ~is_scarred
    return char, recurs | (~stayed & (later_dates > 0)), stayed


def _burn_probability(dates: list[Spectrum], observed: Mask) -> Values:
    """As the burn detector would give it for this block alone."""
    places = np.flatnonzero(observed)
    places = places[:: len(places) // SAMPLE + 1]
    before, after = ({role: band.take(places) for role, band in own.items()} for own in dates)
    fitted = fit_scars(before, after, calibrated=True)
    before, after = ({role: np.nan_to_num(band) for role, band in own.items()} for own in dates)
    scars, evidence, _ = find_scars(before, after, observed, fitted)
    return probability(scars, evidence)
