"""Stepping through a run's changes, and keeping each verdict on disk as it is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Callable

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsGeometry,
    QgsMapSettings,
    QgsRectangle,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ...engine.formatting import size_text
from ...engine.kinds import OTHER, kind_text
from ...engine.review.advice import look_for_missed
from ...engine.runs import verdicts
from ...engine.runs.files import CHANGES, REVIEW
from ...engine.runs.layers import layers_of
from ...engine.runs.run import Run
from ...engine.runs.verdicts import ACCEPTED, CHECKED, INSIDE, MISSED, REJECTED, SETTLED, UNDECIDED, UNREVIEWED
from ...errors import TerraDeltaError
from ...i18n import tr
from .layers import layers_in, open_for_writing, raster_layer, set_style, show_other_kinds, show_run, vector_layer
from .reopening import drop_stray_log, identity
from .sight import changes_in_sight
from .tally import Change, Tally

ORDERS: dict[str, Callable[[Change], tuple[float, ...]]] = {
    "size": lambda change: (-change.size,),
    "doubt": lambda change: (change.confidence, -change.size),
}


@dataclass(frozen=True)
class Item:
    geometry: QgsGeometry
    about: str
    verdict: str
    note: str


class Review(ABC):
    """A row of items, a place in it, and the steps that led there. Yes and no mean changed and unchanged."""

    def __init__(self, run: Run, layer: QgsVectorLayer, ids: list[int], *files: str) -> None:
        self.run, self._layer, self._ids = run, layer, ids
        self._opened = {name: identity(run.folder / name) for name in files}
        self.steps: list[QgsFeature] = []
        self.place = -1
        self._advance()

    def __len__(self) -> int:
        return len(self._ids)

    @property
    def crs(self) -> QgsCoordinateReferenceSystem:
        return self._layer.crs()

    def is_outdated(self) -> bool:
        """Whether one of its files has been replaced or removed."""
        return any(identity(self.run.folder / name) != opened for name, opened in self._opened.items())

    def close(self) -> None:
        for name in self._opened:
            drop_stray_log(self.run.folder / name)

    def extent(self) -> QgsRectangle:
        return raster_layer(self.run.map_file, "").extent()

    def item(self) -> Item | None:
        """None past the last one."""
        return self._describe(self._layer.getFeature(self._ids[self.place])) if self.place < len(self) else None

    def step(self, by: int, note: str) -> None:
        self.annotate(note)
        self.place = min(max(self.place + by, 0), max(len(self) - 1, 0))

    def judge(self, yes: bool, note: str) -> None:
        self._decide(ACCEPTED if yes else REJECTED, note)

    def annotate(self, note: str) -> None:
        if (item := self.item()) and note != item.note:
            self.steps.append(self._write(self._ids[self.place], item.verdict, note))

    def undo(self) -> None:
        if self.steps and (key := self._take_back(self.steps.pop())) in self._ids:
            self.place = self._ids.index(key)

    def ending(self) -> str:
        """What to say past the last item."""
        if skipped := sum(self._verdict(key) == UNREVIEWED for key in self._ids):
            return tr("That was the last one. Go back with ← to those that you skipped ({count:,}).", count=skipped)
        return tr("That was the last one.")

    def verdict_text(self, verdict: str) -> str:
        return verdicts.verdict_text(verdict)

    @abstractmethod
    def progress(self) -> str: ...

    def _decide(self, verdict: str, note: str) -> None:
        """And go on to the next item that has no verdict."""
        if self.place < len(self):
            self.steps.append(self._write(self._ids[self.place], verdict, note))
            self._advance()

    def _advance(self) -> None:
        self.place += 1
        while self.place < len(self) and self._verdict(self._ids[self.place]) != UNREVIEWED:
            self.place += 1

    def _verdict(self, key: int) -> str:
        return self._describe(self._layer.getFeature(key)).verdict

    @abstractmethod
    def _describe(self, feature: QgsFeature) -> Item: ...

    @abstractmethod
    def _write(self, key: int, verdict: str, note: str) -> QgsFeature:
        """Returns the row from which the step can be taken back."""

    @abstractmethod
    def _take_back(self, step: QgsFeature) -> int | None:
        """Returns the key of the item that the step was about, if any."""


class ChangeReview(Review):
    """Of all the changes, or only those of a `kind`, or `among` some feature ids."""

    def __init__(self, run: Run, order: str, kind: str | None = None, among: Container[int] | None = None) -> None:
        _make_verdicts(run)
        self.tally = Tally(run)
        self._verdicts, changes = self.tally.verdict_layer, self.tally.changes
        check_saved(self._verdicts.isValid(), run)
        open_for_writing(self._verdicts)
        _redraw_verdicts(run)
        show_run(run, ["review", "changes"])
        chosen = [key for key in changes if kind in (None, changes[key].kind) and (among is None or key in among)]
        chosen.sort(key=lambda key: ORDERS[order](changes[key]))
        super().__init__(run, self.tally.change_layer, chosen, CHANGES, REVIEW)

    def carry_on(self, steps: Iterable[QgsFeature]) -> None:
        """From the steps of a review of other outlines, as far as they are still stored."""
        stored = ((step, self._verdicts.getFeature(step.id())) for step in steps)
        self.steps = [step for step, row in stored if row.isValid() and row["time"] == step["time"]]

    def outlines(self) -> list[QgsVectorLayer]:
        """The verdicts and every change, whatever a filter or a legend hides on the main map."""
        styles = {layer.name: layer.style for layer in layers_of(self.run)}
        set_style(self._verdicts, styles["review"])
        set_style(self._layer, styles["changes"])
        show_other_kinds(self._layer)
        return [self._verdicts, self._layer]

    def draw(self, geometry: QgsGeometry, verdict: str, view: QgsMapSettings | None = None) -> int:
        """Add a change that was missed, or an area that was fully checked.

        The area leaves out the unreviewed changes that its `view` hides. Returns how many those are.
        """
        inside = geometry.makeValid().intersection(QgsGeometry.fromRect(self.extent()))
        if not inside.area() > 0:
            raise TerraDeltaError("That lies outside the run; draw on its imagery.")
        hidden = self._hidden(inside, view) if verdict == CHECKED and view is not None else []
        seen = inside.difference(QgsGeometry.unaryUnion(hidden)) if hidden else inside
        if seen.area() > 0:
            self.steps.append(self._add(seen, verdict, ""))
        return len(hidden)

    def progress(self) -> str:
        return self.tally.counts_text()

    def ending(self) -> str:
        if not self.tally.count(UNREVIEWED):
            done = tr("Every detection has a verdict.") if self.tally.changes else tr("Nothing was detected.")
            return f"{done} {look_for_missed()}"
        if all(self._verdict(key) != UNREVIEWED for key in self._ids):
            return tr("None of this kind and zone is left. Choose another, or draw what was missed (M).")
        return super().ending()

    def _verdict(self, key: int) -> str:
        return self.tally.verdict(key)

    def _describe(self, feature: QgsFeature) -> Item:
        shape, change = feature.geometry(), self.tally.changes[feature.id()]
        size = size_text(change.size, self.run.pixel_size)
        about = tr("{size}, confidence {confidence:.2f}", size=size, confidence=change.confidence)
        if self.run.plan.kinds != [OTHER]:
            about = f"{kind_text(change.kind)}, {about}"
        if self.run.record.labelled and feature["class_before"] and feature["class_after"]:
            about += f", {feature['class_before']} → {feature['class_after']}"
        if self.run.plan.series:
            about += tr(", between {first} and {last}", first=feature["last_unchanged"], last=feature["first_seen"])
            about += "" if feature["confirmed"] else tr(", unconfirmed")
        return Item(shape, about, *self.tally.verdict_and_note(shape))

    def _hidden(self, area: QgsGeometry, view: QgsMapSettings) -> list[QgsGeometry]:
        seen = changes_in_sight(self.run, view, area.boundingBox())
        unseen = (row for row in self.tally.changes_in(area.boundingBox()) if row.id() not in seen)
        shapes = (row.geometry().makeValid() for row in unseen if self._verdict(row.id()) == UNREVIEWED)
        return [shape for shape in shapes if shape.intersects(area)]

    def _write(self, key: int, verdict: str, note: str) -> QgsFeature:
        return self._add(self._layer.getFeature(key).geometry(), verdict, note)

    def _add(self, geometry: QgsGeometry, verdict: str, note: str) -> QgsFeature:
        feature, provider = QgsFeature(self._verdicts.fields()), self._verdicts.dataProvider()
        geometry = QgsGeometry(geometry)
        geometry.convertGeometryCollectionToSubclass(self._verdicts.geometryType())
        geometry.convertToMultiType()
        feature.setGeometry(geometry)
        feature["verdict"], feature["note"] = verdict, note
        feature["time"] = datetime.now(timezone.utc).isoformat(timespec="seconds")
        saved, added = provider.addFeatures([feature])
        check_saved(saved, self.run)
        self._show_verdicts(geometry)
        return added[0]

    def _take_back(self, step: QgsFeature) -> int | None:
        ground = step.geometry()
        rows = [step, *self._settled_by(step)]
        check_saved(self._verdicts.dataProvider().deleteFeatures([row.id() for row in rows]), self.run)
        self._show_verdicts(ground)
        near = [] if step["verdict"] in (MISSED, CHECKED) else self.tally.changes_in(ground.boundingBox())
        shared = {row.id(): row.geometry().intersection(ground).area() for row in near}
        return max((key for key in shared if shared[key] > 0), key=shared.__getitem__, default=None)

    def _settled_by(self, area: QgsFeature) -> list[QgsFeature]:
        """The verdicts that tuning gave to the changes in a checked area, less those that other areas stand for."""
        if self.tally.standing(area) != SETTLED:
            return []
        rows = [row for row in self._verdicts.getFeatures() if row.id() != area.id() and row.hasGeometry()]
        others = QgsGeometry.unaryUnion([row.geometry() for row in rows if self.tally.standing(row) == SETTLED])
        needed = {ACCEPTED: INSIDE, UNDECIDED: 0.0}
        return [
            row
            for row in rows
            if row.id() > area.id() and row["verdict"] in needed and row.geometry().intersects(area.geometry())
            if row.geometry().intersection(others).area() <= needed[row["verdict"]] * row.geometry().area()
        ]

    def _show_verdicts(self, place: QgsGeometry) -> None:
        self.tally.update([place.boundingBox()])
        self._verdicts.triggerRepaint()
        _redraw_verdicts(self.run)


def _redraw_verdicts(run: Run) -> None:
    for shown in layers_in(run.folder / REVIEW):
        shown.reload()
        shown.triggerRepaint()


def _make_verdicts(run: Run) -> None:
    path = run.folder / REVIEW
    if not path.exists():
        columns = "&".join(f"field={name}:string(0)" for name in ("verdict", "note", "time"))
        template = vector_layer(f"MultiPolygon?{columns}", "", "memory")
        template.setCrs(vector_layer(f"{run.folder / CHANGES}|layername=changes", "").crs())
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName, options.layerName, options.datasourceOptions = "GPKG", verdicts.TABLE, ["VERSION=1.2"]
        QgsVectorFileWriter.writeAsVectorFormatV3(template, str(path), QgsCoordinateTransformContext(), options)


def check_saved(saved: bool, run: Run) -> None:
    if not saved:
        raise TerraDeltaError("Verdicts cannot be saved in {folder}; check its access and room.", folder=run.folder)
