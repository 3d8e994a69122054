"""Choosing the model that says what each change was before and after."""

from __future__ import annotations

from qgis.PyQt.QtWidgets import QComboBox

from ...i18n import tr
from ...plugin.choices.terms import allowed_models
from ..widgets import narrow


class LabellerPicker(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        narrow(self)
        self.list_models()

    def list_models(self) -> None:
        chosen = self.currentData()
        self.clear()
        self.addItem(tr("The shipped model"), None)
        for model in allowed_models():
            if not (model.shipped or model.card.finds_change):
                self.addItem(model.card.name, model.card.name)
        self.setCurrentIndex(max(self.findData(chosen), 0))

    def showPopup(self) -> None:  # noqa: N802
        self.list_models()
        super().showPopup()
