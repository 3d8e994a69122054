"""Which changes a review goes through, and in what order."""

from __future__ import annotations

from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QHBoxLayout, QWidget

from ...engine.kinds import kind_text
from ...engine.runs.run import Run
from ...i18n import tr
from ...plugin.runs.review import ChangeReview
from ...plugin.runs.zones import zones_with_changes
from ..widgets import narrow
from .zone_picker import ZonePicker


class ReviewFilter(QWidget):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.kind, self.order = QComboBox(), QComboBox()
        self.zones, self.zone = ZonePicker(tr("Anywhere")), narrow(QComboBox())
        self.zones.setToolTip(tr("A layer of zones, such as districts, to review one at a time"))
        self.order.addItem(tr("Largest first"), "size")
        self.order.addItem(tr("Most doubtful first"), "doubt")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for combo in (self.kind, self.zones, self.zone, self.order):
            combo.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # keys belong to the review
            combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            combo.setMinimumContentsLength(12)
            combo.setMinimumWidth(70)  # or the row would push the window off a small screen
            combo.activated.connect(self.changed)
            layout.addWidget(combo)

    def review_of(self, run: Run) -> ChangeReview:
        """A kind or zone that was chosen stays so, if the run has it."""
        layer = self.zones.currentLayer()
        zones = {} if layer is None else zones_with_changes(run, layer)
        by_name = sorted(zones.items(), key=lambda item: item[1].name)
        _refill(self.zone, tr("All its zones"), {key: f"{zone.name} ({len(zone.changes):,})" for key, zone in by_name})
        _refill(self.kind, tr("All kinds"), {kind: kind_text(kind) for kind in run.plan.kinds})
        self.kind.setVisible(len(run.plan.kinds) > 1)
        self.zone.setVisible(layer is not None)

        chosen = [zone for key, zone in zones.items() if self.zone.currentData() in (None, key)]
        among = None if layer is None else {key for zone in chosen for key in zone.changes}
        return ChangeReview(run, self.order.currentData(), self.kind.currentData(), among)


def _refill(combo: QComboBox, everything: str, items: dict[int, str] | dict[str, str]) -> None:
    chosen = combo.currentData()
    combo.clear()
    combo.addItem(everything, None)
    for key, text in items.items():
        combo.addItem(text, key)
    combo.setCurrentIndex(list(items).index(chosen) + 1 if chosen in items else 0)
