"""The mask gives way to its run's heatmaps, whatever else hides it meanwhile."""

import shutil
from pathlib import Path

from analyst import GIVEN, groups, results
from qgis.utils import plugins

from terradelta.engine.events import Explained
from terradelta.plugin.runs.heatmaps import show_heatmap
from terradelta.plugin.runs.replacing import TakenOff
from terradelta.plugin.runs.tuning import end_preview, show_preview


def explained(folder):
    """The group of a new run, whose probabilities stand in for a heatmap."""
    run = shutil.copytree(Path(GIVEN["root"], "tests", "formats"), folder) / "run-2-labelled"
    results().picker.open_run(run)
    show_heatmap(Explained(str(run), str(shutil.copy(run / "probability.tif", run / "gradcam.tif")), "change", 0))
    return groups()[0]


def node(group, name):
    return next(node for node in group.findLayers() if node.name().startswith(name))


def masks_shown():
    plugins["terradelta"]._follower.check()
    return [node(group, "Mask").isVisible() for group in groups()]


def test_each_runs_mask_follows_its_own_heatmaps(tmp_path):
    other, group = explained(tmp_path / "one"), explained(tmp_path / "two")
    run = results().picker.run
    assert masks_shown() == [False, False]
    for on in (False, True):
        node(group, "Grad-CAM").setItemVisibilityChecked(on)
        assert masks_shown() == [not on, False]
    node(other, "Mask").setItemVisibilityChecked(True)
    assert masks_shown() == [False, True]

    cancelled = TakenOff([run.folder / "gradcam.tif"])
    assert masks_shown() == [True, True]
    cancelled.put_back()
    assert masks_shown() == [False, True]

    show_preview(run, 0.7, 0)
    node(group, "Grad-CAM").setItemVisibilityChecked(False)
    assert masks_shown() == [False, True]
    end_preview()
    assert masks_shown() == [True, True]
