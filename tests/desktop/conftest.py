import sys
from pathlib import Path

import pytest
from analyst import GIVEN, dock, finish, load, pause
from qgis.core import QgsProject
from qgis.utils import iface, plugins


@pytest.fixture(autouse=True)
def fresh_project(monkeypatch):
    """An empty project and an open dock. An exception in any slot fails the test."""
    raised = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: raised.append(error))
    if not plugins["terradelta"].action.isChecked():
        plugins["terradelta"].action.trigger()
    iface.newProject(False)
    iface.messageBar().clearWidgets()
    pause(300)
    yield
    QgsProject.instance().clear()
    if dock():
        finish()
    if raised:
        raise raised[0]


@pytest.fixture
def suburb():
    return load(*GIVEN["suburb"][:2])


@pytest.fixture
def samples():
    if not Path(GIVEN["samples"]).is_dir():
        pytest.skip("the sample imagery is absent; set TERRADELTA_SAMPLES")
    return Path(GIVEN["samples"])


def pytest_runtest_logreport(report):
    """Show a failure at once, in case QGIS does not live to the summary."""
    if report.failed:
        print(f"\n{report.longreprtext}")
