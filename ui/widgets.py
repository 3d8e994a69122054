"""Small pieces that several panels use."""

from __future__ import annotations

from qgis.core import Qgis, QgsMapLayerProxyModel
from qgis.gui import QgsCollapsibleGroupBoxBasic, QgsMapLayerComboBox
from qgis.PyQt.QtCore import QModelIndex, Qt
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QHBoxLayout, QLabel, QSizePolicy, QWidget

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
        self.setLayer(None)
        self.model().rowsAboutToBeRemoved.connect(self._let_go)

    def _let_go(self, parent: QModelIndex, first: int, last: int) -> None:
        if first <= self.currentIndex() <= last:
            self.setCurrentIndex(0)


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


def folded(title: str, form: QFormLayout) -> QWidget:
    box = QgsCollapsibleGroupBoxBasic(title)
    box.setLayout(form)
    box.setCollapsed(True)
    return box
