"""Verdicts belong to the ground, not to a polygon, so that they outlive a new threshold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

ACCEPTED, REJECTED, MISSED, CHECKED, UNREVIEWED = "accepted", "rejected", "missed", "checked", "unreviewed"
TABLE = "verdicts"
DECIDES, DISPUTES, HIDES = 1 / 3, 0.1, 0.9
"""Shares of a change's area."""


def verdict_on(overlaps: Iterable[tuple[float, str, str]]) -> tuple[str, str]:
    """A change's verdict and note, from the share of it under each verdict, with that one's note, newest first.

    A change that has grown to join accepted and rejected ground is unreviewed again. In an area that
    was fully checked, whatever was not rejected is accepted. A note alone is stored as unreviewed.
    """
    shares: dict[str, float] = defaultdict(float)
    notes, checked = [], 0.0
    for share, verdict, note in overlaps:
        if verdict == CHECKED:
            checked += share
        elif sum(shares.values()) < HIDES:
            shares[ACCEPTED if verdict == MISSED else verdict] += share
            notes += [note] if note and share > 0 and note not in notes else []
    voices = [verdict for verdict, share in shares.items() if share >= DISPUTES and verdict != UNREVIEWED]
    if len(voices) == 1 and shares[voices[0]] >= DECIDES:
        return voices[0], "; ".join(notes)
    return (ACCEPTED if not voices and checked >= HIDES else UNREVIEWED), "; ".join(notes)
