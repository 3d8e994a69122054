"""The button, what it will do, its progress, and its result."""

from __future__ import annotations

from qgis.core import QgsApplication
from qgis.PyQt.QtWidgets import QProgressBar, QPushButton, QVBoxLayout, QWidget

from ..engine.events import Preview, Progress, duration_text, size_text
from .widgets import row, text_label


class RunPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.outlook, self.notes, self.status = text_label(), text_label(small=True), text_label()
        self.detect = QPushButton(QgsApplication.getThemeIcon("/mActionStart.svg"), "Detect changes")
        self.detect.setMinimumHeight(round(self.detect.sizeHint().height() * 1.4))
        self.bar = QProgressBar()
        self.cancel = QPushButton("Cancel")
        self.export = QPushButton(QgsApplication.getThemeIcon("/mGeoPackage.svg"), "Export GeoPackage…")
        self._progress = row(self.bar, self.cancel)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 6, 0, 0)
        for widget in (self.outlook, self.notes, self.detect, self._progress, self.status, self.export):
            layout.addWidget(widget)
        self.show_idle("")

    def show_outlook(self, seen: Preview) -> None:
        pixels = f" · {seen.pixel_size:.2g} m pixels" if seen.pixel_size else ""
        expected = f"{size_text(seen.size, seen.pixel_size)}{pixels} · about {duration_text(seen.seconds)}"
        self.outlook.setText(seen.problem or expected)
        self.notes.setText(" ".join(seen.notes))
        self.notes.setVisible(bool(seen.notes))

    def show_progress(self, progress: Progress) -> None:
        self.detect.hide()
        self._progress.show()
        self.bar.setRange(0, 100 if progress.fraction else 0)
        self.bar.setValue(round(100 * progress.fraction))
        left = progress.seconds_left
        self.bar.setFormat("%p%" if left is None else f"%p% · {duration_text(left)} left")
        self.status.setText(f"{progress.message}…")
        self.status.show()

    def show_idle(self, status: str) -> None:
        self._progress.hide()
        self.detect.show()
        self.status.setText(status)
        self.status.setVisible(bool(status))
