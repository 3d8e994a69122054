"""The table by zone: each zone's own attributes, and what the run found in it."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from ...i18n import tr, tr_count
from ..events import ProgressCallback
from ..geo.shapes import polygonal
from ..runs.run import Run
from ..runs.severity import BURNED
from ..runs.verdicts import REJECTED
from ..tables.table import Columns, Table, as_column, free_name
from ..zones.coverage import class_areas, observed_areas
from ..zones.overlay import subdivide
from ..zones.zones import Zones
from .findings import Batch, Findings, area_column
from .totals import Totals, groupings_of

NOTICEABLE = 0.001
"""The share of the changed area by which the zones' sum may differ from the run's without a word."""
NEARLY_WHOLE = 0.98


class ByZone:
    """Areas are in square metres, or pixels, until they are put in a table."""

    def __init__(self, findings: Findings, zones: Zones, batches: list[Batch], progress: ProgressCallback) -> None:
        self._findings, self.zones, run = findings, zones, findings.run
        self._batches = batches
        self.totals = Totals(groupings_of(findings), len(zones))
        self.areas, self.observed = zones.areas(), observed_areas(run, zones, progress)
        self.classes = class_areas(run, zones) if run.kind == "cover" else {}
        if run.kind == "change":
            for batch in batches:
                if batch.shares:
                    self.totals.add(batch, batch.shares)
            self._note_what_does_not_add_up(batches)
        if not self.observed.any():
            findings.notes.append(tr("No zone lies on ground that the run observed; check the layer and its CRS."))

    @property
    def sizes(self) -> NDArray[np.float64]:
        """Of what changed in each zone, or of what was labelled."""
        return self.observed if self.classes else self.totals.standing.sizes

    @property
    def changed_percent(self) -> NDArray[np.float64]:
        return self._percent(self.totals.standing.sizes).round(4)

    @property
    def unobserved_percent(self) -> NDArray[np.float64]:
        return (100 - self._percent(self.observed)).round(2)

    def table(self) -> Table:
        """An attribute of the zones that has one of our names is numbered, as `changes_2`."""
        ours, theirs = self._columns(), self.zones.table.columns
        own: Columns = {}
        for name, column in theirs.items():
            clashes = free_name(name, ours) != name
            own[free_name(name, [*ours, *theirs, *own]) if clashes else name] = column
        if renamed := [f"{old} → {new}" for old, new in zip(theirs, own, strict=True) if old != new]:
            self._findings.notes.append(tr("Fields of the zones were renamed: {names}.", names=", ".join(renamed)))
        return replace(self.zones.table, columns=own | ours)

    def _columns(self) -> Columns:
        unit = self._findings.unit()
        columns: Columns = {}

        def add_area(name: str, sizes: NDArray[np.float64]) -> None:
            columns[free_name(f"{_slug(name)}_{unit.name}", columns)] = area_column(sizes, unit)

        if self.classes:
            names = np.array([None, *self.classes], object)
            columns["main_class"] = as_column(names[np.argmax([np.zeros_like(self.areas), *self.classes.values()], 0)])
        else:
            columns["changes"] = pa.array(self.totals.standing.counts)
            add_area("changed", self.totals.standing.sizes)
            columns["changed_pct"] = as_column(self.changed_percent)
        columns["unobserved_pct"] = as_column(self.unobserved_percent)
        add_area("zone", np.where(np.isfinite(self.areas), self.areas, np.nan))
        for name, sizes in self.classes.items():
            add_area(name, sizes)
        for grouping in [] if self.classes else self.totals.groupings:
            for value, total in self.totals.by(grouping).items():
                columns[free_name(f"{_slug(grouping.prefix + value)}_count", columns)] = pa.array(total.counts)
                add_area(grouping.prefix + value, total.sizes)
        for name, sizes in self._cover_by_date().items():
            add_area(name, sizes)
        return columns

    def _cover_by_date(self) -> dict[str, NDArray[np.float64]]:
        """NaN for a zone that is only partly labelled, as when land cover was mapped only around the changes."""
        areas: dict[str, NDArray[np.float64]] = {}
        covers = self._findings.run.labelled_dates()
        if self._findings.run.record.labelled and not covers:
            self._findings.notes.append(tr("The run has lost its land cover, so the table has none."))
        for date, cover in covers.items():
            classes = class_areas(cover, self.zones)
            is_whole = sum(classes.values()) >= NEARLY_WHOLE * self.observed
            if date == "after" and BURNED in self._findings.run.plan.kinds:
                classes = self._with_burns(cover, classes)
            areas |= {f"{date}_{name}": np.where(is_whole, sizes, np.nan) for name, sizes in classes.items()}
        if any(np.isnan(sizes).any() for sizes in areas.values()):
            self._findings.notes.append(
                tr("Land cover is blank for the zones in which only the ground around the changes was labelled.")
            )
        return areas

    def _with_burns(self, cover: Run, classes: dict[str, NDArray[np.float64]]) -> dict[str, NDArray[np.float64]]:
        """The burns that stand are a class of their own, as among the transitions, whatever the map calls them."""
        burns = [
            rows.shapes[(rows.fields["kind"] == BURNED) & (rows.fields["verdict"] != REJECTED)]
            for rows in (batch.rows for batch in self._batches)
        ]
        zones, burned = self.zones, np.zeros(len(self.zones))
        parts, _ = subdivide(polygonal(np.concatenate([np.empty(0, object), *burns])))
        zone_of, part_of = shapely.STRtree(parts).query(zones.placed, "intersects")
        pieces = polygonal(shapely.intersection(zones.placed[zone_of], parts[part_of]))
        under = class_areas(cover, Zones(Table({}, pieces, zones.grid.crs), None, zones.grid)) if len(pieces) else {}
        left = dict(classes)
        for name, sizes in under.items():
            lost = np.minimum(np.bincount(zone_of, sizes, len(zones)), classes[name])
            left[name], burned = classes[name] - lost, burned + lost
        return left | {BURNED: burned + left.get(BURNED, 0)}

    def _percent(self, sizes: NDArray[np.float64]) -> NDArray[np.float64]:
        """NaN for a zone without a shape."""
        shares = np.divide(sizes, self.areas, out=np.full(len(sizes), np.nan), where=self.areas > 0)
        return np.asarray(100 * shares.clip(0, 1))

    def _note_what_does_not_add_up(self, batches: list[Batch]) -> None:
        whole = outside = twice = 0.0
        homeless = 0
        for batch in batches:
            if batch.shares:
                stands = batch.rows.fields["verdict"] != REJECTED
                inside = np.bincount(batch.shares.shapes, batch.shares.shares, len(stands))[stands]
                sizes = batch.sizes[stands]
                whole, homeless = whole + sizes.sum(), homeless + int(np.sum(inside == 0))
                outside, twice = outside + sizes @ (1 - inside).clip(0), twice + sizes @ (inside - 1).clip(0)
        unit, notes = self._findings.unit(whole), self._findings.notes
        if homeless or outside > NOTICEABLE * whole:
            notes.append(
                tr_count(
                    "{area} of change lies in no zone, including {count:,} whole change.",
                    "{area} of change lies in no zone, including {count:,} whole changes.",
                    homeless,
                    area=unit.text(outside),
                )
            )
        if twice > NOTICEABLE * whole:
            notes.append(tr("Some zones overlap, so their sum counts {area} of change again.", area=unit.text(twice)))


def _slug(name: str) -> str:
    return re.sub(r"\W+", "_", name.lower()).strip("_")
