"""Counts and areas of changes by group, for a whole run or for each zone."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...i18n import tr
from ..kinds import kind_text
from ..runs.verdicts import ACCEPTED, MISSED, REJECTED, UNREVIEWED, verdict_text
from ..zones.overlay import Shares
from ..zones.register import register_texts
from .findings import Batch, Findings


@dataclass(frozen=True)
class Grouping:
    """Totals by one attribute of the changes."""

    attribute: str
    title: str
    texts: dict[str, str] = field(default_factory=dict)
    """The values that always have a total, and what a page calls them. Any others follow, in order."""
    prefix: str = ""
    """Of its columns' names."""
    with_rejected: bool = False
    kind: str | None = None
    """The only one that it counts."""


def groupings_of(findings: Findings) -> list[Grouping]:
    """Each gives columns in the table by zone, and a table in the report and the briefing."""
    verdicts = {name: verdict_text(name).capitalize() for name in (ACCEPTED, UNREVIEWED, MISSED, REJECTED)}
    groupings = [
        Grouping("kind", tr("By kind"), {kind: kind_text(kind) for kind in findings.run.plan.kinds}),
        Grouping("verdict", tr("By verdict"), verdicts, with_rejected=True),
    ]
    for kind in findings.run.plan.kinds if findings.run.plan.series else ():  # or regrowth would add to clearing
        title = tr("{kind}, by the date first seen", kind=kind_text(kind))
        groupings.append(Grouping("first_seen", title, prefix=f"{kind}_", kind=kind))
    if findings.register:
        groupings.append(Grouping("register", tr("Against the register"), register_texts()))
    return groupings


class Total:
    """A change counts in one zone, and its area is shared out, so that both add up."""

    def __init__(self, zones: int) -> None:
        self.counts, self.sizes = np.zeros(zones, np.int64), np.zeros(zones)

    def add(self, zones: NDArray[np.int64], counted: NDArray[np.bool_], sizes: NDArray[np.float64]) -> None:
        np.add.at(self.counts, zones, counted)
        np.add.at(self.sizes, zones, sizes)


class Totals:
    """`standing` is of all but the rejected."""

    def __init__(self, groupings: list[Grouping], zones: int = 1) -> None:
        self.groupings, self.standing = groupings, Total(zones)
        self._groups: dict[tuple[str, str], Total] = defaultdict(lambda: Total(zones))

    def add(self, batch: Batch, shares: Shares) -> None:
        entries = shares.zones, shares.counted(len(batch.sizes)), batch.sizes[shares.shapes] * shares.shares
        stands = batch.rows.fields["verdict"][shares.shapes] != REJECTED
        self.standing.add(*(column[stands] for column in entries))
        for grouping in self.groupings:
            values = batch.rows.fields.get(grouping.attribute, np.full(len(batch.sizes), None))[shares.shapes]
            if grouping.kind:
                values = np.where(batch.rows.fields["kind"][shares.shapes] == grouping.kind, values, "")
            for value in filter(None, set(values)):
                chosen = (values == value) & (stands | grouping.with_rejected)
                self._groups[grouping.title, str(value)].add(*(column[chosen] for column in entries))

    def by(self, grouping: Grouping) -> dict[str, Total]:
        met = sorted(value for title, value in self._groups if title == grouping.title)
        return {value: self._groups[grouping.title, value] for value in (*grouping.texts, *met)}
