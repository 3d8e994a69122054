"""A job's progress, at the foot of the dock."""

from __future__ import annotations

from qgis.core import QgsProject
from qgis.PyQt.QtWidgets import QProgressBar, QPushButton, QVBoxLayout, QWidget

from ..engine.events import Classified, Detected, Explained, Outcome, Progress, Taught
from ..engine.exports.wording import summary_text
from ..engine.formatting import duration_text
from ..i18n import tr
from ..plugin.session import Session
from .widgets import row, text_label


class ProgressPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.status, self.bar, self.cancel = text_label(), QProgressBar(), QPushButton(tr("Cancel"))
        self._running = row(self.bar, self.cancel)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 0, 6, 6)
        layout.addWidget(self.status)
        layout.addWidget(self._running)
        self.hide()
        self.cancel.clicked.connect(session.cancel)
        session.started.connect(lambda: self._show(Progress(tr("Starting"))))
        session.progressed.connect(self._show)
        session.ended.connect(self._ended)
        QgsProject.instance().cleared.connect(self._forget)

    def _forget(self) -> None:
        """What was said of the last project's job."""
        if self._running.isHidden():
            self.hide()

    def _show(self, progress: Progress) -> None:
        self.bar.setRange(0, 100 if progress.fraction else 0)
        self.bar.setValue(round(100 * progress.fraction))
        left = progress.seconds_left
        self.bar.setFormat("%p%" if left is None else "%p% · " + tr("{time} left", time=duration_text(left)))
        self.status.setText(f"{progress.message}…")
        self._running.show()
        self.show()

    def _ended(self, outcome: Outcome | None) -> None:
        status = tr("Cancelled.") if outcome is None else ""
        if isinstance(outcome, (Detected, Classified, Explained)):
            status = tr("Done in {time}.", time=duration_text(outcome.seconds))
            status = " ".join([*outcome.notes, status]) if isinstance(outcome, Explained) else status
        elif isinstance(outcome, Taught):
            status = f"{summary_text(outcome)} {tr('It is now chosen on the Changes tab.')}"
        self._running.hide()
        self.status.setText(status)
        self.setVisible(bool(status))
