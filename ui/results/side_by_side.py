"""Two maps of one place, before and after, that move together."""

from __future__ import annotations

from functools import partial
from itertools import chain

from qgis.core import QgsCoordinateReferenceSystem, QgsGeometry, QgsMapLayer, QgsRasterLayer, QgsRectangle
from qgis.gui import QgsMapCanvas, QgsMapTool, QgsMapToolPan, QgsRubberBand
from qgis.PyQt.QtCore import QPoint, QRect, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QHBoxLayout, QLabel, QWidget

from ...i18n import tr
from ..draw_tools import PolygonTool, RectangleTool, outline_band

LEAST_PIXELS, CONTEXT = 90, 2.2
"""The view is this many pixels of imagery wide, or this many times the item, if that is more."""


class SideBySide(QWidget):
    drawn = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.canvases = [QgsMapCanvas(), QgsMapCanvas()]
        self._dates: list[list[QgsRasterLayer]] = []
        self._following = False
        self._marks = [outline_band(canvas) for canvas in self.canvases]
        self._sketches = [outline_band(canvas) for canvas in self.canvases]
        self._tools: dict[str, list[QgsMapTool]] = {"pan": [QgsMapToolPan(canvas) for canvas in self.canvases]}
        for name, kind in (("polygon", PolygonTool), ("rectangle", RectangleTool)):
            self._tools[name] = [kind(canvas, band) for canvas, band in zip(self.canvases, self._sketches)]
            for tool in self._tools[name]:
                tool.drawn.connect(self.drawn)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for canvas, other, title in zip(self.canvases, reversed(self.canvases), (tr("Before"), tr("After"))):
            canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # keys belong to the review
            canvas.setCanvasColor(Qt.GlobalColor.darkGray)
            canvas.setCachingEnabled(True)
            canvas.setMinimumSize(160, 160)
            canvas.extentsChanged.connect(partial(self._follow, canvas, other))
            badge = QLabel(title, canvas, styleSheet="color: white; background: rgba(0, 0, 0, 170); padding: 2px 8px")
            badge.setGeometry(QRect(QPoint(6, 6), badge.sizeHint()))
            layout.addWidget(canvas, stretch=1)
        self.use_tool("pan")

    def show_dates(
        self, dates: list[list[QgsRasterLayer]], over: list[QgsMapLayer], crs: QgsCoordinateReferenceSystem
    ) -> None:
        """`over` is drawn on the later date alone, which leaves the earlier one clear."""
        for canvas, layers in zip(self.canvases, ([*chain(*dates[:1])], [*over, *chain(*dates[1:])])):
            canvas.stopRendering()
            canvas.setDestinationCrs(crs)
            canvas.setLayers(layers)
        self._dates = dates
        self.canvases[1].setVisible(len(dates) != 1)
        self.canvases[0].findChild(QLabel).setVisible(len(dates) != 1)

    def drop_outlines(self) -> None:
        self.show_dates(self._dates, [], self.canvases[0].mapSettings().destinationCrs())

    def go_to(self, geometry: QgsGeometry | None, pixel: float) -> None:
        """`pixel` is the imagery's, in map units."""
        if geometry is not None:
            box = geometry.boundingBox()
            sides = (max(CONTEXT * side, LEAST_PIXELS * pixel) for side in (box.width(), box.height()))
            self.show_extent(QgsRectangle.fromCenterAndSize(box.center(), *sides))
        for mark in self._marks:
            mark.reset()
            if geometry is not None:
                mark.setToGeometry(geometry, None)
                mark.setIcon(QgsRubberBand.IconType.ICON_BOX)
                mark.setIconSize(12)

    def show_extent(self, extent: QgsRectangle) -> None:
        self.canvases[0].setExtent(extent)
        self.canvases[0].refresh()

    def use_tool(self, name: str) -> None:
        for canvas, tool, sketch in zip(self.canvases, self._tools[name], self._sketches):
            sketch.reset()
            canvas.setMapTool(tool)

    def _follow(self, leader: QgsMapCanvas, other: QgsMapCanvas) -> None:
        if not (self._following or leader.isHidden()):
            self._following = True
            other.setExtent(leader.extent())
            other.refresh()
            self._following = False
