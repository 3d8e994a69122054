import json
import os
import subprocess
from pathlib import Path

import processing
import pytest
from analyst import GIVEN, add_zones, groups, screenshot, wait_until
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingUtils,
    QgsProject,
    QgsRasterLayer,
    QgsSettings,
    QgsVectorLayer,
)
from qgis.utils import iface

from terradelta.engine.runs.run import Run

BEFORE, AFTER, TRUTH = GIVEN["street"]
PAIR = {"BEFORE": BEFORE, "AFTER": AFTER}


def test_every_algorithm_has_help():
    algorithms = QgsApplication.processingRegistry().providerById("terradelta").algorithms()
    assert {one.name() for one in algorithms} == {
        "detect",
        "monitor",
        "classify",
        "learn",
        "assesscover",
        "explain",
        "assess",
        "teach",
        "search",
        "summarize",
        "briefing",
        "export",
        "report",
    }
    assert all(len(one.shortHelpString()) > 60 for one in algorithms)


def test_outputs_feed_the_next_algorithm_in_a_model(tmp_path):
    model, source = QgsProcessingModelAlgorithm("chain"), QgsProcessingModelChildParameterSource
    corner = add_zones(QgsRasterLayer(AFTER), "corner", 4, 4)
    corner.setSubsetString("code = '001'")
    steps = {
        "terradelta:detect": {**PAIR, "THRESHOLD": 0.4},
        "terradelta:assess": {"RUN": ("detect", "RUN"), "REFERENCE": TRUTH},
        "terradelta:explain": {"RUN": ("assess", "RUN"), "AREA": corner.id()},
        "terradelta:export": {"RUN": ("explain", "RUN"), "OUTPUT": str(tmp_path / "out.gpkg")},
        "native:buffer": {"INPUT": ("detect", "CHANGES"), "DISTANCE": 1, "OUTPUT": "TEMPORARY_OUTPUT"},
    }
    for name, parameters in steps.items():
        child = QgsProcessingModelChildAlgorithm(name)
        child.setChildId(name.split(":")[1])
        for key, value in parameters.items():
            given = source.fromChildOutput(*value) if isinstance(value, tuple) else source.fromStaticValue(value)
            child.addParameterSources(key, [given])
        model.addChildAlgorithm(child)
    made = processing.run(model, {})["CHILD_RESULTS"]
    assert not made["detect"]["RUN"].startswith(QgsProcessingUtils.tempFolder())
    assert made["assess"]["F1"] > 80
    assert made["assess"]["FOUND"] > 5
    assert QgsVectorLayer(f"{made['export']['OUTPUT']}|layername=changes").featureCount() == made["detect"]["COUNT"]
    assert made["buffer"]["OUTPUT"]


def test_a_batch_an_area_teaching_and_bad_input(tmp_path):
    exact = {**PAIR, "PIXEL_OUTLINES": True}
    everything = processing.run("terradelta:detect", {**exact, "RUN": str(tmp_path / "one"), "MIN_AREA": 0})
    assert len(groups()) == 1
    within = processing.run("terradelta:detect", {**exact, "AREA": everything["CHANGES"], "LOAD": False})
    assert within["CHANGED_AREA"] == pytest.approx(everything["CHANGED_AREA"], rel=0.01)
    lesson = {"RUN": everything["RUN"], "NAME": "processed", "REFERENCE": TRUTH, "MINUTES": 0.01}
    assert processing.run("terradelta:teach", lesson)["F1_BEFORE"] > 80
    assert processing.run("terradelta:report", {"RUN": everything["RUN"], "OUTPUT": "TEMPORARY_OUTPUT"})["OUTPUT"]
    with pytest.raises(QgsProcessingException, match="No model fits"):
        processing.run("terradelta:classify", {"IMAGE": AFTER})
    with pytest.raises(QgsProcessingException, match="needs land cover"):
        processing.run("terradelta:assesscover", {"RUN": everything["RUN"], "REFERENCE": TRUTH})
    unselected = QgsProcessingFeatureSourceDefinition(everything["CHANGES"], selectedFeaturesOnly=True)
    with pytest.raises(QgsProcessingException, match="Nothing is selected"):
        processing.run("terradelta:detect", {**PAIR, "AREA": unselected})
    again = processing.run("terradelta:detect", {**exact, "RUN": within["RUN"], "OVERWRITE": True, "LOAD": False})
    assert again["RUN"] == within["RUN"]
    assert len(groups()) == 1


def test_the_batch_dialog_runs_its_rows(tmp_path):
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("terradelta:detect")
    dialog = BatchAlgorithmDialog(algorithm, iface.mainWindow())
    dialog.show()
    panel = dialog.mainWidget()
    panel.addRow(1)
    for row, (name, threshold) in enumerate({"usual": None, "strict": 0.9}.items()):
        for key, value in {**PAIR, "THRESHOLD": threshold}.items():
            panel.wrappers[row][panel.parameter_to_column[key]].setParameterValue(value, QgsProcessingContext())
        panel.tblParameters.cellWidget(row + 1, panel.parameter_to_column["RUN"]).setValue(str(tmp_path / name))
    screenshot("batch", dialog)
    dialog.runAlgorithm()
    wait_until(lambda: len(groups()) == 2 and not dialog.cancelButton().isEnabled())
    dialog.close()
    usual, strict = (Run.open(tmp_path / name).outcome() for name in ("usual", "strict"))
    assert usual.size > strict.size > 0


def test_progress_and_cancel(tmp_path):
    context, feedback, ended = QgsProcessingContext(), QgsProcessingFeedback(), []
    context.setProject(QgsProject.instance())
    parameters = {**dict(zip(PAIR, GIVEN["large"])), "RUN": str(tmp_path)}
    algorithm = QgsApplication.processingRegistry().algorithmById("terradelta:detect")
    task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
    task.executed.connect(lambda succeeded, results: ended.append(succeeded))
    QgsApplication.taskManager().addTask(task)
    wait_until(lambda: feedback.progress() > 0)
    task.cancel()
    wait_until(lambda: ended, 5)
    assert (ended, [path.name for path in tmp_path.glob("[!.]*")]) == ([False], ["unfinished"])


def test_headless(tmp_path):
    profile = Path(QgsApplication.qgisSettingsDirPath())
    QgsSettings().sync()
    program = max(Path(QgsApplication.applicationDirPath()).glob("qgis_process*"))  # Debian's wrapper is broken
    command = [program, "run", "terradelta:detect", "--json", "--", *(f"{k}={v}" for k, v in PAIR.items())]
    environment = {**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(profile.parents[1]), "QT_QPA_PLATFORM": "offscreen"}
    printed = subprocess.check_output([*command, f"RUN={tmp_path}"], env=environment, timeout=120)
    assert json.loads(printed)["results"]["COUNT"] > 5
