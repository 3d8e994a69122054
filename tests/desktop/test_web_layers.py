import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
from analyst import (
    GIVEN,
    centres,
    choices,
    click,
    detect,
    dock,
    drag_rectangle,
    finish,
    groups,
    message,
    outlook,
    record,
    run_folder,
)
from qgis.core import QgsApplication, QgsProject, QgsRasterLayer

from terradelta.plugin.engine.interpreter import clean_environment

SOURCES = {
    "xyz": ("type=xyz&zmin=0&zmax=19", "xyz/{z}/{x}/{y}?key=hunter2"),
    "patchy": ("type=xyz&zmin=0&zmax=19", "patchy/{z}/{x}/{y}"),
    "gone": ("type=xyz&zmin=0&zmax=19", "gone/{z}/{x}/{y}"),
    "wms": ("crs=EPSG:3857&format=image/png&layers=photo&styles=", "wms"),
    "wmts": (
        "crs=EPSG:3857&format=image/png&layers=photo&styles=default&tileMatrixSet=web",
        "wmts/WMTSCapabilities.xml",
    ),
}


@pytest.fixture(scope="module")
def port():
    command = [GIVEN["python"], "-I", Path(__file__).with_name("tile_server.py"), GIVEN["suburb"][0]]
    environment = clean_environment(Path(GIVEN["python"]))
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as server:
        yield int(server.stdout.readline())
        server.kill()


def web_layer(port, kind):
    options, path = SOURCES[kind]
    address = quote(f"http://127.0.0.1:{port}/{path}", safe=":/?")
    layer = QgsRasterLayer(f"{options}&url={address}&username=ann&password=hunter2", kind, "wms")
    assert layer.isValid()
    return QgsProject.instance().addMapLayer(layer, False)


@pytest.mark.parametrize("kind", ["xyz", "wms", "wmts"])
def test_a_web_layer_gives_the_files_changes_and_keeps_its_login(suburb, port, kind):
    logged = []
    QgsApplication.messageLog().messageReceived.connect(lambda text, tag, _: logged.append((tag, text)))
    choices().before.layer.setLayer(web_layer(port, kind))
    drag_rectangle(suburb[1], (0.4, 0.2), (0.95, 0.56))
    outlook("5.2 ha")
    layers = detect()
    _, true = centres(layers["Changes"], GIVEN["suburb"][2])
    assert (len(true), true.sum()) == pytest.approx((24, 24), abs=2)
    assert record(layers)["result"]["unobserved"] == 0
    assert not any(b"hunter2" in path.read_bytes() for path in run_folder(layers).rglob("*") if path.is_file())
    assert not any("hunter2" in text for tag, text in logged if tag == "TerraDelta")


def test_blank_and_failed_tiles_are_not_observed_and_reported(suburb, port):
    choices().before.layer.setLayer(web_layer(port, "patchy"))
    layers = detect()
    assert record(layers)["result"]["unobserved"] == pytest.approx(0.5, abs=0.05)
    assert "not observed" in dock().results.summary.text()
    assert centres(layers["Changes"], GIVEN["suburb"][2])[1].mean() > 0.9


def test_a_server_that_gives_nothing_is_named(suburb, port):
    choices().before.layer.setLayer(web_layer(port, "gone"))
    drag_rectangle(suburb[1], (0.4, 0.2), (0.5, 0.3))
    click(choices().start)
    finish()
    assert "gave no imagery here" in message()
    assert not groups()


def test_the_whole_world_is_refused(port):
    layers = [web_layer(port, "xyz"), web_layer(port, "wms")]
    assert not any(date.imagery for date in choices().dates)
    for date, layer in zip(choices().dates, layers):
        date.layer.setLayer(layer)
    outlook("the limit is")
    click(choices().start)
    finish()
    assert "choose a smaller area" in message()
