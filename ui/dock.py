"""The dock: its pages, and what it says about jobs as they start and end."""

from __future__ import annotations

from qgis.core import Qgis
from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt.QtWidgets import QTabBar

from ..engine.events import Classified, Detected, Explained, Failed, Outcome, Taught
from ..engine.exports.wording import summary_text
from ..i18n import tr
from ..plugin.session import Session
from .choices.page import ChoicesPage
from .engine_panel import EnginePanel
from .messages import tell
from .progress_panel import ProgressPanel
from .results.page import ResultsPage
from .run_follower import RunFollower
from .widgets import VerticalScroller, column

CHANGES, LAND_COVER, RESULTS = range(3)


class Dock(QgsDockWidget):
    def __init__(self, iface: QgisInterface, follower: RunFollower) -> None:
        super().__init__("TerraDelta")
        self.setObjectName("TerraDeltaDock")
        self.session = Session()
        self.engine, self.progress = EnginePanel(self.session), ProgressPanel(self.session)
        self.choices = ChoicesPage(iface.mapCanvas(), self.session, self.engine.upkeep)
        self.results = ResultsPage(iface, self.session, follower, self.choices.settings.cluster, self.choices.terms)
        self.tabs = QTabBar(drawBase=False)
        for title in (tr("Changes"), tr("Land cover"), tr("Results")):
            self.tabs.addTab(title)

        page = column(self.engine, self.choices, self.results, margin=6)
        page.layout().addStretch()
        self.setWidget(column(self.tabs, VerticalScroller(page, 340), self.progress))

        self.tabs.currentChanged.connect(self._turn_page)
        self.openedStateChanged.connect(self._turn_page)
        self.session.ended.connect(self._ended)
        self.engine.changed.connect(self.choices.refresh)
        self.engine.changed.connect(self.choices.settings.show_interpreter)
        self.choices.settings.interpreter_changed.connect(self.engine.restart)
        self.results.hide()

    def shut_down(self) -> None:
        self.choices.shut_down()
        self.results.shut_down()
        self.session.close()

    def _turn_page(self) -> None:
        page, opened = self.tabs.currentIndex(), self.isUserVisible()
        self.choices.setVisible(page != RESULTS)
        self.results.setVisible(page == RESULTS)
        self.choices.set_active(opened and page != RESULTS, change=page != LAND_COVER)
        self.results.set_active(opened and page == RESULTS)
        if opened:
            self.session.wake()

    def _ended(self, outcome: Outcome | None) -> None:
        if isinstance(outcome, Failed):
            tell(outcome.message, Qgis.MessageLevel.Critical)
        elif isinstance(outcome, (Detected, Classified)):
            self.results.select(outcome.run)
            self.tabs.setCurrentIndex(RESULTS)
        elif isinstance(outcome, Taught):
            self.choices.model.offer(outcome.name)
        if isinstance(outcome, (Detected, Classified, Explained, Taught)) and not self.isUserVisible():
            tell(summary_text(outcome), Qgis.MessageLevel.Success)
