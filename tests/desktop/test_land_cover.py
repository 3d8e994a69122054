import json
from pathlib import Path

import numpy as np
import processing
import pytest
from analyst import (
    LEFT,
    PLAIN,
    RIGHT,
    choices,
    choose,
    click,
    dock,
    finish,
    in_dialog,
    load,
    message,
    outlook,
    pause,
    pick,
    results,
    screen_point,
    screenshot,
    wait_until,
)
from osgeo import gdal
from qgis.core import QgsEditorWidgetSetup, QgsGeometry, QgsProject, QgsRectangle, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDialog
from qgis.utils import iface

from terradelta.models.catalog import find_model
from terradelta.models.library import delete_model
from terradelta.plugin.choices import lesson
from terradelta.plugin.runs import class_layers

STRIPES = {"forest": (30, 80, 35), "water": (30, 60, 130), "crops": (190, 170, 90), "green water": (35, 85, 55)}


@pytest.fixture
def stripes(tmp_path):
    """Four from west to east. The last is water that looks like the forest."""
    colours = np.repeat(list(STRIPES.values()), 48, axis=0).T[:, None]
    file = gdal.GetDriverByName("GTiff").Create(str(tmp_path / "stripes.tif"), 192, 128, 3)
    file.SetGeoTransform((5e5, 2, 0, 4e6, 0, -2))
    file.SetProjection("EPSG:32614")
    file.WriteArray((colours + np.random.default_rng(0).integers(0, 20, (3, 128, 192))).astype(np.uint8))
    file = None
    return load(tmp_path / "stripes.tif")[0]


def draw(image, name, stripe, down):
    choices().own_classes.class_name.setEditText(name)
    left = stripe / 4 + 0.08
    for corner in ((left, down), (left + 0.08, down), (left + 0.08, down + 0.1), (left, down + 0.1)):
        QTest.mouseClick(iface.mapCanvas().viewport(), LEFT, PLAIN, screen_point(image, *corner))
    QTest.mouseClick(iface.mapCanvas().viewport(), RIGHT, PLAIN, screen_point(image, left, down))


def drafts():
    return [layer.source() for layer in QgsProject.instance().mapLayersByName("Your classes (draft)")]


def share_right():
    (draft,) = drafts()
    return (gdal.Open(draft).ReadAsArray() == np.repeat([1, 2, 3, 2], 48)).mean()


def test_teach_correct_save_classify_and_measure(stripes, monkeypatch):
    dock().tabs.setCurrentIndex(1)
    panel = choices().own_classes
    choices().after.layer.setLayer(stripes)
    outlook("Teach it your own classes")
    choices().own_fold.setCollapsed(False)
    pause(200)  # for the panel to be laid out
    click(panel.draw)
    assert panel.draw.isChecked()
    for stripe, name in enumerate(("forest", "water", "crops")):
        draw(stripes, name, stripe, 0.2)
        draw(stripes, name, stripe, 0.7)
    draw(stripes, "a slip", 0, 0.45)
    click(panel.undo)
    click(panel.map_view)
    finish()
    assert "3 classes from 6 polygons" in panel.status.text(), message()
    first, before = drafts(), share_right()

    draw(stripes, "water", 3, 0.45)
    wait_until(lambda: drafts() != first)
    assert share_right() > max(before + 0.1, 0.85)
    assert not Path(first[0]).exists()
    screenshot("own-classes")

    monkeypatch.setattr(lesson, "FINE_PIXELS", 7000)
    monkeypatch.setattr(lesson, "COARSE_PIXELS", 7000)
    click(panel.map_view)
    finish()
    assert "mapped coarsely" in panel.status.text(), message()
    assert gdal.Open(*drafts()).ReadAsArray().shape == (64, 96)

    polygons = panel.layer.currentLayer()
    panel.name.setText("my-stripes")
    click(panel.save)
    finish()
    assert choices().model.picked == "my-stripes"
    click(choices().start)
    finish()
    check = results().check

    def against_polygons(dialog):
        dialog.reference.setLayer(polygons)
        screenshot("cover-reference", dialog)
        dialog.accept()

    in_dialog(against_polygons)
    pick(check.measure, "reference")
    finish()
    assert "Overall accuracy: 100.0 %" in check.accuracy.text(), message()
    (tables,) = [dialog for dialog in check.findChildren(QDialog) if dialog.isVisible()]
    assert [table.rowCount() for table in tables.tables] == [3, 3]
    screenshot("cover-accuracy", tables)
    tables.close()

    in_dialog(lambda dialog: (dialog.setIntValue(12), dialog.accept()))
    pick(check.measure, "sample")
    finish()
    screenshot("cover-sample")
    review = check.review.review
    while item := review.item():
        stripe = int((item.geometry.asPoint().x() - 5e5) // 96)
        QTest.keyClick(check.review, (Qt.Key.Key_1, Qt.Key.Key_2, Qt.Key.Key_3, Qt.Key.Key_2)[stripe])
    assert f"from {len(review)} points" in check.accuracy.text()
    check.review.close()

    dock().tabs.setCurrentIndex(0)
    choose(choices().settings.labeller, "my-stripes")
    assert choices().settings.values()["labeller"] == "my-stripes"
    delete_model(find_model("my-stripes"))
    choices().settings.labeller.list_models()

    learned = processing.run(
        "terradelta:learn", {"IMAGE": stripes, "POLYGONS": polygons, "FIELD": "class", "NAME": "b"}
    )
    run = processing.run("terradelta:classify", {"IMAGE": stripes, "MODEL": learned["MODEL"], "LOAD": False})["RUN"]
    given = {"RUN": run, "REFERENCE": polygons, "FIELD": "class", "SAME": ["forest", "forest", "forest", "crops"]}
    assert processing.run("terradelta:assesscover", given)["OVERALL"] == 100
    assert list(json.loads(Path(run, "accuracy.json").read_text())["classes"]) == ["forest + crops", "water"]
    delete_model(find_model("b"))


@pytest.mark.parametrize("shown", [[{"Forest": "1"}, {"Water": "2"}], {"Forest": 1, "Water": 2}])
def test_points_whose_codes_a_value_map_names(stripes, shown):
    points = QgsVectorLayer("Point?crs=EPSG:32614&field=code:integer", "survey", "memory")
    points.setEditorWidgetSetup(0, QgsEditorWidgetSetup("ValueMap", {"map": shown}))
    QgsProject.instance().addMapLayer(points)
    for name, west in (("forest", 5e5), ("Water", 5e5 + 96), ("3", 5e5 + 192)):
        square = QgsGeometry.fromRect(QgsRectangle(west + 20, 4e6 - 60, west + 60, 4e6 - 20))
        class_layers.add_polygon(points, "code", name, square, points.crs())
    assert [feature["code"] for feature in points.getFeatures()] == [1, 2, 3]

    panel = choices().own_classes
    panel.layer.setLayer(points)
    assert [panel.class_name.itemText(index) for index in range(3)] == ["3", "Forest", "Water"]
    processing.run("terradelta:learn", {"IMAGE": stripes, "POLYGONS": points, "FIELD": "code", "NAME": "survey"})
    assert list(find_model("survey").card.classes) == ["Forest", "Water", "3"]
    delete_model(find_model("survey"))
