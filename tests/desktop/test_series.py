"""More dates."""

from itertools import product

import numpy as np
import processing
import pytest
from analyst import (
    LEFT,
    PLAIN,
    choices,
    choose,
    click,
    detect,
    finish,
    groups,
    in_dialog,
    layers_by_name,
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
from qgis.core import QgsFillSymbol, QgsProject, QgsTemporalNavigationObject
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDockWidget
from qgis.utils import iface

from terradelta.engine.runs.run import Run
from terradelta.plugin.choices.dates import DateChoice
from terradelta.plugin.runs.imagery import date_layers

YEARS = range(2018, 2023)


@pytest.fixture
def years(tmp_path):
    """A forest in which one more strip is cleared each year."""
    rng, paths = np.random.default_rng(0), []
    texture = 1 + 0.1 * rng.normal(size=(96, 96))
    for count, year in enumerate(YEARS):
        values = np.array([300, 550, 350, 3200])[:, None, None] * texture + rng.normal(0, 10, (4, 96, 96))
        values[:, 30:60, 10 : 10 + 12 * count] += np.array([600, 650, 1150, -1100])[:, None, None]
        paths.append(tmp_path / f"forest_{year}-07-01.tif")
        file = gdal.GetDriverByName("GTiff").Create(str(paths[-1]), 96, 96, 4, gdal.GDT_UInt16)
        file.SetGeoTransform((575000, 10, 0, 3275000, 0, -10))
        file.SetProjection("EPSG:32614")
        for number, name in enumerate(("blue", "green", "red", "nir"), 1):
            file.GetRasterBand(number).WriteArray(values[number - 1])
            file.GetRasterBand(number).SetDescription(name)
        file = None
    return paths


def test_more_dates_give_a_dated_map_that_plays_and_grows(years):
    def tick_all(dialog):
        click(dialog.all)
        dialog.accept()

    layers = load(*years[:-1])
    in_dialog(tick_all)
    click(choices().more_dates)
    wait_until(lambda: "(4)" in choices().more_dates.text())
    choose(choices().question.combo, "Vegetation")
    outlook()
    screenshot("more-dates")
    changes = detect()["Changes"]
    assert sorted(change["first_seen"] for change in changes.getFeatures()) == [f"{y}-07-01" for y in YEARS[1:-1]]
    assert (changes.renderer().classAttribute(), changes.temporalProperties().isActive()) == ("first_seen", True)

    load(years[-1])
    series = results().series
    on_map = layers_by_name()
    changes.startEditing()
    in_dialog(tick_all)
    click(series.add)
    wait_until(lambda: "being edited" in message())
    assert layers_by_name() == on_map
    changes.rollBack()

    on_map["Probability"].setName("My own name")
    on_map["Probability"].setOpacity(0.25)
    names = list(layers_by_name())
    away = years[0].rename(years[0].with_suffix(".away"))
    iface.messageBar().clearWidgets()
    in_dialog(tick_all)
    click(series.add)
    wait_until(lambda: years[0].stem in message())
    away.rename(years[0])
    assert list(layers_by_name()) == names
    assert layers_by_name()["My own name"].opacity() == 0.25

    changes.renderer().updateCategorySymbol(0, QgsFillSymbol.createSimple({"color": "#123456"}))
    changes.startEditing()
    changes.deleteFeature(1)
    assert changes.commitChanges()
    pause(10)
    in_dialog(lambda dialog: dialog.accept())
    pick(results().check.measure, "sample")
    finish()
    click(series.play)
    in_dialog(tick_all)
    click(series.add)
    wait_until(lambda: "New since the last review: 1" in results().summary.text())
    assert not iface.mapCanvas().mapSettings().isTemporal()
    wait_until(lambda: groups()[0].name().endswith(years[-1].stem))
    assert "that you edited" in message()
    assert "sample was closed" in message()
    assert list(layers_by_name()) == names
    looks = [category.symbol().color().name() for category in changes.renderer().categories()]
    assert changes.featureCount() == len(set(looks)) == 4
    assert looks[0] == "#123456"
    iface.messageBar().clearWidgets()

    iface.mapCanvas().setExtent(layers[0].extent())
    click(series.history)
    QTest.mouseClick(iface.mapCanvas().viewport(), LEFT, PLAIN, screen_point(layers[0], 0.3, 0.45))
    finish()
    assert series.dialog.isVisible()
    screenshot("history", series.dialog)

    controller = iface.mapCanvas().temporalController()
    click(series.play)
    try:
        controller.pause()
        assert controller.totalFrameCount() == len(YEARS)
        controller.setCurrentFrameNumber(2)
        pause(300)
        screenshot("playing")
    finally:
        controller.setNavigationMode(QgsTemporalNavigationObject.NavigationMode.NavigationOff)
        iface.mainWindow().findChild(QDockWidget, "Temporal Controller").hide()


def test_files_that_arrive_together_give_their_first_and_last_dates_whose_settings_serve_the_rest(years):
    layers, page = load(*years[:3]), choices()
    assert [date.imagery for date in page.dates] == layers[::2]
    page.more_dates.set_imagery(layers)
    for date, shared in zip(page.dates, (None, "naip")):
        date.names.combo.setEditText("naip")
        QTest.keyClick(date.names.combo.lineEdit(), Qt.Key.Key_Return)
        assert page.more_dates.choices([date.choice() for date in page.dates])[0].image.bands == shared


def test_processing_dates_changes_and_the_map_gains_its_new_date(years, tmp_path):
    given = {"IMAGES": list(map(str, years[:3])), "FIND": ["vegetation"], "RUN": str(tmp_path / "run")}
    made = processing.run("terradelta:monitor", given)
    assert (made["COUNT"], made["WHEN"]) == (2, str(tmp_path / "run" / "when.tif"))
    QgsProject.instance().write(str(tmp_path / "project.qgs"))
    processing.run("terradelta:monitor", {"IMAGES": [str(years[3])], "RUN": made["RUN"], "LOAD": False})
    wait_until(lambda: layers_by_name()["Changes"].featureCount() == 3)
    QgsProject.instance().read(str(tmp_path / "project.qgs"))
    wait_until(lambda: len(layers_by_name()["Changes"].renderer().categories()) == 3)


def test_default_colours_give_way_to_true_colour_and_chosen_ones_stay(years, tmp_path):
    before, after = load(*years[:2])
    given = {"BEFORE": before, "AFTER": after, "FIND": ["vegetation"], "RUN": str(tmp_path / "run"), "LOAD": False}
    processing.run("terradelta:detect", {**given, "LABELS": False})
    after.renderer().setRedBand(4)
    assert [layer.renderer().redBand() for (layer,) in date_layers(Run.open(tmp_path / "run"))] == [3, 4]


def test_an_export_in_parts_is_one_image_once_several_of_them_are_in_the_project(years, tmp_path):
    parts = [str(path.with_stem(f"{path.stem}-{0:010}-{left:010}")) for path in years[:2] for left in (0, 48)]
    for part, (path, left) in zip(parts, product(years, (0, 48))):
        gdal.Translate(part, str(path), srcWin=[left, 0, 48, 96])
    alone, *_ = load(parts[0])
    assert DateChoice.of(alone, None, None, None).image.path == parts[0]
    load(*parts[1:])
    before, after = (date.imagery for date in choices().dates)
    given = {"BEFORE": before, "AFTER": after, "FIND": ["vegetation"], "LABELS": False, "LOAD": False}
    run = Run.open(processing.run("terradelta:detect", {**given, "RUN": str(tmp_path / "run")})["RUN"])
    assert [(layer.name(), layer.width()) for (layer,) in date_layers(run)] == [(path.stem, 96) for path in years[:2]]


def test_both_tiles_of_a_series_are_shown_for_review(years, tmp_path):
    tiles = [str(path.with_stem(f"{path.stem}_{left}")) for path in years[:3] for left in (0, 48)]
    for tile, (path, left) in zip(tiles, product(years, (0, 48))):
        gdal.Translate(tile, str(path), srcWin=[left, 0, 48, 96])
    given = {"IMAGES": tiles, "FIND": ["vegetation"], "RUN": str(tmp_path / "run"), "LOAD": False}
    dates = date_layers(run := Run.open(processing.run("terradelta:monitor", given)["RUN"]))
    assert run.plan.questions == ["vegetation"]
    assert [{layer.source() for layer in date} for date in dates] == [set(tiles[:2]), set(tiles[-2:])]
