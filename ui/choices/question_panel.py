"""The first question: what the analyst is looking for."""

from __future__ import annotations

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QLabel, QVBoxLayout, QWidget

from ...engine.events import Preview
from ...i18n import tr
from ...models.questions import QUESTIONS, question_title, sought_text
from ...plugin.choices.terms import cards_in, restrictions
from ..widgets import narrow, text_label


class QuestionPanel(QWidget):
    """Until the analyst chooses, it says what will be looked for in this imagery, and on what terms."""

    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.label, self.combo, self.about = QLabel(tr("Looking for")), narrow(QComboBox()), text_label(small=True)
        self.combo.addItem(tr("What suits the imagery"), None)
        for name in QUESTIONS:
            self.combo.addItem(question_title(name), name)
        self.combo.setMaxVisibleItems(self.combo.count())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.combo)
        layout.addWidget(self.about)
        self.about.hide()
        self.combo.activated.connect(self.changed)

    @property
    def asked(self) -> list[str]:
        return [name] if (name := self.combo.currentData()) else []

    def reset(self) -> None:
        self.combo.setCurrentIndex(0)

    def set_used(self, used: bool) -> None:
        self.label.setVisible(used)
        self.setVisible(used)

    def show_preview(self, seen: Preview) -> None:
        cards = cards_in(seen)
        if len(cards) > 1:
            sentences = [f"{sought_text(seen.questions).capitalize()}.", *restrictions(cards)]
        else:
            sentences = [f"{card.purpose} {card.main_terms}" for card in cards]
        self.about.setText(" ".join(sentences))
        self.about.setVisible(bool(sentences))
