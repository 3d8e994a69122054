import shutil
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
    dock().results.check.review.order.setCurrentIndex(0)
    dock().tabs.setCurrentIndex(0)
    iface.messageBar().clearWidgets()
    dock().choices.outlook.clear()
    pause(60)  # for the run picker to see that its run has gone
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
def street():
    """One tile of the suburb, for tests that need only a few changes."""
    return load(*GIVEN["street"][:2])


@pytest.fixture
def sample(tmp_path):
    """Gives a copy of a sample's folder, since QGIS writes statistics beside the files that it shows."""
    if not Path(GIVEN["samples"]).is_dir():
        pytest.skip("the sample imagery is absent; set TERRADELTA_SAMPLES")
    return lambda name: Path(shutil.copytree(Path(GIVEN["samples"], name), tmp_path / name))


def pytest_collection_modifyitems(items):
    """Those that end the engines go first or last, so that the rest share what those have loaded."""
    places = {"test_find_imagery.py": -1, "test_install.py": 1, "test_lifecycle.py": 1}
    items.sort(key=lambda item: places.get(item.path.name, 0))


def pytest_runtest_logreport(report):
    """Show a failure at once, in case QGIS does not live to the summary."""
    if report.failed:
        print(f"\n{report.longreprtext}")
