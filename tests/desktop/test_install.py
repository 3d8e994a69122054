"""From a profile with the ZIP and no engine to exported changes."""

import hashlib
import io
import os
import shutil
import tarfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from analyst import (
    GIVEN,
    choices,
    click,
    detect,
    dock,
    finish,
    message,
    outlook,
    pick,
    results,
    save_as,
    screenshot,
    wait_until,
)
from qgis.core import QgsApplication, QgsFeedback, QgsNetworkAccessManager, QgsSettings, QgsVectorLayer
from qgis.PyQt.QtWidgets import QApplication, QFileDialog, QMessageBox
from qgis.utils import iface

from terradelta import i18n
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import home
from terradelta.plugin.engine import computer, installer, interpreter, uv


@pytest.fixture
def no_engine():
    choices().settings.python.setFilePath("")
    yield
    finish()
    choices().settings.python.setFilePath(GIVEN["python"])


@contextmanager
def away(folder):
    moved = folder.rename(folder.with_name("away"))
    yield
    moved.rename(folder)


def in_place_of_the_engines_test(code):
    """It loads every network, and once is enough."""
    return patch.object(installer, "engine_command", lambda _, python: [str(python), "-I", "-c", code])


def install(start):
    iface.messageBar().clearWidgets()
    start()
    wait_until(lambda: not dock().session.busy, 400)
    return message()


def test_install_use_update_and_remove(no_engine, street, tmp_path, monkeypatch):
    panel, folder = dock().engine, interpreter.private_folder()
    assert "3.5 GB to download" in panel.about.text()  # if PyTorch's own index is blocked
    assert not choices().start.isEnabled()
    outlook("Install the engine")
    screenshot("install")
    with monkeypatch.context() as full:
        full.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**8))
        assert "free some space" in install(partial(click, panel.install))

    (wheels := tmp_path / "wheels, for the office").symlink_to(GIVEN["wheels"])
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(wheels))
    start = partial(click, panel.install)
    if not os.environ.get("DESKTOP_ONLINE"):
        monkeypatch.setattr(installer, "PYTHONS", GIVEN["python"])  # whose libraries the stand-in wheels borrow
        start = partial(pick, panel.upkeep, "wheels")
    iface.messageBar().clearWidgets()
    with in_place_of_the_engines_test("import time; time.sleep(400)"):
        start()
        wait_until(lambda: "Testing" in dock().progress.status.text() or message(), 400)
        assert not message()
        screenshot("installing")
        click(dock().progress.cancel)
        finish()
    assert (panel.install.text(), interpreter.find_python()) == ("Finish installing", None)
    assert "passed its test" in install(start)
    assert (panel.isVisible(), interpreter.find_python()) == (False, folder / "env/bin/python")

    iface.messageBar().clearWidgets()
    outlook()
    found = detect()["Changes"].featureCount()
    save_as(results().export.package, tmp_path / "first.gpkg")
    assert QgsVectorLayer(f"{tmp_path / 'first.gpkg'}|layername=changes").featureCount() == found > 5

    if not os.environ.get("DESKTOP_ONLINE"):
        with away(Path(GIVEN["wheels"])):
            assert "no wheel of uv" in install(partial(pick, panel.upkeep, "Repair"))
        assert interpreter.find_python() == folder / "env/bin/python"
    (folder / "env" / "damaged").touch()
    with in_place_of_the_engines_test("import numpy"):
        assert "passed its test" in install(partial(pick, panel.upkeep, "Repair"))
    assert not (folder / "env" / "damaged").exists()

    (folder / "ready").write_text("what an earlier version needed")
    panel.restart()
    assert (panel.isVisible(), panel.install.text()) == (True, "Update the engine")
    (home() / "models").mkdir(exist_ok=True)
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    install(partial(pick, panel.upkeep, "Remove"))
    assert (folder.exists(), (home() / "models").exists(), panel.install.text()) == (False, True, "Install the engine")


