import shutil
import sys
from pathlib import Path

import pytest
from analyst import (
    GIVEN,
    centres,
    choices,
    choose,
    click,
    detect,
    dock,
    drag_rectangle,
    finish,
    groups,
    load,
    message,
    outlook,
    pause,
    record,
    results,
    run_folder,
    save_as,
    screenshot,
    wait_until,
)
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QScrollArea
from qgis.utils import iface

from terradelta.engine.kinds import COLOURS

TRUTH = GIVEN["suburb"][2]


def polygon_layer(name, *shapes):
    layer = QgsVectorLayer("CurvePolygonZ?crs=EPSG:32614", name, "memory")
    for shape in shapes:
        feature = QgsFeature()
        feature.setGeometry(QgsGeometry.fromWkt(shape))
        layer.dataProvider().addFeature(feature)
    return QgsProject.instance().addMapLayer(layer)


def test_draw_detect_and_export(suburb, tmp_path):
    assert [date.layer.currentLayer() for date in choices().dates] == suburb
    assert outlook().startswith("26.2 ha · 0.5 m pixels")
    tool = iface.mapCanvas().mapTool()
    drag_rectangle(suburb[1], (0.4, 0.2), (0.95, 0.56))
    assert iface.mapCanvas().mapTool() is tool
    outlook("5.2 ha")
    layers = detect()

    assert list(layers) == ["Changes", "Mask", "Probability"]
    assert groups()[0].name() == "Changes: synthetic_before → synthetic_after"
    assert Path(QgsApplication.qgisSettingsDirPath()) in run_folder(layers).parents
    places, true = centres(layers["Changes"], TRUTH)
    assert (len(true), true.sum()) == pytest.approx((24, 24), abs=2)
    assert ((places > (0.4, 0.2)) & (places < (0.95, 0.56))).all()
    assert not {"torch", "rasterio"} & set(sys.modules)

    save_as(dock().results.export.package, tmp_path / "<b>new houses")
    package = tmp_path / "<b>new houses.gpkg"
    assert str(package) in message()
    exported = QgsVectorLayer(f"{package}|layername=changes")
    assert exported.featureCount() == len(true)
    assert exported.renderer().categories()[0].symbol().color().name() == COLOURS["built"]
    mask = QgsRasterLayer(f"GPKG:{package}:mask")
    assert mask.isValid()
    assert mask.renderer().type() == "paletted" or Qgis.QGIS_VERSION_INT < 32600  # which first read raster styles


def test_the_current_view_when_the_map_is_rotated_and_in_another_crs(suburb):
    canvas = iface.mapCanvas()
    canvas.setDestinationCrs(QgsCoordinateReferenceSystem("EPSG:3857"))
    canvas.zoomToFullExtent()
    canvas.zoomByFactor(0.4)
    canvas.setRotation(30)
    choose(choices().area.mode, "view")
    try:
        places, true = centres(detect()["Changes"], TRUTH)
    finally:
        canvas.setRotation(0)
    assert true.mean() > 0.9
    assert abs(places - 0.5).max() < 0.35


def test_selected_features_of_a_layer_with_curves_and_heights(suburb):
    circle = "CURVEPOLYGON Z (CIRCULARSTRING Z (575300 3274900 5, 575460 3274900 5, 575300 3274900 5))"
    layer = polygon_layer("plots", circle, QgsRectangle(575300, 3274500, 575500, 3274600).asWktPolygon())
    choose(choices().area.mode, "layer")
    outlook("4.0 ha")
    choices().area.selected_only.setChecked(True)
    click(choices().start)
    assert "Nothing is selected in plots" in message()
    iface.messageBar().clearWidgets()
    layer.selectByIds([1])
    outlook("2.0 ha")
    places, _ = centres(detect()["Changes"], TRUTH)
    choices().area.selected_only.setChecked(False)
    assert places[:, 1].max() < 0.36


