"""Lasting change in a short or sparse series, from a detector's comparisons of each date with the earliest ones."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .onsets import Dates, Onsets, Values, at, from_each_date_on, last_where

DISSENT, DISSENT_ON_BUILDINGS = 2.5, 0.7
"""A later date that looks unchanged outweighs this many that look changed, so a passing change starts no run.

A building that is missed on one date, though, has seldom gone and come back.
"""
RESTLESS = 0.3
"""Ground that differed on two or more earlier dates, and on this share of them, comes and goes as crops do."""


@dataclass(frozen=True)
class Comparisons:
    evidence: Values
    """(references, dates, pixels). NaN up to the reference, and where hidden."""
    kinds: NDArray[np.uint8]
    """In the same shape, counted from 1."""
    references: list[int]
    days: Values
    threshold: float
    dissent: float = DISSENT

    @property
    def seen(self) -> NDArray[np.bool_]:
        """(dates, pixels)."""
        compared = ~np.isnan(self.evidence)
        seen = np.asarray(compared.any(0))
        seen[self.references] |= compared.any(1)
        return seen

    def without(self, hidden: NDArray[np.bool_]) -> "Comparisons":
        """As if these (dates, pixels) were under cloud."""
        return replace(self, evidence=np.where(hidden | hidden[self.references, None], np.nan, self.evidence))


def find_lasting(comparisons: Comparisons) -> Onsets:
    """A change after the references must differ from all of them.

    One among them must differ, on every later date, from those before it.
    """
    evidence, seen = comparisons.evidence, comparisons.seen
    order, latest = np.arange(len(seen))[:, None], last_where(seen)
    probability, kind, first_seen = _after_the_references(comparisons, latest)
    for count, date in reversed(list(enumerate(comparisons.references))[1:]):
        against_earlier = np.fmin.reduce(evidence[:count])[date:]
        throughout = np.where(np.isnan(against_earlier[0]), 0, np.fmin.reduce(against_earlier))
        is_early = (throughout >= comparisons.threshold) | (throughout > probability)
        probability, first_seen = np.where(is_early, throughout, probability), np.where(is_early, date, first_seen)
        kinds = comparisons.kinds[:count].max(0)
        now = at(kinds, latest)  # a plot that was cleared may have been built on since
        kind = np.where(is_early, np.where(now > 0, now, kinds[date]), kind)
    confirmed = comparisons.days[first_seen] < comparisons.days[latest]
    return Onsets(probability, kind, first_seen, last_where(seen & (order < first_seen)), confirmed)


def _after_the_references(comparisons: Comparisons, latest: Dates) -> tuple[Values, NDArray[np.uint8], Dates]:
    """The probability and kind of the change that each pixel's `latest` date shows, and the date since which it has."""
    evidence, pixels = comparisons.evidence, np.arange(len(latest))
    least, most = np.fmin.reduce(evidence), np.fmax.reduce(evidence)
    probability = at(least, latest)
    support = np.nan_to_num(least - probability / 2)
    run = from_each_date_on(np.where(support > 0, support, comparisons.dissent * support))
    first_seen = np.where(np.isnan(least), -np.inf, run).argmax(0)

    earlier = ~np.isnan(least) & (np.arange(len(least))[:, None] < first_seen)
    passing = (earlier & (most >= comparisons.threshold)).sum(0)
    is_restless = (passing >= 2) & (passing >= RESTLESS * earlier.sum(0))
    strongest = np.nan_to_num(evidence[:, latest, pixels], nan=-1).argmax(0)
    kind = comparisons.kinds[strongest, latest, pixels]
    return np.where(is_restless, probability / 4, probability), kind, first_seen
