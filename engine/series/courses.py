"""A place's seasonal course: a yearly harmonic fitted to one index, and the one step that best adds to it.

Arrays are (dates, pixels), and `days` count from the first date.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .onsets import Dates, Values, at, from_each_date_on

YEAR = 365.25
LEAST_NOISE = 0.04
"""The scatter that is assumed however quiet a place has been, in units of the index."""
LEAST_STEP, LEAST_SCORE = 0.2, 3.8
"""A break has a probability of one half when it is this large, and this many standard errors from none."""
WORTH_REFINING = 0.45
"""The share of those limits that the first, rough fit must reach."""
LEAST_BEFORE, NEXT_YEAR = 3, 300
"""A place's usual state is known from this many clear dates, or from fewer once this many days have passed."""
STIFF, STIFFER = 0.7, 3.0
"""How firmly the courses before and after a break are held to their surroundings' and to a flat one."""
OUTLIER = 0.12
"""A date this far from the course has half the say: it may be haze, snow or an unmasked cloud."""
OPPOSITE_SEASONS = 1.35
"""A distance between the means of two sets of dates, on the year's unit circle. Single days are so at three months."""
FORTNIGHTS = 26


class Breaks(NamedTuple):
    """One for each pixel."""

    first_seen: Dates
    step: Values
    """How far the index moved."""
    score: Values
    """The step in standard errors."""

    @property
    def strength(self) -> Values:
        """Above 1 for a change."""
        return np.asarray(np.minimum(abs(self.step) / LEAST_STEP, self.score / LEAST_SCORE))

    def replaced(self, pixels: Dates, others: "Breaks") -> "Breaks":
        first_seen, step, score = self.first_seen.copy(), self.step.copy(), self.score.copy()
        first_seen[pixels], step[pixels], score[pixels] = others
        return Breaks(first_seen, step, score)


def harmonics(days: Values) -> Values:
    """The design matrix (dates, 3)."""
    phase = 2 * np.pi * days / YEAR
    return np.column_stack([np.ones_like(phase), np.cos(phase), np.sin(phase)]).astype(np.float32)


def fit(values: Values, weights: Values, design: Values, stiffness: float = 0.05) -> tuple[Values, Values]:
    """Each pixel's course, and the inverse of its normal matrix. `stiffness` flattens the seasons."""
    products = (design[:, :, None] * design[:, None]).reshape(len(design), 9)
    normal = (weights.T @ products).reshape(-1, 3, 3) + np.diag(np.array([1e-3, stiffness, stiffness], np.float32))
    inverse = np.linalg.inv(normal)
    return design @ np.einsum("pab,bp->ap", inverse, design.T @ (weights * values)), inverse


def robust_fit(values: Values, used: NDArray[np.bool_], design: Values, stiffness: float) -> Values:
    course, _ = fit(values, used.astype(np.float32), design, stiffness)
    for _ in range(2):
        course, _ = fit(values, used / (1 + np.square((values - course) / OUTLIER)), design, stiffness)
    return course


def seasonal_mean(values: Values, used: NDArray[np.bool_], days: Values) -> Values:
    """For each date, the mean of those used within about three weeks of it in any year. NaN if there are none."""
    fortnight = (days % YEAR / YEAR * FORTNIGHTS).astype(int)
    is_near = ((np.arange(FORTNIGHTS)[:, None] - fortnight + 1) % FORTNIGHTS <= 2).astype(np.float32)
    totals, counts = is_near @ np.where(used, values, 0), is_near @ used
    return np.asarray((totals / np.where(counts > 0, counts, np.nan))[fortnight])


def in_new_season(seen: NDArray[np.bool_], first_seen: Dates, days: Values) -> NDArray[np.bool_]:
    """Whether the two sides of a break keep to opposite times of year, as where a first winter follows summers."""
    is_after, circle = np.arange(len(days))[:, None] >= first_seen, harmonics(days)[:, 1:]
    before, after = (circle.T @ side / np.maximum(side.sum(0), 1) for side in (seen & ~is_after, seen & is_after))
    return np.asarray(np.linalg.norm(after - before, axis=0) > OPPOSITE_SEASONS)


def may_break(seen: NDArray[np.bool_], days: Values) -> NDArray[np.bool_]:
    elapsed = days[:, None] - days[seen.argmax(0)]
    return np.asarray(seen & ((seen.cumsum(0) > LEAST_BEFORE) | (elapsed >= NEXT_YEAR)))


def best_step(index: Values, days: Values) -> Breaks:
    """The date from which a constant added to the course explains most. The index is NaN where hidden."""
    seen, values, design = ~np.isnan(index), np.nan_to_num(index), harmonics(days)
    weights = seen.astype(np.float32)
    course, inverse = fit(values, weights, design)
    residuals = weights * (values - course)
    sums = [from_each_date_on(weights * column[:, None]) for column in design.T]
    absorbed = sum(sums[a] * sums[b] * inverse[:, a, b] for a, b in np.ndindex(3, 3))
    information, pull = np.maximum(sums[0] - absorbed, 1e-2), from_each_date_on(residuals)
    explained = may_break(seen, days) * np.square(pull) / information
    first_seen = explained.argmax(0)
    gain = at(explained, first_seen)
    variance = (np.square(residuals).sum(0) - gain) / np.maximum(sums[0][0] - 4, 1)
    step = at(pull / information, first_seen)
    return Breaks(first_seen, step, np.sqrt(gain / np.maximum(variance, LEAST_NOISE**2)))
