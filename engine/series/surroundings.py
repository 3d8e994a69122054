"""What unchanged ground did on each date of a dense series: snow, drought and haze follow no harmonic."""

import numpy as np

from .courses import LEAST_STEP, STIFF, WORTH_REFINING, YEAR, Breaks, best_step, harmonics, robust_fit
from .onsets import Values, at, from_each_date_on

NEIGHBOURS = 2000
"""Pixels from which the course of the surroundings is taken."""
RECENT_DATES = 2
"""A break that so few dates show may still be the weather."""
MOST_DROUGHT = 0.35
"""The furthest that a bad season moves an index."""


def common_course(index: Values, rough: Breaks, days: Values, greenest: Values | None) -> Values:
    """(dates, 1), from (dates, pixels) and each pixel's best step. With NDVI comes the whole scene's `greenest`."""
    shown_since = at(from_each_date_on((~np.isnan(index)).astype(np.float32)), rough.first_seen)
    is_quiet = (rough.strength <= WORTH_REFINING) | (shown_since <= RECENT_DATES)
    if drought := _drought(_median_course(index), days, greenest):
        is_quiet |= abs(rough.step - drought) < LEAST_STEP / 2
    return np.nan_to_num(_median_course(index[:, is_quiet]))


def _median_course(index: Values) -> Values:
    """About each pixel's own level. NaN where too little is shown."""
    sample = np.ma.masked_invalid(index[:, :: max(index.shape[1] // NEIGHBOURS, 1)])
    if sample.shape[1] < NEIGHBOURS // 20:
        return np.full((len(sample), 1), np.nan, np.float32)
    levels = np.ma.median(sample, axis=0)
    return np.asarray(np.ma.median(sample - levels, axis=1).filled(np.nan)[:, None], np.float32)


def _drought(course: Values, days: Values, greenest: Values | None) -> float:
    """The step that most of the ground took in the last year, if it was modest; else 0.

    It must have passed, as two dates show, or have reached even the greenest ground of the whole scene.
    """
    (start,), (step,), _ = best_step(course, days)
    if abs(step) >= MOST_DROUGHT or days[-1] - days[start] >= YEAR:
        return 0.0
    has_passed = np.count_nonzero(_anomaly(course, start, days) * np.sign(step) < abs(step) / 3) >= 2
    falls = np.ma.masked_invalid(_anomaly(greenest[:, None], start, days) if greenest is not None else [])
    is_everywhere = step < 0 and falls.count() and falls.mean() < step / 2
    return float(step) if has_passed or is_everywhere else 0.0


def _anomaly(course: Values, start: int, days: Values) -> Values:
    """How far each date from `start` on lies from the seasons of those before it."""
    before = (np.arange(len(days))[:, None] < start) & ~np.isnan(course)
    return (course - robust_fit(np.nan_to_num(course), before, harmonics(days), STIFF))[start:]
