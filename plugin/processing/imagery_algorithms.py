"""The algorithms that make a run."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputNumber,
    QgsProcessingOutputRasterLayer,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingUtils,
)

from ...engine.events import Classified, Detected
from ...engine.runs import files
from ...i18n import tr
from ...models.questions import QUESTIONS
from ..choices.dates import DateChoice
from ..choices.job_request import JobRequest, runs_folder
from ..choices.terms import is_commercial
from .algorithm import Algorithm, Parameters, Work


class _Making(Algorithm):
    def add_shared(self, images: dict[str, str]) -> None:
        self._images = list(images)
        for name, label in images.items():
            self.addParameter(QgsProcessingParameterRasterLayer(name, label))
            self._add_bands(name, label)
        self.add_area(tr("Area (by default, all of the imagery)"))
        self.addParameter(
            QgsProcessingParameterString("MODEL", tr("Model (by default, the one that fits)"), optional=True)
        )
        self.add_number("THRESHOLD", tr("Threshold (by default, the model's)"), 1)
        commercial = tr("Only models for commercial use (always, if you told the dock so)")
        self.addParameter(QgsProcessingParameterBoolean("COMMERCIAL", commercial, is_commercial()))
        self.add_advanced(
            QgsProcessingParameterNumber("WORKERS", tr("Dask workers to start"), optional=True, minValue=0),
            QgsProcessingParameterString("SCHEDULER", tr("Address of a Dask scheduler"), optional=True),
        )

    def _add_bands(self, name: str, label: str) -> None:
        bands = tr("{date}: its sensor or its bands, as in landsat-8 or blue,green,red,nir", date=label)
        clouds = tr("{date}: hide cloud, shadow and snow", date=label)
        self.add_advanced(
            QgsProcessingParameterString(f"{name}_BANDS", bands, optional=True),
            QgsProcessingParameterBoolean(f"{name}_CLOUDS", clouds, True),
        )

    def add_advanced(self, *parameters: Any) -> None:
        for parameter in parameters:
            parameter.setFlags(parameter.flags() | QgsProcessingParameterString.Flag.FlagAdvanced)
            self.addParameter(parameter)

    def add_run_folder(self) -> None:
        self.add_advanced(QgsProcessingParameterBoolean("OVERWRITE", tr("Overwrite a run in the folder"), False))
        self.add_load()
        label = tr("Run folder (by default, beside the project)")
        self.addParameter(QgsProcessingParameterFolderDestination("RUN", label, optional=True, createByDefault=False))

    def dates(self, parameters: Parameters, context: QgsProcessingContext) -> list[DateChoice]:
        dates = []
        for name in self._images:
            if (layer := self.parameterAsRasterLayer(parameters, name, context)) is None:
                raise QgsProcessingException(self.invalidRasterError(parameters, name))
            dates.append(self._date(name, layer, parameters, context))
        return dates

    def _date(self, name: str, layer: Any, parameters: Parameters, context: QgsProcessingContext) -> DateChoice:
        bands = self.parameterAsString(parameters, f"{name}_BANDS", context)
        clouds = self.parameterAsBoolean(parameters, f"{name}_CLOUDS", context)
        return DateChoice.of(layer, None, None, None).knowing(bands, clouds)

    def request(self, parameters: Parameters, context: QgsProcessingContext, **settings: Any) -> Work:
        settings["commercial"] = self.parameterAsBoolean(parameters, "COMMERCIAL", context) or is_commercial()
        settings["workers"] = self.parameterAsInt(parameters, "WORKERS", context) or None
        settings["scheduler"] = self.parameterAsString(parameters, "SCHEDULER", context).strip() or None
        settings["model"] = self.parameterAsString(parameters, "MODEL", context) or None
        settings["threshold"] = self.number(parameters, "THRESHOLD", context)
        settings["overwrite"] = self.parameterAsBoolean(parameters, "OVERWRITE", context)
        request = JobRequest(tuple(self.dates(parameters, context)), self.region(parameters, context), settings)
        runs, chosen = runs_folder(context.project()), self._chosen_folder(parameters, context)
        return lambda engine, watcher: request.run(engine, runs, chosen, watcher)

    def _chosen_folder(self, parameters: Parameters, context: QgsProcessingContext) -> Path | None:
        """Never a temporary one, as a model gives its steps, for a run may come to hold verdicts."""
        named = self.parameterAsString(parameters, "RUN", context)
        folder, temporary = Path(named).absolute(), Path(QgsProcessingUtils.tempFolder())
        return folder if named and temporary not in folder.parents else None


class Detect(_Making):
    def displayName(self) -> str:
        return tr("Detect changes")

    def shortHelpString(self) -> str:
        return tr(
            "Finds what changed between two dates, and writes a run folder with polygons, a mask and probabilities. "
            "For imagery with a file for each band, give any one band. The other TerraDelta algorithms take the folder."
        )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_question()
        self.add_shared({"BEFORE": tr("Before"), "AFTER": tr("After")})
        self.add_labels()
        self.add_changes()

    def add_question(self) -> None:
        sought = tr("Looking for (by default, what suits the imagery)")
        self.addParameter(
            QgsProcessingParameterEnum("FIND", sought, list(QUESTIONS), True, optional=True, usesStaticStrings=True)
        )

    def add_labels(self) -> None:
        self.addParameter(QgsProcessingParameterBoolean("LABELS", tr("Label land cover too, where a model fits"), True))
        everywhere = tr("Label it all, not only around the changes")
        self.addParameter(QgsProcessingParameterBoolean("LABEL_ALL", everywhere, False))
        labeller = tr("Land-cover model (by default, the shipped one)")
        self.addParameter(QgsProcessingParameterString("LABELLER", labeller, optional=True))

    def add_changes(self) -> None:
        pixels = tr("Pixel outlines for buildings, not squared ones")
        self.add_advanced(QgsProcessingParameterBoolean("PIXEL_OUTLINES", pixels, False))
        self.add_number("MIN_AREA", tr("Minimum area in m² (by default, the model's)"))
        self.add_run_folder()
        self.addOutput(QgsProcessingOutputVectorLayer("CHANGES", tr("Changes")))
        self.addOutput(QgsProcessingOutputRasterLayer("MASK", tr("Mask")))
        self.addOutput(QgsProcessingOutputRasterLayer("PROBABILITY", tr("Probability")))
        self.addOutput(QgsProcessingOutputNumber("COUNT", tr("Number of changes")))
        self.addOutput(QgsProcessingOutputNumber("CHANGED_AREA", tr("Changed area")))

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        labels = self.parameterAsBoolean(parameters, "LABELS", context)
        return self.request(
            parameters,
            context,
            min_area=self.number(parameters, "MIN_AREA", context),
            pixel_outlines=self.parameterAsBoolean(parameters, "PIXEL_OUTLINES", context),
            find=self.parameterAsEnumStrings(parameters, "FIND", context),
            labels=labels,
            label_all=self.parameterAsBoolean(parameters, "LABEL_ALL", context),
            labeller=self.parameterAsString(parameters, "LABELLER", context) or None,
        )

    def outputs_of(self, outcome: Detected) -> Parameters:
        names = {"RUN": "", "CHANGES": files.CHANGES, "MASK": files.MASK, "PROBABILITY": files.PROBABILITY}
        paths = {output: str(Path(outcome.run, name)) for output, name in names.items()}
        return {**paths, "COUNT": outcome.changes, "CHANGED_AREA": outcome.size}


class Monitor(Detect):
    def displayName(self) -> str:
        return tr("Date changes in a series")

    def shortHelpString(self) -> str:
        return tr(
            "Finds the lasting changes in three or more images, and says when each happened. Each image needs its date "
            "in its name or metadata. If the run folder holds a series already, the new images are added to it."
        )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_question()
        self.addParameter(
            QgsProcessingParameterMultipleLayers("IMAGES", tr("Images"), QgsProcessing.SourceType.TypeRaster)
        )
        self._add_bands("IMAGES", tr("Each image"))
        self.add_shared({})
        self.add_changes()
        self.addOutput(QgsProcessingOutputRasterLayer("WHEN", tr("When each change was first seen")))

    def dates(self, parameters: Parameters, context: QgsProcessingContext) -> list[DateChoice]:
        layers = self.parameterAsLayerList(parameters, "IMAGES", context)
        if not layers:
            raise QgsProcessingException(tr("Choose three or more images."))
        dates = [self._date("IMAGES", layer, parameters, context) for layer in layers]
        return dates if dates[2:] else dates * 3  # a series counts each image once

    def outputs_of(self, outcome: Detected) -> Parameters:
        return {**super().outputs_of(outcome), "WHEN": str(Path(outcome.run, files.WHEN))}


class Classify(_Making):
    def displayName(self) -> str:
        return tr("Classify land cover")

    def shortHelpString(self) -> str:
        return tr(
            "Labels the land cover of one image, and writes a run folder with labels, class scores and "
            "polygons. For imagery with a file for each band, give any one band."
        )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_shared({"IMAGE": tr("Image")})
        self.add_run_folder()
        self.addOutput(QgsProcessingOutputRasterLayer("LABELS", tr("Labels")))
        self.addOutput(QgsProcessingOutputRasterLayer("SCORES", tr("Class scores")))
        self.addOutput(QgsProcessingOutputVectorLayer("POLYGONS", tr("Polygons")))

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        return self.request(parameters, context)

    def outputs_of(self, outcome: Classified) -> Parameters:
        names = {"RUN": "", "LABELS": files.LABELS, "SCORES": files.SCORES, "POLYGONS": files.LABEL_POLYGONS}
        return {output: str(Path(outcome.run, name)) for output, name in names.items()}
