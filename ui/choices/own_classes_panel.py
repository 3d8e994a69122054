"""Teaching one's own classes: draw polygons, see the view mapped, correct it, and save the model."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Callable

from qgis.core import QgsGeometry
from qgis.gui import QgsFieldComboBox, QgsMapCanvas
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QLineEdit, QPushButton

from ...engine.events import Learned, Outcome
from ...engine.exports.cover_wording import learned_text
from ...engine.job import MOST_OWN_CLASSES, WarmJob
from ...errors import TerraDeltaError
from ...i18n import tr
from ...models.catalog import claim_name
from ...models.legends import natural_colours
from ...plugin.choices.dates import DateChoice
from ...plugin.choices.examples import Examples
from ...plugin.choices.lesson import Lesson, View
from ...plugin.runs import class_layers
from ...plugin.session import Session
from ..draw_tools import PolygonTool, ToolLoan, outline_band
from ..messages import warning_of_problems
from ..widgets import LAYER_KIND, LayerPicker, button, narrow, row, text_label

SETTLE_MS = 300
FINEST_WEB_PIXEL = 0.3


class OwnClassesPanel(QObject):
    """Once there is a draft on the map, every change to the polygons makes a new one."""

    saved = pyqtSignal(str)

    def __init__(self, canvas: QgsMapCanvas, session: Session, date: Callable[[], DateChoice]) -> None:
        super().__init__()
        self._canvas, self._session, self._date = canvas, session, date
        self._band, self._loan = outline_band(canvas), ToolLoan(canvas)
        self._tool = PolygonTool(canvas, self._band)
        self._web_pixel: float | None = None
        """That of the last draft, so that the model is saved as it was seen."""
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MS)

        self.layer = LayerPicker(LAYER_KIND.PolygonLayer | LAYER_KIND.PointLayer, tr("A new layer"))
        self.field = narrow(QgsFieldComboBox())
        self.class_name = narrow(QComboBox(editable=True))
        self.class_name.lineEdit().setPlaceholderText(tr("Such as water"))
        self.draw = QPushButton(tr("Draw"), checkable=True, toolTip=tr("Click each corner, then right-click"))
        self.undo, self.map_view = button(tr("Undo"), self._undo), button(tr("Map the view"), self._map_view)
        self.name, self.save = QLineEdit(placeholderText=tr("A name for it")), button(tr("Save model"), self._save)
        for short in (self.draw, self.undo):
            short.setMinimumWidth(1)  # or the row would widen the dock
        self.status = text_label(small=True)
        self.form = QFormLayout()
        self.form.addRow(tr("Polygons"), row(self.layer, self.field))
        self.form.addRow(tr("Class"), row(self.class_name, self.draw, self.undo))
        for widget in (self.map_view, self.status, row(self.name, self.save)):
            self.form.addRow(widget)

        self.layer.layerChanged.connect(self._use_layer)
        self.field.fieldChanged.connect(self._list_classes)
        self.draw.clicked.connect(self._take_tool)
        self._tool.drawn.connect(self._add)
        self._tool.given_up.connect(self.stop)
        self._tool.deactivated.connect(self._put_down)
        self._settling.timeout.connect(self._follow_edits)
        self._use_layer()

    def stop(self) -> None:
        self._loan.give_back()

    def shut_down(self) -> None:
        self._settling.timeout.disconnect()
        self.stop()
        self._canvas.scene().removeItem(self._band)

    def _use_layer(self) -> None:
        layer = self.layer.currentLayer()
        self.field.setLayer(layer)
        self.field.setVisible(layer is not None)
        self.undo.setEnabled(class_layers.is_drawn(layer))
        self.status.setText(tr("Draw a few small polygons for each class, or choose a layer and its class field."))
        if layer is not None:
            self.field.setField(class_layers.likely_field(layer))
            layer.layerModified.connect(self._edited)
            self._session.prepare(WarmJob())
        self._list_classes()

    def _edited(self) -> None:
        if self.sender() is self.layer.currentLayer():
            self._settling.start()

    def _colours(self) -> dict[str, str]:
        layer, field = self.layer.currentLayer(), self.field.currentField()
        return natural_colours(
            class_layers.classes_in(layer, field, MOST_OWN_CLASSES) if layer is not None and field else []
        )

    def _list_classes(self) -> None:
        typed, colours = self.class_name.currentText(), self._colours()
        self.class_name.clear()
        self.class_name.addItems(list(colours))
        self.class_name.setEditText(typed)
        if colours:
            class_layers.colour_polygons(self.layer.currentLayer(), colours)

    def _take_tool(self, on: bool) -> None:
        if on:
            self._loan.lend(self._tool)
        else:
            self.stop()

    def _put_down(self) -> None:
        self.draw.setChecked(False)
        self._band.setToGeometry(QgsGeometry(), None)

    def _add(self, polygon: QgsGeometry) -> None:
        self._band.setToGeometry(QgsGeometry(), None)
        name, crs = self.class_name.currentText().strip(), self._canvas.mapSettings().destinationCrs()
        with warning_of_problems():
            if not name:
                raise TerraDeltaError("Type the name of the class first, and then draw it.")
            if self.layer.currentLayer() is None:
                self.layer.setLayer(class_layers.new_polygon_layer(crs))
            class_layers.add_polygon(self.layer.currentLayer(), self.field.currentField(), name, polygon, crs)
            self._list_classes()

    def _undo(self) -> None:
        class_layers.remove_last_polygon(self.layer.currentLayer())

    def _follow_edits(self) -> None:
        if self._session.busy:
            self._settling.start()
        elif class_layers.has_draft() and self.map_view.isVisible():
            self._map_view()

    def _lesson(self) -> Lesson:
        if self.layer.currentLayer() is None:
            raise TerraDeltaError("Draw a few polygons for each class first.")
        examples = Examples.of_layer(self.layer.currentLayer(), self.field.currentField())
        lesson = Lesson(self._date(), examples, self._colours())
        return replace(lesson, web_pixel=self._web_pixel or self._screen_pixel())

    def _screen_pixel(self) -> float:
        return max(self._canvas.scale() * 0.0254 / self._canvas.mapSettings().outputDpi(), FINEST_WEB_PIXEL)

    def _map_view(self) -> None:
        with warning_of_problems():
            self._web_pixel = self._screen_pixel()
            lesson, labels = self._lesson(), class_layers.unused_file("draft", ".tif")
            view = lesson.view_of(self._canvas.extent(), self._canvas.mapSettings().destinationCrs())
            self._session.start(
                tr("learning your classes"),
                partial(lesson.draft, self._session.engine, view, labels),
                partial(self._show_draft, labels, lesson.colours, view),
            )

    def _show_draft(self, labels: Path, colours: dict[str, str], view: View, outcome: Outcome | None) -> None:
        if isinstance(outcome, Learned):
            in_order = natural_colours(list(outcome.polygons))
            in_order.update({name: colour for name, colour in colours.items() if name in in_order})
            class_layers.show_draft(labels, in_order, self.layer.currentLayer())
            said = [learned_text(outcome)]
            if not view.whole:
                said.append(tr("Only the view's middle is mapped."))
            if view.coarser > 1:
                said.append(tr("This wide view is mapped coarsely; zoom in to see what the saved model will give."))
            self.status.setText(" ".join([*said, tr("Draw a polygon where the map is wrong.")]))

    def _save(self) -> None:
        with warning_of_problems():
            name = self.name.text().strip()
            claim_name(name)
            work = partial(self._lesson().learn, self._session.engine, name)
            self._session.start(tr("learning your classes"), work, self._offer)

    def _offer(self, outcome: Outcome | None) -> None:
        if isinstance(outcome, Learned):
            self.stop()
            self.status.setText(tr("Saved {name}, and chose it as the model.", name=outcome.name))
            self.saved.emit(outcome.name)
