"""A run summed up for a page: the same words and figures for the report and the briefing."""

import heapq
from typing import Any

import numpy as np

from ...i18n import tr, tr_count
from ..events import PageTable, ProgressCallback
from ..geo.wrapping import is_on_earth
from ..kinds import OTHER, kind_text
from ..planning.planner import planned_area
from ..runs.severity import severity_text
from ..runs.verdicts import REJECTED, verdict_text
from ..zones.overlay import Shares
from .by_zone import ByZone
from .captions import days_text, is_unconfirmed, place_text, places_text, story_of
from .findings import Findings
from .severity_totals import severity_sizes
from .totals import Total, Totals, groupings_of
from .wording import gaps_text, looked_for_text, nothing_text, unconfirmed_text

LARGEST = 8
MOST_ROWS = 8
"""In the table by date."""


class Summary:
    """Every area in it is in one unit."""

    def __init__(self, findings: Findings, progress: ProgressCallback) -> None:
        self.findings, self.run = findings, findings.run
        self.area = planned_area(self.run.plan, findings.grid)
        is_part = self.area.area < 0.99 * findings.grid.footprint.area
        self.has_gaps = is_part or bool(gaps_text(self.run.record.result.unobserved))
        """Whether a map should show which ground was left out."""
        self.batches = list(findings.batches()) if self.run.kind == "change" else []
        self._totals = Totals(groupings_of(findings))
        for batch in self.batches:
            self._totals.add(batch, Shares.whole(len(batch.sizes)))
        self.by_zone = ByZone(findings, findings.zones, self.batches, progress) if findings.zones else None
        self.size = self._totals.standing.sizes[0] if self.batches else sum(self.run.record.result.areas.values())
        self.unit = findings.unit(self.size)
        self.largest = heapq.nlargest(LARGEST, self._candidates(), key=lambda change: change["size"])

    def subtitle(self) -> str:
        unconfirmed = sum(int(np.sum(is_unconfirmed(batch.rows.fields))) for batch in self.batches)
        parts = [self._headline(), unconfirmed_text(unconfirmed), gaps_text(self.run.record.result.unobserved)]
        return " · ".join(part.rstrip(".") for part in [*parts, place_text(self.area, self.findings.grid.crs)] if part)

    def _headline(self) -> str:
        if self.run.kind == "cover":
            return ""
        sought = self.run.questions, self.run.model.name
        if not (count := int(self._totals.standing.counts[0])):
            return nothing_text(*sought)
        found = tr_count(
            "{count:,} change, {area} in all", "{count:,} changes, {area} in all", count, area=self.unit.text(self.size)
        )
        return f"{looked_for_text(*sought)} {found}"

    def totals(self) -> list[PageTable]:
        """The first is the one to show where there is room for only one."""
        if self.run.kind == "cover":
            areas = sorted(((size, name) for name, size in self.run.record.result.areas.items() if size), reverse=True)
            numbers = self._numbers([size for size, _ in areas])
            rows = [[name, number] for (_, name), number in zip(areas, numbers, strict=True)]
            return [PageTable(tr("By class"), [tr("Class"), self._area_head()], rows, [1])]
        tables = []
        for grouping in self._totals.groupings:
            texts = {OTHER: kind_text(OTHER)} | grouping.texts
            by_value = self._totals.by(grouping)
            met = {texts.get(value, value): total for value, total in by_value.items() if total.counts[0]}
            if grouping.attribute == "first_seen":
                met = _in_spans(met)
            if grouping.with_rejected:
                met[tr("All but rejected")] = self._totals.standing
            numbers = self._numbers([total.sizes[0] for total in met.values()])
            rows = [[text, f"{met[text].counts[0]:,}", number] for text, number in zip(met, numbers, strict=True)]
            if rows and list(by_value) != [OTHER]:
                tables.append(PageTable(grouping.title, ["", tr("Number"), self._area_head()], rows, [1, 2]))
        if sizes := severity_sizes(self.batches):
            areas_by_class = zip(sizes, self._numbers(list(sizes.values())), strict=True)
            rows = [[severity_text(name), number] for name, number in areas_by_class]
            tables.insert(1, PageTable(tr("Burn severity"), ["", self._area_head()], rows, [1]))
        return tables

    def largest_table(self) -> PageTable:
        shapes, crs = np.array([change["shape"] for change in self.largest], object), self.findings.grid.crs
        place = tr("Latitude, longitude") if is_on_earth(crs) else "x, y"
        columns = {
            tr("Number"): [str(change["number"]) for change in self.largest],
            self._area_head(): self._numbers([change["size"] for change in self.largest]),
            tr("Kind"): [kind_text(change["kind"]) * (self.run.plan.kinds != [OTHER]) for change in self.largest],
            tr("Verdict"): [verdict_text(change["verdict"]) for change in self.largest],
            tr("Zone"): [change["zone"] for change in self.largest],
            place: places_text(shapes, crs),
            tr("Notes"): [story_of(change) for change in self.largest],
        }
        filled = {head: cells for head, cells in columns.items() if any(cells)}
        rows = [list(row) for row in zip(*filled.values(), strict=True)]
        return PageTable(tr("Largest changes"), list(filled), rows, [1, list(filled).index(place)])

    def _candidates(self) -> list[dict[str, Any]]:
        """The fields of each batch's largest changes that stand, with their `number`, `size`, `shape` and `zone`."""
        candidates, zones, first = [], self.findings.zones, 1
        for batch in self.batches:
            numbers, first = np.arange(first, first + len(batch.sizes)), first + len(batch.sizes)
            standing = np.flatnonzero(batch.rows.fields["verdict"] != REJECTED)
            chosen = standing[np.argsort(-batch.sizes[standing], kind="stable")][:LARGEST]
            columns = batch.rows.fields | {"number": numbers, "size": batch.sizes, "shape": batch.rows.shapes}
            homes = batch.shares.homes(len(batch.sizes))[chosen] if batch.shares else None
            labels = zones.labels(homes) if zones and homes is not None else [""] * len(chosen)
            for index, label in zip(chosen, labels, strict=True):
                candidates.append({name: column[index] for name, column in columns.items()} | {"zone": label})
        return candidates

    def _area_head(self) -> str:
        return tr("Area, {unit}", unit=self.unit.symbol)

    def _numbers(self, sizes: list[float]) -> list[str]:
        """With decimals enough for the smallest, unless that is next to nothing."""
        least = max(min(filter(None, sizes), default=1), max(sizes, default=0) / 100)
        return [self.unit.number(size, least) for size in sizes]


def _in_spans(by_day: dict[str, Total]) -> dict[str, Total]:
    """With neighbouring days summed, if there are too many for a page."""
    if len(by_day) <= MOST_ROWS:
        return by_day
    spans = {}
    for days in np.array_split(list(by_day), MOST_ROWS):
        total = spans[days_text(days.tolist())] = Total(1)
        for day in days:
            total.counts += by_day[day].counts
            total.sizes += by_day[day].sizes
    return spans
