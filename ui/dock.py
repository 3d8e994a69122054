"""The dock: lays the panels out, and connects them to the session."""

from __future__ import annotations

from html import escape
from pathlib import Path

from qgis.core import Qgis, QgsProject, QgsRasterLayer
from qgis.gui import QgisInterface, QgsDockWidget, QgsScrollArea
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QFileDialog, QFormLayout, QFrame, QVBoxLayout, QWidget

from ..engine.events import Detected, Exported, Failed, Outcome, Preview, Progress, summary_text
from ..engine.job import ExportJob
from ..errors import TerraDeltaError
from ..plugin.dates import likely_pair
from ..plugin.layers import is_result, run_of
from ..plugin.order import Order
from ..plugin.session import Session
from .area_panel import AreaPanel
from .date_panel import DatePanel
from .model_panel import ModelPanel
from .run_panel import RunPanel
from .settings_panel import SettingsPanel
from .widgets import folded, row

SETTLE_MS = 200
"""How long choices must rest before the imagery is read for a preview."""


class Dock(QgsDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("TerraDelta")
        self.setObjectName("TerraDeltaDock")
        self._iface = iface
        self.session = Session()
        self.dates = self.before, self.after = DatePanel("Before"), DatePanel("After")
        self.area, self.model = AreaPanel(iface.mapCanvas()), ModelPanel()
        self.settings, self.run = SettingsPanel(), RunPanel()
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._lay_out()
        self._connect()
        self._layers_changed()

    def shut_down(self) -> None:
        self._settling.timeout.disconnect()
        self.area.shut_down()
        self.session.close()

    def export_to(self, path: str, overwrite: bool = False) -> None:
        if run := self._current_run():
            self.session.export(ExportJob(str(run), path, overwrite))

    def _lay_out(self) -> None:
        self._choices = QWidget()
        form = QFormLayout(self._choices)
        form.setContentsMargins(0, 0, 0, 0)
        details = QFormLayout()
        for date in self.dates:
            form.addRow(date.title, date.picker)
            details.addRow(date.details)
            date.show_preview(None)
        form.addRow(row(*(date.thumbnail for date in self.dates)))
        form.addRow("Area", self.area)
        form.addRow("Model", self.model)
        self.folds = folded("Bands and masks", details), folded("Settings", self.settings.form)

        page = QWidget()
        column = QVBoxLayout(page)
        for widget in (self._choices, self.run, *self.folds):
            column.addWidget(widget)
        column.addStretch()
        scroller = QgsScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        scroller.setWidget(page)
        scroller.setMinimumWidth(340)
        self.setWidget(scroller)

    def _connect(self) -> None:
        for panel in (*self.dates, self.area, self.model, self.settings):
            panel.changed.connect(self._choices_changed)
        project = QgsProject.instance()
        for date in self.dates:
            date.imagery_changed.connect(self.model.unpick)
            date.imagery_changed.connect(self._choices_changed)
            project.cleared.connect(date.reset)
        project.layersAdded.connect(self._layers_changed)
        project.layerTreeRoot().layerOrderChanged.connect(self._update_buttons)
        project.readProject.connect(self._update_buttons)
        project.layersRemoved.connect(self._update_buttons)
        self.settings.interpreter_changed.connect(self.session.engine.stop)
        self.settings.interpreter_changed.connect(self._choices_changed)
        self.openedStateChanged.connect(self._opened)
        self._settling.timeout.connect(self._preview)

        self.run.detect.clicked.connect(self._detect)
        self.run.cancel.clicked.connect(self.session.cancel)
        self.run.export.clicked.connect(self._ask_export)
        self.session.previewed.connect(self._show_preview)
        self.session.started.connect(self._started)
        self.session.progressed.connect(self.run.show_progress)
        self.session.ended.connect(self._ended)

    def _order(self) -> Order:
        settings = {"model": self.model.picked, **self.settings.values()}
        return Order(self.before.choice(), self.after.choice(), self.area.region(), settings)

    def _current_run(self) -> Path | None:
        """The run of the active layer, or else the topmost on the map."""
        layers = [self._iface.activeLayer(), *QgsProject.instance().layerTreeRoot().layerOrder()]
        return next(filter(None, map(run_of, layers)), None)

    def _opened(self, opened: bool) -> None:
        self.area.set_shown(opened)
        if opened:
            self.session.wake()
            self._choices_changed()

    def _layers_changed(self) -> None:
        rasters = [layer for layer in QgsProject.instance().mapLayers().values() if isinstance(layer, QgsRasterLayer)]
        for date in self.dates:
            date.leave_out([layer for layer in rasters if is_result(layer)])
        pair = likely_pair([layer for layer in rasters if not is_result(layer)])
        if len(pair) == 2 and not any(date.imagery for date in self.dates):
            for date, layer in zip(self.dates, pair):
                date.layer.setLayer(layer)
        self._update_buttons()

    def _choices_changed(self) -> None:
        self.session.drop_preview()
        self._settling.start()

    def _preview(self) -> None:
        if self.session.busy:
            self._settling.start()
        elif self.isVisible():
            try:
                self.session.preview(self._order())
            except TerraDeltaError as problem:
                self.run.show_outlook(Preview(str(problem)))

    def _show_preview(self, seen: Preview) -> None:
        for date, date_seen in zip(self.dates, seen.dates or (None, None)):
            date.show_preview(date_seen)
        if seen.model:
            self.model.suggest(seen.model)
        self.run.show_outlook(seen)

    def _detect(self) -> None:
        try:
            self.session.detect(self._order())
        except TerraDeltaError as problem:
            self._tell(str(problem), Qgis.MessageLevel.Warning)

    def _ask_export(self) -> None:
        folder = Path(QgsProject.instance().absolutePath() or Path.home())
        path, _ = QFileDialog.getSaveFileName(self, "Export", str(folder / "changes.gpkg"), "GeoPackage (*.gpkg)")
        if path.lower().endswith(".gpkg"):
            self.export_to(path, overwrite=True)  # the dialog has asked
        elif path:
            self.export_to(f"{path}.gpkg")

    def _started(self) -> None:
        self.run.show_progress(Progress("Starting"))
        self._update_buttons()

    def _ended(self, outcome: Outcome | None) -> None:
        status = "Cancelled. Detecting again with the same choices resumes." if outcome is None else ""
        if isinstance(outcome, Failed):
            self._tell(outcome.message, Qgis.MessageLevel.Critical)
        elif isinstance(outcome, Exported):
            self._tell(f"Exported to {outcome.path}", Qgis.MessageLevel.Success)
        elif isinstance(outcome, Detected):
            status = f"{summary_text(outcome)} Ran on {outcome.device}."
            if not self.isUserVisible():
                self._tell(status, Qgis.MessageLevel.Success)
        self.run.show_idle(status)
        self._update_buttons()

    def _update_buttons(self) -> None:
        idle = not self.session.busy
        for widget in (self._choices, *self.folds):
            widget.setEnabled(idle)
        self.run.export.setEnabled(idle and self._current_run() is not None)

    def _tell(self, text: str, level: Qgis.MessageLevel) -> None:
        seconds = 0 if level == Qgis.MessageLevel.Critical else 8
        self._iface.messageBar().pushMessage("TerraDelta", escape(text, quote=False), level, seconds)
