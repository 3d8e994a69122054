import os
import signal
import sys

import pytest
from analyst import (
    GIVEN,
    choices,
    click,
    detect,
    dock,
    finish,
    groups,
    load,
    message,
    outlook,
    pause,
    record,
    screenshot,
    wait_until,
)
from qgis import utils
from qgis.core import QgsApplication, QgsProject, QgsSettings
from qgis.utils import iface


def live_layers():
    return QgsProject.instance().mapLayersByName("Changes so far (unfinished)")


def start_large_run(percent=15):
    click(choices().start)
    wait_until(
        lambda: live_layers() and dock().progress.bar.value() >= percent and "left" in dock().progress.bar.format()
    )


def test_a_run_fills_in_survives_cancel_and_a_killed_engine_and_resumes():
    layers = load(*GIVEN["large"])
    outlook()
    start_large_run()
    assert live_layers()[0].featureCount() > 0
    screenshot("running")
    engine = dock().session.engine.pid
    click(dock().progress.cancel)
    finish()
    assert (groups(), live_layers(), message()) == ([], [], "")

    start_large_run(50)
    assert dock().session.engine.pid == engine
    os.kill(engine, signal.SIGKILL)
    finish()
    assert "engine stopped unexpectedly" in message()
    assert (groups(), live_layers()) == ([], [])

    iface.messageBar().clearWidgets()
    click(choices().start)
    QgsProject.instance().removeMapLayers([layer.id() for layer in layers])
    finish()
    assert record({node.name(): node.layer() for node in groups()[0].findLayers()})["timings"]["tiles_resumed"] > 5


def test_cancel_ends_an_engine_that_does_not_answer(street):
    outlook()
    os.kill(dock().session.engine.pid, signal.SIGSTOP)
    click(choices().start)
    pause(200)
    click(dock().progress.cancel)
    finish()
    assert (groups(), message()) == ([], "")
    assert detect()["Changes"].featureCount() > 5


def test_a_missing_engine_says_what_to_do(suburb):
    choices().settings.python.setFilePath("/nowhere/python")
    try:
        assert dock().engine.install.isVisible()
        assert not choices().start.isEnabled()
    finally:
        choices().settings.python.setFilePath(GIVEN["python"])
    assert QgsSettings().value("terradelta/python") == GIVEN["python"]


def test_unloading_during_a_run_leaves_nothing_behind():
    load(*GIVEN["large"][::-1])
    start_large_run(1)
    engine = dock().session.engine.pid
    assert utils.unloadPlugin("terradelta")
    try:
        with pytest.raises(ProcessLookupError):
            os.kill(engine, 0)
        wait_until(lambda: not QgsApplication.taskManager().countActiveTasks())
        assert (groups(), live_layers()) == ([], [])
        iface.mapCanvas().zoomByFactor(2)
        load(GIVEN["suburb"][0])
    finally:
        assert utils.loadPlugin("terradelta")
        assert utils.startPlugin("terradelta")
    assert "terradelta.ui.dock" not in sys.modules
