"""What unchanged ground did on each date of a dense series: snow, drought and haze follow no harmonic."""

import numpy as np

from .courses import LEAST_STEP, STIFF, WORTH_REFINING, YEAR, Breaks, best_step, harmonics, in_new_season, robust_fit
from .onsets import Values, at, from_each_date_on

NEIGHBOURS = 2000
"""Pixels from which the course of the surroundings is taken."""
RECENT_DATES = 2
"""A break that so few dates show may still be the weather."""
MOST_DROUGHT = 0.35
"""The furthest that a bad season moves an index."""


def common_course(index: Values, rough: Breaks, days: Values) -> Values:
    """(dates, 1), from (dates, pixels) and each pixel's best step."""
    shown_since = at(from_each_date_on((~np.isnan(index)).astype(np.float32)), rough.first_seen)
    is_quiet = (rough.strength <= WORTH_REFINING) | (shown_since <= RECENT_DATES)
    is_quiet |= in_new_season(~np.isnan(index), rough.first_seen, days)
    if drought := _passed_drought(_median_course(index), days):
        is_quiet |= abs(rough.step - drought) < LEAST_STEP / 2
    return np.nan_to_num(_median_course(index[:, is_quiet]))


def _median_course(index: Values) -> Values:
    """About each pixel's own level. NaN where too little is shown."""
    sample = np.ma.masked_invalid(index[:, :: max(index.shape[1] // NEIGHBOURS, 1)])
    if sample.shape[1] < NEIGHBOURS // 20:
        return np.full((len(sample), 1), np.nan, np.float32)
    levels = np.ma.median(sample, axis=0)
    return np.asarray(np.ma.median(sample - levels, axis=1).filled(np.nan)[:, None], np.float32)


def _passed_drought(course: Values, days: Values) -> float:
    """The step that most of the ground took in the last year, if it was modest and two dates since lack it; else 0."""
    (start,), (step,), _ = best_step(course, days)
    before = (np.arange(len(days))[:, None] < start) & ~np.isnan(course)
    anomaly = (course - robust_fit(np.nan_to_num(course), before, harmonics(days), STIFF))[start:]
    has_passed = np.count_nonzero(anomaly * np.sign(step) < abs(step) / 3) >= 2
    return float(step) if has_passed and abs(step) < MOST_DROUGHT and days[-1] - days[start] < YEAR else 0.0
