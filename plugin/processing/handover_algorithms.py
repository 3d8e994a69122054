"""The algorithms that hand a run over."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import Any, Callable

from qgis.core import (
    QgsFeedback,
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingOutputString,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterString,
)

from ...engine.events import Briefed, Summarized
from ...engine.formatting import UNITS
from ...engine.job import BriefJob, ExportJob, Handover, Job, ReportJob, SummarizeJob
from ...engine.runs.run import Run
from ...engine.tables.formats import file_filters
from ...i18n import tr
from ..briefing.layers import CHANGES, ZONES
from ..briefing.layout import make_layout
from ..briefing.pdf import save_pdf
from ..choices.handover import HandoverRequest, LayerCopy
from ..runs.layers import check_edits_saved
from .algorithm import Parameters, Work
from .run_algorithms import RunAlgorithm


class _HandingOver(RunAlgorithm):
    def add_handover(self, needs_zones: bool = False, titled: bool = False) -> None:
        polygons = [QgsProcessing.SourceType.TypeVectorPolygon]
        zones = tr("Zones") if needs_zones else tr("Zones (by default, those of the last summary)")
        units = [tr("Automatic"), *(unit.symbol for unit in UNITS.values())]
        for parameter in (
            QgsProcessingParameterFeatureSource("ZONES", zones, polygons, optional=not needs_zones),
            QgsProcessingParameterField("ZONE_ID", tr("Field that identifies a zone"), None, "ZONES", optional=True),
            QgsProcessingParameterFeatureSource("REGISTER", tr("Register of buildings"), polygons, optional=True),
            QgsProcessingParameterEnum("UNIT", tr("Areas in"), units, defaultValue=0),
        ):
            self.addParameter(parameter)
        if titled:
            self.addParameter(QgsProcessingParameterString("TITLE", tr("Title"), optional=True))

    def add_table(self, ending: str) -> None:
        label = tr("Replace the file, or in a GeoPackage an earlier export")
        self.addParameter(QgsProcessingParameterBoolean("OVERWRITE", label, False))
        self.addParameter(QgsProcessingParameterFileDestination("OUTPUT", tr("File"), ";;".join(file_filters(ending))))

    def target(self, parameters: Parameters, context: QgsProcessingContext) -> str:
        return os.path.abspath(self.parameterAsFileOutput(parameters, "OUTPUT", context))

    def table_job(self, kind: Any, parameters: Parameters, context: QgsProcessingContext) -> Callable[..., Job]:
        overwrite = self.parameterAsBoolean(parameters, "OVERWRITE", context)
        return partial(kind, self.folder(parameters, context), self.target(parameters, context), overwrite)

    def work(self, job: Callable[[Handover], Job], parameters: Parameters, context: QgsProcessingContext) -> Work:
        def layer(name: str, near: Run | None = None) -> LayerCopy | None:
            source = self.source(parameters, name, context)
            return None if source is None else LayerCopy.of(source, near)

        zone_id, title = (self.parameterAsString(parameters, name, context) or None for name in ("ZONE_ID", "TITLE"))
        unit = [None, *UNITS][self.parameterAsEnum(parameters, "UNIT", context)]
        check_edits_saved(run := Run.open(self.folder(parameters, context)))
        register = layer("REGISTER", run)
        return partial(HandoverRequest(layer("ZONES"), zone_id, register, unit, title).run, job)

    def outputs_of(self, outcome: Any) -> Parameters:
        return {"OUTPUT": outcome.path}


class Summarize(_HandingOver):
    def displayName(self) -> str:
        return tr("Sum by zone")

    def shortHelpString(self) -> str:
        return tr(
            "Makes a table with a row for each parcel, district or other polygon: its own attributes, and the number "
            "and area of its changes by kind and verdict, or its area by land-cover class. It also shades the zones."
        )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_run()
        self.add_handover(needs_zones=True)
        self.addParameter(QgsProcessingParameterBoolean("CHANGED_ONLY", tr("List only zones with change"), False))
        self.add_load()
        self.add_table(".xlsx")
        self.addOutput(QgsProcessingOutputVectorLayer("SHADED", tr("Shaded zones")))

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        changed_only = self.parameterAsBoolean(parameters, "CHANGED_ONLY", context)
        job = partial(self.table_job(SummarizeJob, parameters, context), changed_only=changed_only)
        self._run = self.folder(parameters, context)
        return self.work(job, parameters, context)

    def outputs_of(self, outcome: Summarized) -> Parameters:
        return {"RUN": self._run, "OUTPUT": outcome.path, "SHADED": outcome.layer}


class Export(_HandingOver):
    def displayName(self) -> str:
        return tr("Export")

    def shortHelpString(self) -> str:
        return tr(
            "Saves a run, with its verdicts and styles, in a GeoPackage, whose other layers are kept; or its polygons "
            "as Excel, CSV, GeoJSON, Shapefile, KML or GeoParquet."
        )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_run(passed_on=False)
        self.add_handover()
        self.add_table(".gpkg")

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        return self.work(self.table_job(ExportJob, parameters, context), parameters, context)


class Report(_HandingOver):
    def displayName(self) -> str:
        return tr("Write a report")

    def shortHelpString(self) -> str:
        return tr("Sums a run up on one HTML page: both dates, totals, largest changes, zones and accuracy.")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_run(passed_on=False)
        self.add_handover(titled=True)
        self.addParameter(QgsProcessingParameterFileDestination("OUTPUT", tr("Report"), "HTML (*.html)"))

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        job = partial(ReportJob, self.folder(parameters, context), self.target(parameters, context), True)
        return self.work(job, parameters, context)


class Briefing(_HandingOver):
    def displayName(self) -> str:
        return tr("Make a briefing")

    def shortHelpString(self) -> str:
        return tr("Adds a print layout of a run to the project, and saves it as a PDF of one page, or as an atlas.")

    def flags(self) -> Any:
        return super().flags() | QgsProcessingAlgorithm.Flag.FlagNoThreading

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_run(passed_on=False)
        self.add_handover(titled=True)
        pages = [tr("One for the whole run"), tr("One for each accepted change"), tr("One for each zone")]
        self.addParameter(QgsProcessingParameterEnum("PAGES", tr("Pages"), pages, defaultValue=0))
        self.addParameter(QgsProcessingParameterFileDestination("OUTPUT", tr("Briefing"), "PDF (*.pdf)"))
        self.addOutput(QgsProcessingOutputString("LAYOUT", tr("Name of the layout")))

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        self._run, self._out = Run.open(self.folder(parameters, context)), self.target(parameters, context)
        self._atlas = [None, CHANGES, ZONES][self.parameterAsEnum(parameters, "PAGES", context)]
        return self.work(partial(BriefJob, str(self._run.folder)), parameters, context)

    def processAlgorithm(self, parameters: Parameters, context: QgsProcessingContext, feedback: Any) -> Parameters:
        self._feedback = feedback or QgsFeedback()
        return super().processAlgorithm(parameters, context, feedback)

    def outputs_of(self, outcome: Briefed) -> Parameters:
        layout = make_layout(self._run, outcome, self._atlas)
        save_pdf(layout, Path(self._out), self._feedback)
        return {"OUTPUT": self._out, "LAYOUT": layout.name()}
