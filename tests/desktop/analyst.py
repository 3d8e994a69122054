"""Working the desktop as an analyst does."""

import json
import os
import time
from pathlib import Path

import numpy as np
from osgeo import gdal
from qgis.core import (
    QgsCoordinateTransform,
    QgsFeature,
    QgsGeometry,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEventLoop, QPoint, Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QLineEdit, QTextBrowser
from qgis.utils import iface, plugins

GIVEN = json.loads(os.environ["TERRADELTA_TEST"])
LEFT, RIGHT, PLAIN = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.KeyboardModifier.NoModifier
NONE = Qt.MouseButton.NoButton


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait_until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        pause(10)


def dock():
    return plugins["terradelta"].dock


def choices():
    """The page that sets a run up, which a finished run has turned away from."""
    if dock().tabs.currentIndex() == 2:
        dock().tabs.setCurrentIndex(0)
    return dock().choices


def results():
    dock().tabs.setCurrentIndex(2)
    return dock().results


def in_dialog(action):
    """Do something to the modal dialog that is about to open."""

    def when_open():
        dialog = QApplication.activeModalWidget()
        if dialog is None:
            QTimer.singleShot(20, when_open)
            return
        try:
            action(dialog)
        finally:
            dialog.close()

    QTimer.singleShot(20, when_open)


def save_as(button, path):
    def name_it(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    in_dialog(name_it)
    click(button)
    finish()


def pick(button, text):
    next(action for action in button.menu().actions() if text in action.text()).trigger()


def layers_by_name():
    return {node.name(): node.layer() for node in groups()[0].findLayers()}


def load(*paths):
    layers = [QgsRasterLayer(str(path), Path(path).stem) for path in paths]
    for layer in layers:
        QgsProject.instance().addMapLayer(layer)
    pause(50)
    iface.mapCanvas().zoomToFullExtent()
    return layers


def add_zones(image, name, columns, rows):
    """A hidden layer of zones that tile the image, in another CRS than its own."""
    zones = QgsVectorLayer("Polygon?crs=EPSG:4326&field=name:string&field=code:string", name, "memory")
    box, to_degrees = image.extent(), QgsCoordinateTransform(image.crs(), zones.crs(), QgsProject.instance())
    xs, ys = (
        np.linspace(box.xMinimum(), box.xMaximum(), columns + 1),
        np.linspace(box.yMinimum(), box.yMaximum(), rows + 1),
    )
    for number, (i, j) in enumerate(np.ndindex(columns, rows), 1):
        zone, shape = QgsFeature(zones.fields()), QgsGeometry.fromRect(QgsRectangle(xs[i], ys[j], xs[i + 1], ys[j + 1]))
        shape.transform(to_degrees)
        zone.setGeometry(shape)
        zone.setAttributes([f"Île {number}", f"0{number:02}"])
        zones.dataProvider().addFeatures([zone])
    QgsProject.instance().layerTreeRoot().addLayer(
        QgsProject.instance().addMapLayer(zones, False)
    ).setItemVisibilityChecked(False)
    return zones


def choose(combo, text):
    index = combo.findText(text, Qt.MatchFlag.MatchContains)
    assert index >= 0
    combo.setCurrentIndex(index)
    combo.activated.emit(index)


def outlook(containing="about"):
    try:
        wait_until(lambda: containing in choices().outlook.text())
    except AssertionError:
        raise AssertionError(f"the dock says: {choices().outlook.text()}") from None
    return choices().outlook.text()


def screen_point(layer, across, down):
    """Where a point at these fractions of a layer's extent is on the map."""
    box, canvas = layer.extent(), iface.mapCanvas()
    to_map = QgsCoordinateTransform(layer.crs(), canvas.mapSettings().destinationCrs(), QgsProject.instance())
    place = to_map.transform(box.xMinimum() + across * box.width(), box.yMaximum() - down * box.height())
    point = canvas.getCoordinateTransform().transform(place)
    return QPoint(round(point.x()), round(point.y()))


def drag_rectangle(layer, start, end):
    choose(choices().area.mode, "rectangle")
    viewport = iface.mapCanvas().viewport()
    QTest.mousePress(viewport, LEFT, PLAIN, screen_point(layer, *start))
    QTest.mouseMove(viewport, screen_point(layer, *end))
    QTest.mouseRelease(viewport, LEFT, PLAIN, screen_point(layer, *end))


def click_polygon(layer, corners):
    choose(choices().area.mode, "Draw a polygon")
    for corner in corners:
        QTest.mouseClick(iface.mapCanvas().viewport(), LEFT, PLAIN, screen_point(layer, *corner))
    QTest.mouseClick(iface.mapCanvas().viewport(), RIGHT, PLAIN, screen_point(layer, *corners[-1]))


def click(button):
    pause(1)
    assert button.isVisible()
    assert button.isEnabled()
    wait_until(button.height)  # which it lacks for a moment in a fold that has just opened
    QTest.mouseClick(button, LEFT)


def finish():
    wait_until(lambda: not dock().session.busy)


def detect():
    """Click the button, and return the new group's layers by name."""
    click(choices().start)
    finish()
    assert not message(), message()
    return layers_by_name()


def explain_at(layer, across, down):
    click(results().look.explain)
    QTest.mouseClick(iface.mapCanvas().viewport(), LEFT, PLAIN, screen_point(layer, across, down))
    finish()
    click(results().look.explain)
    return groups()[0].findLayers()[0]


def groups():
    return QgsProject.instance().layerTreeRoot().findGroups()


def run_folder(layers):
    return Path(layers["Mask"].source()).parent


def record(layers):
    return json.loads((run_folder(layers) / "run.json").read_text(encoding="utf-8"))


def message():
    """The text of the plugin's messages in the message bar."""
    ours = [item for item in iface.messageBar().items() if item.title() == "TerraDelta"]
    return " ".join(item.findChild(QTextBrowser).toPlainText() for item in ours)


def centres(changes, truth_path):
    """For each polygon: where it is, as fractions of the truth's extent, and whether that is a true change."""
    truth, values = QgsRasterLayer(str(truth_path)), gdal.Open(str(truth_path)).ReadAsArray()
    box, to_truth = truth.extent(), QgsCoordinateTransform(changes.crs(), truth.crs(), QgsProject.instance())
    points = [to_truth.transform(f.geometry().pointOnSurface().asPoint()) for f in changes.getFeatures()]
    places = np.array(
        [((p.x() - box.xMinimum()) / box.width(), (box.yMaximum() - p.y()) / box.height()) for p in points]
    )
    columns, rows = (places * values.shape[::-1]).astype(int).T
    return places, values[rows, columns] > 0


def screenshot(name, widget=None):
    """Kept only when TERRADELTA_SCREENSHOTS names a folder."""
    if folder := os.environ.get("TERRADELTA_SCREENSHOTS"):
        pause(600)
        wait_until(lambda: not iface.mapCanvas().isDrawing())
        (widget or iface.mainWindow()).grab().save(str(Path(folder, f"{name}.png")))
