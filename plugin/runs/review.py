"""Stepping through a run's changes, and keeping each verdict on disk as it is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Callable

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsGeometry,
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
from ...engine.runs.verdicts import ACCEPTED, REJECTED, UNREVIEWED
from ...errors import TerraDeltaError
from ...i18n import tr
from .layers import find_layer, open_for_writing, raster_layer, set_style, show_other_kinds, show_run, vector_layer
from .reopening import drop_stray_log, identity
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
        self._undoing: list[tuple[int, Callable[[], object]]] = []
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
        self._undoing.clear()  # they refer back to it, which would keep its files open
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
            self._undoing.append((self.place, self._write(self._ids[self.place], item.verdict, note)))

    def undo(self) -> None:
        if self._undoing:
            self.place, take_back = self._undoing.pop()
            take_back()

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
            self._undoing.append((self.place, self._write(self._ids[self.place], verdict, note)))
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
    def _write(self, key: int, verdict: str, note: str) -> Callable[[], object]:
        """Returns what takes it back."""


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

    def outlines(self) -> list[QgsVectorLayer]:
        """The verdicts and every change, whatever a filter or a legend hides on the main map."""
        set_style(self._layer, next(layer.style for layer in layers_of(self.run) if layer.name == "changes"))
        show_other_kinds(self._layer)
        return [layer for layer in (find_layer(self.run, REVIEW), self._layer) if layer is not None]

    def draw(self, geometry: QgsGeometry, verdict: str) -> None:
        """Add a change that was missed, or an area that was fully checked."""
        inside = geometry.makeValid().intersection(QgsGeometry.fromRect(self.extent()))
        if not inside.area() > 0:
            raise TerraDeltaError("That lies outside the run; draw on its imagery.")
        self._undoing.append((self.place, self._add(inside, verdict, "")))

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

    def _write(self, key: int, verdict: str, note: str) -> Callable[[], object]:
        return self._add(self._layer.getFeature(key).geometry(), verdict, note)

    def _add(self, geometry: QgsGeometry, verdict: str, note: str) -> Callable[[], object]:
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

        def take_back() -> None:
            check_saved(provider.deleteFeatures([added[0].id()]), self.run)
            self._show_verdicts(geometry)

        return take_back

    def _show_verdicts(self, place: QgsGeometry) -> None:
        self.tally.update([place.boundingBox()])
        _redraw_verdicts(self.run)


def _redraw_verdicts(run: Run) -> None:
    if (shown := find_layer(run, REVIEW)) is not None:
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
