"""What the analyst changes in QGIS, on the results or on the layers that go in."""

import csv

import processing
import pytest
from analyst import (
    click,
    detect,
    dock,
    finish,
    groups,
    in_dialog,
    layers_by_name,
    message,
    outlook,
    pause,
    pick,
    results,
    run_folder,
    screenshot,
    wait_until,
)
from qgis.core import (
    QgsFeature,
    QgsField,
    QgsGeometry,
    QgsProcessingException,
    QgsProject,
    QgsRasterLayer,
    QgsRasterRange,
    QgsRasterTransparency,
    QgsRenderContext,
    QgsSingleBandGrayRenderer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QVariant
from qgis.PyQt.QtTest import QTest

from terradelta.engine.job import Blank
from terradelta.errors import TerraDeltaError
from terradelta.plugin.choices.nodata import nodata_of
from terradelta.plugin.choices.truth import Truth
from terradelta.plugin.runs.class_layers import add_polygon, likely_field


def test_hand_edits_reach_the_review_the_totals_and_the_export(street, tmp_path):
    outlook()
    layers = detect()
    changes, run = layers["Changes"], {"RUN": str(run_folder(layers))}
    click(results().check.start_review)
    screen, count = results().check.review, changes.featureCount()

    changes.startEditing()
    changes.addAttribute(QgsField("note", QVariant.String))
    changes.deleteFeatures([row.id() for row in sorted(changes.getFeatures(), key=lambda row: -row["area_m2"])[:3]])
    drawn = QgsFeature(changes.fields())
    drawn.setGeometry(QgsGeometry.fromRect(changes.extent().scaled(0.02)))
    drawn["note"] = "visited"
    changes.addFeature(drawn)
    renderer, context = changes.renderer().clone(), QgsRenderContext()
    renderer.startRender(context, changes.fields())
    assert renderer.willRenderFeature(drawn, context)
    renderer.stopRender(context)
    click(results().export.package)
    assert "unsaved edits" in message()

    assert changes.commitChanges()
    pause(100)
    assert f"{count - 2} changes" in results().tally.text()
    QTest.keyClicks(screen, "a")
    assert f"2 of {count - 2}" in screen.about.text()
    screenshot("edited")
    screen.close()
    processing.run("terradelta:report", {**run, "OUTPUT": str(tmp_path / "report.html")})
    processing.run("terradelta:export", {**run, "OUTPUT": str(tmp_path / "changes.csv")})
    with (tmp_path / "changes.csv").open(encoding="utf-8-sig") as file:
        *others, last = csv.DictReader(file)
    assert (len(others), last["kind"], last["note_2"]) == (count - 3, "other", "visited")

    processing.run("terradelta:assess", {**run, "REFERENCE": layers["Mask"]})
    assert "Errors" in layers_by_name()
    results().tune.threshold.setValue(70)
    wait_until(lambda: "that you edited" in message())
    finish()
    assert "Errors" not in layers_by_name()


def test_a_project_that_is_saved_while_tuning_or_sampling_reopens_as_it_was(street, tmp_path):
    def looks():
        return {node.name(): (node.layer().source(), node.isVisible()) for node in groups()[0].findLayers()}

    outlook()
    detect()["Changes"].setSubsetString("area_m2 > 5")
    project, before, sliders = QgsProject.instance(), looks(), results().tune
    sliders.threshold.setValue(71)
    project.write(str(tmp_path / "previewing.qgs"))
    dock().session.started.connect(save := lambda: project.write(str(tmp_path / "tuning.qgs")))
    wait_until((tmp_path / "tuning.qgs").exists)
    dock().session.started.disconnect(save)
    finish()
    for value in (72, 71):
        sliders.threshold.setValue(value)
    wait_until(lambda: dock().session.busy or looks() == before)
    assert not dock().session.busy

    in_dialog(lambda dialog: dialog.accept())
    pick(results().check.measure, "sample")
    finish()
    project.write(str(tmp_path / "sampling.qgs"))
    (run_folder(layers_by_name()) / "sample.gpkg").unlink()
    QTest.keyClicks(results().check.review, "aa")
    assert ("sample was closed" in message(), results().check.review.isVisible(), looks()) == (True, False, before)
    assert not list(run_folder(layers_by_name()).glob("sample*"))
    for name in ("previewing", "tuning", "sampling"):
        project.read(str(tmp_path / f"{name}.qgs"))
        assert looks() == before
        assert layers_by_name()["Changes"].featureCount() > 0


def test_what_the_engine_cannot_see_of_a_layer_is_refused(suburb):
    dates = [QgsRasterLayer(suburb[0].source(), f"band {band}") for band in (1, 2)]
    for band, layer in enumerate(dates, 1):
        layer.setRenderer(QgsSingleBandGrayRenderer(layer.dataProvider(), band))
    with pytest.raises(QgsProcessingException, match="bands of one file"):
        processing.run("terradelta:detect", {"BEFORE": dates[0], "AFTER": dates[1]})
    dates[0].dataProvider().setUserNoDataValue(1, [QgsRasterRange(9, 9)])
    with pytest.raises(TerraDeltaError, match="not in its file"):
        Truth.of(dates[0], None)


def test_transparent_colours_and_ranges_of_nodata_reach_the_engine(suburb):
    layer, listed = QgsRasterLayer(suburb[0].source(), "orthophoto"), QgsRasterTransparency()
    listed.initializeTransparentPixelList(255, 0, 255)
    layer.renderer().setRasterTransparency(listed)
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(9, 9), QgsRasterRange(250, float("nan"))])
    assert nodata_of(layer) == [9, Blank([250], [1e38]), Blank([255, 0, 255], [255, 0, 255], [1, 2, 3])]


def test_the_class_field_is_the_one_so_named_and_must_be_able_to_hold_a_class():
    layer = QgsVectorLayer(
        "Polygon?crs=EPSG:32614&field=name:string&field=subclass_id:int&field=Label:string", "", "memory"
    )
    assert likely_field(layer) == "Label"
    layer.addExpressionField("'water'", QgsField("computed", QVariant.String))
    square = QgsGeometry.fromWkt("POLYGON ((0 0, 1 0, 1 1, 0 0))")
    for field in ("computed", "subclass_id"):
        with pytest.raises(TerraDeltaError, match="cannot hold"):
            add_polygon(layer, field, "water", square, layer.crs())
    add_polygon(layer, "Label", "水", square, layer.crs())
    assert [feature["Label"] for feature in layer.getFeatures()] == ["水"]
