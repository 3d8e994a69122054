"""Installing the engine, and looking after it."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from qgis.core import Qgis
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QApplication, QFileDialog, QMessageBox, QVBoxLayout, QWidget

from ..engine.events import Outcome, Saved
from ..i18n import tr
from ..plugin.engine import installer
from ..plugin.engine.diagnostics import diagnostics
from ..plugin.engine.interpreter import choose_python, find_python, private_folder
from ..plugin.session import Session
from ..plugin.task import Task
from .messages import tell
from .widgets import main_button, menu_button, text_label


class EnginePanel(QWidget):
    """Shown only while there is no engine. `upkeep` is a button for the settings."""

    changed = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.about, self.install = text_label(), main_button("", "/mActionAdd.svg")
        actions = {
            tr("Install from a folder of wheels…"): self._install_from_wheels,
            tr("Repair"): lambda: self._install(installer.last_wheels(), afresh=True),
            tr("Remove…"): self._remove,
            tr("Copy diagnostics"): self._copy_diagnostics,
        }
        self.upkeep = menu_button(tr("Engine"), actions)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 12)
        layout.addWidget(self.about)
        layout.addWidget(self.install)
        self.install.clicked.connect(lambda: self._install(installer.last_wheels()))
        session.started.connect(self._refresh)
        session.ended.connect(self._refresh)
        self._refresh()

    def restart(self) -> None:
        self._session.stop_engines()
        self._refresh()
        self.changed.emit()

    def _refresh(self) -> None:
        missing = find_python() is None
        self.setVisible(missing)
        self.setEnabled(not self._session.busy)
        if not missing:  # choosing a build asks the GPU's driver, which can take seconds
            return
        build = installer.suited_build()
        if installer.was_finished():
            self.install.setText(tr("Update the engine"))
            self.about.setText(tr("This version needs newer libraries. Your models and runs are kept."))
            return
        self.install.setText(tr("Finish installing") if installer.is_begun() else tr("Install the engine"))
        text = tr(
            "TerraDelta needs PyTorch for the {device}: about {download:g} GB to download, and {disk:g} GB in "
            "{folder}. QGIS's own Python is not changed.",
            device=tr("NVIDIA GPU") if build.cuda else tr("CPU"),
            download=build.download,
            disk=build.disk,
            folder=private_folder(),
        )
        if (general := installer.general_build()).download > build.download:
            text += " " + tr(
                "If your network blocks download.pytorch.org, it takes a larger build: about {download:g} GB to "
                "download, and {disk:g} GB on disk.",
                download=general.download,
                disk=general.disk,
            )
        self.about.setText(text)

    def _install(self, wheels: Path | None, afresh: bool = False) -> None:
        def ended(outcome: Outcome | None) -> None:
            if isinstance(outcome, Saved):
                choose_python("")
                tell(tr("The engine is installed, and passed its test."), Qgis.MessageLevel.Success)
            self.restart()

        self._session.stop_engines()
        work = partial(installer.install, installer.suited_build(), wheels, afresh)
        self._session.start(tr("installing the engine"), work, ended, lasting=True)

    def _install_from_wheels(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("Folder of wheels")):
            self._install(Path(folder))

    def _remove(self) -> None:
        question = tr("Remove the engine that TerraDelta installed? Your models and runs are kept.")
        if QMessageBox.question(self, "TerraDelta", question) == QMessageBox.StandardButton.Yes:
            self._session.stop_engines()
            self._session.start(
                tr("removing the engine"), installer.remove, lambda outcome: self.restart(), lasting=True
            )

    def _copy_diagnostics(self) -> None:
        found: list[str] = []

        def ended(outcome: Outcome | None) -> None:
            if found:
                QApplication.clipboard().setText(found[0])
                tell(tr("The diagnostics are on the clipboard."), Qgis.MessageLevel.Success)

        def work(task: Task) -> Outcome:
            found.append(diagnostics())
            return Saved("")

        self._session.start(tr("checking the engine"), work, ended, lasting=True)
