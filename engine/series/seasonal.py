"""Breaks from a place's own seasonal course, in a long and dense series of one spectral index.

The course is a yearly harmonic, as in BFAST (Verbesselt et al., Remote Sensing of Environment 114, 2010). The whole
series is searched for its one best break, so no undisturbed years must come first, as in monitoring libraries.
"""

import numpy as np
from numpy.typing import NDArray

from .onsets import Dates, Onsets, Values, at, from_each_date_on, last_where

YEAR = 365.25
LEAST_NOISE = 0.04
"""The scatter that is assumed however quiet a place has been, in units of the index."""
LEAST_STEP, LEAST_SCORE = 0.2, 3.8
"""A break has a probability of one half when it is this large, and this many standard errors from none."""
WORTH_REFINING = 0.45
"""The share of those limits that the first, rough fit must reach."""
LEAST_BEFORE = 3
"""Clear dates from which a place's usual state is known."""
CONFIRMING_DATES, CONFIRMING_DAYS = 2, 40
"""The clear dates after a break, and the time that they span, by which it is confirmed."""
NEIGHBOURS = 2000
"""Pixels from which the course of the surroundings is taken."""
STIFF, STIFFER = 0.7, 3.0
"""How firmly the courses before and after a break are held to their surroundings' and to a flat one."""
OUTLIER = 0.12
"""A date this far from the course has half the say: it may be haze, snow or an unmasked cloud."""
MOST_SAY, RETURNED_DAYS = 2.0, 240
"""The most misfit that one date counts for, and how long ground must be as it was for a change to have gone."""


def find_breaks(index: Values, days: Values) -> tuple[Onsets, Values]:
    """For (dates, pixels), NaN where hidden: each pixel's best break, and how far the index stepped there."""
    seen, values = ~np.isnan(index), np.nan_to_num(index)
    phase = 2 * np.pi * days / YEAR
    design = np.column_stack([np.ones_like(phase), np.cos(phase), np.sin(phase)]).astype(np.float32)
    allowed = seen & (seen.cumsum(0) > LEAST_BEFORE)
    first_seen, step, score = _best_step(values, seen, allowed, design)

    likely = _strength(step, score) > WORTH_REFINING
    is_recent = at(from_each_date_on(seen.astype(np.float32)), first_seen) <= CONFIRMING_DATES
    common = _common_course(index[:, ~likely | is_recent])
    refined = _refine(values[:, likely], seen[:, likely], allowed[:, likely], design, first_seen[likely], common, days)
    first_seen[likely], step[likely], score[likely] = refined

    probability = np.asarray(1 - 1 / (1 + _strength(step, score) ** 6), np.float32)
    probability[seen.sum(0) < 2] = np.nan
    is_after = np.arange(len(days))[:, None] >= first_seen
    lasted = days[last_where(seen)] - days[first_seen]
    confirmed = ((seen & is_after).sum(0) > CONFIRMING_DATES) & (lasted >= CONFIRMING_DAYS)
    kind = np.ones(len(step), np.uint8)
    return Onsets(probability, kind, first_seen, last_where(seen & ~is_after), confirmed), step


def _strength(step: Values, score: Values) -> Values:
    return np.asarray(np.minimum(abs(step) / LEAST_STEP, score / LEAST_SCORE))


