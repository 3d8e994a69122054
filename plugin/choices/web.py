"""XYZ, WMS and WMTS layers, fetched through QGIS so that its proxy and logins apply."""

from __future__ import annotations

import math
import shutil
import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from osgeo import gdal
from qgis.core import QgsGeometry, QgsRasterLayer, QgsRectangle
from qgis.PyQt.QtGui import QImage

from ...engine.events import Progress
from ...engine.formatting import two_figures
from ...engine.job import OVERLAP, TILE, check_size
from ...errors import CancelledError, TerraDeltaError
from ...i18n import tr
from ..task import Watcher
from .areas import crs_text
from .footprint import Footprint

STRIDE = TILE - OVERLAP
CHUNK = 2 * STRIDE
"""Side of one request to QGIS, in pixels."""
BLANK = 128
"""A square of one colour with this side is a server's stand-in for imagery."""
BYTES_PER_PIXEL = 2


@dataclass(frozen=True)
class Canvas:
    """The pixels to fetch. They start on a multiple of the tile stride from the CRS's origin, whatever the area."""

    resolution: float
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def around(cls, box: QgsRectangle, resolution: float) -> Canvas:
        check_size(box.width() * box.height() / resolution**2)
        edges = (box.xMinimum(), -box.yMaximum(), box.xMaximum(), -box.yMinimum())
        left, top = (math.floor((edge / resolution - OVERLAP) / STRIDE) * STRIDE for edge in edges[:2])
        right, bottom = (math.floor(edge / resolution / STRIDE) * STRIDE + TILE for edge in edges[2:])
        return cls(resolution, left, top, right - left, bottom - top)

    def chunk(self, column: int, row: int) -> tuple[QgsRectangle, int, int]:
        width, height = min(CHUNK, self.width - column), min(CHUNK, self.height - row)
        west, north = (self.left + column) * self.resolution, -(self.top + row) * self.resolution
        return (
            QgsRectangle(west, north - height * self.resolution, west + width * self.resolution, north),
            width,
            height,
        )


class WebLayer:
    """A private copy of a layer's provider, made on the main thread for use on a task's."""

    PROVIDERS = ("wms", "arcgismapserver")

    def __init__(self, layer: QgsRasterLayer) -> None:
        self.name, self.footprint = layer.name(), Footprint.of(layer)
        self.identity = layer.source()
        """May hold a login, so it is only ever hashed."""
        self._provider = layer.dataProvider().clone()
        self._resolutions = sorted(layer.dataProvider().nativeResolutions())

    def canvas(self, area: QgsGeometry, pixel_size: float) -> Canvas:
        """At the coarsest zoom level that is about as fine as `pixel_size` metres; a WMS at just that size."""
        box = area.boundingBox()
        wanted = pixel_size / self.footprint.metres_per_unit(box.center())
        fine_enough = [resolution for resolution in self._resolutions if resolution <= 1.25 * wanted]
        return Canvas.around(box, (fine_enough[-1:] or self._resolutions[:1] or [two_figures(wanted)])[0])

    def fetch(self, area: QgsGeometry, canvas: Canvas, path: Path, task: Watcher) -> None:
        """Write a GeoTIFF that is transparent where tiles were blank or failed. It appears only when whole."""
        if area.area() / canvas.resolution**2 * BYTES_PER_PIXEL > shutil.disk_usage(path.parent).free:
            raise TerraDeltaError(
                "The disk has no room for this much of {name}; choose a smaller area.", name=self.name
            )
        partial = path.with_suffix(".part")
        try:
            self._fill(self._create(partial, canvas), area, canvas, task)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _create(self, path: Path, canvas: Canvas) -> gdal.Dataset:
        layout = f"TILED=YES BLOCKXSIZE={STRIDE} BLOCKYSIZE={STRIDE} SPARSE_OK=YES BIGTIFF=IF_SAFER"
        options = f"{layout} COMPRESS=DEFLATE ZLEVEL=1 PREDICTOR=2 PHOTOMETRIC=RGB ALPHA=YES".split()
        dataset = gdal.GetDriverByName("GTiff").Create(str(path), canvas.width, canvas.height, 4, options=options)
        if dataset is None:
            raise OSError(gdal.GetLastErrorMsg())
        size = canvas.resolution
        dataset.SetGeoTransform((canvas.left * size, size, 0, -canvas.top * size, 0, -size))
        dataset.SetProjection(crs_text(self.footprint.crs))
        return dataset

    def _fill(self, dataset: gdal.Dataset, area: QgsGeometry, canvas: Canvas, task: Watcher) -> None:
        near_area = QgsGeometry.createGeometryEngine(area.constGet())
        near_area.prepareGeometry()
        rows, columns = range(0, canvas.height, CHUNK), range(0, canvas.width, CHUNK)
        started, shown = time.monotonic(), False
        for done, (row, column) in enumerate(product(rows, columns)):
            extent, width, height = canvas.chunk(column, row)
            with_context = QgsGeometry.fromRect(extent.buffered(TILE * canvas.resolution))
            if not near_area.intersects(with_context.constGet()):
                continue
            fraction = done / (len(rows) * len(columns))
            left = (time.monotonic() - started) * (1 - fraction) / fraction if shown else None
            task.report(Progress(tr("Fetching {name}", name=self.name), fraction, left))
            pixels = self._read(extent, width, height, task)
            shown |= bool(pixels[..., 3].any())
            if dataset.WriteRaster(column, row, width, height, pixels.transpose(2, 0, 1).tobytes()):
                raise OSError(gdal.GetLastErrorMsg())
            dataset.FlushCache()
        if not shown:
            raise TerraDeltaError(
                "{name} gave no imagery here; check its address, login and zoom range.", name=self.name
            )

    def _read(self, extent: QgsRectangle, width: int, height: int, task: Watcher) -> NDArray[np.uint8]:
        block = self._provider.block(1, extent, width, height, task.feedback)
        if task.isCanceled():
            raise CancelledError("Cancelled.")
        image = block.image().convertToFormat(QImage.Format.Format_RGBA8888)
        if image.isNull():
            return np.zeros((height, width, 4), np.uint8)
        pixels = (
            np.frombuffer(image.constBits().asstring(width * height * 4), np.uint8).reshape(height, width, 4).copy()
        )
        pixels[pixels[..., 3] < 128] = 0
        pixels[_blank(pixels.view(np.uint32)[..., 0]), 3] = 0  # by its colour, the engine finds the rest of that gap
        return pixels


def _blank(colours: NDArray[np.uint32]) -> NDArray[np.bool_]:
    blank = np.zeros(colours.shape, bool)
    tops, lefts = ({*range(0, size - BLANK, BLANK), max(size - BLANK, 0)} for size in colours.shape)
    for top, left in product(tops, lefts):
        square = colours[top : top + BLANK, left : left + BLANK]
        if min(square.shape) == BLANK and (square == square[0, 0]).all():
            around = np.s_[max(top - BLANK, 0) : top + 2 * BLANK, max(left - BLANK, 0) : left + 2 * BLANK]
            blank[around] |= colours[around] == square[0, 0]
    return blank
