"""What QGIS loads: a toolbar button. The rest is imported when the dock first opens."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction

if TYPE_CHECKING:
    from .dock import Dock

ICON = Path(__file__).parents[1] / "resources" / "icons" / "terradelta.svg"
MENU = "&TerraDelta"


class TerraDeltaPlugin:
    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self.dock: Dock | None = None

    def initGui(self) -> None:
        self.action = QAction(QIcon(str(ICON)), "TerraDelta", self._iface.mainWindow())
        self.action.setToolTip("TerraDelta: find what changed between two dates")
        self.action.setCheckable(True)
        self.action.triggered.connect(self.show_dock)
        self._iface.addToolBarIcon(self.action)
        self._iface.addPluginToRasterMenu(MENU, self.action)

    def show_dock(self, visible: bool = True) -> None:
        if self.dock is None:
            from .dock import Dock

            self.dock = Dock(self._iface)
            self.dock.openedStateChanged.connect(self.action.setChecked)
            self._iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        self.dock.setUserVisible(visible)

    def unload(self) -> None:
        if self.dock:
            self.dock.shut_down()
            self._iface.removeDockWidget(self.dock)
            self.dock.deleteLater()
            self.dock = None
        self._iface.removeToolBarIcon(self.action)
        self._iface.removePluginRasterMenu(MENU, self.action)
        self.action.deleteLater()
