"""Ways of looking at a run: swipe, flicker, Grad-CAM, and the chart of transitions."""

from __future__ import annotations

from functools import partial

from qgis.core import QgsPointXY
from qgis.gui import QgsMapCanvas, QgsMapToolEmitPoint
from qgis.PyQt.QtWidgets import QPushButton, QVBoxLayout, QWidget

from ...engine.job import ExplainJob, Place, WarmJob
from ...engine.runs.run import Run
from ...i18n import tr
from ...models.legends import SPECTRAL
from ...plugin.choices.areas import crs_text
from ...plugin.runs.imagery import date_layers
from ...plugin.session import Session
from ..choices.terms_panel import TermsPanel
from ..draw_tools import ToolLoan
from ..messages import warning_of_problems
from ..widgets import button, fill_menu, menu_button, row
from .compare import Comparison
from .spectra import SpectraWindow
from .transitions import TransitionsDialog


class LookPanel(QWidget):
    def __init__(self, canvas: QgsMapCanvas, session: Session, terms: TermsPanel) -> None:
        super().__init__()
        self._canvas, self._session, self._terms = canvas, session, terms
        self._run: Run | None = None
        self.comparison: Comparison | None = None
        self._pointer, self._loan = QgsMapToolEmitPoint(canvas), ToolLoan(canvas)
        self.swipe = QPushButton(
            tr("Swipe"), checkable=True, toolTip=tr("Before on the left of the mouse, after on the right")
        )
        self.flicker = QPushButton(tr("Flicker"), checkable=True, toolTip=tr("Show the two dates in turn"))
        self.explain = QPushButton(tr("Explain a place"), checkable=True)
        self.explain.setToolTip(tr("Click the map to see the evidence that the model saw there"))
        self.explain_all = menu_button(tr("Explain the area"), {})
        self.transitions = button(tr("From what to what…"), self._show_transitions)
        self.spectra = SpectraWindow(self)
        self._comparing = row(self.swipe, self.flicker)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self._comparing, row(self.explain, self.explain_all), self.transitions):
            layout.addWidget(widget)

        for pressed in (self.swipe, self.flicker):
            pressed.clicked.connect(partial(self._compare, pressed))
        session.ended.connect(self.spectra.show_outcome)
        self.explain.clicked.connect(self._take_pointer)
        self._pointer.deactivated.connect(lambda: self.explain.setChecked(False))
        self._pointer.canvasClicked.connect(self._explain_place)

    def show_run(self, run: Run | None) -> None:
        if run is None or self._run is None or run.folder != self._run.folder:
            self.stop()
        self._run = run
        if run:
            change, learned = run.kind == "change", bool(run.model.sha256)
            cover = run.labelled_dates().get("after") or run
            classes = [name for name in cover.classes if name not in SPECTRAL and cover.plan.detector == "classifier"]
            names = {**({tr("Change"): "change"} if change and learned else {}), **dict(zip(classes, classes))}
            fill_menu(self.explain_all, {text: partial(self._explain_area, name) for text, name in names.items()})
            self._comparing.setVisible(change)
            self.explain.setVisible(change or bool(classes))
            self.explain_all.setVisible(bool(names))
            self.transitions.setVisible(change and bool(cover.classes))

    def set_idle(self, idle: bool) -> None:
        self.explain_all.setEnabled(idle)

    def stop(self) -> None:
        self._compare(None, False)
        self._loan.give_back()
        self.spectra.hide()

    def _compare(self, pressed: QPushButton | None, on: bool) -> None:
        if self.comparison:
            self.comparison.close()
        self.comparison = None
        if on and self._run:
            with warning_of_problems():
                self.comparison = Comparison(self._canvas, date_layers(self._run), flicker=pressed is self.flicker)
        for other in (self.swipe, self.flicker):
            other.setChecked(other is pressed and self.comparison is not None)

    def _take_pointer(self, on: bool) -> None:
        if on and self._run:
            self._compare(None, False)
            self._loan.lend(self._pointer)
            self._session.prepare(WarmJob(str(self._run.folder)))
        else:
            self._loan.give_back()

    def _explain_place(self, point: QgsPointXY) -> None:
        if self._run and not self._session.busy:
            place = Place(point.x(), point.y(), crs_text(self._canvas.mapSettings().destinationCrs()))
            self._explain(self._run, ExplainJob(str(self._run.folder), place=place))

    def _explain_area(self, name: str) -> None:
        if self._run:
            self._explain(self._run, ExplainJob(str(self._run.folder), name))

    def _explain(self, run: Run, job: ExplainJob) -> None:
        self._terms.permit(run, partial(self._session.explain, job))

    def _show_transitions(self) -> None:
        if self._run:
            with warning_of_problems():
                TransitionsDialog(Run.open(self._run.folder), self).open()
