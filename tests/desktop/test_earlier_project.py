import shutil
from pathlib import Path

import pytest
from analyst import GIVEN, click, dock, groups, layers_by_name, message, pause, results, wait_until
from qgis.core import QgsProject
from qgis.utils import iface


def test_a_project_of_format_2_opens_with_its_run(tmp_path):
    formats = Path(shutil.copytree(Path(GIVEN["root"], "tests", "formats"), tmp_path / "formats"))
    assert QgsProject.instance().read(str(formats / "project-2.qgs"))
    assert all(node.layer().isValid() for node in groups()[0].findLayers())
    changes = layers_by_name()["Changes"]
    assert changes.featureCount() == 6
    iface.setActiveLayer(changes)
    pause(50)
    assert results().tune.threshold.value() == 50
    assert results().export.isVisible()


@pytest.fixture
def labelled(tmp_path):
    folder = shutil.copytree(Path(GIVEN["root"], "tests", "formats"), tmp_path / "formats") / "run-2-labelled"
    results().picker.open_run(folder)
    return folder


def test_a_run_that_has_lost_its_land_cover_is_still_shown(labelled):
    shutil.rmtree(labelled / "cover-after")
    results().picker.refresh()
    assert (results().look.swipe.isVisible(), results().look.transitions.isVisible()) == (True, False)


def test_transitions_of_a_run_that_has_lost_its_changes_are_refused(labelled):
    (labelled / "changes.gpkg").unlink()
    results().look.transitions.click()
    assert "has lost its changes.gpkg" in message()


def test_a_run_that_is_removed_while_it_is_tuned_and_reviewed_stays_away(labelled):
    click(results().check.start_review)
    results().tune.threshold.setValue(60)
    wait_until(lambda: dock().session.busy)
    QgsProject.instance().layerTreeRoot().removeChildNode(groups()[0])
    wait_until(lambda: not results().check.review.isVisible())
    assert groups() == []