def _common_course(quiet: Values) -> Values:
    """What unchanged ground nearby did on each date (dates, 1): snow, drought and haze follow no harmonic."""
    quiet = np.ma.masked_invalid(quiet[:, :: max(quiet.shape[1] // NEIGHBOURS, 1)])
    if quiet.shape[1] < NEIGHBOURS // 20:
        return np.zeros((len(quiet), 1), np.float32)
    levels = np.ma.median(quiet, axis=0)
    return np.asarray(np.ma.median(quiet - levels, axis=1).filled(0)[:, None], np.float32)


def _fit(values: Values, weights: Values, design: Values, stiffness: float = 0.05) -> tuple[Values, Values]:
    """Each pixel's course (dates, pixels), and the inverse of its normal matrix. `stiffness` flattens the seasons."""
    products = (design[:, :, None] * design[:, None]).reshape(len(design), 9)
    normal = (weights.T @ products).reshape(-1, 3, 3) + np.diag(np.array([1e-3, stiffness, stiffness], np.float32))
    inverse = np.linalg.inv(normal)
    return design @ np.einsum("pab,bp->ap", inverse, design.T @ (weights * values)), inverse


def _robust_fit(values: Values, used: NDArray[np.bool_], design: Values, stiffness: float) -> Values:
    course, _ = _fit(values, used.astype(np.float32), design, stiffness)
    for _ in range(2):
        course, _ = _fit(values, used / (1 + np.square((values - course) / OUTLIER)), design, stiffness)
    return course


def _best_step(
    values: Values, seen: NDArray[np.bool_], allowed: NDArray[np.bool_], design: Values
) -> tuple[Dates, Values, Values]:
    """The date from which a constant added to the course explains most; that constant; and its standard score."""
    weights = seen.astype(np.float32)
    course, inverse = _fit(values, weights, design)
    residuals = weights * (values - course)
    sums = [from_each_date_on(weights * column[:, None]) for column in design.T]
    absorbed = sum(sums[a] * sums[b] * inverse[:, a, b] for a, b in np.ndindex(3, 3))
    information, pull = np.maximum(sums[0] - absorbed, 1e-2), from_each_date_on(residuals)
    explained = allowed * np.square(pull) / information
    first_seen = explained.argmax(0)
    gain = at(explained, first_seen)
    variance = (np.square(residuals).sum(0) - gain) / np.maximum(sums[0][0] - 4, 1)
    step = at(pull / information, first_seen)
    return first_seen, step, np.sqrt(gain / np.maximum(variance, LEAST_NOISE**2))


def _refine(
    values: Values,
    seen: NDArray[np.bool_],
    allowed: NDArray[np.bool_],
    design: Values,
    first_seen: Dates,
    common: Values,
    days: Values,
) -> tuple[Dates, Values, Values]:
    """The same, with a course of its own for each side of the break: cleared ground loses the forest's seasons."""
    order = np.arange(len(values))[:, None]
    for _ in range(3):
        is_after = order >= first_seen
        usual = common + _robust_fit(values - common, seen & ~is_after, design, STIFF)
        changed = _robust_fit(values, seen & is_after, design, STIFFER)
        misfits = [np.log1p(np.square((values - course) / OUTLIER)) for course in (usual, changed)]
        first_seen = np.where(allowed, from_each_date_on(seen * (misfits[0] - misfits[1])), -np.inf).argmax(0)

    before, after = seen & (order < first_seen), seen & (order >= first_seen)
    usual = common + _robust_fit(values - common, before, design, STIFF)
    _, inverse = _fit(values, before.astype(np.float32), design, STIFF)
    anomaly, count = values - usual, np.maximum(after.sum(0), 1)
    step = np.nanmedian(np.where(after | (order == first_seen), anomaly, np.nan), 0)
    variance = (before * np.minimum(np.square(anomaly), 4 * OUTLIER**2)).sum(0) / np.maximum(before.sum(0) - 3, 1)
    season = design.T @ after / count  # the course is least sure in seasons that it has not seen
    error = np.maximum(variance, LEAST_NOISE**2) * (1 / count + np.einsum("ap,pab,bp->p", season, inverse, season))
    worst = (before * anomaly * np.sign(step)).max(0)  # a date or two must outdo whatever passed before
    score = abs(step) / np.maximum(np.sqrt(error), worst / count / 3)
    as_usual = seen * (misfits[1] - misfits[0])
    has_returned = _ends_with(as_usual, after, days)
    has_returned |= (step > 0) & _ends_with(-as_usual[::-1], before[::-1], -days[::-1])  # what was lost is back
    return first_seen, step, score * ~has_returned


def _ends_with(evidence: Values, used: NDArray[np.bool_], days: Values) -> NDArray[np.bool_]:
    """Whether the last dates together give plain evidence, for longer than any crop or snow lasts."""
    totals, counts = (from_each_date_on(used * own) for own in (evidence.clip(-MOST_SAY, MOST_SAY), np.float32(1)))
    is_long = used & (days[last_where(used)] - days[:, None] >= RETURNED_DAYS)
    return np.asarray((is_long & (totals > np.maximum(counts, 3) * MOST_SAY / 2)).any(0))