def test_what_the_layer_knows_and_the_analyst_corrects_reaches_the_engine(tmp_path):
    before, after, _ = GIVEN["suburb"]
    gdal.Translate(str(tmp_path / "2019.tif"), before, bandList=[3, 2, 1], outputSRS="EPSG:32633")
    first, _ = load(tmp_path / "2019.tif", after)
    outlook("do not overlap")
    first.renderer().setRedBand(3)
    first.renderer().setBlueBand(1)
    first.setCrs(QgsCoordinateReferenceSystem("EPSG:32614"))
    outlook()
    assert [combo.currentText() for combo in choices().before.bands] == ["3 red", "2 green", "1 blue"]
    assert not choices().before.thumbnail.pixmap().isNull()

    choose(choices().after.bands[0], "2")
    choices().after.mask.setLayer(polygon_layer("cloud", QgsRectangle(575000, 3274744, 575512, 3275000).asWktPolygon()))
    for fold in choices().folds:
        fold.setCollapsed(False)
    made = record(detect())
    screenshot("unfolded")
    for fold in choices().folds:
        fold.setCollapsed(True)
    assert [[band["index"] for band in made[date]["bands"]] for date in ("before", "after")] == [[3, 2, 1], [2, 2, 3]]
    assert "50% of the area was not observed" in dock().results.summary.text()


def test_the_model_that_fits_is_preselected_and_another_is_refused(sample):
    folder = sample("oscd_montpellier")
    load(next((folder / "after").glob("*B04.tif")))
    choices().before.use_product(str(folder / "before"))
    choose(choices().after.layer, "B04")
    assert "10 m pixels" in outlook()
    assert choices().model.combo.currentData() == "ldgnet-sentinel2"
    assert "no commercial use" in choices().model.about.text()
    choose(choices().model.combo, "Buildings")
    outlook("use ldgnet-sentinel2")
    click(choices().start)
    finish()
    assert "use ldgnet-sentinel2" in message()
    screenshot("refused")


def test_plain_pictures_line_up_with_their_results(tmp_path):
    for path in map(Path, GIVEN["suburb"]):
        gdal.Translate(str(tmp_path / f"{path.stem}.png"), str(path))
        (tmp_path / f"{path.stem}.png.aux.xml").unlink()
    _, after = load(tmp_path / "synthetic_before.png", tmp_path / "synthetic_after.png")
    drag_rectangle(after, (0.4, 0.2), (0.95, 0.56))
    assert "pixels" in outlook()
    iface.messageBar().clearWidgets()
    layers = detect()
    assert centres(layers["Changes"], tmp_path / "synthetic_truth.png")[1].sum() == pytest.approx(24, abs=2)
    assert after.extent().contains(layers["Mask"].extent())


def test_runs_live_beside_a_saved_project_and_never_replace_each_other(street, tmp_path):
    QgsProject.instance().write(str(tmp_path / "project.qgz"))
    first, second = run_folder(detect()), run_folder(detect())
    assert first.parent == second.parent == tmp_path / "terradelta-runs"
    assert first != second
    assert groups()[0].name().endswith("(2)")
    QgsProject.instance().write()
    assert QgsProject.instance().read(str(tmp_path / "project.qgz"))
    wait_until(results().export.package.isVisible)


@pytest.mark.parametrize("fault", ["removed layer", "truncated file", "unwritable folder"])
def test_a_fault_reaches_the_message_bar_and_the_next_run_works(street, tmp_path, fault):
    if fault == "removed layer":
        load(TRUTH)
        QgsProject.instance().removeMapLayer(street[0])
    elif fault == "truncated file":
        copy = Path(shutil.copy(GIVEN["street"][0], tmp_path))
        choices().before.layer.setLayer(load(copy)[0])
        copy.write_bytes(copy.read_bytes()[: copy.stat().st_size // 2])
    else:
        QgsProject.instance().write(str(tmp_path / "project.qgz"))
        (tmp_path / "terradelta-runs").touch()
    click(choices().start)
    finish()
    expected = {
        "removed layer": "Choose the “Before”",
        "truncated file": "it is cut short",
        "unwritable folder": "be written",
    }
    assert expected[fault] in message()
    assert not groups()

    iface.messageBar().clearWidgets()
    (tmp_path / "terradelta-runs").unlink(missing_ok=True)
    choices().before.layer.setLayer(load(GIVEN["street"][0])[0])
    assert detect()["Changes"].featureCount() > 5


def test_a_large_font_clips_nothing():
    scroller = dock().findChild(QScrollArea)
    dock().setStyleSheet("* { font-size: 13pt }")
    try:
        pause(50)
        wait_until(lambda: scroller.widget().width() == scroller.viewport().width() > 340, 5)
    finally:
        dock().setStyleSheet("")
        pause(50)
        iface.mainWindow().resizeDocks([dock()], [340], Qt.Orientation.Horizontal)
