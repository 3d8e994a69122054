"""The algorithms that take a finished run."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputFolder,
    QgsProcessingOutputNumber,
    QgsProcessingOutputRasterLayer,
    QgsProcessingOutputString,
    QgsProcessingParameterFile,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterString,
)

from ...engine.events import Assessed, Explained, Taught
from ...engine.job import AssessJob, ExplainJob, TeachJob
from ...engine.runs.files import ERRORS
from ...engine.runs.run import Run
from ...i18n import tr
from ..choices.terms import check_allowed
from ..choices.truth import Truth
from .algorithm import Algorithm, Parameters, Work


class RunAlgorithm(Algorithm):
    def add_run(self, passed_on: bool = True) -> None:
        """Passing the folder on lets a model put the next algorithm after this one."""
        self.addParameter(
            QgsProcessingParameterFile("RUN", tr("Run folder"), QgsProcessingParameterFile.Behavior.Folder)
        )
        if passed_on:
            self.addOutput(QgsProcessingOutputFolder("RUN", tr("Run folder")))

    def add_truth(self, label: str, optional: bool) -> None:
        self.addParameter(QgsProcessingParameterMapLayer("REFERENCE", label, optional=optional))
        self.add_area(tr("Area in which they are complete (by default, the run's)"))

    def folder(self, parameters: Parameters, context: QgsProcessingContext) -> str:
        return os.path.abspath(self.parameterAsFile(parameters, "RUN", context))

    def permitted_folder(self, parameters: Parameters, context: QgsProcessingContext) -> str:
        """For an algorithm that uses the run's model again."""
        check_allowed(folder := self.folder(parameters, context))
        return folder

    def truth(self, parameters: Parameters, context: QgsProcessingContext, field: str | None = None) -> Truth:
        layer = self.parameterAsLayer(parameters, "REFERENCE", context)
        if layer is None and parameters.get("REFERENCE"):
            raise QgsProcessingException(self.invalidSourceError(parameters, "REFERENCE"))
        return Truth.of(layer, self.region(parameters, context), field)


class Explain(RunAlgorithm):
    def displayName(self) -> str:
        return tr("Explain (Grad-CAM)")

    def shortHelpString(self) -> str:
        return tr("Draws a heatmap of the evidence that a run's model saw for change, or for a land-cover class.")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_run()
        label = tr("Class (by default, change or the commonest)")
        self.addParameter(QgsProcessingParameterString("CLASS", label, optional=True))
        self.add_area(tr("Area (by default, the run's)"))
        self.add_load()
        self.addOutput(QgsProcessingOutputRasterLayer("HEATMAP", tr("Heatmap")))

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        job = partial(
            ExplainJob, self.permitted_folder(parameters, context), self.parameterAsString(parameters, "CLASS", context)
        )
        region = self.region(parameters, context)
        return lambda engine, watcher: engine.run(job(region.area() if region else None), watcher)

    def outputs_of(self, outcome: Explained) -> Parameters:
        return {"RUN": outcome.run, "HEATMAP": outcome.path}


class Assess(RunAlgorithm):
    SCORES = ("precision", "recall", "f1", "iou")
    COUNTS = ("found", "missed", "false_alarms")

    def displayName(self) -> str:
        return tr("Assess accuracy")

    def shortHelpString(self) -> str:
        return tr(
            "Compares a run with the true changes: polygons, or a raster that is not 0 on them. It gives scores in "
            "percent over pixels, counts of objects, and an error map: green found, blue missed, red false alarm."
        )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_run()
        self.add_truth(tr("True changes"), False)
        self.add_load()
        labels = [
            tr("Precision"),
            tr("Recall"),
            "F1",
            "IoU",
            tr("Objects found"),
            tr("Objects missed"),
            tr("False alarms"),
        ]
        for name, label in zip(self.SCORES + self.COUNTS, labels):
            self.addOutput(QgsProcessingOutputNumber(name.upper(), label))
        self.addOutput(QgsProcessingOutputRasterLayer("ERRORS", tr("Error map")))

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        folder, truth = self.folder(parameters, context), self.truth(parameters, context)
        Run.open(folder, "change")
        return lambda engine, watcher: engine.run(AssessJob(folder, **truth.fields()), watcher)

    def outputs_of(self, outcome: Assessed) -> Parameters:
        scores = {name.upper(): outcome.scores[name] for name in self.SCORES}
        counts = {name.upper(): getattr(outcome, name) for name in self.COUNTS}
        return {"RUN": outcome.run, "ERRORS": os.path.join(outcome.run, ERRORS), **scores, **counts}


class Teach(RunAlgorithm):
    def displayName(self) -> str:
        return tr("Fine-tune a model")

    def shortHelpString(self) -> str:
        return tr(
            "Trains a copy of a run's model on the run's verdicts, or on a layer of true changes, and saves it under "
            "a new name, which Detect changes takes. The scores are from checked ground that it did not train on."
        )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_run(passed_on=False)
        self.addParameter(QgsProcessingParameterString("NAME", tr("Name of the new model")))
        self.add_truth(tr("True changes (by default, the verdicts)"), True)
        self.add_number("MINUTES", tr("Minutes"), default=5)
        self.addOutput(QgsProcessingOutputString("MODEL", tr("New model")))
        self.addOutput(QgsProcessingOutputNumber("F1_BEFORE", tr("F1 before")))
        self.addOutput(QgsProcessingOutputNumber("F1_AFTER", tr("F1 after")))

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        job = partial(
            TeachJob, self.permitted_folder(parameters, context), self.parameterAsString(parameters, "NAME", context)
        )
        truth, seconds = self.truth(parameters, context), 60 * self.parameterAsDouble(parameters, "MINUTES", context)
        return lambda engine, watcher: engine.run(job(seconds=seconds, **truth.fields()), watcher)

    def outputs_of(self, outcome: Taught) -> Parameters:
        return {"MODEL": outcome.name, "F1_BEFORE": outcome.before["f1"], "F1_AFTER": outcome.after["f1"]}
