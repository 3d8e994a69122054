"""An analyst's choices, and turning them into an engine job on a task's thread."""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from qgis.core import QgsApplication, QgsGeometry, QgsProject

from ...engine.events import Outcome, Preview
from ...engine.job import ClassifyJob, DetectJob, MonitorJob, RunJob
from ...engine.runs.access import holds_run
from ...engine.runs.files import UNFINISHED
from ...errors import TerraDeltaError
from ...models.catalog import candidates
from ...models.questions import QUESTIONS
from ..engine.client import Engine
from ..task import Watcher
from .areas import Region
from .dates import DateChoice
from .footprint import Footprint

GLIMPSE = 128
"""Pixels around the area's middle that a preview fetches from a web layer."""


@dataclass(frozen=True)
class JobRequest:
    dates: tuple[DateChoice, ...]
    """Two to detect changes, more to date them, or one to label land cover."""
    region: Region | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """Fields of the job."""

    def run(self, engine: Engine, runs: Path, folder: Path | None, watcher: Watcher) -> Outcome:
        """Into `folder`, or else into a new one inside `runs`."""
        job = self._job()
        run = folder or self._run_folder(runs, job)
        fetched = run / "fetched" / f"choices-{self._digest(job)}"
        try:
            return engine.run(self._fetch(replace(job, out=str(run)), fetched, watcher, False)[0], watcher)
        except TerraDeltaError:
            if not (watcher.isCanceled() or holds_run(run) or (run / UNFINISHED).exists()):
                _remove_fetched(fetched, job)  # nothing to resume, and the next try should ask the server afresh
            raise

    def preview(self, engine: Engine, watcher: Watcher) -> Outcome:
        with TemporaryDirectory() as scratch:
            job, whole_size = self._fetch(self._job(), Path(scratch), watcher, glimpse=True)
            seen = engine.run(replace(job, area=None) if whole_size else job, watcher, preview=True)
        if whole_size and isinstance(seen, Preview) and seen.size:
            seen = replace(seen, size=whole_size, seconds=seen.seconds * whole_size / seen.size)
        if self.dates[2:] and isinstance(seen, Preview):  # each date is compared with the first two
            seen = replace(seen, seconds=seen.seconds * (2 * len(self.dates) - 3))
        return seen

    def _job(self) -> RunJob:
        images = [replace(date.image, hidden=date.hidden.area() if date.hidden else None) for date in self.dates]
        for one, other in zip(images, images[1:]):
            are_read_alike = (one.path, one.rgb, one.bands) == (other.path, other.rgb, other.bands)
            if are_read_alike and one.rendered != other.rendered:
                raise TerraDeltaError(
                    "{one} and {other} show bands of one file; save each date as a file of its own.",
                    one=one.name,
                    other=other.name,
                )
        settings = {**self.settings, "out": "", "area": self.region.area() if self.region else None}
        if images[2:]:
            return MonitorJob(images[0], images[1], others=images[2:], **settings)
        return DetectJob(images[0], images[1], **settings) if images[1:] else ClassifyJob(images[0], **settings)

    def _run_folder(self, runs: Path, job: RunJob) -> Path:
        """The same choices lead to the same folder until its run is finished, which is how a run resumes."""
        names = "_".join(re.sub(r"\W+", "-", image.name)[:24].strip("-") for image in job.images.values())
        return unused_folder(runs / f"{names}_{self._digest(job)}")

    def _digest(self, job: RunJob) -> str:
        """Of all the choices, so that no other file is ever taken for the pixels that these fetched."""
        services = [date.web.identity for date in self.dates if date.web]
        return hashlib.sha256(repr((job, services)).encode()).hexdigest()[:8]

    def _fetch(self, job: RunJob, folder: Path, watcher: Watcher, glimpse: bool) -> tuple[RunJob, float]:
        """The job with a file in place of each web layer, and the square metres that they cover in all."""
        whole_size = 0.0
        for (name, image), web in zip(job.images.items(), (date.web for date in self.dates)):
            if web is None:
                continue
            area, pixel_size = self._wanted_on(web.footprint), self._pixel_size(job)
            canvas = web.canvas(area, pixel_size)
            whole_size = area.area() * web.footprint.metres_per_unit(area.boundingBox().center()) ** 2
            if glimpse:
                area = area.pointOnSurface().buffer(GLIMPSE * canvas.resolution, 1)
                canvas = web.canvas(area, pixel_size)
            path = folder / f"{name}.tif"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                if not path.exists():
                    web.fetch(area, canvas, path, watcher)
            except OSError as error:
                raise TerraDeltaError(
                    "{folder} cannot be written; check its access and room.", folder=folder
                ) from error
            job = job.with_images({**job.images, name: replace(image, path=str(path))})
        return job, whole_size

    def _wanted_on(self, web: Footprint) -> QgsGeometry:
        """The area within every date, in a web layer's CRS."""
        wanted = QgsGeometry.fromRect(web.extent)
        for date in (date.footprint for date in self.dates):
            if date and (date.pixel or date.crs == web.crs):
                wanted = wanted.intersection(web.bring(QgsGeometry.fromRect(date.extent), date.crs))
        if self.region:
            parts = [web.bring(geometry, self.region.crs) for geometry in self.region.geometries()]
            wanted = wanted.intersection(QgsGeometry.unaryUnion(parts))
        if not wanted.area() > 0:
            raise TerraDeltaError("The layers and the area do not overlap; choose an area on the imagery.")
        return wanted

    def _pixel_size(self, job: RunJob) -> float:
        """Metres: the model's pixel size, unless the other date is a file with coarser pixels."""
        answering = [model for name in job.find for model in candidates(job.task, job.model, QUESTIONS[name])]
        cards = [model.card for model in answering + candidates(job.task, job.model)]
        sizes = [card.pixel_size for card in cards if card.pixel_size][:1]
        for date in (date.footprint for date in self.dates):
            if date and date.pixel:
                sizes.append(date.pixel * date.metres_per_unit(date.extent.center()))
        return max(sizes)


def _remove_fetched(fetched: Path, job: RunJob) -> None:
    """And the folders up to the run's, if that leaves them empty."""
    with suppress(OSError):
        for name in job.images:
            (fetched / f"{name}.tif").unlink(missing_ok=True)
        for folder in (fetched, fetched.parent, fetched.parent.parent):
            folder.rmdir()


def unused_folder(like: Path) -> Path:
    """The first of `like`, `like`_2 and so on that holds no finished run."""
    folders = (like.with_name(like.name + (f"_{number}" if number > 1 else "")) for number in count(1))
    return next(folder for folder in folders if not holds_run(folder))


def runs_folder(project: QgsProject | None = None) -> Path:
    """Beside the project, or in the profile while the project is unsaved."""
    place = (project or QgsProject.instance()).absolutePath()
    return Path(place, "terradelta-runs") if place else Path(QgsApplication.qgisSettingsDirPath(), "terradelta/runs")
