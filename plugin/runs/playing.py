"""Playing a series' changes in QGIS's temporal controller."""

from __future__ import annotations

from qgis.core import QgsDateTimeRange, QgsInterval, QgsTemporalNavigationObject, QgsUnitTypes
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QDateTime, Qt


def play(canvas: QgsMapCanvas, days: list[str]) -> None:
    """A frame for each day, which shows all the changes up to it."""
    starts = [QDateTime.fromString(f"{day}T00:00:00", Qt.DateFormat.ISODate) for day in days]
    frames = [QgsDateTimeRange(start, start.addSecs(86399)) for start in starts]
    controller = canvas.temporalController()
    controller.setTemporalExtents(QgsDateTimeRange(frames[0].begin(), frames[-1].end()))
    controller.setAvailableTemporalRanges(frames)
    controller.setFrameDuration(QgsInterval(1, QgsUnitTypes.TemporalUnit.TemporalIrregularStep))
    controller.setFramesPerSecond(max(len(frames) / 10, 1))
    controller.setNavigationMode(QgsTemporalNavigationObject.NavigationMode.Animated)
    controller.rewindToStart()
    controller.playForward()


def stop_playing(canvas: QgsMapCanvas) -> None:
    """Until then, the map leaves out whatever was first seen after the current frame."""
    canvas.temporalController().pause()
    canvas.temporalController().setNavigationMode(QgsTemporalNavigationObject.NavigationMode.NavigationOff)
