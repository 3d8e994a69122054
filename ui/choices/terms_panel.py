"""Asking whether the work is commercial."""

from __future__ import annotations

from functools import partial
from typing import Callable

from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QMessageBox, QVBoxLayout, QWidget

from ...engine.runs.run import Run
from ...i18n import tr
from ...plugin.choices.terms import (
    cards_of,
    check_allowed,
    has_answered,
    is_commercial,
    must_ask,
    restrictions,
    set_commercial,
)
from ..messages import warning_of_problems
from ..widgets import button, row, text_label


class TermsPanel(QWidget):
    """A question that stays until it is answered. `setting` is a box for changing the answer later."""

    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        question = text_label()
        question.setText(tr("Is this work commercial? Some models are for research only."))
        self.yes = button(tr("Commercial"), lambda: self._answer(True))
        self.no = button(tr("Research or study"), lambda: self._answer(False))
        self.setting = QCheckBox(tr("Only models that allow commercial use"), checked=is_commercial())
        self.setting.clicked.connect(self._answer)

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 8)
        layout.addWidget(question)
        layout.addWidget(row(self.yes, self.no))
        if has_answered():
            self.hide()

    def permit(self, run: Run, go_on: Callable[[], None]) -> None:
        """Go on with something that uses a run's models again, if their terms allow it."""
        if must_ask(run.job.images.values()) and (terms := restrictions(cards_of(run))):
            self.insist(terms, partial(self.permit, run, go_on))
            return
        with warning_of_problems():
            check_allowed(run.folder)
            go_on()

    def insist(self, terms: list[str], go_on: Callable[[], None]) -> None:
        """Put the question in a dialog, for a run that cannot start without the answer."""
        question = tr("Is this work commercial? If so, only models that allow it will be used.")
        text = "\n\n".join([*terms, question])
        box = QMessageBox(
            QMessageBox.Icon.Question, "TerraDelta", text, QMessageBox.StandardButton.Cancel, self.window()
        )
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setDefaultButton(QMessageBox.StandardButton.Cancel)  # a stray Enter must not answer
        for own in (self.yes, self.no):
            answer = box.addButton(own.text(), QMessageBox.ButtonRole.AcceptRole)
            answer.clicked.connect(own.clicked)
            answer.clicked.connect(lambda: go_on())
        box.finished.connect(box.deleteLater)
        box.open()

    def _answer(self, commercial: bool) -> None:
        set_commercial(commercial)
        self.setting.setChecked(commercial)
        self.hide()
        self.changed.emit()
