"""Breaks from a place's own seasonal course, in a long and dense series of one spectral index.

The course is a yearly harmonic, as in BFAST (Verbesselt et al., Remote Sensing of Environment 114, 2010). The whole
series is searched for its one best break, so no undisturbed years must come first, as in monitoring libraries.
"""

import numpy as np
from numpy.typing import NDArray

from .courses import (
    LEAST_BEFORE,
    LEAST_NOISE,
    LEAST_STEP,
    OUTLIER,
    STIFF,
    STIFFER,
    WORTH_REFINING,
    YEAR,
    Breaks,
    best_step,
    fit,
    harmonics,
    in_new_season,
    may_break,
    robust_fit,
    seasonal_mean,
)
from .onsets import Dates, Onsets, Values, from_each_date_on, last_where
from .surroundings import common_course

CONFIRMING_DATES, CONFIRMING_DAYS = 2, 40
"""The clear dates after a break, and the time that they span, by which it is confirmed."""
MOST_SAY, RETURNED_DAYS = 2.0, 240
"""The most misfit that one date counts for, and how long ground must be as it was for a change to have gone."""
STANDING_DAYS = 730
"""Regrowth or a lake that lasted this long is a loss when it goes, though the ground is then as it first was."""
MOST_HAZE = 0.4
"""How far haze can lower an index. A rise from a lone first date must be more."""
MOST_SEASON = 0.4
"""How far leaf fall or snow can move an index beyond its surroundings'. A step into a new season must be more."""


def find_breaks(index: Values, days: Values) -> tuple[Onsets, Values]:
    """For (dates, pixels), NaN where hidden: each pixel's best break, and how far the index stepped there."""
    seen, rough = ~np.isnan(index), best_step(index, days)
    common = common_course(index, rough, days)
    breaks = _or_later_fall(_refined(rough, index, common, days), index, common, days)

    probability = np.asarray(1 - 1 / (1 + breaks.strength**6), np.float32)
    probability[seen.sum(0) < 2] = np.nan
    is_after = np.arange(len(days))[:, None] >= breaks.first_seen
    lasted = days[last_where(seen)] - days[breaks.first_seen]
    confirmed = ((seen & is_after).sum(0) > CONFIRMING_DATES) & (lasted >= CONFIRMING_DAYS)
    kind = np.ones(len(probability), np.uint8)
    return Onsets(probability, kind, breaks.first_seen, last_where(seen & ~is_after), confirmed), breaks.step


def _refined(rough: Breaks, index: Values, common: Values, days: Values) -> Breaks:
    likely = np.flatnonzero(rough.strength > WORTH_REFINING)
    return rough.replaced(likely, _refine(index[:, likely], rough.first_seen[likely], common, days))


def _or_later_fall(breaks: Breaks, index: Values, common: Values, days: Values) -> Breaks:
    """A rise gives way to a fall that undoes most of it, as where regrowth is cut again. One date may be a cloud."""
    order, risen = np.arange(len(days))[:, None], np.flatnonzero(breaks.step > LEAST_STEP)
    since = np.where(order >= breaks.first_seen[risen], index[:, risen], np.nan)
    later = _refined(best_step(since, days), since, common, days)
    before, after = ((order < later.first_seen) & ~np.isnan(since), (order >= later.first_seen) & ~np.isnan(since))
    below_its_season = seasonal_mean(since, before, days) - since > breaks.step[risen] / 2  # unlike a harvest
    is_undone = (after & below_its_season).sum(0) > np.maximum(after.sum(0) / 3, 1)
    had_stood = (breaks.strength[risen] > 1) | (
        days[later.first_seen] - days[breaks.first_seen[risen]] >= STANDING_DAYS
    )
    fallen = had_stood & is_undone & (later.step < 0) & (later.strength > 1)
    return breaks.replaced(risen[fallen], Breaks._make(own[fallen] for own in later))


