"""Runs that change behind the dock's back, and jobs that outlast their project."""

import shutil
import time

import processing
from analyst import (
    add_zones,
    click,
    detect,
    dock,
    finish,
    groups,
    layers_by_name,
    message,
    outlook,
    record,
    results,
    run_folder,
    screenshot,
    wait_until,
)
from qgis.core import QgsProject
from qgis.PyQt.QtTest import QTest
from qgis.utils import iface

from terradelta.engine.job import TuneJob
from terradelta.engine.runs.run import Run
from terradelta.plugin.engine.client import processing_engine
from terradelta.plugin.task import Task


def count(layer):
    return len(list(layer.getFeatures()))


def marked(mask):
    block = mask.dataProvider().block(1, mask.extent(), mask.width(), mask.height())
    return bytes(block.data()).count(1)


def test_the_map_and_the_review_follow_what_processing_does_to_their_run(suburb, tmp_path):
    outlook()
    layers, project, screen = detect(), QgsProject.instance(), results().check.review
    run, changes = {"RUN": str(run_folder(layers))}, layers["Changes"]
    zones, copy = add_zones(suburb[1], "districts", 2, 1), project.addMapLayer(layers["Mask"].clone())
    processing.run("terradelta:summarize", {**run, "ZONES": zones, "OUTPUT": str(tmp_path / "zones.csv")})
    summed = time.time()
    changes.setSubsetString("fid < 3")
    click(results().check.start_review)
    assert count(screen.maps.canvases[1].layers()[1]) == len(screen.review) > 40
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
    given = {"BEFORE": suburb[0], "AFTER": suburb[1], "MODEL": "irmad", "OVERWRITE": True, "LOAD": False}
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


def test_the_dock_keeps_each_runs_state_apart_and_out_of_the_next_project(suburb, tmp_path):
    outlook()
    layers, project, page, screen = detect(), QgsProject.instance(), results(), results().check.review
    run, zones = run_folder(layers), add_zones(suburb[1], "districts", 2, 1)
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
