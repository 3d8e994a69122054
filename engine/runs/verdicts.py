"""Verdicts belong to the ground, not to a polygon, so that they outlive a new threshold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from ...i18n import tr

ACCEPTED, REJECTED, MISSED, CHECKED, UNREVIEWED = "accepted", "rejected", "missed", "checked", "unreviewed"
UNDECIDED = "undecided"
"""A change that reached into a checked area and had no verdict. Its ground is not known to be unchanged."""
SETTLED, LAPSED = "settled", "lapsed"
"""What a checked area counts as once the changes have been outlined again."""
TABLE = "verdicts"
DECIDES, DISPUTES, INSIDE = 1 / 3, 0.1, 0.9
"""Shares of a change's area."""
OVERRULES = 0.5
"""The share of a verdict's ground that newer ones must cover to replace it."""
SLIVER = 4
"""Pixels. A drawing and an outline of the same change may differ by this much."""

Shape = Any
"""Shapely's geometry in the engine, and QGIS's in the plugin. Both have `intersection`, `difference` and `buffer`."""


@dataclass(frozen=True)
class Checks:
    """A checked area vouches only for the outlines that the analyst saw in it.

    Before those are replaced it is settled: each gets a verdict of its own, and the area accepts nothing more.
    """

    settled: list[str] = field(default_factory=list)
    """The keys of those areas."""
    lapsed_before: str = ""
    """When 0.3.0 last replaced the outlines. Of an area checked earlier, nobody knows what the analyst saw."""
    outlived: list[str] = field(default_factory=list)
    """The keys of verdicts whose ground has changed anew on a series' later dates."""
    newest: str = ""
    """The key of the last verdict that had been given when a series last gained a date."""

    def standing(self, verdict: str, fid: int, time: str) -> str:
        """What a stored verdict counts as today."""
        if check_key(fid, time) in self.outlived:
            return LAPSED
        if (verdict := str(verdict).strip().lower()) != CHECKED:  # it may have been typed in by hand
            return verdict
        if check_key(fid, time) in self.settled:
            return SETTLED
        return LAPSED if time and time < self.lapsed_before else CHECKED


def check_key(fid: int, time: str) -> str:
    """With the time, as numbers start again in a new file of verdicts."""
    return f"{fid} {time}"


def verdict_text(verdict: str) -> str:
    texts = {ACCEPTED: tr("accepted"), REJECTED: tr("rejected"), MISSED: tr("missed"), UNREVIEWED: tr("unreviewed")}
    return texts.get(verdict, verdict)


def verdict_on(
    change: Shape, given: Iterable[tuple[Shape, str, str]], area: Callable[[Shape], float]
) -> tuple[str, str]:
    """A change's verdict and note, from the ground, standing and note of each one given near it, newest first.

    A change that has grown to join accepted and rejected ground is unreviewed again. In an area that
    was fully checked, whatever was not rejected is accepted. A note alone is stored as unreviewed. Drawing the true
    part of a rejected change does not take the rejection back.
    """
    shares: dict[str, float] = defaultdict(float)
    notes, unjudged = [], change
    for ground, verdict, note in _rejections_before_drawings(list(given)):
        if verdict in (SETTLED, LAPSED, UNDECIDED):
            continue
        covered = area(change.intersection(ground))
        if verdict == CHECKED:
            shares[CHECKED] += covered / area(change)
        elif covered and area(unjudged.intersection(ground)) > (1 - OVERRULES) * covered:
            shares[ACCEPTED if verdict == MISSED else verdict] += covered / area(change)
            notes += [note] if note and note not in notes else []
            unjudged = unjudged.difference(ground)
    voices = [verdict for verdict in (ACCEPTED, REJECTED) if shares[verdict] >= DISPUTES]
    if len(voices) == 1 and shares[voices[0]] >= DECIDES:
        return voices[0], "; ".join(notes)
    return (ACCEPTED if not voices and shares[CHECKED] >= INSIDE else UNREVIEWED), "; ".join(notes)


def _rejections_before_drawings(given: list[tuple[Shape, str, str]]) -> list[tuple[Shape, str, str]]:
    is_disputed = any(verdict == REJECTED for _, verdict, _ in given)
    return sorted(given, key=lambda own: is_disputed and own[1] == MISSED)


def without_slivers(parts: list[Shape], drawn: Shape, pixel: float, area: Callable[[Shape], float]) -> list[Shape]:
    """Of the parts of a drawing that no detection covers, those that are changes of their own."""
    near = reduce(lambda left, part: left.difference(part), parts, drawn).buffer(SLIVER * pixel, 4)
    return [part for part in parts if area(part) >= area(drawn) / 2 or area(part.difference(near)) > 0]
