"""The threshold and minimum-area sliders."""

from __future__ import annotations

from qgis.core import Qgis
from qgis.PyQt.QtCore import Qt, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QGridLayout, QLabel, QSlider, QWidget

from ...engine.events import Detected, Outcome
from ...engine.formatting import size_text
from ...engine.job import TuneJob
from ...engine.runs.files import CHANGES
from ...engine.runs.ownership import was_edited
from ...engine.runs.run import Run
from ...i18n import tr
from ...plugin.runs.tuning import TuningPreview, min_area_steps
from ...plugin.session import Session
from ..choices.cluster_picker import ClusterPicker
from ..messages import tell, warning_of_problems

REST_MS = 150
"""How long a slider must rest, once let go, before the changes are outlined again."""


class TunePanel(QWidget):
    retuning, retuned = pyqtSignal(), pyqtSignal()

    def __init__(self, session: Session, cluster: ClusterPicker) -> None:
        super().__init__()
        self._session, self._cluster, self._preview = session, cluster, TuningPreview()
        self._run: Run | None = None
        self._areas = [0.0]
        self._moved = self._outlining = False
        self.threshold = QSlider(Qt.Orientation.Horizontal, minimum=1, maximum=100)
        self.min_area = QSlider(Qt.Orientation.Horizontal, pageStep=3)
        self._values = QLabel(), QLabel(minimumWidth=self.fontMetrics().horizontalAdvance("0,000 pixels"))
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for line, (title, slider) in enumerate(
            ((tr("Threshold"), self.threshold), (tr("Minimum area"), self.min_area))
        ):
            for place, widget in enumerate((QLabel(title), slider, self._values[line])):
                grid.addWidget(widget, line, place)
            slider.valueChanged.connect(self._slide)
        self._rest.timeout.connect(self._outline)

    def show_run(self, run: Run | None) -> None:
        if run and self._run and run.folder == self._run.folder and (self._moved or self._outlining):
            return
        self.stop()
        self._run = None
        if run and run.kind == "change":
            self._areas = min_area_steps(run)
            self.min_area.setMaximum(len(self._areas) - 1)
            self.min_area.setValue(self._areas.index(run.plan.min_area))
            self.threshold.setValue(round(100 * run.plan.threshold))
            self._run = run
            self._show_values(run)

    def set_idle(self, idle: bool) -> None:
        self.setEnabled(idle or self._outlining)

    def stop(self) -> None:
        self._rest.stop()
        self._moved = False
        self._preview.end()

    def _settings(self) -> tuple[float, float]:
        return self.threshold.value() / 100, self._areas[self.min_area.value()]

    def _show_values(self, run: Run) -> None:
        threshold, min_area = self._settings()
        self._values[0].setText(f"{threshold:.2f}")
        self._values[1].setText(size_text(min_area, run.pixel_size))

    def _slide(self) -> None:
        if self._run:
            self._moved = True
            self._show_values(self._run)
            self._preview.show(self._run, *self._settings())
            self._rest.start()

    def _outline(self) -> None:
        if self._session.busy or self.threshold.isSliderDown() or self.min_area.isSliderDown():
            self._rest.start()
        elif self._run:
            self._moved = False
            with warning_of_problems():
                job = TuneJob(str(self._run.folder), *self._settings(), **self._cluster.values())
                self._preview.release(self._run)
                if was_edited(self._run.folder, CHANGES, self._run.record):
                    kept = tr("The outlines are drawn anew. Those that you edited stay in the run's folder, as a copy.")
                    tell(kept, Qgis.MessageLevel.Warning, seconds=0)
                self._outlining = True
                self.retuning.emit()
                self._session.perform(tr("outlining changes"), job, self._ended)
            if not self._outlining:
                self.show_run(self._run)

    def _ended(self, outcome: Outcome | None) -> None:
        self._outlining = False
        self._moved &= isinstance(outcome, Detected)
        self._preview.reopen()
        if not self._moved:
            self.stop()
        self.retuned.emit()
