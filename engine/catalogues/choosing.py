"""Which scenes to compare, and which fill their gaps."""

from collections import defaultdict
from datetime import timedelta
from itertools import product

from .mosaic import can_fill, reach
from .passes import Pass

DAYS_LIKE_ALL_CLOUD = 300
"""So 30 days between the seasons of a pair weigh as much as cloud over a tenth of the area."""
OTHER_ORBIT, OTHER_RADAR_ORBIT = 0.01, 10.0
MOST_FILLING = 6
WORTH_FILLING = 0.001
"""The share of the area that a further scene must add."""
LEAST_SEEN_IN_SERIES = 0.5
"""Of what the widest scene covers, for part of an area may lie out at sea, where no scene reaches."""


def best_scene(scenes: list[Pass]) -> Pass:
    """The clearest, and of those that are as clear, the latest."""
    return min(reversed(scenes), key=lambda scene: round(scene.unseen, 2))


def best_pair(earlier: list[Pass], later: list[Pass]) -> tuple[Pass, Pass]:
    """Clear, of the same season and, for radar above all, from the same orbit."""

    def cost(pair: tuple[Pass, Pass]) -> float:
        before, after = pair
        days = (after.time - before.time) / timedelta(1) % 365.25
        orbit = OTHER_RADAR_ORBIT if before.lead.radar else OTHER_ORBIT
        season = min(days, 365.25 - days) / DAYS_LIKE_ALL_CLOUD
        return before.unseen + after.unseen + season + orbit * (not same_view(before, after))

    return min(product(earlier, later), key=cost)


def best_series(scenes: list[Pass], count: int) -> list[Pass]:
    """Up to `count` clear scenes, spread evenly from the first to the last; for radar, all from one orbit."""
    views, widest = defaultdict(list), max((scene.covered.mean() for scene in scenes), default=0)
    for scene in scenes:
        if 1 - scene.unseen >= LEAST_SEEN_IN_SERIES * widest:
            views[_view(scene) if scene.lead.radar else None].append(scene)
    left = max(views.values(), key=lambda own: sum(1 - scene.unseen for scene in own), default=[])
    if len(left) <= count:
        return left
    first, chosen = left[0].time, []
    step = max((left[-1].time - first) / (count - 1), timedelta(1))
    for target in (first + number * step for number in range(count)):
        costs = {scene: scene.unseen + 0.2 * abs(scene.time - target) / step for scene in left if scene not in chosen}
        chosen.append(min(costs, key=costs.__getitem__))
    return sorted(chosen, key=lambda scene: scene.time)


def filling(scene: Pass, others: list[Pass]) -> list[Pass]:
    """The scenes of its period that show what it does not, the nearest in time first."""
    missing = ~scene.clear
    chosen: list[Pass] = []
    for other in sorted(others, key=lambda other: abs(other.time - scene.time)):
        if abs(other.time - scene.time) > reach(scene.lead) or len(chosen) == MOST_FILLING:
            break
        alike = can_fill(scene.lead, other.lead) and (same_view(scene, other) or not scene.lead.radar)
        snowier = other.snow > scene.snow + 0.1
        in_reach = other.readable or not scene.readable
        if alike and in_reach and not snowier and (missing & other.clear).mean() >= WORTH_FILLING:
            missing &= ~other.clear
            chosen.append(other)
    return chosen


def same_view(one: Pass, other: Pass) -> bool:
    return _view(one) == _view(other)


def _view(scene: Pass) -> tuple[str, frozenset[str]]:
    return scene.lead.orbit, frozenset(scene.lead.band_names)
