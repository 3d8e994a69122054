"""The algorithms that learn an analyst's own classes, and measure a land-cover run."""

from __future__ import annotations

import os
from collections import defaultdict
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputFile,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterMatrix,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)

from ...engine.events import CoverAssessed, Learned
from ...engine.job import AssessJob
from ...engine.runs.files import CONFUSION
from ...engine.runs.run import Run
from ...i18n import tr
from ..choices.dates import DateChoice
from ..choices.examples import Examples, name_of
from ..choices.lesson import Lesson
from .algorithm import Algorithm, Parameters, Work
from .run_algorithms import RunAlgorithm


class Learn(Algorithm):
    def displayName(self) -> str:
        return tr("Learn your own land-cover classes")

    def shortHelpString(self) -> str:
        return tr(
            "Makes a land-cover model from a few polygons of each class on any imagery, and adds it to your models. "
            "Give its name as the model of Classify land cover, or as the labeller of Detect changes."
        )

    def initAlgorithm(self, config: Any = None) -> None:
        shapes = [QgsProcessing.SourceType.TypeVectorPolygon, QgsProcessing.SourceType.TypeVectorPoint]
        self.addParameter(QgsProcessingParameterRasterLayer("IMAGE", tr("Image")))
        self.addParameter(QgsProcessingParameterFeatureSource("POLYGONS", tr("Polygons of each class"), shapes))
        self.addParameter(QgsProcessingParameterField("FIELD", tr("Class field"), None, "POLYGONS"))
        self.addParameter(QgsProcessingParameterString("NAME", tr("Name of the new model")))
        self.addOutput(QgsProcessingOutputString("MODEL", tr("Model")))
        self.addOutput(QgsProcessingOutputNumber("ACCURACY", tr("Held-out polygons named rightly, in percent")))

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        if (image := self.parameterAsRasterLayer(parameters, "IMAGE", context)) is None:
            raise QgsProcessingException(self.invalidRasterError(parameters, "IMAGE"))
        if (source := self.source(parameters, "POLYGONS", context)) is None:
            raise QgsProcessingException(self.invalidSourceError(parameters, "POLYGONS"))
        field, name = (self.parameterAsString(parameters, key, context) for key in ("FIELD", "NAME"))
        lesson = Lesson(DateChoice.of(image, None, None, None), Examples.of_source(source, field))
        return lambda engine, watcher: lesson.learn(engine, name, watcher)

    def outputs_of(self, outcome: Learned) -> Parameters:
        return {"MODEL": outcome.name, "ACCURACY": outcome.accuracy}


class AssessCover(RunAlgorithm):
    def displayName(self) -> str:
        return tr("Assess land-cover accuracy")

    def shortHelpString(self) -> str:
        return tr(
            "Compares a land-cover run with features or a raster of the true classes or, without them, with its "
            "labelled sample. It gives a confusion matrix, user's and producer's accuracy, and each class's area."
        )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_run()
        self.add_truth(tr("True classes"), True)
        self.addParameter(QgsProcessingParameterString("FIELD", tr("Their class field"), optional=True))
        headings = [tr("In the reference"), tr("On the map")]
        label = tr("Classes that are the same, where names differ")
        self.addParameter(QgsProcessingParameterMatrix("SAME", label, headers=headings, optional=True))
        self.addOutput(QgsProcessingOutputNumber("OVERALL", tr("Overall accuracy")))
        self.addOutput(QgsProcessingOutputFile("CONFUSION", tr("Confusion matrix")))

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        folder, same = self.folder(parameters, context), defaultdict(list)
        Run.open(folder, "cover")
        truth = self.truth(parameters, context, self.parameterAsString(parameters, "FIELD", context))
        cells = list(map(name_of, self.parameterAsMatrix(parameters, "SAME", context)))
        for theirs, ours in zip(cells[::2], cells[1::2]):
            if theirs:
                same[theirs].append(ours)
        return lambda engine, watcher: engine.run(AssessJob(folder, same=dict(same), **truth.fields()), watcher)

    def outputs_of(self, outcome: CoverAssessed) -> Parameters:
        return {"RUN": outcome.run, "OVERALL": outcome.overall, "CONFUSION": os.path.join(outcome.run, CONFUSION)}
