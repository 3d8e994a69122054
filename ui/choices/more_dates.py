"""Choosing further dates, which turn a comparison into a series."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QListWidget,
    QListWidgetItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ...i18n import tr
from ...plugin.choices.dates import DateChoice
from ...plugin.runs.layers import is_result
from ...redact import redact
from ..widgets import button, row, text_label

KEY = Qt.ItemDataRole.UserRole


class DatesDialog(QDialog):
    """Lists the project's imagery, and any files that are added. Each is known by its layer's id, or by its path."""

    def __init__(self, parent: QWidget, ticked: Sequence[str] = ()) -> None:
        super().__init__(parent, windowTitle=tr("More dates"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        about, self.list = text_label(), QListWidget()
        about.setText(tr("Tick the images. Each needs its date in its name or metadata, as in 2021-06-30."))
        layers = (layer for layer in QgsProject.instance().mapLayers().values() if _is_imagery(layer))
        names = {layer.id(): layer.name() for layer in sorted(layers, key=QgsRasterLayer.name)}
        for key in dict.fromkeys([*names, *ticked]):
            self._list(key, names.get(key, key), key in ticked)
        self.all = button(tr("Tick all"), self._tick_all)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)

        layout = QVBoxLayout(self)
        for widget in (about, self.list, row(self.all, button(tr("Add files…"), self._add_files)), buttons):
            layout.addWidget(widget)

    def ticked(self) -> list[str]:
        return [item.data(KEY) for item in self._items() if item.checkState() == Qt.CheckState.Checked]

    def _items(self) -> list[QListWidgetItem]:
        return [self.list.item(place) for place in range(self.list.count())]

    def _list(self, key: str, name: str, ticked: bool) -> None:
        item = QListWidgetItem(redact(name), self.list)
        item.setData(KEY, key)
        item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)

    def _tick_all(self) -> None:
        for item in self._items():
            item.setCheckState(Qt.CheckState.Checked)

    def _add_files(self) -> None:
        for path in QFileDialog.getOpenFileNames(self, tr("Add files"))[0]:
            self._list(path, path, True)


class MoreDates(QToolButton):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__(autoRaise=True, toolTip=tr("With three or more dates, each change is dated"))
        self._keys: list[str] = []
        self.reset()
        self.clicked.connect(self._ask)
        QgsProject.instance().layersRemoved.connect(self._forget)

    def set_imagery(self, imagery: Sequence[QgsRasterLayer | str]) -> None:
        """Layers, or the paths of files and products."""
        self._keys = [own if isinstance(own, str) else own.id() for own in imagery]
        self.setText(tr("More dates ({count})…", count=len(imagery)) if imagery else tr("More dates…"))
        self.changed.emit()

    def reset(self) -> None:
        self.set_imagery([])

    def choices(self, besides: Sequence[DateChoice]) -> list[DateChoice]:
        """They have no settings of their own, so they take those that the others share."""
        taken = {choice.image.path for choice in besides}
        return [choice.like(besides) for choice in date_choices(self._keys) if choice.image.path not in taken]

    def _ask(self) -> None:
        dialog = DatesDialog(self, self._keys)
        dialog.accepted.connect(lambda: self.set_imagery(dialog.ticked()))
        dialog.open()

    def _forget(self, removed: list[str]) -> None:
        if set(removed) & set(self._keys):
            self.set_imagery([key for key in self._keys if key not in removed])


def date_choices(keys: Sequence[str]) -> list[DateChoice]:
    """An image in parts counts once."""
    choices = (DateChoice.of(QgsProject.instance().mapLayer(key) or key, None, None, None) for key in keys)
    return list({choice.image.path: choice for choice in choices}.values())


def _is_imagery(layer: object) -> bool:
    return isinstance(layer, QgsRasterLayer) and layer.providerType() == "gdal" and not is_result(layer)
