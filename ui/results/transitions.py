"""The table of changed area by transition, after review."""

from __future__ import annotations

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QPixmap
from qgis.PyQt.QtWidgets import QDialog, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from ...engine.formatting import unit_for
from ...engine.runs.run import Run
from ...engine.runs.transition_table import bar_colours
from ...i18n import tr
from ...plugin.runs.tally import Tally
from ..widgets import text_label

LONGEST_BAR, BAR_HEIGHT = 240, 12


class TransitionsDialog(QDialog):
    def __init__(self, run: Run, parent: QWidget) -> None:
        super().__init__(parent, windowTitle=tr("From what to what"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.table, about = QTreeWidget(rootIsDecorated=False), text_label()
        self.table.setHeaderLabels([tr("Before"), tr("After"), tr("Changes"), tr("Area"), ""])
        rows = Tally(run).transitions()
        left_out = tr("Changes that you rejected or that kept their class are left out.")
        unlabelled = tr("A change is unlabelled if it is too small, its class is unsure, or you drew it.")
        about.setText(f"{left_out} {unlabelled if rows else tr('That leaves none.')}")
        largest = max((row.area_m2 for row in rows), default=0)
        unit = unit_for(largest, run.pixel_size)
        for row, colour in zip(rows, bar_colours(rows, run.labelled_dates())):
            item = QTreeWidgetItem(self.table, [row.before, row.after, f"{row.changes:,}", unit.text(row.area_m2)])
            item.setData(4, Qt.ItemDataRole.DecorationRole, _bar(row.area_m2 / max(largest, 1), colour))
        for column in range(self.table.columnCount()):
            self.table.resizeColumnToContents(column)
        layout = QVBoxLayout(self)
        layout.addWidget(about)
        layout.addWidget(self.table)
        self.resize(760, 420)


def _bar(share: float, colour: str) -> QPixmap:
    bar = QPixmap(max(round(share * LONGEST_BAR), 1), BAR_HEIGHT)
    bar.fill(QColor(colour))
    return bar