def test_the_button_gets_uv_through_pip_and_says_why_it_failed(no_engine, monkeypatch, tmp_path):
    """The site's mirror has uv, and nothing else can be reached."""
    for name, value in {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": GIVEN["wheels"], "UV_OFFLINE": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(installer, "CUDA", installer.Build(True, 3.5, 0.1))
    (wheel,) = Path(GIVEN["wheels"]).glob("uv-*.whl")
    monkeypatch.setattr(uv, "CHECKSUMS", dict.fromkeys(uv.CHECKSUMS, hashlib.sha256(wheel.read_bytes()).hexdigest()))
    monkeypatch.setattr(uv, "RELEASES", tmp_path.as_uri())
    if not uv.find_spec("pip"):
        pytest.skip("this QGIS has no pip")
    assert "instead, about 3.5 GB failed" in install(partial(click, dock().engine.install))
    assert dock().engine.install.text() == "Finish installing"
    installer.remove(None)


def test_when_pip_fails_uv_comes_from_its_release(tmp_path, monkeypatch):
    def failing_pip(command):
        raise TerraDeltaError("No certificate.")

    with tarfile.open(tmp_path / uv._release_name(), "w:gz") as archive:
        member = tarfile.TarInfo("uv-x86_64-unknown-linux-gnu/uv")
        member.size = 2
        archive.addfile(member, io.BytesIO(b"uv"))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(uv, "RELEASES", f"http://127.0.0.1:{server.server_port}")
        published = tmp_path / f"{uv._release_name()}.sha256"
        published.write_text(f"{'0' * 64} *{published.stem}")
        with pytest.raises(TerraDeltaError, match="checksum"):
            uv.fetch_uv(tmp_path, None, failing_pip, QgsFeedback())
        assert not (tmp_path / "uv").exists()
        published.write_text(f"{hashlib.sha256(published.with_suffix('').read_bytes()).hexdigest()} *{published.stem}")
        program = uv.fetch_uv(tmp_path, None, failing_pip, QgsFeedback())
        server.shutdown()
    assert program.read_bytes() == b"uv"


def test_a_wheel_of_uv_from_pip_must_match_its_checksum_and_the_newest_in_a_folder_is_taken(tmp_path):
    def pip(command):
        Path(command[command.index("--dest") + 1], f"uv-{uv.VERSION}-py3-none-any.whl").write_bytes(b"another")

    assert uv._through_pip(tmp_path, pip) is None
    for version in ("0.9.30", "0.14.0"):
        (tmp_path / f"uv-{version}-py3-none-any.whl").write_text(version)
    assert uv._newest_wheel(tmp_path) == b"0.14.0"


@pytest.mark.parametrize(
    ("cards", "backend"),
    [
        ("580.82.07, 6.1", "cu126"),  # GTX 1080
        ("580.82.07, 7.0", "cu126"),  # V100
        ("581.29, 6.1\n581.29, 12.0", "cu130"),
        ("550.54.15, 8.6", "cu126"),
        ("570.86, 12.0", "cpu"),
        ("Field is not a valid field to query.", "cpu"),
    ],
)
def test_the_build_of_pytorch_has_kernels_for_the_card(monkeypatch, cards, backend):
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(computer, "_output", lambda *_: cards)
    assert computer.torch_backend.__wrapped__() == backend


def test_under_rosetta_python_is_for_apples_chip_and_no_source_is_compiled(monkeypatch, tmp_path):
    commands = []
    installation = installer._Installation(tmp_path, installer.CPU, None, None)
    monkeypatch.setattr(installation, "_call", lambda command, **_: commands.append(" ".join(command)))
    with monkeypatch.context() as mac:
        mac.setattr(computer.sys, "platform", "darwin")
        mac.setattr(computer.platform, "machine", lambda: "x86_64")
        mac.setattr(computer, "_output", lambda *_: "1\n")
        release, request = uv._release_name(), installation._python_request()
        installation._install_libraries("uv")
        mac.setattr(computer, "_output", lambda *_: "")
        with pytest.raises(TerraDeltaError, match="Intel Macs"):
            installer.install(installer.CPU, None, False, None)
    assert release == "uv-aarch64-apple-darwin.tar.gz"
    assert request == ["--managed-python", "--python", "cpython->=3.11,<3.14-macos-aarch64-none"]
    assert "--only-binary :all: --no-binary grad-cam " in commands[0]


def test_on_windows_python_is_for_the_processor_that_has_all_the_wheels(monkeypatch, tmp_path):
    installation = installer._Installation(tmp_path, installer.CPU, None, None)
    with monkeypatch.context() as windows:
        windows.setattr(installer.sys, "platform", "win32")
        request = installation._python_request()
    assert request == ["--python", "cpython->=3.11,<3.14-windows-x86_64-none"]


def test_the_installer_gets_qgis_proxy_and_diagnostics_hide_its_login(no_engine):
    settings = {
        "Enabled": True,
        "Type": "HttpProxy",
        "Host": "proxy.invalid",
        "Port": 81,
        "User": "a",
        "Password": "@:b",
    }
    try:
        for name, value in settings.items():
            QgsSettings().setValue(f"proxy/proxy{name}", value)
        QgsNetworkAccessManager.instance().setupDefaultProxyAndCache()
        address = interpreter.clean_environment(Path())["HTTPS_PROXY"]
    finally:
        QgsSettings().remove("proxy")
        QgsNetworkAccessManager.instance().setupDefaultProxyAndCache()
    assert address == "http://a:%40%3Ab@proxy.invalid:81"
    installer.log(f"failed through {address} in {Path.home()}/x")
    install(partial(pick, dock().engine.upkeep, "diagnostics"))
    assert QApplication.clipboard().text().endswith("failed through http://proxy.invalid:81 in ~/x")


def test_the_engine_speaks_qgis_language():
    assert interpreter.clean_environment(Path())[i18n.LANGUAGE] == QgsApplication.locale()


def test_the_engine_gets_nothing_of_osgeo4w(monkeypatch):
    """It sets a certificate file of its own, which would hide a company's from uv."""
    given = {"OSGEO4W_ROOT": "C:\\OSGeo4W", "SSL_CERT_FILE": "C:\\OSGeo4W\\bin\\ca.crt", "SSL_CERT_DIR": "C:\\Company"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    assert given.keys() & interpreter.clean_environment(Path()).keys() == {"SSL_CERT_DIR"}
