"""A run's totals after the analyst's verdicts, kept up to date as each one is given."""

from __future__ import annotations

import math
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain

from qgis.core import QgsFeature, QgsFeatureRequest, QgsGeometry, QgsRectangle

from ...engine.formatting import unit_for
from ...engine.kinds import COLOURS, OTHER, kind_text
from ...engine.runs import verdicts
from ...engine.runs.files import CHANGES, REVIEW
from ...engine.runs.ownership import was_edited
from ...engine.runs.run import Run
from ...engine.runs.severity import BURNED
from ...engine.runs.transition_table import Transition, Transitions
from ...engine.runs.verdicts import ACCEPTED, MISSED, REJECTED, UNREVIEWED, verdict_on, verdict_text, without_slivers
from ...i18n import tr_count
from .layers import vector_layer


@dataclass(frozen=True)
class Change:
    kind: str
    size: float
    """Square metres, or pixels where there is no pixel size."""
    confidence: float
    class_before: str | None = None
    class_after: str | None = None


class Tally:
    """Only the changes near a verdict are looked at, so that a run of any size answers a key at once."""

    def __init__(self, run: Run) -> None:
        self._run, self.changes = run, _read_changes(run)
        across, skew_x, _, skew_y, down, _ = run.plan.grid.transform
        self._pixel_area = abs(across * down - skew_x * skew_y)
        self.change_layer = vector_layer(f"{run.folder / CHANGES}|layername=changes", "")
        self.verdict_layer = vector_layer(f"{run.folder / REVIEW}|layername={verdicts.TABLE}", "")
        self._is_edited = was_edited(run.folder, CHANGES, run.record)
        if self._is_edited:  # which leaves a polygon's attributes as they were
            for row in self.changes_in(QgsRectangle()):
                self.changes[row.id()] = replace(self.changes[row.id()], size=self._size(row.geometry()))
        self._verdicts: dict[int, str] = {}
        self._missed: dict[str, list[Change]] = {}
        self._counts = Counter({UNREVIEWED: len(self.changes)})
        self._sizes: dict[str, float] = defaultdict(float)
        for change in self.changes.values():
            self._sizes[change.kind] += change.size
        self.update([row.geometry().boundingBox() for row in self.verdict_layer.getFeatures() if row.hasGeometry()])

    def verdict(self, key: int) -> str:
        return self._verdicts.get(key, UNREVIEWED)

    def verdict_and_note(self, shape: QgsGeometry) -> tuple[str, str]:
        near = self.verdict_layer.getFeatures(QgsFeatureRequest(shape.boundingBox()))
        newest_first = sorted(near, key=QgsFeature.id, reverse=True)
        given = [(row.geometry(), self.standing(row), row["note"] or "") for row in newest_first]
        return verdict_on(shape, given, QgsGeometry.area)

    def update(self, places: list[QgsRectangle]) -> None:
        """Take in the verdicts that were given, or taken back, in these places."""
        near = {row.id(): row.geometry() for place in places for row in self.changes_in(place)}
        for key, shape in near.items():
            old, new, change = self.verdict(key), self.verdict_and_note(shape)[0], self.changes[key]
            self._verdicts[key] = new
            self._counts.subtract([old])
            self._counts.update([new])
            self._sizes[change.kind] += change.size * ((old == REJECTED) - (new == REJECTED))
        drawn = self.verdict_layer.getFeatures(QgsFeatureRequest().setFilterExpression(f"verdict = '{MISSED}'"))
        ground = QgsGeometry.unaryUnion([row.geometry().makeValid() for row in drawn if row.hasGeometry()])
        patches = [] if ground.isEmpty() else ground.asGeometryCollection()  # drawings that meet are one change
        self._missed = {patch.asWkt(): self._still_missed(patch, places) for patch in patches}

    def count(self, verdict: str) -> int:
        return sum(map(len, self._missed.values())) if verdict == MISSED else self._counts[verdict]

    def counts_text(self) -> str:
        listed = (ACCEPTED, REJECTED, MISSED, UNREVIEWED)
        return ", ".join(f"{self.count(verdict):,} {verdict_text(verdict)}" for verdict in listed)

    def totals_text(self) -> str:
        """Empty until something has a verdict, or was edited."""
        if self.count(UNREVIEWED) == len(self.changes) and not (self.count(MISSED) or self._is_edited):
            return ""
        sizes = defaultdict(float, self._sizes)
        for change in chain.from_iterable(self._missed.values()):
            sizes[change.kind] += change.size
        total = round(abs(sum(sizes.values())), 2)
        unit = unit_for(total, self._run.pixel_size)
        standing = tr_count(
            "After review: {count:,} change, {area} ({tally}).",
            "After review: {count:,} changes, {area} ({tally}).",
            len(self.changes) - self.count(REJECTED) + self.count(MISSED),
            area=unit.text(total),
            tally=self.counts_text(),
        )
        kinds = [f"{kind_text(kind)}: {unit.text(sizes[kind])}." for kind in COLOURS if sizes[kind] > 0.5]
        return " ".join([standing, *kinds]) if len(self._run.plan.kinds) > 1 else standing

    def transitions(self) -> list[Transition]:
        kept = [change for key, change in self.changes.items() if self.verdict(key) != REJECTED]
        kept += chain.from_iterable(self._missed.values())
        columns = {name: [getattr(change, name) for change in kept] for name in ("class_before", "class_after")}
        transitions = Transitions()
        transitions.add(columns | {"area_m2": [change.size for change in kept]})
        return transitions.table()

    def standing(self, row: QgsFeature) -> str:
        time = row["time"] if "time" in row.fields().names() else ""
        return self._run.record.checks.standing(row["verdict"], row.id(), time or "")

    def changes_in(self, place: QgsRectangle) -> list[QgsFeature]:
        near = self.change_layer.getFeatures(QgsFeatureRequest(place).setNoAttributes())
        return [row for row in near if row.id() in self.changes]

    def _still_missed(self, drawn: QgsGeometry, places: list[QgsRectangle]) -> list[Change]:
        """The parts of a drawn change that no detection covers."""
        shape, plan = drawn, self._run.plan
        if drawn.asWkt() in self._missed and not any(map(shape.boundingBox().intersects, places)):
            return self._missed[drawn.asWkt()]
        for found in self.changes_in(shape.boundingBox()):
            if self.verdict(found.id()) != REJECTED:
                shape = shape.difference(found.geometry())
        kind = plan.kinds[0] if len(plan.kinds) == 1 else OTHER
        parts = without_slivers(shape.asGeometryCollection(), drawn, math.sqrt(self._pixel_area), QgsGeometry.area)
        became = kind_text(BURNED) if kind == BURNED else None
        return [Change(kind, self._size(part), 1.0, class_after=became) for part in parts]

    def _size(self, shape: QgsGeometry) -> float:
        return max(shape.area(), 0.0) * (self._run.pixel_size or 1) ** 2 / self._pixel_area


