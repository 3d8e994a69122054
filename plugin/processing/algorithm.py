"""What all the algorithms share: one engine, progress and cancelling, and common parameters."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Callable, NoReturn

from qgis import utils
from qgis.core import (
    QgsApplication,
    QgsFeatureRequest,
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterNumber,
)
from qgis.PyQt.QtCore import Qt, QThread

from ...engine.events import Classified, Detected, Event, Outcome, Progress
from ...engine.exports.wording import summary_text
from ...engine.runs.run import Run
from ...errors import TerraDeltaError
from ...i18n import tr
from ..choices.areas import Region
from ..engine.client import Engine, processing_engine
from ..session import show_outcome
from ..task import Watcher, new_feedback

Parameters = dict[str, Any]
Work = Callable[[Engine, Watcher], Outcome]


class Algorithm(QgsProcessingAlgorithm):
    """A subclass reads its parameters on the main thread, and gives work for another."""

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        raise NotImplementedError

    def outputs_of(self, outcome: Any) -> Parameters:
        raise NotImplementedError

    def name(self) -> str:
        return type(self).__name__.lower()

    def createInstance(self) -> Algorithm:
        return type(self)()

    def prepareAlgorithm(self, parameters: Parameters, context: QgsProcessingContext, feedback: Any) -> bool:
        try:
            self._work = self.plan(parameters, context)
        except (TerraDeltaError, QgsProcessingException) as error:  # raised from here, its words would reach no script
            self._work = partial(_refuse, error)
        self._load = bool(self.parameterDefinition("LOAD")) and self.parameterAsBoolean(parameters, "LOAD", context)
        return True

    def processAlgorithm(self, parameters: Parameters, context: QgsProcessingContext, feedback: Any) -> Parameters:
        feedback = feedback or QgsProcessingFeedback()
        with _as_processing_errors():
            self._outcome = outcome = self._work(processing_engine(), _Feedback(feedback))
            notes = Run.open(outcome.run).plan.notes if isinstance(outcome, (Detected, Classified)) else []
            feedback.pushInfo(" ".join([summary_text(outcome), *notes]))
            return self.outputs_of(outcome)

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: Any) -> Parameters:
        if self._load and utils.iface and QThread.currentThread() == QgsApplication.instance().thread():
            self.show(self._outcome)
        return {}

    def show(self, outcome: Any) -> None:
        show_outcome(outcome)

    def add_area(self, label: str, optional: bool = True) -> None:
        polygons = [QgsProcessing.SourceType.TypeVectorPolygon]
        self.addParameter(QgsProcessingParameterFeatureSource("AREA", label, polygons, optional=optional))

    def add_number(self, name: str, label: str, most: float = 1e12, default: float | None = None) -> None:
        kind = QgsProcessingParameterNumber.Type.Double
        self.addParameter(QgsProcessingParameterNumber(name, label, kind, default, default is None, 0, most))

    def add_load(self) -> None:
        self.addParameter(QgsProcessingParameterBoolean("LOAD", tr("Add the results to the map"), True))

    def number(self, parameters: Parameters, name: str, context: QgsProcessingContext) -> float | None:
        return (
            self.parameterAsDouble(parameters, name, context)
            if self.parameterAsString(parameters, name, context)
            else None
        )

    def region(self, parameters: Parameters, context: QgsProcessingContext) -> Region | None:
        source = self.source(parameters, "AREA", context)
        return None if source is None else Region.of_source(source, source.sourceCrs())

    def source(self, parameters: Parameters, name: str, context: QgsProcessingContext) -> Any:
        """None if it was left out. Its rings go unchecked, for the engine mends them."""
        if (source := self.parameterAsSource(parameters, name, context)) is None:
            if parameters.get(name):
                raise QgsProcessingException(self.invalidSourceError(parameters, name))
            return None
        if getattr(parameters[name], "selectedFeaturesOnly", False) and not source.featureCount():
            raise TerraDeltaError(
                "Nothing is selected in {name}; select features, or use them all.", name=source.sourceName()
            )
        source.setInvalidGeometryCheck(QgsFeatureRequest.InvalidGeometryCheck.GeometryNoCheck)
        return source


class _Feedback:
    """Processing's feedback as a Watcher."""

    def __init__(self, feedback: QgsProcessingFeedback) -> None:
        self._processing, self._said = feedback, ""
        self.feedback = new_feedback()
        feedback.canceled.connect(self.feedback.cancel, Qt.ConnectionType.DirectConnection)

    def isCanceled(self) -> bool:
        return bool(self._processing.isCanceled())

    def report(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._processing.setProgress(100 * event.fraction)
            if event.message != self._said:
                self._said = event.message
                self._processing.setProgressText(event.message)


def _refuse(error: Exception, engine: Engine, watcher: Watcher) -> NoReturn:
    raise error


@contextmanager
def _as_processing_errors() -> Iterator[None]:
    try:
        yield
    except TerraDeltaError as error:
        raise QgsProcessingException(str(error)) from None
