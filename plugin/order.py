"""An analyst's choices, and turning them into an engine job on a task's thread."""

from __future__ import annotations

import hashlib
import re
import shutil
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from qgis.core import QgsApplication, QgsGeometry, QgsProject

from ..engine.events import Outcome, Preview
from ..engine.job import DetectJob, Image
from ..engine.results.files import RECORD
from ..errors import TerraDeltaError
from ..models.catalog import find_model, shipped_models
from .areas import Region
from .client import Engine
from .dates import DateChoice
from .footprint import Footprint
from .task import Task

GLIMPSE = 128
"""Pixels around the area's middle that a preview fetches from a web layer."""


@dataclass(frozen=True)
class Order:
    before: DateChoice
    after: DateChoice
    region: Region | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """Fields of DetectJob."""

    def detect(self, engine: Engine, runs: Path, task: Task) -> Outcome:
        job = self._job()
        run = self._run_folder(runs, job)
        try:
            job, _ = self._fetch(replace(job, out=str(run)), run / "fetched", task, glimpse=False)
            return engine.run("detect", job, task.report, task.isCanceled)
        except TerraDeltaError:
            if not task.isCanceled() and [path.name for path in run.glob("*")] == ["fetched"]:
                shutil.rmtree(run)  # nothing to resume, and the next try should ask the server afresh
            raise

    def preview(self, engine: Engine, task: Task) -> Outcome:
        with TemporaryDirectory() as scratch:
            job, whole_size = self._fetch(self._job(), Path(scratch), task, glimpse=True)
            seen = engine.run("preview", replace(job, area=None) if whole_size else job, task.report, task.isCanceled)
        if whole_size and isinstance(seen, Preview) and seen.size:
            return replace(seen, size=whole_size, seconds=seen.seconds * whole_size / seen.size)
        return seen

    def _job(self) -> DetectJob:
        before, after = (
            replace(date.image, hidden=date.hidden.area() if date.hidden else None)
            for date in (self.before, self.after)
        )
        return DetectJob(before, after, "", area=self.region.area() if self.region else None, **self.settings)

    def _run_folder(self, runs: Path, job: DetectJob) -> Path:
        """The same choices lead to the same folder until its run is finished, which is how a run resumes."""
        names = "_".join(re.sub(r"\W+", "-", image.name)[:24].strip("-") for image in (job.before, job.after))
        services = [date.web.identity for date in (self.before, self.after) if date.web]
        name = f"{names}_{hashlib.sha256(repr((job, services)).encode()).hexdigest()[:8]}"
        folders = (runs / (name if number == 1 else f"{name}_{number}") for number in count(1))
        return next(folder for folder in folders if not (folder / RECORD).exists())

    def _fetch(self, job: DetectJob, folder: Path, task: Task, glimpse: bool) -> tuple[DetectJob, float]:
        """The job with a file in place of each web layer, and the square metres that they cover in all."""
        images: dict[str, Image] = {}
        whole_size = 0.0
        for name, web in (("before", self.before.web), ("after", self.after.web)):
            if web is None:
                continue
            area, pixel_size = self._wanted_on(web.footprint), self._pixel_size()
            canvas = web.canvas(area, pixel_size)
            whole_size = area.area() * web.footprint.metres_per_unit(area.boundingBox().center()) ** 2
            if glimpse:
                area = area.pointOnSurface().buffer(GLIMPSE * canvas.resolution, 1)
                canvas = web.canvas(area, pixel_size)
            path = folder / f"{name}.tif"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                if not path.exists():
                    web.fetch(area, canvas, path, task)
            except OSError as error:
                raise TerraDeltaError(f"{folder} cannot be written; check its access and the disk's room.") from error
            images[name] = replace(getattr(job, name), path=str(path))
        return replace(job, before=images.get("before", job.before), after=images.get("after", job.after)), whole_size

    def _wanted_on(self, web: Footprint) -> QgsGeometry:
        """The area within both dates, in a web layer's CRS."""
        wanted = QgsGeometry.fromRect(web.extent)
        for date in (self.before.footprint, self.after.footprint):
            if date and (date.pixel or date.crs == web.crs):
                wanted = wanted.intersection(web.bring(QgsGeometry.fromRect(date.extent), date.crs))
        if self.region:
            parts = [web.bring(geometry, self.region.crs) for geometry in self.region.geometries()]
            wanted = wanted.intersection(QgsGeometry.unaryUnion(parts))
        if not wanted.area() > 0:
            raise TerraDeltaError("The layers and the area do not overlap; choose an area on the imagery.")
        return wanted

    def _pixel_size(self) -> float:
        """Metres: the model's pixel size, unless the other date is a file with coarser pixels."""
        named = [find_model(self.settings["model"])] if self.settings.get("model") else []
        sizes = [model.card.pixel_size for model in named + shipped_models() if model.card.pixel_size][:1]
        for date in (self.before.footprint, self.after.footprint):
            if date and date.pixel:
                sizes.append(date.pixel * date.metres_per_unit(date.extent.center()))
        return max(sizes)


def runs_folder() -> Path:
    """Beside the project, or in the profile while the project is unsaved."""
    project = QgsProject.instance().absolutePath()
    return (
        Path(project, "terradelta-runs") if project else Path(QgsApplication.qgisSettingsDirPath(), "terradelta/runs")
    )
