"""Runs that change behind the dock's back, and jobs that outlast their project."""

import shutil
import time

import numpy as np
import processing
import pytest
from analyst import (
    add_zones,
    click,
    detect,
    dock,
    finish,
    groups,
    layers_by_name,
    load,
    message,
    outlook,
    pause,
    record,
    results,
    run_folder,
    screenshot,
    wait_until,
)
from osgeo import gdal
from qgis.core import QgsProject
from qgis.PyQt.QtTest import QTest
from qgis.utils import iface

from terradelta.engine.job import TuneJob
from terradelta.engine.runs.run import Run
from terradelta.plugin.engine.client import processing_engine
from terradelta.plugin.task import Task
from terradelta.ui.run_follower import SETTLING_MS


def count(layer):
    return len(list(layer.getFeatures()))


def marked(mask):
    block = mask.dataProvider().block(1, mask.extent(), mask.width(), mask.height())
    return bytes(block.data()).count(1)


def test_the_map_and_the_review_follow_what_processing_does_to_their_run(street, tmp_path):
    outlook()
    layers, project, screen = detect(), QgsProject.instance(), results().check.review
    run, changes = {"RUN": str(run_folder(layers))}, layers["Changes"]
    zones, copy = add_zones(street[1], "districts", 2, 1), project.addMapLayer(layers["Mask"].clone())
    processing.run("terradelta:summarize", {**run, "ZONES": zones, "OUTPUT": str(tmp_path / "zones.csv")})
    summed = time.time()
    changes.setSubsetString("fid < 3")
    click(results().check.start_review)
    assert count(screen.maps.canvases[1].layers()[1]) == len(screen.review) > 5
    changes.setSubsetString("")
    wait_until(lambda: int(time.time()) > summed)
    assert "By zone" in layers_by_name()

    before = marked(copy)
    processing_engine().run(TuneJob(run["RUN"], 0.97, 100), Task("tuning", None))
    QTest.keyClicks(screen, "r")
    assert ("Another job" in message(), count(layers_by_name()["Verdicts"])) == (True, 0)
    assert count(changes) == len(screen.review) == record(layers)["result"]["changes"]
    assert marked(copy) == marked(layers["Mask"]) < before
    assert (results().tune.threshold.value(), "By zone (outdated)" in layers_by_name()) == (97, True)

    QTest.keyClicks(screen, "r")
    changes.startEditing()
    given = {"BEFORE": street[0], "AFTER": street[1], "MODEL": "irmad", "OVERWRITE": True, "LOAD": False}
    processing.run("terradelta:detect", {**run, **given})
    wait_until(lambda: "will not reach the run" in message())
    found = record(layers)["result"]["changes"]
    assert count(screen.maps.canvases[1].layers()[1]) == len(screen.review) == found
    changes.rollBack()
    wait_until(lambda: changes.featureCount() == found)
    assert (changes.renderer().type(), "By zone (outdated)" in layers_by_name()) == ("singleSymbol", False)
    QTest.keyClicks(screen, "aa")
    assert count(layers_by_name()["Verdicts"]) == 2
    screenshot("followed")


def test_the_dock_keeps_each_runs_state_apart_and_out_of_the_next_project(street, tmp_path):
    outlook()
    layers, project, page, screen = detect(), QgsProject.instance(), results(), results().check.review
    run, zones = run_folder(layers), add_zones(street[1], "districts", 2, 1)
    project.removeMapLayer(layers["Changes"])
    click(page.check.start_review)
    screen.note.setText("a barn")
    page.tune.threshold.setValue(80)
    wait_until(lambda: not screen.accept.isEnabled())
    finish()
    assert screen.accept.isEnabled()
    screen.note.setText("a shed")
    dock().session.start("waiting", lambda task: None)
    assert [row["note"] for row in layers_by_name()["Verdicts"].getFeatures()] == ["a barn", "a shed"]
    finish()

    processing.run("terradelta:summarize", {"RUN": str(run), "ZONES": zones, "OUTPUT": str(tmp_path / "zones.csv")})
    layers = layers_by_name()
    page.picker.open_run(shutil.copytree(run, tmp_path / "other"))
    assert page.picker.combo.itemText(0) != page.picker.combo.itemText(1)
    layers["Changes"].startEditing()
    layers["Changes"].deleteFeature(1)
    assert layers["Changes"].commitChanges()
    assert layers["By zone"].name() == "By zone (outdated)"

    started = []
    dock().session.start("ending", lambda task: started.append(True) or time.sleep(0.3) or Run.open(run).outcome())
    wait_until(lambda: started)
    iface.newProject(False)
    finish()
    assert groups() == []


@pytest.fixture
def felled(tmp_path):
    """A strip of woodland that is two tiles long, of which 16 ha are cleared."""
    random = np.random.default_rng(0)
    for name in ("2023-07-01.tif", "2024-07-01.tif"):
        file = gdal.GetDriverByName("GTiff").Create(str(tmp_path / name), 600, 80, 4, gdal.GDT_Float32)
        file.SetProjection("EPSG:32633")
        file.SetGeoTransform((500_000, 10, 0, 5_000_000, 0, -10))
        bands = {"blue": (0.03, 0.1), "green": (0.05, 0.14), "red": (0.03, 0.18), "nir": (0.35, 0.24)}
        for number, (band, (wood, soil)) in enumerate(bands.items(), 1):
            values = np.full((80, 600), wood)
            values[20:60, 40:80] = soil if "2024" in name else wood
            file.GetRasterBand(number).SetDescription(band)
            file.GetRasterBand(number).WriteArray(values * random.normal(1, 0.03, values.shape))
        del file
    return load(tmp_path / "2023-07-01.tif", tmp_path / "2024-07-01.tif")


@pytest.mark.parametrize("tuner", ["dock", "another job"])
def test_land_cover_joins_the_map_when_tuning_first_gives_changes_to_label(felled, tmp_path, tuner):
    run, page = str(tmp_path / "run"), results()
    given = {"BEFORE": felled[0], "AFTER": felled[1], "FIND": ["vegetation"], "MIN_AREA": 1e6}
    processing.run("terradelta:detect", {**given, "RUN": run})
    wait_until(lambda: page.picker.run)
    QgsProject.instance().removeMapLayer(layers_by_name()["Mask"])
    add_zones(felled[1], "districts", 2, 1)
    processing.run("terradelta:summarize", {"RUN": run, "ZONES": "districts", "OUTPUT": str(tmp_path / "zones.csv")})
    assert list(layers_by_name()) == ["Changes", "By zone", "Change in NDVI", "Probability"]
    pause(SETTLING_MS + 50)

    if tuner == "dock":
        page.tune.min_area.setValue(0)
    else:
        processing_engine().run(TuneJob(run, min_area=1), Task("tuning", None))
    wait_until(lambda: page.look.transitions.isVisible() and "New threshold" not in layers_by_name(), 120)
    assert list(layers_by_name())[2:] == ["Change in NDVI", "Probability", "Land cover after", "Land cover before"]
