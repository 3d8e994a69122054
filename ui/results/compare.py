"""Swiping and flickering between two dates on the map."""

from __future__ import annotations

from qgis.core import QgsMapRendererParallelJob, QgsMapSettings, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QEvent, QObject, QRectF, Qt, QTimer
from qgis.PyQt.QtGui import QColor, QImage, QPainter, QPen, QPixmap
from qgis.PyQt.QtWidgets import QGraphicsPixmapItem

from ...i18n import tr

FLICKER_MS = 600


class Comparison(QObject):
    """Covers the map with each date under its vector layers. The project and the map tool stay as they are."""

    def __init__(self, canvas: QgsMapCanvas, dates: list[list[QgsRasterLayer]], flicker: bool) -> None:
        super().__init__()
        self._canvas, self._dates = canvas, dates
        self._jobs: list[QgsMapRendererParallelJob] = []
        self._images: list[QImage] = []
        self.split = 1.0 if flicker else 0.5
        """The share of the map's width that shows the earlier date."""
        self.cover = QGraphicsPixmapItem()
        self.cover.setZValue(-5)  # over the map, under rubber bands
        canvas.scene().addItem(self.cover)
        self._timer = QTimer(self, interval=FLICKER_MS)
        self._timer.timeout.connect(lambda: self._paint(1 - self.split))
        if flicker:
            self._timer.start()
        else:
            canvas.viewport().installEventFilter(self)
        canvas.renderStarting.connect(self._render)
        canvas.extentsChanged.connect(self._clear)
        self._render()

    def close(self) -> None:
        self._timer.stop()
        self._canvas.renderStarting.disconnect(self._render)
        self._canvas.extentsChanged.disconnect(self._clear)
        self._canvas.viewport().removeEventFilter(self)
        self._clear()
        self._canvas.scene().removeItem(self.cover)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseMove:
            self.cover.setVisible(event.buttons() == Qt.MouseButton.NoButton)  # a dragged map moves without it
            self._paint(event.pos().x() / max(watched.width(), 1))
        return False

    def _clear(self) -> None:
        jobs, self._jobs, self._images = self._jobs, [], []
        for job in jobs:
            job.finished.disconnect(self._collect)
            job.cancel()
        self.cover.setPixmap(QPixmap())

    def _render(self) -> None:
        self._clear()
        vectors = [layer for layer in self._canvas.layers() if isinstance(layer, QgsVectorLayer)]
        for date in self._dates:
            settings = QgsMapSettings(self._canvas.mapSettings())
            settings.setLayers([*vectors, *date])
            self._jobs.append(QgsMapRendererParallelJob(settings))
        for job in self._jobs:
            job.finished.connect(self._collect)
            job.start()

    def _collect(self) -> None:
        if not any(job.isActive() for job in self._jobs):
            self._images = [job.renderedImage() for job in self._jobs]
            self.cover.show()
            self._paint(self.split)

    def _paint(self, split: float) -> None:
        self.split = split
        if not self._images or any(image.isNull() for image in self._images):
            return
        before, picture = self._images[0], QPixmap.fromImage(self._images[1])
        width, height = self._canvas.viewport().width(), self._canvas.viewport().height()
        painter = QPainter(picture)
        painter.setClipRect(QRectF(0, 0, split * width, height))
        painter.drawImage(0, 0, before)
        painter.setClipping(False)
        painter.setPen(QPen(QColor("white"), 2))
        if 0 < split < 1:
            painter.drawLine(round(split * width), 0, round(split * width), height)
        for text, left, shown in ((tr("Before"), 8, split > 0), (tr("After"), width - 88, split < 1)):
            if shown:
                painter.fillRect(QRectF(left, 8, 80, 24), QColor(0, 0, 0, 170))
                painter.drawText(QRectF(left, 8, 80, 24), Qt.AlignmentFlag.AlignCenter, text)
        painter.end()
        self.cover.setPixmap(picture)
