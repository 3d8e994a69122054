"""Parting neighbours that a network ran together, at the necks between them."""

import numpy as np
from scipy.spatial import KDTree

from .rings import Indices, Points, Rings

REACH = 4
"""Steps to either side over which a bend is judged."""
LEAST_BEND = np.radians(35)
"""How sharply an outline must turn inwards to be one end of a neck."""
WIDEST_NECK = 28
NECK_RATIO = 0.8
"""A neck is narrower than this share of the side of a square as large as the smaller neighbour."""
THINNEST_WING, WIDENING = 10, 1.5
"""Pixels. Across more than the first, a neck must widen by the second to either side, or it is a building's wing."""
SMALLEST_PART = 100
"""Pixels."""


def split_at_necks(rings: Rings) -> tuple[Rings, Indices]:
    """The parts, and which of `rings` each came from."""
    parts: list[Points] = []
    origins: list[int] = []
    pending = list(range(len(rings.sizes)))
    while True:
        necks, halves, halved = _narrowest_necks(rings), [], []
        for ring, origin in enumerate(pending):
            if ring in necks:
                halves += _cut(rings.walk(ring), *necks[ring])
                halved += [origin, origin]
            else:
                parts.append(rings.walk(ring))
                origins.append(origin)
        if not halves:
            return Rings.of(parts), np.array(origins)
        rings, pending = Rings.of(halves), halved


def _narrowest_necks(rings: Rings) -> dict[int, tuple[int, int]]:
    """For each ring that has a neck, the steps at its two ends."""
    points = rings.points
    bend = np.angle((points[rings.ahead(REACH)] - points) * (points - points[rings.ahead(-REACH)]).conj())
    notches = np.flatnonzero(bend < -LEAST_BEND)
    tree = KDTree(points[notches].view(np.float64).reshape(-1, 2))
    first, second = notches[tree.query_pairs(WIDEST_NECK, output_type="ndarray")].T
    is_chord = (rings.owners[first] == rings.owners[second]) & (second - first > 2 * REACH)
    first, second = first[is_chord], second[is_chord]
    owners = rings.owners[first]

    local = points - points[rings.starts][rings.owners]
    swept = (local.conj() * local[rings.ahead(1)]).imag / 2  # the shoelace formula's terms
    so_far = swept.cumsum() - swept
    cut_off = so_far[second] - so_far[first] + (local[second].conj() * local[first]).imag / 2
    smaller = np.minimum(cut_off, rings.total(swept)[owners] - cut_off)
    widths = abs(local[second] - local[first])
    ratios = widths / np.sqrt(np.maximum(smaller, 1))
    further, back = rings.ahead(2 * REACH), rings.ahead(-2 * REACH)
    beyond = np.minimum(
        abs(local[further[first]] - local[back[second]]), abs(local[back[first]] - local[further[second]])
    )
    narrows = (widths < THINNEST_WING) | (beyond > widths + WIDENING)

    necks = np.flatnonzero((ratios < NECK_RATIO) & (smaller >= SMALLEST_PART) & narrows)
    widest_first = necks[np.lexsort((first[necks], second[necks], -ratios[necks].round(6)))]
    starts = rings.starts[owners]
    return {int(owners[neck]): (first[neck] - starts[neck], second[neck] - starts[neck]) for neck in widest_first}


def _cut(walk: Points, first: int, second: int) -> list[Points]:
    steps = int(abs(walk[second] - walk[first])) + 1
    across = walk[first] + (walk[second] - walk[first]) * np.arange(1, steps) / steps
    return [
        np.concatenate([walk[first : second + 1], across[::-1]]),
        np.concatenate([walk[: first + 1], across, walk[second:]]),
    ]
