"""The page on which a run is set up: the imagery, an area and one button."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from qgis.core import Qgis, QgsProject, QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QFormLayout, QToolButton, QVBoxLayout, QWidget

from ...engine.events import Outcome, Preview
from ...engine.formatting import duration_text, size_text, two_figures
from ...errors import TerraDeltaError
from ...i18n import tr
from ...plugin.choices.dates import likely_pair
from ...plugin.choices.job_request import JobRequest
from ...plugin.choices.product_layer import ProductLayer
from ...plugin.choices.terms import cards_in, restrictions
from ...plugin.engine.interpreter import find_python
from ...plugin.runs.layers import is_result
from ...plugin.session import Session
from ..messages import tell, warning_of_problems
from ..search.dialog import SearchDialog
from ..widgets import folded, main_button, row, text_label
from .area_panel import AreaPanel
from .date_panel import DatePanel
from .model_panel import ModelPanel
from .more_dates import MoreDates
from .own_classes_panel import OwnClassesPanel
from .question_panel import QuestionPanel
from .settings_panel import SettingsPanel
from .terms_panel import TermsPanel

SETTLE_MS = 200
"""How long choices must rest before the imagery is read for a preview."""


class ChoicesPage(QWidget):
    """For land cover, the later date stands alone."""

    def __init__(self, canvas: QgsMapCanvas, session: Session, engine_upkeep: QWidget) -> None:
        super().__init__()
        self._session, self._change, self._active = session, True, False
        self.dates = self.before, self.after = DatePanel(tr("Before"), self), DatePanel(tr("After"), self)
        self.area, self.model, self.settings = AreaPanel(canvas), ModelPanel(session), SettingsPanel(engine_upkeep)
        self.question, self.more_dates, self.terms = QuestionPanel(), MoreDates(), TermsPanel()
        self._products: dict[DatePanel, ProductLayer] = defaultdict(lambda: ProductLayer(session, canvas))
        self.outlook, self.notes = text_label(), text_label(small=True)
        self.start = main_button(tr("Detect changes"), "/mActionStart.svg")
        self.own_classes = OwnClassesPanel(canvas, session, self.after.choice)
        self.own_fold = folded(tr("Teach your own classes"), self.own_classes.form)
        self.find_imagery = QToolButton(autoRaise=True, text=tr("Find imagery…"), toolTip=tr("Search a catalogue"))
        self.search_dialog = SearchDialog(canvas, session, self.area)
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._guessing = QTimer(self, singleShot=True)
        self._lay_out()
        self._connect()
        self._layers_changed()

    def set_active(self, active: bool, change: bool) -> None:
        self._active = active
        self.area.set_shown(active)
        self.own_fold.setVisible(not change)
        if change or not active:
            self.own_classes.stop()
        if active and change != self._change:
            self._change = change
            self.after.label.setText(tr("After") if change else tr("Image"))
            self.start.setText(tr("Detect changes") if change else tr("Classify land cover"))
            self.before.set_used(change)
            self.question.set_used(change)
            self.more_dates.setVisible(change)
            self.outlook.clear()
            self.notes.clear()
            self.model.list_models(change)
            self.settings.set_for_change(change)
            self._layers_changed()
        self.refresh()

    def refresh(self) -> None:
        self._session.drop_preview()
        self._settling.start()
        self._enable()

    def shut_down(self) -> None:
        self._settling.timeout.disconnect()
        self.area.shut_down()
        self.search_dialog.deleteLater()
        self.own_classes.shut_down()

    def _lay_out(self) -> None:
        form, details = QFormLayout(), QFormLayout()
        form.setContentsMargins(0, 0, 0, 6)
        form.addRow(self.question.label, self.question)
        for date in self.dates:
            form.addRow(date.label, date.picker)
            details.addRow(date.details)
            date.show_preview(None)
        form.addRow("", row(self.find_imagery, self.more_dates))
        form.addRow(row(*(date.thumbnail for date in self.dates)))
        form.addRow(tr("Area"), self.area)
        self.settings.form.insertRow(0, tr("Model"), self.model)
        self.settings.form.insertRow(1, self.terms.setting)
        self.folds = folded(tr("Bands and masks"), details), folded(tr("Settings"), self.settings.form)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(form)
        for widget in (self.outlook, self.notes, self.start, self.terms, self.own_fold, *self.folds):
            layout.addWidget(widget)

    def _connect(self) -> None:
        self.question.changed.connect(self.model.unpick)
        self.terms.changed.connect(lambda: self.model.list_models(self._change))
        self.terms.changed.connect(self.settings.labeller.list_models)
        self.model.picked_anew.connect(self.question.reset)
        for panel in (self.question, self.more_dates, *self.dates, self.area, self.model, self.settings):
            panel.changed.connect(self.refresh)
        project = QgsProject.instance()
        for date in self.dates:
            date.imagery_changed.connect(self.model.unpick)
            date.imagery_changed.connect(self.refresh)
            project.cleared.connect(date.reset)
        project.cleared.connect(self.question.reset)
        project.cleared.connect(self.more_dates.reset)
        project.layersAdded.connect(self._layers_changed)
        self.own_classes.saved.connect(lambda name: self.model.offer(name, change=False))
        self._settling.timeout.connect(self._preview)
        self._guessing.timeout.connect(self._guess_dates)
        self.find_imagery.clicked.connect(lambda: self.search_dialog.open_for(self._change))
        self.search_dialog.added.connect(self._use_layers)
        self.start.clicked.connect(self._start)
        self._session.previewed.connect(self._show_preview)
        self._session.started.connect(self._enable)
        self._session.ended.connect(self._enable)
        self._session.ended.connect(self._ask_for_terms)

    def _used_dates(self) -> tuple[DatePanel, ...]:
        return self.dates if self._change else (self.after,)

    def _request(self) -> JobRequest:
        dates = tuple(date.choice() for date in self._used_dates())
        dates += tuple(self.more_dates.choices(besides=dates)) if self._change else ()
        asked = {"find": self.question.asked} if self._change else {}
        return JobRequest(dates, self.area.region(), {"model": self.model.picked, **asked, **self.settings.values()})

    def _enable(self) -> None:
        self.setEnabled(not self._session.busy)
        self.start.setEnabled(find_python() is not None)

    def _layers_changed(self) -> None:
        for date in self.dates:
            date.leave_out(list(filter(is_result, _rasters())))
        self._guessing.start()  # files that are dropped together arrive one by one

    def _guess_dates(self) -> None:
        pair = likely_pair([layer for layer in _rasters() if not is_result(layer)])
        if len(pair) >= len(self._used_dates()) and not any(date.imagery for date in self.dates):
            for date, layer in zip(reversed(self.dates), reversed(pair)):
                date.layer.setLayer(layer)

    def _use_layers(self, layers: list[QgsRasterLayer]) -> None:
        self.after.layer.setLayer(layers[-1])
        if len(layers) > 1:
            self.before.layer.setLayer(layers[0])
        self.more_dates.set_imagery(layers[1:-1])

    def _preview(self) -> None:
        if self._session.busy:
            self._settling.start()
        elif not find_python():
            self._show_outlook(Preview(tr("Install the engine first.")))
        elif self._active:
            for date in self._used_dates():
                self._products[date].show(date.product())
            try:
                self._session.preview(self._request())
            except TerraDeltaError as problem:
                self._show_outlook(Preview(str(problem)))

    def _show_preview(self, seen: Preview) -> None:
        for date, date_seen in zip(self._used_dates(), seen.dates or (None, None)):
            date.show_preview(date_seen)
        if seen.model:
            self.model.suggest(seen.model)
        self._show_outlook(seen)

    def _show_outlook(self, seen: Preview) -> None:
        self.question.show_preview(seen)
        pixels = [tr("{size:g} m pixels", size=two_figures(seen.pixel_size))] if seen.pixel_size else []
        time = tr("about {time}", time=duration_text(seen.seconds))
        self.outlook.setText(seen.problem or " · ".join([size_text(seen.size, seen.pixel_size), *pixels, time]))
        self.notes.setText(" ".join(seen.notes))
        self.notes.setVisible(bool(seen.notes))

    def _start(self) -> None:
        with warning_of_problems():
            self._session.make_run(self._request())

    def _ask_for_terms(self, outcome: Outcome | None) -> None:
        if isinstance(outcome, Preview):
            self.terms.insist(restrictions(cards_in(outcome)), partial(self._start_with, self.model.picked))

    def _start_with(self, picked: str | None) -> None:
        """The model that takes the place of a forbidden one might look for something else."""
        if self.model.picked == picked:
            self._start()
        else:
            tell(tr("{model} does not allow commercial use; choose another.", model=picked), Qgis.MessageLevel.Warning)


def _rasters() -> list[QgsRasterLayer]:
    return [layer for layer in QgsProject.instance().mapLayers().values() if isinstance(layer, QgsRasterLayer)]