def _refine(index: Values, first_seen: Dates, common: Values, days: Values) -> Breaks:
    """With a course of its own for each side of the break: cleared ground loses the forest's seasons."""
    seen, values, design = ~np.isnan(index), np.nan_to_num(index), harmonics(days)
    order, allowed = np.arange(len(values))[:, None], may_break(seen, days)
    for _ in range(3):
        is_after = order >= first_seen
        usual = common + robust_fit(values - common, seen & ~is_after, design, STIFF)
        changed = robust_fit(values, seen & is_after, design, STIFFER)
        misfits = [np.log1p(np.square((values - course) / OUTLIER)) for course in (usual, changed)]
        first_seen = np.where(allowed, from_each_date_on(seen * (misfits[0] - misfits[1])), -np.inf).argmax(0)

    before, after = seen & (order < first_seen), seen & (order >= first_seen)
    usual = common + robust_fit(values - common, before, design, STIFF)
    _, inverse = fit(values, before.astype(np.float32), design, STIFF)
    anomaly, count = values - usual, np.maximum(after.sum(0), 1)
    like_for_like = np.where(after, anomaly - seasonal_mean(anomaly, before, days), np.nan)
    known = ~np.isnan(like_for_like)
    step = _step(anomaly, after | (order == first_seen), like_for_like, days)
    variance = (before * np.minimum(np.square(anomaly), 4 * OUTLIER**2)).sum(0) / np.maximum(before.sum(0) - 3, 1)
    season = design.T @ after / count  # the course is least sure in seasons that it has not seen
    error = np.maximum(variance, LEAST_NOISE**2) * (1 / count + np.einsum("ap,pab,bp->p", season, inverse, season))
    worst = (before * anomaly * np.sign(step)).max(0)  # a date or two must outdo whatever passed before
    score = abs(step) / np.maximum(np.sqrt(error), worst / count / 3)
    as_usual = seen * (misfits[1] - misfits[0])
    has_returned = _ends_with(as_usual, after, days)
    has_returned |= (step > 0) & _ends_with(-as_usual[::-1], before[::-1], -days[::-1])  # what was lost is back
    recurs = (known & (anomaly * np.sign(step) < abs(step) / 3)).any(0)
    has_returned |= recurs & (before.sum(0) < LEAST_BEFORE)  # so few dates do not show how crops rotate
    was_hazy = (before.sum(0) == 1) & (step > 0) & (step < MOST_HAZE)
    is_seasonal = in_new_season(seen, first_seen, days) & (abs(step) < MOST_SEASON)
    return Breaks(first_seen, step, score * ~(has_returned | was_hazy | is_seasonal))


def _step(anomaly: Values, after: NDArray[np.bool_], like_for_like: Values, days: Values) -> Values:
    """The median anomaly after a break or, after a year, the mean if that is greater.

    Dry woodland that is cleared differs only in the wet months. But a step must also show `like_for_like`,
    against the same weeks of earlier years: a harvest is more abrupt than any harmonic.
    """
    median = np.nanmedian(np.where(after, anomaly, np.nan), 0)
    mean = (after * anomaly).sum(0) / after.sum(0)
    is_long = days[last_where(after)] - days[after.argmax(0)] >= YEAR
    step = np.where(is_long & (abs(mean) > abs(median)), mean, median)
    known = (~np.isnan(like_for_like)).sum(0)
    known_mean = np.nansum(like_for_like, 0) / np.maximum(known, 1)
    return np.where((known > 1) & (abs(known_mean) < abs(step) / 2), known_mean, step).astype(np.float32)


def _ends_with(evidence: Values, used: NDArray[np.bool_], days: Values) -> NDArray[np.bool_]:
    """Whether the last dates together give plain evidence, for longer than any crop or snow lasts."""
    totals, counts = (from_each_date_on(used * own) for own in (evidence.clip(-MOST_SAY, MOST_SAY), np.float32(1)))
    is_long = used & (days[last_where(used)] - days[:, None] >= RETURNED_DAYS)
    return np.asarray((is_long & (totals > np.maximum(counts, 3) * MOST_SAY / 2)).any(0))
