"""A finished run, by its record."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from ...errors import TerraDeltaError
from ...models.questions import question_of
from ..events import Classified, Detected
from ..job import DetectJob, Image, MonitorJob, RunJob
from ..plan import ModelRecord, Plan, Scene, Series
from ..scenes.holders import holders_of
from .access import finish_interrupted, folder_of, holds_run
from .files import COVERS, ESSENTIAL, RECORD, UNFINISHED
from .migrations import FORMAT
from .record import Record

CLOCKS_DIFFER = 2
"""Seconds by which a file's time may be off."""


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record

    @classmethod
    def open(cls, path: str | Path, kind: str | None = None) -> Run:
        """The run in a folder, or the one that a result file lies in. It must be of `kind`, if that is given."""
        folder = folder_of(path)
        finish_interrupted(folder)
        if not (folder / RECORD).is_file():
            if (folder / UNFINISHED).is_dir():
                raise TerraDeltaError("{folder} holds an unfinished run; start it again to resume it.", folder=folder)
            raise TerraDeltaError("{folder} holds no run.", folder=folder)
        try:
            stored = json.loads((folder / RECORD).read_bytes())
            if stored["format"] > FORMAT:
                raise TerraDeltaError("{folder} was made by a newer TerraDelta; upgrade to open it.", folder=folder)
            run = cls(folder, Record.from_json(stored))
            missing = [name for name in ESSENTIAL[run.kind] if not (folder / name).is_file()]
        except (ValueError, KeyError, TypeError) as error:
            raise TerraDeltaError("{file} is damaged; make the run again.", file=folder / RECORD) from error
        if missing:
            raise TerraDeltaError("{folder} has lost its {file}; make the run again.", folder=folder, file=missing[0])
        if kind == "cover" and run.kind != kind:
            raise TerraDeltaError(
                "{folder} holds changes, and this needs land cover; choose another run.", folder=folder
            )
        if kind and run.kind != kind:
            raise TerraDeltaError(
                "{folder} holds a land-cover run, and this needs changes; choose another run.", folder=folder
            )
        return run

    @cached_property
    def plan(self) -> Plan:
        """With the files that moved along with the run found again."""
        return self.record.plan.moved(self._find)

    @property
    def kind(self) -> str:
        """Either change or cover."""
        return self.record.plan.kind

    @property
    def finished(self) -> float:
        """The latest time of a file that it read."""
        return datetime.fromisoformat(self.record.finished).timestamp() + CLOCKS_DIFFER

    @property
    def model(self) -> ModelRecord:
        return self.record.plan.model

    @property
    def classes(self) -> dict[str, str]:
        """Names and colours, in the order of the labels."""
        return self.model.classes

    @property
    def pixel_size(self) -> float | None:
        return self.record.plan.grid.pixel_size

    @property
    def size_field(self) -> str:
        """The attribute that holds a polygon's size. A plain picture has no areas."""
        return "area_m2" if self.pixel_size else "pixels"

    @property
    def map_file(self) -> Path:
        """The raster of the mask, or of the labels."""
        return self.folder / ESSENTIAL[self.kind][1]

    @property
    def names(self) -> list[str]:
        """Of the imagery."""
        return [scene.name for scene in self.record.plan.scenes.values()]

    @property
    def pictured(self) -> list[list[tuple[Image, Scene]]]:
        """What shows each date, topmost first. A series may need several images to cover its ground."""
        plan, series = self.plan, self.plan.series or Series([])
        pictured = []
        for name, lead in plan.scenes.items():
            pictured.append([(plan.job.images[name], lead)])
            for date in (series.dates[index] for index in series.ends.get(name, [])[1:]):
                alike = [own for band in lead.bands if (own := date.scene.band(band.name))]
                pictured[-1].append((date.image, replace(date.scene, bands=alike or date.scene.bands)))
        return pictured

    @property
    def job(self) -> RunJob:
        """One that makes the run again, with the same models."""
        job = self.plan.job
        if isinstance(job, MonitorJob) and self.plan.series:
            return replace(job, others=[date.image for date in self.plan.series.dates])
        if isinstance(job, DetectJob) and self.plan.members:
            return replace(job, find=self.questions)
        return replace(job, model=job.model or self.model.name)

    @property
    def questions(self) -> list[str]:
        """What was looked for, as far as is known."""
        implied = question_of(self.model.name)
        return self.record.plan.questions or ([implied.name] if implied else [])

    def has(self, name: str) -> bool:
        """Whether the folder holds a file of this name that is the run's, and not the analyst's own."""
        return name in self.record.files and (self.folder / name).is_file()

    def outcome(self) -> Detected | Classified:
        return self.detected() if self.kind == "change" else self.classified()

    def detected(self, seconds: float = 0.0) -> Detected:
        result = self.record.result
        found = str(self.folder), result.changes, result.changed_area, *self._about()
        return Detected(*found, seconds, result.areas, self.questions, result.severity, result.unconfirmed, result.new)

    def classified(self, seconds: float = 0.0) -> Classified:
        return Classified(str(self.folder), self.record.result.areas, *self._about(), seconds)

    def labelled_dates(self) -> dict[str, Run]:
        """A change run's land cover for each date; empty if it has none, or has lost some."""
        covers = intact_runs(self.folder / name for name in COVERS.values()) if self.record.labelled else []
        return dict(zip(COVERS, covers)) if len(covers) == len(COVERS) else {}

    def _about(self) -> tuple[float | None, float, str, str]:
        return self.pixel_size, self.record.result.unobserved, self.model.name, self.record.device

    def _find(self, name: str) -> str:
        path = next((path for path in holders_of(name) if path in self.record.nearby), name)
        return name.replace(path, self._find_file(path), 1)

    def _find_file(self, path: str) -> str:
        """A copy of the run keeps to the original's files only until they are gone or replaced."""
        nearby = self.folder / self.record.nearby.get(path, path)
        if not os.path.exists(nearby):
            return path
        stands = os.path.exists(path) and (os.path.getmtime(path) <= self.finished or os.path.samefile(path, nearby))
        return path if stands else os.path.normpath(nearby.resolve())


def way_to(path: Path | str, folder: Path) -> str:
    """From the folder, with forward slashes. Raises ValueError if it is on another drive."""
    return Path(os.path.relpath(os.path.realpath(path), folder.resolve())).as_posix()


def write_record(folder: Path, record: Record, final: Path) -> None:
    """`final` is where the folder's files will move to. A copied run keeps the way to the copies beside it."""
    nearby = dict(record.nearby)
    for name in record.plan.paths:
        path = next((path for path in holders_of(name) if path in nearby or os.path.exists(path)), "")
        if not os.path.exists(path) or (path in nearby and (final / nearby[path]).exists()):
            continue
        with suppress(ValueError):  # on another drive
            nearby[path] = way_to(path, final)
    save_record(folder, replace(record, nearby=nearby))


def save_record(folder: Path, record: Record) -> None:
    text = json.dumps(record.to_json(), indent=2, ensure_ascii=False)
    (folder / RECORD).write_text(text + "\n", encoding="utf-8")


def read_record(folder: Path) -> Record | None:
    """None unless the folder has a record that can be read, whatever has become of the other files."""
    try:
        return Record.from_json(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def intact_runs(places: Iterable[Path]) -> list[Run]:
    runs = []
    for place in places:
        with suppress(TerraDeltaError):
            runs.append(Run.open(place))
    return runs


def runs_in(folder: Path) -> list[Run]:
    """The finished runs directly inside a folder, newest first."""
    return sorted(intact_runs(filter(holds_run, folder.glob("*"))), key=lambda run: run.record.finished, reverse=True)
