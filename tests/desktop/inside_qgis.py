"""Run by QGIS as it starts: installs the plugin, runs this folder's tests, then closes QGIS with an engine alive."""

import faulthandler
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pyplugin_installer
from qgis.core import QgsApplication, QgsProject, QgsSettings
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtWidgets import QApplication, QDockWidget
from qgis.utils import iface, plugins

GIVEN = json.loads(os.environ["TERRADELTA_TEST"])


def run_tests():
    root, out = Path(GIVEN["root"]), Path(GIVEN["out"])
    folder = root / "tests" / "desktop"
    sys.path[:0] = [str(root / ".venv" / "qgis-pytest"), str(folder)]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    QgsSettings().setValue("terradelta/python", GIVEN["python"])
    QgsSettings().setValue("terradelta/commercial", False)
    iface.mainWindow().setGeometry(0, 0, 1366, 768)
    iface.mainWindow().findChild(QDockWidget, "Browser").hide()
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    if theme := os.environ.get("DESKTOP_THEME"):
        QgsApplication.setUITheme(theme)
    try:
        with (out / "desktop.log").open("w", buffering=1) as log, redirect_stdout(log):
            import pytest

            faulthandler.enable(log)
            QgsSettings().remove("PythonPlugins/terradelta")  # as in a profile that has never had it
            pyplugin_installer.instance().installFromZipFile(GIVEN["zip"])
            options = ["-c", os.devnull, f"--rootdir={folder}", f"--confcutdir={folder}", f"--basetemp={out / 'tmp'}"]
            options += ["-v", "--tb=short", "--capture=no", "-p", "no:cacheprovider", "-p", "no:faulthandler"]
            status = pytest.main([str(folder), *options, "-k", os.environ.get("DESKTOP_TESTS", "")])
        plugins["terradelta"].show_dock()
        engine = plugins["terradelta"].dock.session.engine.start().process.pid
        (out / "outcome.json").write_text(json.dumps({"status": int(status), "engine": engine}))
    finally:
        QgsProject.instance().setDirty(False)
        iface.actionExit().trigger()


QTimer.singleShot(0, run_tests)
