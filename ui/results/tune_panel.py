"""The threshold and minimum-area sliders."""

from __future__ import annotations

from qgis.PyQt.QtCore import Qt, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QGridLayout, QLabel, QSlider, QWidget

from ...engine.events import Detected, Outcome
from ...engine.formatting import size_text
from ...engine.job import TuneJob
from ...engine.runs.run import Run
from ...i18n import tr
from ...plugin.runs.reopening import Released
from ...plugin.runs.tuning import end_preview, min_area_steps, release_for_tuning, show_preview
from ...plugin.session import Session
from ..choices.cluster_picker import ClusterPicker
from ..messages import warning_of_problems

REST_MS = 150
"""How long a slider must rest, once let go, before the changes are outlined again."""


class TunePanel(QWidget):
    retuning = pyqtSignal(object)

    def __init__(self, session: Session, cluster: ClusterPicker) -> None:
        super().__init__()
        self._session, self._cluster, self._files = session, cluster, Released()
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
            self._run = run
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
        self._files.reopen()
        end_preview()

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
            show_preview(self._run, *self._settings())
            self._rest.start()

    def _outline(self) -> None:
        if self._session.busy or self.threshold.isSliderDown() or self.min_area.isSliderDown():
            self._rest.start()
        elif self._run:
            self._moved, plan, (threshold, min_area) = False, self._run.plan, self._settings()
            if (threshold, min_area) != (round(100 * plan.threshold) / 100, plan.min_area):
                with warning_of_problems():
                    job = TuneJob(str(self._run.folder), threshold, min_area, **self._cluster.values())
                    release_for_tuning(self._files, self._run, threshold)
                    self._outlining = True
                    self.retuning.emit(self._run)
                    self._session.perform(tr("outlining changes"), job, self._ended)
            if not self._outlining:
                self.show_run(self._run)

    def _ended(self, outcome: Outcome | None) -> None:
        self._outlining = False
        self._moved &= isinstance(outcome, Detected)
        self._files.reopen()
        if not self._moved:
            self.stop()
