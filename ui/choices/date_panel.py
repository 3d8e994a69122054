"""Choosing one date, and seeing and correcting how it is read."""

from __future__ import annotations

import base64
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsMapLayer, QgsRasterLayer
from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal
from qgis.PyQt.QtGui import QPixmap
from qgis.PyQt.QtWidgets import QCheckBox, QComboBox, QFileDialog, QFormLayout, QInputDialog, QLabel, QWidget

from ...engine.events import DatePreview
from ...engine.job import Image
from ...errors import TerraDeltaError
from ...i18n import tr
from ...plugin.choices.dates import DateChoice
from ...redact import redact
from ..widgets import LAYER_KIND, LayerPicker, column, menu_button, narrow, row, text_label
from .band_names import BandNames

THUMBNAIL = 132
OFFSETS = (None, True, False)
PRODUCTS = "*.zip *.tar *.tar.gz *.tgz *MTL.* MTD_*.xml manifest.safe *.IMD *.TIL DIM_*.XML *.dim *metadata* *.json"


class DatePanel(QObject):
    """One date's widgets, which the dock lays out: `picker` and `thumbnail` in view, `details` folded away."""

    changed = pyqtSignal()
    imagery_changed = pyqtSignal()

    def __init__(self, title: str, parent: QObject) -> None:
        super().__init__(parent)
        self.label = QLabel(title)
        self._product = ""
        self._corrected = False

        self.layer = LayerPicker(LAYER_KIND.RasterLayer, tr("Choose a layer"))
        products = {
            tr("Folder…"): self._browse_folder,
            tr("Archive or metadata file…"): self._browse_file,
            tr("Address of a STAC item…"): self._ask_address,
        }
        browse = menu_button("…", products, small=True)
        browse.setToolTip(tr("Use a product as it was downloaded"))
        self.names = BandNames(self)
        self.picker = column(row(self.layer, browse), self.names.question)
        self.thumbnail = QLabel(toolTip=tr("The middle of the area, as the model will see it"))
        self.thumbnail.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.thumbnail.setFixedHeight(THUMBNAIL)
        self.thumbnail.setMinimumWidth(1)
        self.thumbnail.hide()

        self.notes = text_label(small=True)
        self.bands = [narrow(QComboBox(toolTip=colour)) for colour in (tr("Red"), tr("Green"), tr("Blue"))]
        self.mask = LayerPicker(LAYER_KIND.RasterLayer | LAYER_KIND.PolygonLayer, tr("None"))
        self.mask.setToolTip(tr("A product's cloud mask; or polygons, or a raster that is not 0, over hidden ground"))
        self.clouds = QCheckBox(tr("Hide cloud, shadow and snow"), checked=True)
        self.offset = narrow(QComboBox(toolTip=tr("Sentinel-2 products since 2022 add 1000 to every value")))
        self.offset.addItems([tr("Automatic"), tr("Has +1000"), tr("Has none")])
        self.details = QWidget()
        form = QFormLayout(self.details)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(self.notes)
        form.addRow(tr("Bands"), self.names.combo)
        form.addRow("RGB", row(*self.bands))
        form.addRow(tr("Mask"), self.mask)
        form.addRow("", self.clouds)
        form.addRow(tr("Offset"), self.offset)

        self._known = self.imagery
        self.layer.currentIndexChanged.connect(self._start_afresh)
        self.mask.layerChanged.connect(self.changed)
        for signal in (self.offset.activated, self.clouds.clicked, self.names.changed):
            signal.connect(self.changed)
        for combo in self.bands:
            combo.activated.connect(self._correct)

    @property
    def imagery(self) -> QgsRasterLayer | str | None:
        is_product = self._product and self.layer.currentIndex() == self.layer.count() - 1
        return self._product if is_product else self.layer.currentLayer()

    def choice(self) -> DateChoice:
        if self.imagery is None:
            raise TerraDeltaError("Choose the “{date}” layer.", date=self.label.text())
        rgb = [combo.currentIndex() + 1 for combo in self.bands]
        corrected = rgb if self._corrected and all(rgb) else None
        choice = DateChoice.of(self.imagery, corrected, self.mask.currentLayer(), OFFSETS[self.offset.currentIndex()])
        return choice.knowing(self.names.value, self.clouds.isChecked())

    def product(self) -> Image | None:
        """What is chosen, if that is not a layer."""
        with suppress(TerraDeltaError):  # the preview reports it
            return self.choice().image if isinstance(self.imagery, str) else None
        return None

    def set_used(self, used: bool) -> None:
        for widget in (self.label, self.picker, self.details):
            widget.setVisible(used)
        self.show_preview(None)

    def use_product(self, path: str) -> None:
        if path:
            self._product = path
            self.layer.setAdditionalItems([Path(redact(path)).name])
            self.layer.setCurrentIndex(self.layer.count() - 1)
            self._start_afresh()

    def reset(self) -> None:
        self.layer.setLayer(None)
        self._product = ""
        self.layer.setAdditionalItems([])

    def leave_out(self, layers: list[QgsMapLayer]) -> None:
        self.layer.setExceptedLayerList(layers)

    def show_preview(self, seen: DatePreview | None) -> None:
        self.notes.setText(f"{self.label.text()}: {' '.join(seen.notes) if seen else tr('not read yet.')}")
        self.offset.setEnabled(not seen or seen.sentinel2)  # a date that was refused may need it
        picture = QPixmap()
        picture.loadFromData(base64.b64decode(seen.thumbnail if seen else ""))
        self.thumbnail.setVisible(not picture.isNull())
        if not picture.isNull():
            smoothly = (Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)
            self.thumbnail.setPixmap(picture.scaled(THUMBNAIL, THUMBNAIL, *smoothly))
        if seen:
            self.names.show_preview(seen)
        if seen and not self._corrected:
            for colour, combo in enumerate(self.bands):
                combo.clear()
                combo.addItems([f"{number} {name}" for number, name in enumerate(seen.band_names, 1)])
                combo.setCurrentIndex(seen.rgb[colour] - 1 if seen.rgb else -1)

    def _start_afresh(self) -> None:
        """Corrections belong to the imagery that they were made for."""
        if self.imagery == self._known:
            return
        self._known, self._corrected = self.imagery, False
        if isinstance(self._known, QgsRasterLayer):
            for signal in (self._known.crsChanged, self._known.rendererChanged, self._known.dataSourceChanged):
                signal.connect(self.changed)
        self.offset.setCurrentIndex(0)
        self.clouds.setChecked(True)
        self.names.reset()
        self.mask.setLayer(None)
        for combo in self.bands:
            combo.clear()
        self.show_preview(None)
        self.imagery_changed.emit()

    def _correct(self) -> None:
        self._corrected = True
        self.changed.emit()

    def _browse_folder(self) -> None:
        self.use_product(QFileDialog.getExistingDirectory(self.picker, tr("A product's folder")))

    def _ask_address(self) -> None:
        address, given = QInputDialog.getText(self.picker, tr("STAC item"), tr("Address"))
        self.use_product(address.strip() if given else "")

    def _browse_file(self) -> None:
        kinds = f"{tr('Products')} ({PRODUCTS});;{tr('All files')} (*)"
        self.use_product(QFileDialog.getOpenFileName(self.picker, tr("Product"), "", kinds)[0])
