"""The plugin's life between loading and unloading: one engine, its tasks, and what becomes of their outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Callable

from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..engine.events import (
    Assessed,
    Classified,
    Detected,
    Event,
    Explained,
    Failed,
    Found,
    Outcome,
    Preview,
    Summarized,
)
from ..engine.job import AssessJob, ExplainJob, Job
from ..engine.runs.files import ERRORS, EXPLAINED_PLACES, GRADCAM
from ..engine.runs.run import Run
from ..errors import TerraDeltaError
from ..i18n import tr
from .choices.job_request import JobRequest, runs_folder, unused_folder
from .choices.terms import cards_in, is_commercial, must_ask, restrictions
from .engine.client import Engine, processing_engine
from .runs.heatmaps import show_heatmap
from .runs.layers import remove_layers, show_run
from .runs.live import LiveOutlines
from .runs.replacing import TakenOff
from .runs.zones import show_shaded
from .task import Task

OnEnd = Callable[["Outcome | None"], None]


class Session(QObject):
    """Runs one job at a time. `ended` carries its outcome, or None if it was cancelled."""

    previewed = pyqtSignal(object)
    started = pyqtSignal()
    progressed = pyqtSignal(object)
    ended = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.engine = Engine()
        self._live = LiveOutlines()
        self._tasks: set[Task] = set()
        self._job: Task | None = None
        self._preview: Task | None = None
        self._lasting = self._abandoned = False
        QgsProject.instance().cleared.connect(self._project_closed)

    @property
    def busy(self) -> bool:
        return self._job is not None

    def wake(self) -> None:
        """Start the engine ahead of need. If it cannot start, the first preview says why."""
        with suppress(TerraDeltaError):
            self.engine.start()

    def stop_engines(self) -> None:
        """The dock's and Processing's, so that their files can be replaced."""
        self.engine.stop()
        processing_engine().stop()

    def preview(self, request: JobRequest) -> None:
        """Only the latest request is answered."""
        self.drop_preview()
        self._preview = task = Task(tr("reading the imagery"), partial(request.preview, self.engine), True)
        self._launch(task, lambda outcome: self._show_preview(task, outcome))

    def drop_preview(self) -> None:
        stale, self._preview = self._preview, None
        if stale:
            stale.cancel()

    def make_run(self, request: JobRequest) -> None:
        """If the analyst must first be asked about a model's terms, the job ends with its preview and no run."""
        runs, terms_matter = runs_folder(), must_ask(date.image for date in request.dates)

        def work(task: Task) -> Outcome:
            seen = request.preview(self.engine, task) if terms_matter else None
            if isinstance(seen, Preview) and restrictions(cards_in(seen)):
                return seen
            return request.run(self.engine, runs, None, task)

        doing = tr("detecting changes") if request.dates[1:] else tr("labelling land cover")
        self.start(doing, work)

    def repeat(self, run: Run) -> None:
        """The same job into a new folder, with the imagery and the model as they are now."""
        out, commercial = str(unused_folder(run.folder)), run.job.commercial or is_commercial()
        self.perform(tr("repeating a run"), replace(run.job, out=out, overwrite=False, commercial=commercial))

    def perform(
        self, doing: str, job: Job | Callable[[], Job], on_end: OnEnd | None = None, replaces: Sequence[Path] = ()
    ) -> None:
        """`job` may be a function that makes it, to be called on the task's thread."""
        self.start(doing, lambda task: self.engine.run(job() if callable(job) else job, task), on_end, replaces)

    def explain(self, job: ExplainJob) -> None:
        earlier = [EXPLAINED_PLACES] if job.place else [EXPLAINED_PLACES, GRADCAM]
        self.perform(tr("explaining"), job, replaces=[Path(job.run, name) for name in earlier])

    def assess(self, run: Run, job: Callable[[], AssessJob]) -> None:
        self.perform(tr("measuring accuracy"), job, replaces=[run.folder / ERRORS])

    def prepare(self, job: Job, on_end: OnEnd = lambda outcome: None) -> None:
        """Run a job out of sight, such as one whose only purpose is to make the next one quick."""
        self._launch(Task(tr("preparing"), partial(self.engine.run, job), True), on_end)

    def start(
        self,
        doing: str,
        work: Callable[[Task], Outcome],
        on_end: OnEnd | None = None,
        replaces: Sequence[Path] = (),
        lasting: bool = False,
    ) -> None:
        """The layers of what it `replaces` leave the map, and come back if it is refused, fails or is cancelled.

        A `lasting` job has nothing to do with the project, and goes on when that is closed.
        """
        self._lasting, self._abandoned, taken_off = lasting, False, TakenOff(replaces)
        self._job = task = Task(doing, work)
        task.reported.connect(self._relay)
        self.started.emit()
        self._launch(task, partial(self._finish, on_end, taken_off))

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def close(self) -> None:
        QgsProject.instance().cleared.disconnect(self._project_closed)
        for task in list(self._tasks):
            task.ended.disconnect()
            task.cancel()
        self._job = None
        self.engine.close()
        self._live.remove()

    def _project_closed(self) -> None:
        if not self._lasting:
            self._abandoned = True
            self.cancel()

    def _launch(self, task: Task, on_end: OnEnd) -> None:
        self._tasks.add(task)  # or Python would collect it while QGIS runs it
        task.ended.connect(lambda _: self._tasks.discard(task))
        task.ended.connect(on_end)
        QgsApplication.taskManager().addTask(task)

    def _relay(self, event: Event) -> None:
        if self._job is None or self._job.isCanceled():
            return
        if isinstance(event, Found):
            self._live.add(event)
        else:
            self.progressed.emit(event)

    def _finish(self, on_end: OnEnd | None, taken_off: TakenOff, outcome: Outcome | None) -> None:
        self._job = None
        self._live.remove()
        if self._abandoned:  # it may have ended before it could be cancelled
            outcome = None
        if on_end:
            on_end(outcome)
        else:
            show_outcome(outcome)
        if outcome is None or isinstance(outcome, Failed):
            taken_off.put_back()
        self.ended.emit(outcome)

    def _show_preview(self, task: Task, outcome: Outcome | None) -> None:
        if task is self._preview:
            self._preview = None
            if outcome:
                self.previewed.emit(Preview(outcome.message) if isinstance(outcome, Failed) else outcome)


def show_outcome(outcome: Outcome | None) -> None:
    """Put on the map what a job made."""
    if isinstance(outcome, (Detected, Classified, Assessed)):
        remove_layers(Path(outcome.run, ERRORS))  # a layer keeps showing the file that it opened
        show_run(Run.open(outcome.run), ["errors"])
    elif isinstance(outcome, Summarized):
        show_shaded(outcome)
    elif isinstance(outcome, Explained):
        show_heatmap(outcome)
