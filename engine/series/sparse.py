"""Lasting change in a sparse series of which some dates mislead, by their season or by a cloud that no mask knew."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .onsets import Onsets, at, last_where
from .pairwise import Comparisons, find_lasting
from .seasons import SEASONAL_KINDS

LOSSES = ("vegetation_lost", "burned")
"""After these the ground can look as it did under a cloud on the first date."""
STANDING_DAYS = {"built": 1, "flooded": 700}
"""A change that has been seen for this long is not undone by the last date alone."""
FAINT = 0.49
"""Just under the share of a change's probability from which an earlier date counts as showing it."""


def find_sparse(comparisons: Comparisons, kinds: list[str], aside: Sequence[Sequence[int]] = ()) -> Onsets:
    """Each season judges vegetation without the dates that it sets `aside`. All dates show everything else."""
    found = _despite_clouds(comparisons, kinds)
    if not any(aside):
        return found
    order = np.arange(len(comparisons.days))[:, None]
    seasons = [comparisons.without(np.isin(order, own)) for own in aside]
    vegetation, *others = (_of_vegetation(own, kinds) for own in seasons)
    for other in others:
        is_marked = vegetation.probability >= comparisons.threshold
        counts = np.where(is_marked, other.first_seen < vegetation.first_seen, ~_is_spanned(other, seasons[0]))
        vegetation = vegetation.where(counts & (other.probability >= comparisons.threshold), other)
    return vegetation.overruled_by(found.only(~found.is_among(SEASONAL_KINDS, kinds)))


def _of_vegetation(comparisons: Comparisons, kinds: list[str]) -> Onsets:
    found = _despite_clouds(comparisons, kinds)
    return found.only(found.is_among(SEASONAL_KINDS, kinds))


def _is_spanned(change: Onsets, season: Comparisons) -> NDArray[np.bool_]:
    """Whether that season shows the ground both before the change and after it, and so would have found it."""
    seen = season.seen
    return np.asarray(seen.any(0) & (seen.argmax(0) <= change.last_unchanged) & (last_where(seen) >= change.first_seen))


def _despite_clouds(comparisons: Comparisons, kinds: list[str]) -> Onsets:
    found, threshold = _from_the_loss_itself(comparisons, kinds), comparisons.threshold
    for hidden in (_despite_a_passing_reference(comparisons), _despite_the_last_date(comparisons, kinds)):
        found = found.where((hidden.probability >= threshold) & (found.probability < threshold), hidden)
    lost = _despite_the_first_date(comparisons, kinds)
    gives_way = (found.probability < threshold) | found.is_among(["vegetation_gained"], kinds)
    return found.where((lost.probability >= threshold) & gives_way, lost)


def _from_the_loss_itself(comparisons: Comparisons, kinds: list[str]) -> Onsets:
    """A loss dates neither from the growth of the stand that was felled, nor from the drying of what then burned."""
    found, evidence, threshold = find_lasting(comparisons), comparisons.evidence, comparisons.threshold
    is_loss = found.is_among(LOSSES, kinds) & (found.probability >= threshold)
    if not is_loss.any():
        return found
    is_faint = found.is_among(["burned"], kinds) & (evidence < threshold)
    evidence = np.where(is_faint, np.minimum(evidence, FAINT * found.probability), evidence)
    if "vegetation_gained" in kinds:
        evidence = evidence * (comparisons.kinds != kinds.index("vegetation_gained") + 1)
    later = find_lasting(replace(comparisons, evidence=evidence))
    return found.where(is_loss & (later.probability >= threshold), later)


def _despite_the_first_date(comparisons: Comparisons, kinds: list[str]) -> Onsets:
    """Losses of what the next two dates showed, and it did not."""
    count = comparisons.seen.cumsum(0)
    against_next_two = (count[comparisons.references, None] == 1) & (count <= 3)
    is_odd = ~(against_next_two & (comparisons.evidence < comparisons.threshold)).any((0, 1))
    found = _clean_breaks(comparisons.without(count == 1))
    return found.only(is_odd & found.is_among(LOSSES, kinds) & (at(count, found.first_seen) > 3))


def _despite_a_passing_reference(comparisons: Comparisons) -> Onsets:
    """That is one which differs from those before it and from the next clear date, while these agree."""
    passing, threshold = np.zeros(comparisons.evidence.shape[1:], bool), comparisons.threshold
    for count, date in list(enumerate(comparisons.references))[1:]:
        against_earlier = np.fmin.reduce(comparisons.evidence[:count])
        following = date + 1 + np.isnan(against_earlier[date + 1 :]).argmin(0)
        is_odd = np.minimum(against_earlier[date], at(comparisons.evidence[count], following)) >= threshold
        passing[date] = is_odd & (at(against_earlier, following) < threshold)
    return _clean_breaks(comparisons.without(passing))


def _despite_the_last_date(comparisons: Comparisons, kinds: list[str]) -> Onsets:
    """What stood until then, as unconfirmed."""
    earlier = comparisons.without(np.arange(len(comparisons.days))[:, None] == last_where(comparisons.seen))
    found = _clean_breaks(earlier)
    lasted = comparisons.days[last_where(earlier.seen)] - comparisons.days[found.first_seen]
    needed = np.array([np.inf, *(STANDING_DAYS.get(kind, np.inf) for kind in kinds)])
    return replace(found.only(lasted >= needed[found.kind]), confirmed=np.zeros_like(found.confirmed))


def _clean_breaks(comparisons: Comparisons) -> Onsets:
    """The confirmed changes with which every date agrees. Rotating crops seldom pass for one."""
    found, evidence = find_lasting(comparisons), comparisons.evidence
    is_after = np.arange(evidence.shape[1])[:, None] >= found.first_seen
    is_before = np.array(comparisons.references)[:, None, None] < found.first_seen
    disagrees = np.where(is_after & is_before, evidence < comparisons.threshold, evidence >= comparisons.threshold)
    return found.only(found.confirmed & ~disagrees.any((0, 1)))
