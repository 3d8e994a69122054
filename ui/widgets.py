"""Small pieces that several panels use."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Callable

from qgis.core import Qgis, QgsApplication, QgsMapLayerProxyModel, QgsProject
from qgis.gui import QgsCollapsibleGroupBoxBasic, QgsMapLayerComboBox, QgsScrollArea
from qgis.PyQt.QtCore import QEvent, QModelIndex, QObject, Qt
from qgis.PyQt.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

# QGIS 3.34 moved these.
LAYER_KIND = getattr(Qgis, "LayerFilter", None) or QgsMapLayerProxyModel.Filter
LAYER_KINDS = getattr(Qgis, "LayerFilters", None) or QgsMapLayerProxyModel.Filters


class LayerPicker(QgsMapLayerComboBox):
    """Starts empty, and empties when its layer is removed, where QGIS's own would slide to some other layer."""

    def __init__(self, kinds: int, empty_text: str) -> None:
        super().__init__()
        narrow(self)
        self.setFilters(LAYER_KINDS(kinds))
        self.setAllowEmptyLayer(True, empty_text)
        self.setCurrentIndex(0)
        self.model().rowsAboutToBeRemoved.connect(self._let_go)

    def _let_go(self, parent: QModelIndex, first: int, last: int) -> None:
        if first <= self.currentIndex() <= last:
            self.setCurrentIndex(0)


class VerticalScroller(QgsScrollArea):
    """As wide as its page needs, which depends on the font and the language."""

    def __init__(self, page: QWidget, least_width: int) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame, minimumWidth=least_width)
        self._least_width = least_width
        self.setWidget(page)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest and watched is self.widget():
            needed = watched.minimumSizeHint().width() + self.verticalScrollBar().sizeHint().width()
            self.setMinimumWidth(max(needed, self._least_width))
        return bool(super().eventFilter(watched, event))


def text_label(small: bool = False) -> QLabel:
    """A wrapping label that shows layer names and paths as the text they are."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setMinimumWidth(1)  # a long path must not widen the dock
    if small:
        font = label.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        label.setFont(font)
    return label


def narrow(combo: QComboBox) -> QComboBox:
    """Keep a long item from widening the dock."""
    combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo.setMinimumContentsLength(3)
    combo.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return combo


def row(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def column(*widgets: QWidget, margin: int = 0) -> QWidget:
    holder = QWidget()
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(margin, margin, margin, margin)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def button(text: str, action: Callable[[], object]) -> QPushButton:
    made = QPushButton(text)
    made.clicked.connect(lambda: action())
    return made


def main_button(text: str, icon: str) -> QPushButton:
    made = QPushButton(QgsApplication.getThemeIcon(icon), text)
    made.setMinimumHeight(round(made.sizeHint().height() * 1.4))
    return made


def menu_button(text: str, actions: Mapping[str, Callable[[], object]], small: bool = False) -> QAbstractButton:
    made = (
        QToolButton(text=text, popupMode=QToolButton.ToolButtonPopupMode.InstantPopup) if small else QPushButton(text)
    )
    made.setMenu(QMenu(made))
    fill_menu(made, actions)
    return made


def fill_menu(owner: QAbstractButton, actions: Mapping[str, Callable[[], object]]) -> None:
    owner.menu().clear()
    for text, action in actions.items():
        owner.menu().addAction(text.replace("&", "&&")).triggered.connect(lambda _, action=action: action())


def ask_where_to_save(parent: QWidget, name: str, kind: str) -> Path | None:
    """A path that ends as `name` does. If it replaces a file, the analyst has agreed to that."""
    start = Path(QgsProject.instance().absolutePath() or Path.home(), name)
    dialog = QFileDialog(parent, "", str(start), f"{kind} (*{start.suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(start.suffix)
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def folded(title: str, form: QFormLayout) -> QWidget:
    box, contents = QgsCollapsibleGroupBoxBasic(title), QWidget()
    # The box hides only its own children, so a row that was shown again while folded would peep out.
    form.setContentsMargins(0, 0, 0, 0)
    contents.setLayout(form)
    QVBoxLayout(box).addWidget(contents)
    box.setCollapsed(True)
    return box
