"""Telling a burn from a clearing or a new lake in a dense series. The burn ratio falls in all, but only one chars."""

import numpy as np
from scipy import ndimage

from ..detectors.burn import SEED_LIMITS
from ..detectors.char import Scorching
from ..detectors.regions import Mask, box_sum, closed, mostly
from .courses import YEAR
from .onsets import LIKELY, Dates, Onsets, Values
from .spectra import ReadSpectrum, by_role, no_spectrum

GAP = 2
"""Half the widest gap that a scar steps over, in pixels."""


def only_charred(falls: Onsets, days: Values, read_spectrum: ReadSpectrum) -> Onsets:
    """Of a block's falls in the burn ratio, the scars that grow from char through ground of the same date."""
    charred, candidates = _signs_of_fire(falls, days, read_spectrum)
    seeds, scars = mostly(charred, 2, 0.7), np.zeros_like(charred)
    for date in np.unique(falls.first_seen[seeds]):
        theirs = candidates & (falls.first_seen == date)
        scars |= theirs & ndimage.binary_propagation(seeds & theirs, mask=box_sum(theirs, GAP) > 0)
    return falls.only(closed(scars))


def _signs_of_fire(falls: Onsets, days: Values, read_spectrum: ReadSpectrum) -> Mask:
    """Two planes: where char shows in the year from each fall, and where neither water nor a harvest does.

    Smoke can hide char at first, and slash is burned later. But a lone date may be a shadow, so a sign must show on
    two clear dates running, unless it does on the first or the last.
    """
    fell = falls.probability >= LIKELY
    before = _on_own_dates(falls.last_unchanged, fell, read_spectrum)
    held, previous = np.zeros((2, *fell.shape), bool), np.array([fell, fell])
    for date, day in enumerate(days):
        if not (due := fell & (falls.first_seen <= date) & (day - days[falls.first_seen] < YEAR)).any():
            continue
        after = read_spectrum(date)
        due &= ~np.isnan(after).all(0)
        scorching = Scorching(*by_role(before[:, due], after[:, due]))
        signs = np.array([scorching.is_char(SEED_LIMITS[0]), scorching.is_land & ~scorching.is_harvest])
        held[:, due] |= signs & previous[:, due]
        previous[:, due] = signs
    return held | previous


def _on_own_dates(dates: Dates, wanted: Mask, read_spectrum: ReadSpectrum) -> Values:
    """Each wanted pixel's spectrum on its own date."""
    roots = no_spectrum(dates.shape)
    for date in np.unique(dates[wanted]):
        np.copyto(roots, read_spectrum(date), where=wanted & (dates == date))
    return roots
