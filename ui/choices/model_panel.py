"""Choosing the model."""

from __future__ import annotations

from html import escape

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QToolButton, QVBoxLayout, QWidget

from ...i18n import tr
from ...models.card import Card
from ...plugin.choices.terms import allowed_models
from ...plugin.session import Session
from ..widgets import narrow, row, text_label
from .model_manager import ModelManager


class ModelPanel(QWidget):
    """Shows the model that fits the imagery, until the analyst picks one."""

    changed, picked_anew = pyqtSignal(), pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._cards: dict[str, Card] = {}
        self._change = True
        self._picks: dict[bool, str] = {}
        """For change, and for land cover."""
        self.combo, self.about = narrow(QComboBox()), text_label(small=True)
        self.manage = QToolButton(text="…", toolTip=tr("Import, export and delete models"))
        self.manager = ModelManager(session, self)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.combo, self.manage))
        layout.addWidget(self.about)
        self.combo.activated.connect(self._pick)
        self.combo.currentIndexChanged.connect(self._describe)
        self.manage.clicked.connect(self.manager.open)
        self.manager.changed.connect(lambda: self.list_models(self._change))
        self.list_models(True)

    @property
    def picked(self) -> str | None:
        return self._picks.get(self._change)

    def list_models(self, change: bool) -> None:
        """Those for change, or those for land cover."""
        self._change = change
        allowed = (model.card for model in allowed_models())
        self._cards = {card.name: card for card in allowed if card.finds_change == change}
        self.combo.clear()
        for name, card in self._cards.items():
            self.combo.addItem(name if card.title == name else f"{card.title} ({name})", name)
        if self.picked in self._cards:
            self.suggest(self.picked)
        else:
            self._picks.pop(change, None)
        self.changed.emit()

    def offer(self, name: str, change: bool = True) -> None:
        """Pick a model that has just been made."""
        self._picks[change] = name
        self.picked_anew.emit()
        self.list_models(self._change)

    def suggest(self, name: str) -> None:
        self.combo.setCurrentIndex(self.combo.findData(name))

    def unpick(self) -> None:
        self._picks.clear()

    def _pick(self) -> None:
        self._picks[self._change] = self.combo.currentData()
        self.picked_anew.emit()
        self.changed.emit()

    def _describe(self) -> None:
        if card := self._cards.get(self.combo.currentData()):
            self.about.setText(f"{card.purpose} {card.main_terms}")
            details = (tr("Trained on: {data}", data=card.trained_on), card.limits, card.terms, card.credit)
            self.setToolTip("".join(f"<p>{escape(text)}</p>" for text in details))