class StoredTotals:
    """A run's totals after review, counted again only when its files have changed."""

    def __init__(self) -> None:
        self._counted: object = None
        self._text = ""

    def text(self, run: Run) -> str:
        if run.kind != "change":
            return ""
        files = (run.folder / f"{name}{log}" for name in (CHANGES, REVIEW) for log in ("", "-wal"))
        written = {file: file.stat() for file in files if file.is_file()}
        state = (
            run.record.checks,
            {file: (own.st_size, own.st_mtime_ns) for file, own in written.items() if own.st_size},
        )
        if state != self._counted:
            may_differ = (run.folder / REVIEW).is_file() or was_edited(run.folder, CHANGES, run.record)
            self._counted, self._text = state, Tally(run).totals_text() if may_differ else ""
        return self._text


def _read_changes(run: Run) -> dict[int, Change]:
    """By feature id. Runs of earlier versions have no column of kinds, and the analyst may have deleted any."""
    with closing(sqlite3.connect(run.folder / CHANGES)) as package:
        present = {name for _, name, *_ in package.execute("PRAGMA table_info(changes)")}
        wanted = ("kind", run.size_field, "confidence", "class_before", "class_after")
        columns = ", ".join(name if name in present else "NULL" for name in wanted)
        rows = package.execute(f"SELECT fid, {columns} FROM changes")  # nosec B608
        return {
            key: Change(kind or OTHER, size or 0, confidence or 0, *classes)
            for key, kind, size, confidence, *classes in rows
        }
