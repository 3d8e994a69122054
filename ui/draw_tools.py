"""Map tools for drawing an area."""

from __future__ import annotations

from qgis.core import QgsGeometry, QgsPointXY, QgsWkbTypes
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import QPoint, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QKeyEvent


def outline_band(canvas: QgsMapCanvas) -> QgsRubberBand:
    band = QgsRubberBand(canvas, QgsWkbTypes.GeometryType.PolygonGeometry)
    band.setStrokeColor(QColor("white"))  # which no kind of change has
    band.setSecondaryStrokeColor(QColor(0, 0, 0, 140))
    band.setFillColor(QColor(0, 0, 0, 0))
    band.setWidth(2)
    return band


class ToolLoan:
    """Puts one of our tools on the map, and later brings back the analyst's."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        self._canvas = canvas
        self._ours: QgsMapTool | None = None
        self._theirs: QgsMapTool | None = None

    def lend(self, tool: QgsMapTool) -> None:
        self.give_back()
        self._ours, self._theirs = tool, self._canvas.mapTool()
        self._canvas.setMapTool(tool)

    def give_back(self) -> None:
        if self._ours is not None and self._canvas.mapTool() is self._ours:
            self._canvas.unsetMapTool(self._ours)
            if self._theirs:
                self._canvas.setMapTool(self._theirs)


class DrawTool(QgsMapTool):
    """Sketches on `band`, and emits the finished polygon in the map's CRS. Escape starts over, and then gives up."""

    drawn, given_up = pyqtSignal(object), pyqtSignal()

    def __init__(self, canvas: QgsMapCanvas, band: QgsRubberBand) -> None:
        super().__init__(canvas)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._band = band
        self._points: list[QgsPointXY] = []

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and not self._points:
            self.given_up.emit()
        elif event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Backspace):
            self._points = [] if event.key() == Qt.Key.Key_Escape else self._points[:-1]
            self._sketch(self._points)
            event.ignore()  # which is how a map tool tells QGIS that it used the key

    def activate(self) -> None:
        self._points = []
        super().activate()

    def _sketch(self, corners: list[QgsPointXY]) -> None:
        self._band.reset(QgsWkbTypes.GeometryType.PolygonGeometry)
        for corner in corners:
            self._band.addPoint(corner)

    def _finish(self, corners: list[QgsPointXY]) -> None:
        polygon = QgsGeometry.fromPolygonXY([corners]) if len(corners) > 2 else QgsGeometry()
        if polygon.convexHull().area() > 0:
            self._points = []
            self.drawn.emit(polygon)


class RectangleTool(DrawTool):
    """Drag, or click two corners."""

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not self._points:
            self._points = [event.mapPoint()]

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._points:
            self._sketch(self._corners(event.pixelPoint()))

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if self._points and (event.pixelPoint() - self.toCanvasCoordinates(self._points[0])).manhattanLength() > 6:
            self._finish(self._corners(event.pixelPoint()))

    def _corners(self, end: QPoint) -> list[QgsPointXY]:
        """Upright on the screen, also when the map is rotated."""
        start = self.toCanvasCoordinates(self._points[0])
        corners = (start, QPoint(end.x(), start.y()), end, QPoint(start.x(), end.y()))
        return [self.toMapCoordinates(corner) for corner in corners]


class PolygonTool(DrawTool):
    """Click each corner; right-click or double-click to finish."""

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._points:
            self._sketch([*self._points, event.mapPoint()])

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._points.append(event.mapPoint())
        elif event.button() == Qt.MouseButton.RightButton:
            self._finish(self._points)

    def canvasDoubleClickEvent(self, event: QgsMapMouseEvent) -> None:
        self._finish(self._points)
