"""The plugin's life between loading and unloading: one engine, its tasks, and what becomes of their outcomes."""

from __future__ import annotations

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Callable

from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..engine.events import Detected, Event, Failed, Found, Outcome, Preview
from ..engine.job import ExportJob
from ..errors import TerraDeltaError
from .client import Engine
from .layers import LiveOutlines, add_run
from .order import Order, runs_folder
from .task import Task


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
        QgsProject.instance().cleared.connect(self.cancel)

    @property
    def busy(self) -> bool:
        return self._job is not None

    def wake(self) -> None:
        """Start the engine ahead of need. If it cannot start, the first preview says why."""
        with suppress(TerraDeltaError):
            self.engine.start()

    def preview(self, order: Order) -> None:
        """Only the latest order is answered."""
        self.drop_preview()
        self._preview = task = Task("TerraDelta: reading the imagery", partial(order.preview, self.engine), True)
        self._launch(task, lambda outcome: self._show_preview(task, outcome))

    def drop_preview(self) -> None:
        stale, self._preview = self._preview, None
        if stale:
            stale.cancel()

    def detect(self, order: Order) -> None:
        title = f"Changes: {order.before.image.name} → {order.after.image.name}"
        self._start(Task("TerraDelta: detecting changes", partial(order.detect, self.engine, runs_folder())), title)

    def export(self, job: ExportJob) -> None:
        def work(task: Task) -> Outcome:
            try:
                return self.engine.run("export", job, task.report, task.isCanceled)
            finally:
                shutil.rmtree(job.scratch, ignore_errors=True)

        self._start(Task("TerraDelta: exporting", work))

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def close(self) -> None:
        QgsProject.instance().cleared.disconnect(self.cancel)
        for task in list(self._tasks):
            task.ended.disconnect()
            task.cancel()
        self._job = None
        self.engine.close()
        self._live.remove()

    def _start(self, task: Task, title: str = "") -> None:
        self._job = task
        task.reported.connect(self._relay)
        self.started.emit()
        self._launch(task, partial(self._finish, title))

    def _launch(self, task: Task, on_end: Callable[[Outcome | None], None]) -> None:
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

    def _finish(self, title: str, outcome: Outcome | None) -> None:
        self._job = None
        self._live.remove()
        if isinstance(outcome, Detected):
            add_run(Path(outcome.run), title)
        self.ended.emit(outcome)

    def _show_preview(self, task: Task, outcome: Outcome | None) -> None:
        if task is self._preview:
            self._preview = None
            if outcome:
                self.previewed.emit(Preview(outcome.message) if isinstance(outcome, Failed) else outcome)
