"""What QGIS loads: a toolbar button, the Processing provider and the runs' follower. The rest waits for the dock."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.core import QgsApplication, QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction

from ..i18n import choose_language, tr
from ..plugin.processing.provider import ICON, Provider
from ..plugin.runs.hiding import FOR_SAMPLE, unhide
from ..plugin.runs.tuning import end_preview
from .run_follower import RunFollower

if TYPE_CHECKING:
    from .dock import Dock

MENU = "&TerraDelta"


class TerraDeltaPlugin:
    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        choose_language(QgsApplication.locale())
        self._provider: Provider | None = None
        self.action: QAction | None = None
        self.dock: Dock | None = None

    def initProcessing(self) -> None:
        """All that qgis_process calls."""
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()
        self._follower = RunFollower()
        QgsProject.instance().readProject.connect(_mend_project)
        self.action = QAction(QIcon(str(ICON)), "TerraDelta", self._iface.mainWindow())
        self.action.setToolTip(tr("TerraDelta: find what changed between two dates"))
        self.action.setCheckable(True)
        self.action.triggered.connect(self.show_dock)
        self._iface.addToolBarIcon(self.action)
        self._iface.addPluginToRasterMenu(MENU, self.action)

    def show_dock(self, visible: bool = True) -> None:
        if self.dock is None and self.action:
            from .dock import Dock

            self.dock = Dock(self._iface, self._follower)
            self.dock.openedStateChanged.connect(self.action.setChecked)
            self._iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        if self.dock:
            self.dock.setUserVisible(visible)

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider("terradelta")
        if self.dock:
            self.dock.shut_down()
            self._iface.removeDockWidget(self.dock)
            self.dock.deleteLater()
            self.dock = None
        if self.action:
            QgsProject.instance().readProject.disconnect(_mend_project)
            sip.delete(self._follower)
            self._iface.removeToolBarIcon(self.action)
            self._iface.removePluginRasterMenu(MENU, self.action)
            self.action.deleteLater()


def _mend_project() -> None:
    """It may have been saved during a tuning preview or a sample."""
    end_preview()
    unhide(FOR_SAMPLE)
