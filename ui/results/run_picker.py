"""Choosing a run: one on the map, or an earlier one of the project."""

from __future__ import annotations

from datetime import datetime
from functools import partial
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QTimer, QUrl, pyqtSignal
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QComboBox, QFileDialog, QHBoxLayout, QWidget

from ...engine.runs.run import Run, runs_in
from ...i18n import tr
from ...plugin.choices.job_request import runs_folder
from ...plugin.runs.layers import run_of, runs_on_map, show_run
from ...plugin.session import Session
from ..choices.terms_panel import TermsPanel
from ..messages import warning_of_problems
from ..widgets import menu_button, narrow


class RunPicker(QWidget):
    """Follows the active layer. `picked` also comes when the run's record may have changed."""

    picked = pyqtSignal(object)

    def __init__(self, iface: QgisInterface, session: Session, terms: TermsPanel) -> None:
        super().__init__()
        self._session, self._terms = session, terms
        self._runs: list[Run] = []
        self.run: Run | None = None
        self.combo = narrow(QComboBox())
        actions = {
            tr("Open a run folder…"): self._browse,
            tr("Repeat this run"): self._repeat,
            tr("Show its folder"): self._reveal,
        }
        self.more = menu_button("…", actions, small=True)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.combo)
        layout.addWidget(self.more)

        self._soon = QTimer(self, singleShot=True, interval=50)
        self._soon.timeout.connect(self.refresh)
        project = QgsProject.instance()
        for signal in (project.readProject, project.cleared, project.layersRemoved, project.layersAdded):
            signal.connect(self._refresh_soon)
        iface.currentLayerChanged.connect(self._follow)
        self.combo.activated.connect(lambda index: self.open_run(self._runs[index].folder))

    def refresh(self) -> None:
        if self._session.busy:
            self.picked.emit(self.run)
        else:
            self.select(self.run.folder if self.run else None)

    def select(self, folder: Path | None) -> None:
        """That run if it is on the map, or else the topmost."""
        on_map = {run.folder: run for run in runs_on_map()}
        self.run = (on_map.get(folder.resolve()) if folder else None) or next(iter(on_map.values()), None)
        self._runs = [*on_map.values(), *(run for run in runs_in(runs_folder()) if run.folder.resolve() not in on_map)]
        self.combo.clear()
        labels = [_label(run, " → ".join(run.names)) for run in self._runs]
        for run, label in zip(self._runs, labels):
            self.combo.addItem(_label(run, run.folder.name) if labels.count(label) > 1 else label)
        self.combo.setPlaceholderText(tr("Earlier runs") if self._runs else tr("No runs yet"))
        self.combo.setCurrentIndex(self._runs.index(self.run) if self.run else -1)
        for action in self.more.menu().actions()[1:]:
            action.setEnabled(self.run is not None)
        self.picked.emit(self.run)

    def set_idle(self, idle: bool) -> None:
        self.setEnabled(idle)

    def _refresh_soon(self) -> None:
        if self.run or self.isVisible():  # otherwise the page does it when it is turned to
            self._soon.start()

    def _follow(self, layer: QgsMapLayer | None) -> None:
        if (folder := run_of(layer)) and not self._session.busy and (self.run is None or folder != self.run.folder):
            self.select(folder)

    def open_run(self, folder: Path) -> None:
        with warning_of_problems():
            show_run(Run.open(folder), ["changes", "labels"])
            self.select(folder)

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("Run folder"), str(runs_folder())):
            self.open_run(Path(folder))

    def _repeat(self) -> None:
        if self.run:
            self._terms.permit(self.run, partial(self._session.repeat, self.run))

    def _reveal(self) -> None:
        if self.run:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.run.folder)))


def _label(run: Run, name: str) -> str:
    return f"{datetime.fromisoformat(run.record.finished).astimezone():%Y-%m-%d %H:%M:%S}  {name}"
