"""Checking a run: reviewing it, measuring it, and teaching its model."""

from __future__ import annotations

from functools import partial

from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QInputDialog, QVBoxLayout, QWidget

from ...engine.events import CoverAssessed, Outcome, Saved
from ...engine.exports.cover_wording import overall_text
from ...engine.exports.wording import accuracy_texts
from ...engine.job import AssessJob, SampleJob, TeachJob
from ...engine.review.cover_accuracy import measurements
from ...engine.runs.files import SAMPLE
from ...engine.runs.run import Run, intact_runs
from ...i18n import tr
from ...plugin.session import Session
from ..choices.terms_panel import TermsPanel
from ..messages import warning_of_problems
from ..widgets import button, menu_button, row, text_label
from .cover_dialogs import CoverAccuracyDialog, CoverReferenceDialog
from .review_dock import ReviewDock
from .truth_dialogs import MeasureDialog, TeachDialog


class CheckPanel(QWidget):
    def __init__(self, iface: QgisInterface, session: Session, terms: TermsPanel) -> None:
        super().__init__()
        self._session, self._terms = session, terms
        self._run: Run | None = None
        self.review = ReviewDock(iface)
        self.start_review = button(tr("Review changes"), self._review)
        ways = {
            tr("Against a reference layer…"): self._against_reference,
            tr("From a random sample…"): self._from_sample,
        }
        self.measure, self.teach = menu_button(tr("Measure"), ways), button(tr("Improve model…"), self._teach)
        self.accuracy, self.tables = text_label(small=True), button(tr("Accuracy by class…"), self._show_tables)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.start_review, row(self.measure, self.teach), self.accuracy, self.tables):
            layout.addWidget(widget)
        self.review.judged.connect(self._show_accuracy)

    def show_run(self, run: Run | None) -> None:
        if run is None or self._run is None or run.folder != self._run.folder:
            self.review.finish()
        self._run = run
        self.start_review.setVisible(bool(run and not run.classes))
        self.teach.setVisible(bool(run and run.model.sha256 and not run.classes))
        self._show_accuracy()

    def set_idle(self, idle: bool) -> None:
        self.setEnabled(idle)

    def _show_accuracy(self) -> None:
        run = self._run
        of_cover = measurements(run) if run and run.classes else []
        texts = accuracy_texts(run) if run and not run.classes else list(map(overall_text, of_cover))
        self.accuracy.setText("\n".join(texts))
        self.accuracy.setVisible(bool(texts))
        self.tables.setVisible(bool(of_cover))

    def _show_tables(self) -> None:
        for measured in measurements(self._run) if self._run else []:
            CoverAccuracyDialog(measured, self).show()

    def _review(self) -> None:
        if self._run:
            self.review.begin(self._run, sample=False)

    def _against_reference(self) -> None:
        if self._run and self._run.classes:
            self._against_classes(self._run)
            return
        dialog = MeasureDialog(self)
        if (run := self._run) and dialog.exec():
            with warning_of_problems():
                truth = dialog.truth()
                self._session.assess(run, lambda: AssessJob(str(run.folder), **truth.fields()))

    def _against_classes(self, run: Run) -> None:
        def show(outcome: Outcome | None) -> None:
            if isinstance(outcome, CoverAssessed):
                CoverAccuracyDialog(outcome, self).show()

        if (dialog := CoverReferenceDialog(run, self)).exec():
            with warning_of_problems():
                truth, same = dialog.truth(), dialog.pairs()
                self._session.perform(
                    tr("measuring accuracy"), lambda: AssessJob(str(run.folder), same=same, **truth.fields()), show
                )

    def _from_sample(self) -> None:
        if not (run := self._run):
            return

        def label(outcome: Outcome | None) -> None:
            if isinstance(outcome, Saved):
                self.review.begin(run, sample=True)

        if any(stored.has(SAMPLE) for stored in intact_runs([run.folder])):  # newer than the record in hand
            self.review.begin(run, sample=True)
            return
        size, agreed = QInputDialog.getInt(self, "TerraDelta", tr("Points to label:"), SampleJob.size, 10, 100_000, 50)
        if agreed:
            self._session.perform(tr("drawing a sample"), SampleJob(str(run.folder), size), label)

    def _teach(self) -> None:
        if self._run:
            self._terms.permit(self._run, partial(self._ask_for_lesson, self._run))

    def _ask_for_lesson(self, run: Run) -> None:
        if (dialog := TeachDialog(run, self)).exec():
            with warning_of_problems():
                truth, name, seconds = dialog.truth(), dialog.name.text().strip(), 60 * dialog.minutes.value()
                self._session.perform(
                    tr("teaching"), lambda: TeachJob(str(run.folder), name, seconds=seconds, **truth.fields())
                )
