"""A button for each land-cover class, for labelling a sample."""

from __future__ import annotations

from functools import partial
from string import digits

from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QIcon, QPixmap, QResizeEvent
from qgis.PyQt.QtWidgets import QGridLayout, QPushButton, QWidget

from ..widgets import button

KEYS = digits[1:] + "0" + "QWERTYIOP"
"""Along the keyboard, without those that the review screen uses for something else."""
WIDEST = 220
"""Pixels of a name."""


class ClassButtons(QWidget):
    chosen = pyqtSignal(str)

    def __init__(self) -> None:
        super().__init__()
        self.buttons: dict[str, QPushButton] = {}
        QGridLayout(self).setContentsMargins(0, 0, 0, 0)

    def show_classes(self, classes: dict[str, str]) -> None:
        for earlier in self.buttons.values():
            earlier.hide()
            earlier.deleteLater()
        self.buttons = {}
        for index, (name, colour) in enumerate(classes.items()):
            text = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, WIDEST)
            text = text.replace("&", "&&") + (f" ({KEYS[index]})" if index < len(KEYS) else "")
            self.buttons[name] = made = button(text, partial(self.chosen.emit, name))
            swatch = QPixmap(12, 12)
            swatch.fill(QColor(colour))
            made.setIcon(QIcon(swatch))
            made.setMinimumWidth(1)
            made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            made.setToolTip(name)
        self._arrange()
        self.setVisible(bool(classes))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._arrange()

    def for_key(self, key: int) -> QPushButton | None:
        return dict(zip(map(ord, KEYS), self.buttons.values())).get(key)

    def _arrange(self) -> None:
        """In as few rows as leave each its whole text."""
        grid = self.layout()
        widths = [made.sizeHint().width() + grid.horizontalSpacing() for made in self.buttons.values()]
        fitting = (
            columns
            for columns in range(1, len(widths) + 1)
            if sum(max(widths[column::columns]) for column in range(columns)) <= self.width()
        )
        columns = max(fitting, default=1)
        for index, made in enumerate(self.buttons.values()):
            grid.removeWidget(made)
            grid.addWidget(made, *divmod(index, columns))
