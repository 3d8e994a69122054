"""Finding imagery: a search, its scenes, and one button that puts the chosen ones on the map."""

from __future__ import annotations

from functools import partial

from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QDialog, QLabel, QVBoxLayout

from ...engine.catalogues.wording import count_text
from ...engine.events import Failed, Fetched, Outcome, Searched
from ...engine.job import FetchJob, SearchJob
from ...errors import TerraDeltaError
from ...i18n import tr
from ...plugin.choices.areas import Region
from ...plugin.choices.found import add_imagery, around_place, imagery_folder, show_region
from ...plugin.session import Session
from ..choices.area_panel import AreaPanel
from ..progress_panel import ProgressPanel
from ..widgets import column, main_button, row, text_label
from .form import PAIR, SINGLE, SearchForm
from .scene_list import SceneList


class SearchDialog(QDialog):
    """It leaves the map usable, for choosing the area. `added` carries the new layers, oldest first."""

    added = pyqtSignal(list)

    def __init__(self, canvas: QgsMapCanvas, session: Session, area: AreaPanel) -> None:
        super().__init__(canvas.window(), windowTitle=tr("Find imagery"))
        self._canvas, self._session, self._area = canvas, session, area
        self._searched: tuple[SearchJob, Region] | None = None
        self.form, self.status, self.progress = SearchForm(), text_label(), ProgressPanel(session)
        self.search = main_button(tr("Search"), "/search.svg")
        self.add = main_button(tr("Add to the map"), "/mActionAddRasterLayer.svg")
        self.lists, self._titles = (SceneList(), SceneList()), (QLabel(tr("Before")), QLabel(tr("After")))
        self._columns = [column(title, scenes) for title, scenes in zip(self._titles, self.lists)]
        layout = QVBoxLayout(self)
        found = row(*self._columns)
        for widget in (self.form, self.search, found, self.status, self.progress, self.add):
            layout.addWidget(widget)
        layout.setStretchFactor(found, 1)
        self.resize(680, min(740, round(0.9 * canvas.screen().availableGeometry().height())))

        self.search.clicked.connect(self._search)
        self.add.clicked.connect(self._fetch)
        self.form.changed.connect(self._start_afresh)
        for signal in (session.started, session.ended, *(scenes.itemSelectionChanged for scenes in self.lists)):
            signal.connect(self._enable)
        self._start_afresh()

    def open_for(self, change: bool) -> None:
        if change == (self.form.mode.currentIndex() == SINGLE):
            self.form.mode.setCurrentIndex(PAIR if change else SINGLE)
        self.progress.setVisible(self._session.busy)
        self.show()
        self.activateWindow()

    def _start_afresh(self) -> None:
        self._searched, pair = None, len(self.form.periods) == 2
        for scenes in self.lists:
            scenes.show_scenes([])
        self._titles[0].setVisible(pair)
        self._columns[1].setVisible(pair)
        self.status.setText(tr("Nothing goes online until you search. The catalogue is then sent the area's bounds."))
        self._enable()

    def _enable(self) -> None:
        free = not self._session.busy
        used = self.lists[: len(self.form.periods)]
        for widget in (self.form, self.search):
            widget.setEnabled(free)
        self.add.setEnabled(free and all(scenes.chosen() for scenes in used))

    def _search(self) -> None:
        self._start_afresh()
        try:
            typed = self.form.place.text().strip()
            region = around_place(typed) if typed else self._area.region() or self._area.view()
            if not region.crs.isValid():
                raise TerraDeltaError("The map shows no place yet; type one, or add a base map and zoom to it.")
            job = self.form.job(region.area())
            self._session.drop_preview()
            self._session.engine.follow_proxy()
        except TerraDeltaError as problem:
            self.status.setText(str(problem))
            return
        self.status.clear()
        self._session.perform(tr("searching"), job, partial(self._show_scenes, job, region))

    def _show_scenes(self, job: SearchJob, region: Region, outcome: Outcome | None) -> None:
        if isinstance(outcome, Failed):
            self.status.setText(outcome.message)
        elif isinstance(outcome, Searched):
            self._searched = job, region
            self.form.remember_catalogue()
            for period, scenes in enumerate(self.lists):
                scenes.show_scenes([scene for scene in outcome.scenes if scene.period == period], bool(job.dates))
            chosen = any(scene.chosen for scene in outcome.scenes)
            self.status.setText(" ".join([count_text(outcome), *[tr("The best are selected.")] * chosen]))

    def _fetch(self) -> None:
        if self._searched:
            search, region = self._searched
            dates = [scene.items + scene.fill for scenes in self.lists for scene in scenes.chosen()]
            job = FetchJob(dates, search.area, str(imagery_folder()), search.catalog)
            self._session.perform(tr("fetching imagery"), job, partial(self._show_layers, region))

    def _show_layers(self, region: Region, outcome: Outcome | None) -> None:
        if isinstance(outcome, Failed):
            self.status.setText(outcome.message)
        elif isinstance(outcome, Fetched):
            layers = add_imagery(outcome.files)
            show_region(self._canvas, region, layers[-1].crs())
            if self.form.place.text().strip() or self._area.mode.currentData() in ("overlap", "view"):
                self._area.keep(region)
            self.added.emit(layers)
            self.hide()
