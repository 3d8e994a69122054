"""Choosing the model."""

from __future__ import annotations

from html import escape

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QVBoxLayout, QWidget

from ..models.catalog import shipped_models
from .widgets import narrow, text_label


class ModelPanel(QWidget):
    """Shows the model that fits the imagery, until the analyst picks one."""

    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self._cards = {model.card.name: model.card for model in shipped_models()}
        self.picked: str | None = None
        self.combo = narrow(QComboBox())
        for name, card in self._cards.items():
            self.combo.addItem(f"{card.title} ({name})", name)
        self._about = text_label(small=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.combo)
        layout.addWidget(self._about)
        self.combo.activated.connect(self._pick)
        self.combo.currentIndexChanged.connect(self._describe)
        self._describe()

    def suggest(self, name: str) -> None:
        self.combo.setCurrentIndex(self.combo.findData(name))

    def unpick(self) -> None:
        self.picked = None

    def _pick(self) -> None:
        self.picked = self.combo.currentData()
        self.changed.emit()

    def _describe(self) -> None:
        card = self._cards[self.combo.currentData()]
        self._about.setText(f"{card.change} {card.terms}")
        details = (f"Trained on: {card.trained_on}", card.limits, card.credit)
        self.setToolTip("".join(f"<p>{escape(text)}</p>" for text in details))
