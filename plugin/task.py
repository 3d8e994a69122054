"""The worker thread that owns a job."""

from __future__ import annotations

import traceback
from typing import Callable

from qgis.core import QgsRasterBlockFeedback, QgsTask
from qgis.PyQt.QtCore import pyqtSignal

from ..engine.events import Event, Failed, Outcome, Progress
from ..errors import TerraDeltaError
from .client import log


class Task(QgsTask):
    """Runs `work` off the main thread. `ended` carries its outcome, or None if it was cancelled."""

    reported = pyqtSignal(object)
    ended = pyqtSignal(object)

    def __init__(self, description: str, work: Callable[[Task], Outcome], background: bool = False) -> None:
        # The dock announces outcomes itself. QGIS 3.22 can neither silence nor hide a task.
        flags = QgsTask.Flag.CanCancel | getattr(QgsTask.Flag, "Silent", QgsTask.Flag.CanCancel)
        if background:
            flags |= QgsTask.Flag.CancelWithoutPrompt | getattr(QgsTask.Flag, "Hidden", flags)
        super().__init__(description, flags)
        self.feedback = QgsRasterBlockFeedback()
        self._work = work
        self._outcome: Outcome | None = None

    def report(self, event: Event) -> None:
        if isinstance(event, Progress):
            self.setProgress(100 * event.fraction)
        self.reported.emit(event)

    def run(self) -> bool:
        try:
            self._outcome = self._work(self)
            return True
        except TerraDeltaError as error:
            self._outcome = None if self.isCanceled() else Failed(str(error))
        except Exception as error:
            log(traceback.format_exc())
            self._outcome = Failed(f"An unexpected {type(error).__name__} occurred; see the TerraDelta log.")
        return False

    def cancel(self) -> None:
        super().cancel()
        self.feedback.cancel()

    def finished(self, result: bool) -> None:
        self.ended.emit(self._outcome)
