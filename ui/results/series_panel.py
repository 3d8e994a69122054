"""What a series adds to the results: playing it, a place's history, and further dates."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from qgis.core import QgsPointXY
from qgis.gui import QgisInterface, QgsMapToolEmitPoint
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtGui import QPixmap
from qgis.PyQt.QtWidgets import QDialog, QDockWidget, QLabel, QPushButton, QVBoxLayout, QWidget

from ...engine.events import Outcome, Saved
from ...engine.job import HistoryJob, MonitorJob, Place
from ...engine.runs.layers import layers_of
from ...engine.runs.run import Run
from ...i18n import tr
from ...plugin.choices.areas import crs_text
from ...plugin.runs.layers import layers_in
from ...plugin.runs.playing import play, stop_playing
from ...plugin.runs.reopening import Released
from ...plugin.session import Session
from ..choices.more_dates import DatesDialog, date_choices
from ..choices.terms_panel import TermsPanel
from ..draw_tools import ToolLoan
from ..messages import warning_of_problems
from ..widgets import button, row


class SeriesPanel(QWidget):
    extending = pyqtSignal(object)

    def __init__(self, iface: QgisInterface, session: Session, terms: TermsPanel) -> None:
        super().__init__()
        self._iface, self._canvas, self._session = iface, iface.mapCanvas(), session
        self._terms = terms
        self._run: Run | None = None
        self._played: list[str] = []
        self.files = Released()
        self._pointer, self._loan = QgsMapToolEmitPoint(self._canvas), ToolLoan(self._canvas)
        self.play, self.add = button(tr("Play"), self._play), button(tr("Add dates…"), self._ask_for_dates)
        self.history = QPushButton(tr("History"), checkable=True, toolTip=tr("Click a place to see it through time"))
        self.dialog, self.picture = QDialog(self, windowTitle=tr("History of a place")), QLabel()
        QVBoxLayout(self.dialog).addWidget(self.picture)

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.play, self.history, self.add))
        self.history.clicked.connect(lambda on: self._loan.lend(self._pointer) if on else self.stop())
        self._pointer.deactivated.connect(lambda: self.history.setChecked(False))
        self._pointer.canvasClicked.connect(self._ask_for_history)

    def show_run(self, run: Run | None) -> None:
        self._run = run if run and run.plan.series else None
        self.setVisible(self._run is not None)
        if self._played and self._run and self._played != _days_of(self._run):
            self._played = []
            stop_playing(self._canvas)
        if self._run is None:
            self.stop()

    def set_idle(self, idle: bool) -> None:
        self.add.setEnabled(idle)

    def stop(self) -> None:
        self._loan.give_back()
        self.dialog.hide()

    def _play(self) -> None:
        if self._run:
            self._played = _days_of(self._run)
            self._iface.mainWindow().findChild(QDockWidget, "Temporal Controller").show()
            play(self._canvas, self._played)

    def _ask_for_history(self, point: QgsPointXY) -> None:
        if self._run and not self._session.busy:
            place = Place(point.x(), point.y(), crs_text(self._canvas.mapSettings().destinationCrs()))
            scratch = TemporaryDirectory()
            job = HistoryJob(str(self._run.folder), place, str(Path(scratch.name, "history.png")))
            self._session.perform(tr("reading a place's history"), job, partial(self._show_history, scratch))

    def _show_history(self, scratch: TemporaryDirectory[str], outcome: Outcome | None) -> None:
        with scratch:
            if isinstance(outcome, Saved):
                picture = QPixmap()
                picture.loadFromData(Path(outcome.path).read_bytes())
                self.picture.setPixmap(picture)
                self.dialog.show()

    def _ask_for_dates(self) -> None:
        if self._run:
            dialog = DatesDialog(self)
            dialog.accepted.connect(lambda: self._extend(dialog.ticked()))
            self._terms.permit(self._run, dialog.open)

    def _extend(self, keys: list[str]) -> None:
        if not (keys and (run := self._run)):
            return
        with warning_of_problems():
            job = MonitorJob.of([choice.image for choice in date_choices(keys)], out=str(run.folder))
            replaced = (layer.file for layer in layers_of(run) if layer.name != "review")
            self.files.let_go(layers_in(*replaced))
            self.extending.emit(run)
            self._session.perform(tr("adding dates"), job, lambda _: self.files.reopen())


def _days_of(run: Run) -> list[str]:
    return sorted({date.day for date in run.plan.series.dates}) if run.plan.series else []
