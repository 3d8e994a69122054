"""The page for a finished run: tuning it, looking at it, checking it and handing it over."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from qgis.core import Qgis, QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QVBoxLayout, QWidget

from ...engine.exports.wording import run_text
from ...engine.runs.files import CHANGES
from ...engine.runs.ownership import was_edited
from ...engine.runs.run import Run
from ...i18n import tr
from ...plugin.runs.layers import is_result, run_of, show_other_kinds
from ...plugin.runs.review import ChangeReview
from ...plugin.runs.tally import StoredTotals
from ...plugin.runs.zones import mark_outdated
from ...plugin.session import Session
from ..choices.cluster_picker import ClusterPicker
from ..choices.terms_panel import TermsPanel
from ..messages import tell
from ..run_follower import RunFollower
from ..widgets import text_label
from .check_panel import CheckPanel
from .export_panel import ExportPanel
from .look_panel import LookPanel
from .run_picker import RunPicker
from .series_panel import SeriesPanel
from .tune_panel import TunePanel


class ResultsPage(QWidget):
    def __init__(
        self, iface: QgisInterface, session: Session, follower: RunFollower, cluster: ClusterPicker, terms: TermsPanel
    ) -> None:
        super().__init__()
        self._session, self._totals = session, StoredTotals()
        self.picker, self.summary, self.tally = RunPicker(iface, session, terms), text_label(), text_label()
        self.check, self.look = CheckPanel(iface, session, terms), LookPanel(iface.mapCanvas(), session, terms)
        self.tune, self.export = TunePanel(session, cluster), ExportPanel(session)
        self.series = SeriesPanel(iface, session, terms)
        self.notes = text_label(small=True)
        self._panels = self.tune, self.look, self.series, self.check, self.export
        self._edited = QTimer(self, singleShot=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(10)
        for widget in (self.picker, self.summary, self.notes, self.tally, *self._panels):
            layout.addWidget(widget)
        self.picker.picked.connect(self._show)
        review = self.check.review
        self.tune.retuning.connect(self._expect_outlines)
        self.tune.retuning.connect(lambda run: mark_outdated(run.folder))
        self.series.extending.connect(self._expect_outlines)
        self.series.extending.connect(review.close_sample)
        review.judged.connect(self._follow_review)
        review.outdated.connect(follower.check)
        follower.checking.connect(review.release_outdated)
        follower.checked.connect(self._follow_files)
        session.started.connect(review.keep_note)
        session.ended.connect(follower.check)
        QgsProject.instance().layersAdded.connect(self._watch_edits)
        self._watch_edits(QgsProject.instance().mapLayers().values())
        session.started.connect(self._enable)
        session.ended.connect(self.picker.refresh)
        self._edited.timeout.connect(self._follow_edits)
        self._show(None)

    def select(self, folder: str) -> None:
        self.picker.select(Path(folder))

    def set_active(self, active: bool) -> None:
        if active:
            self.picker.refresh()
        else:
            self.look.stop()
            self.series.stop()

    def shut_down(self) -> None:
        QgsProject.instance().layersAdded.disconnect(self._watch_edits)
        self.look.stop()
        self.series.stop()
        self.series.files.reopen()
        self.tune.stop()
        self.check.review.shut_down()

    def _show(self, run: Run | None) -> None:
        self.summary.setText(run_text(run) if run else tr("Results appear here once a run has finished."))
        self.notes.setText(" ".join(run.plan.notes) if run else "")
        self.notes.setVisible(bool(self.notes.text()))
        for panel in self._panels:
            panel.setVisible(run is not None and (run.kind == "change" or panel is not self.tune))
            panel.show_run(run)
        if not self._session.busy:  # a job may be replacing the changes
            self._show_tally(self._totals.text(run) if run else "")
        self._enable()

    def _follow_review(self) -> None:
        if isinstance(review := self.check.review.review, ChangeReview):
            if (totals := review.tally.totals_text()) != self.tally.text():
                mark_outdated(review.run.folder)
            self._show_tally(totals)

    def _follow_files(self, changed: bool) -> None:
        if not self._session.busy:
            self.check.review.resume()
        if changed:
            self.picker.refresh()

    def _expect_outlines(self, run: Run) -> None:
        self.check.review.release()
        if was_edited(run.folder, CHANGES, run.record):
            kept = tr("The outlines are drawn anew. Those that you edited stay in the run's folder, as a copy.")
            tell(kept, Qgis.MessageLevel.Warning, seconds=0)

    def _watch_edits(self, layers: Iterable[QgsMapLayer]) -> None:
        for layer in layers:
            if isinstance(layer, QgsVectorLayer) and is_result(layer):
                layer.beforeCommitChanges.connect(self._expect_edits)
                layer.featureAdded.connect(self._show_drawn)

    def _show_drawn(self) -> None:
        show_other_kinds(self.sender())

    def _expect_edits(self) -> None:
        """The timer fires once they have been saved, or have failed to be."""
        if self.sender().isModified() and (folder := run_of(self.sender())):
            mark_outdated(folder)
        if not self._session.busy:
            self.check.review.release()
            self._edited.start()

    def _follow_edits(self) -> None:
        self.check.review.resume()
        self.picker.refresh()

    def _show_tally(self, text: str) -> None:
        self.tally.setText(text)
        self.tally.setVisible(bool(text))

    def _enable(self) -> None:
        for panel in (self.picker, *self._panels):
            panel.set_idle(not self._session.busy)
