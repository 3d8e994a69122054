"""The worker thread that owns a job."""

from __future__ import annotations

import traceback
from collections import deque
from typing import Callable, Protocol

from qgis.core import Qgis, QgsMessageLog, QgsRasterBlockFeedback, QgsTask
from qgis.PyQt.QtCore import pyqtSignal

from ..engine.events import Event, Failed, Outcome, Progress
from ..errors import TerraDeltaError
from ..i18n import tr
from ..redact import redact

RECENT_LOG: deque[str] = deque(maxlen=60)


def log(text: str) -> None:
    RECENT_LOG.append(redact(text))
    QgsMessageLog.logMessage(redact(text), "TerraDelta", Qgis.MessageLevel.Info)


def new_feedback() -> QgsRasterBlockFeedback:
    """One that a download can disconnect from without freezing QGIS.

    At an object's first disconnection, sip takes Python's lock while Qt holds one that the main thread may want.
    """
    feedback = QgsRasterBlockFeedback()
    feedback.canceled.connect(feedback.cancel)
    feedback.canceled.disconnect()
    return feedback


class Watcher(Protocol):
    """Whoever follows a job and may stop it: a task, or Processing."""

    feedback: QgsRasterBlockFeedback

    def report(self, event: Event) -> None: ...

    def isCanceled(self) -> bool: ...


class Task(QgsTask):
    """Runs `work` off the main thread. `ended` carries its outcome, or None if it was cancelled."""

    reported = pyqtSignal(object)
    ended = pyqtSignal(object)

    def __init__(self, doing: str, work: Callable[[Task], Outcome], background: bool = False) -> None:
        # The dock announces outcomes itself. QGIS 3.22 can neither silence nor hide a task.
        flags = QgsTask.Flag.CanCancel | getattr(QgsTask.Flag, "Silent", QgsTask.Flag.CanCancel)
        if background:
            flags |= QgsTask.Flag.CancelWithoutPrompt | getattr(QgsTask.Flag, "Hidden", flags)
        super().__init__(f"TerraDelta: {doing}", flags)
        self.feedback = new_feedback()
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
            self._outcome = Failed(
                tr("An unexpected {fault} occurred; see the TerraDelta log.", fault=type(error).__name__)
            )
        return False

    def cancel(self) -> None:
        super().cancel()
        self.feedback.cancel()

    def finished(self, result: bool) -> None:
        self.ended.emit(self._outcome)
