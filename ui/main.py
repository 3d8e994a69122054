"""What QGIS loads: a toolbar button and the Processing provider. The rest is imported when the dock first opens."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.core import QgsApplication
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction

from ..i18n import choose_language, tr
from ..plugin.processing.provider import ICON, Provider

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
        self.action = QAction(QIcon(str(ICON)), "TerraDelta", self._iface.mainWindow())
        self.action.setToolTip(tr("TerraDelta: find what changed between two dates"))
        self.action.setCheckable(True)
        self.action.triggered.connect(self.show_dock)
        self._iface.addToolBarIcon(self.action)
        self._iface.addPluginToRasterMenu(MENU, self.action)

    def show_dock(self, visible: bool = True) -> None:
        if self.dock is None and self.action:
            from .dock import Dock

            self.dock = Dock(self._iface)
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
            self._iface.removeToolBarIcon(self.action)
            self._iface.removePluginRasterMenu(MENU, self.action)
            self.action.deleteLater()
