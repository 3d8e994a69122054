"""Handing a run over."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Callable

from qgis.core import Qgis, QgsApplication, QgsFeedback
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QMenu,
    QProgressDialog,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from ...engine.events import Briefed, Outcome, Summarized
from ...engine.exports.tables import EXPORT, SUMMARY
from ...engine.exports.wording import summary_text
from ...engine.formatting import UNITS
from ...engine.job import BriefJob, ExportJob, Handover, Job, ReportJob, SummarizeJob
from ...engine.runs.files import BY_ZONE
from ...engine.runs.run import Run
from ...i18n import tr
from ...plugin.briefing.layers import CHANGES, ZONES
from ...plugin.briefing.layout import make_layout
from ...plugin.briefing.pdf import save_pdf
from ...plugin.choices.handover import HandoverRequest, LayerCopy
from ...plugin.runs.layers import check_edits_saved
from ...plugin.runs.zones import show_shaded
from ...plugin.session import OnEnd, Session
from ..messages import tell, tell_saved, warning_of_problems
from ..widgets import ask_where_to_save, fill_menu, folded, main_button
from .saving import ask_for_table
from .zone_picker import ZonePicker
from .zones_dialog import ZonesDialog


class ExportPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._run: Run | None = None
        self.package = main_button(tr("Export…"), "/mGeoPackage.svg")
        self.by_zone = main_button(tr("Sum by zone…"), "/mActionSum.svg")
        self.report = main_button(tr("Report…"), "/mActionNewReport.svg")
        self.briefing = QToolButton(text=tr("Briefing…"), popupMode=QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        self.briefing.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.briefing.setIcon(QgsApplication.getThemeIcon("/mActionSaveAsPDF.svg"))
        self.briefing.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.briefing.setMenu(QMenu(self.briefing))
        atlases = {tr("A page for each accepted change…"): CHANGES, tr("A page for each zone…"): ZONES}
        fill_menu(self.briefing, {text: partial(self._act, self._brief, atlas) for text, atlas in atlases.items()})

        self.title, self.unit = QLineEdit(placeholderText=tr("The dates")), QComboBox()
        self.register = ZonePicker(tr("None"))
        self.register.setToolTip(tr("Footprints of known buildings, to check the changes against"))
        self.unit.addItem(tr("Automatic"), None)
        for unit in UNITS.values():
            self.unit.addItem(unit.symbol, unit.name)
        options = QFormLayout()
        for label, widget in ((tr("Title"), self.title), (tr("Areas in"), self.unit), (tr("Register"), self.register)):
            options.addRow(label, widget)
        self.options = folded(tr("Title, unit and register"), options)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        actions = {
            self.package: self._export,
            self.by_zone: self._summarize,
            self.report: self._report,
            self.briefing: self._brief,
        }
        for place, (button, action) in enumerate(actions.items()):
            grid.addWidget(button, *divmod(place, 2))
            button.clicked.connect(lambda _, action=action: self._act(action))
        grid.addWidget(self.options, 2, 0, 1, 2)

    def show_run(self, run: Run | None) -> None:
        self._run = run
        is_change = bool(run and run.kind == "change")
        self.unit.setEnabled(bool(run and run.pixel_size))
        self.register.setEnabled(is_change)
        self.briefing.menu().actions()[0].setEnabled(is_change)

    def set_idle(self, idle: bool) -> None:
        self.setEnabled(idle)

    def _act(self, action: Callable[..., None], *arguments: str) -> None:
        if self._run:
            with warning_of_problems():
                check_edits_saved(self._run)
                action(*arguments)

    def _request(self, run: Run) -> HandoverRequest:
        layer = self.register.currentLayer() if run.kind == "change" else None
        register = None if layer is None else LayerCopy.of(layer, near=run)
        unit = self.unit.currentData() if run.pixel_size else None
        return HandoverRequest(register=register, unit=unit, title=self.title.text().strip() or None)

    def _start(
        self, doing: str, request: HandoverRequest, job: Callable[[Handover], Job], on_end: OnEnd, *replaces: Path
    ) -> None:
        self._session.start(doing, partial(request.run, job, self._session.engine), on_end, replaces)

    def _export(self) -> None:
        name = "changes.gpkg" if self._run and self._run.kind == "change" else "land-cover.gpkg"
        if (run := self._run) and (target := ask_for_table(self, name, EXPORT)):
            job = partial(ExportJob, str(run.folder), str(target[0]), target[1])
            self._start(tr("exporting"), self._request(run), job, tell_saved)

    def _summarize(self) -> None:
        dialog = ZonesDialog(self)
        dialog.changed_only.setVisible(bool(self._run and self._run.kind == "change"))
        if (run := self._run) and dialog.exec() and (target := ask_for_table(self, "by-zone.xlsx", SUMMARY)):
            layer, changed_only = dialog.zones.currentLayer(), dialog.changed_only.isChecked()
            request = replace(self._request(run), zones=LayerCopy.of(layer), zone_id=dialog.field.currentData())
            job = partial(SummarizeJob, str(run.folder), str(target[0]), target[1], changed_only=changed_only)
            self._start(tr("summing by zone"), request, job, partial(_show_summary, layer.name()), run.folder / BY_ZONE)
        dialog.deleteLater()

    def _report(self) -> None:
        if (run := self._run) and (path := ask_where_to_save(self, "report.html", "HTML")):
            job = partial(ReportJob, str(run.folder), str(path), True)
            self._start(tr("writing a report"), self._request(run), job, tell_saved)

    def _brief(self, atlas: str | None = None) -> None:
        if (run := self._run) and atlas == ZONES and not run.has(BY_ZONE):
            tell(tr("An atlas of zones needs zones; sum the run by zone first."), Qgis.MessageLevel.Warning)
        elif run and (path := ask_where_to_save(self, "atlas.pdf" if atlas else "briefing.pdf", "PDF")):
            job, on_end = partial(BriefJob, str(run.folder)), partial(self._print, run, atlas, path)
            self._start(tr("making a briefing"), self._request(run), job, on_end)

    def _print(self, run: Run, atlas: str | None, path: Path, outcome: Outcome | None) -> None:
        if not isinstance(outcome, Briefed):
            return
        feedback, waiting = (
            QgsFeedback(),
            QProgressDialog(tr("Drawing the pages…"), tr("Cancel"), 0, 100, self.window()),
        )
        waiting.setWindowModality(Qt.WindowModality.WindowModal)
        waiting.setMinimumDuration(0)
        feedback.progressChanged.connect(lambda percent: waiting.setValue(int(percent)))
        waiting.canceled.connect(feedback.cancel)
        with warning_of_problems():
            layout = make_layout(run, outcome, atlas)
            save_pdf(layout, path, feedback)
            saved = tr(
                "Saved {path}. To edit it, open “{name}” under Project > Layouts.", path=path, name=layout.name()
            )
            tell(" ".join([*outcome.notes, saved]), Qgis.MessageLevel.Success)
        waiting.reset()
        waiting.deleteLater()


def _show_summary(zones: str, outcome: Outcome | None) -> None:
    if isinstance(outcome, Summarized):
        show_shaded(outcome, zones)
        tell(summary_text(outcome), Qgis.MessageLevel.Success)
