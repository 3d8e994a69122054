"""The settings that few analysts need."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsSettings
from qgis.gui import QgsDoubleSpinBox, QgsFileWidget
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QComboBox, QFormLayout

from ..engine.job import DEVICES
from ..plugin.interpreter import SETTING
from .widgets import narrow


class SettingsPanel(QObject):
    changed = pyqtSignal()
    interpreter_changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.threshold = _optional_number(0, 1, 0.05, 2)
        self.min_area = _optional_number(-1, 1e9, 1, 0)
        self.min_area.setSuffix(" m²")
        self.align = QCheckBox("Correct a shift between the dates", checked=True)
        self.match = QCheckBox("Match the dates' brightness", checked=True)
        self.full_precision = QCheckBox("Full precision (can be slower)")
        self.device = narrow(QComboBox())
        for device in DEVICES:
            self.device.addItem("Automatic" if device == "auto" else device.upper(), device)
        self.python = QgsFileWidget()
        self.python.lineEdit().setPlaceholderText("The plugin's own")
        self.python.setFilePath(QgsSettings().value(SETTING, ""))

        self.form = QFormLayout()
        self.form.addRow("Threshold", self.threshold)
        self.form.addRow("Minimum area", self.min_area)
        self.form.addRow("Device", self.device)
        for box in (self.align, self.match, self.full_precision):
            self.form.addRow(box)
            box.toggled.connect(self.changed)
        self.form.addRow("Engine's Python", self.python)
        self.device.activated.connect(self.changed)
        self.python.fileChanged.connect(self._save_interpreter)

    def values(self) -> dict[str, Any]:
        """Fields of DetectJob."""
        return {
            "threshold": self.threshold.value() or None,
            "min_area": None if self.min_area.value() < 0 else self.min_area.value(),
            "align": self.align.isChecked(),
            "match": self.match.isChecked(),
            "device": self.device.currentData(),
            "full_precision": self.full_precision.isChecked(),
        }

    def _save_interpreter(self, path: str) -> None:
        QgsSettings().setValue(SETTING, path)
        self.interpreter_changed.emit()


def _optional_number(unset: float, most: float, step: float, decimals: int) -> QgsDoubleSpinBox:
    box = QgsDoubleSpinBox()
    box.setDecimals(decimals)
    box.setRange(unset, most)
    box.setSingleStep(step)
    box.setClearValueMode(QgsDoubleSpinBox.ClearValueMode.MinimumValue, "The model's")
    box.clear()
    return box
