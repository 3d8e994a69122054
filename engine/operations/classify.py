"""Labelling land cover."""

import time
from contextlib import ExitStack
from pathlib import Path

from ...i18n import tr
from ..events import Classified, Progress, Report, ignore
from ..inference.cover_runtime import CoverRuntime
from ..inference.runtime import load_runtime
from ..inference.stream import TileStream
from ..job import ClassifyJob
from ..plan import make_plan, open_sources
from ..records.run import Run, write_record
from ..results.labels import LabelWriter
from ..results.run_folder import check_free, unfinished_run
from .sweep import Sweep


def classify(job: ClassifyJob, report: Report = ignore, doing: str = "") -> Classified:
    """Run a job, or resume it if its folder holds an interrupted run of the same job."""
    started, doing = time.perf_counter(), doing or tr("Labelling land cover")
    check_free(job)
    with ExitStack() as sources:
        report(Progress(tr("Reading the imagery")))
        plan = make_plan(job, *open_sources(job, sources))
        card = plan.model.card
        with unfinished_run(job, *plan.fingerprints()) as (scratch, journal), ExitStack() as files:
            report(Progress(tr("Loading {model}", model=card.name)))
            runtime = CoverRuntime(load_runtime(plan.model, job.device, job.full_precision), card)
            prepared, sweep = time.perf_counter(), Sweep(TileStream(plan, runtime, (len(card.classes),)), doing, report)
            writer = LabelWriter(scratch, sweep.frame.grid, sweep.frame.stride, card, plan.threshold, files)
            sweep.run(lambda cell: writer.add(*cell), journal)
            writer.finish()
            areas = {name: round(area, 2) for name, area in writer.areas.items()}
            record = sweep.record("cover", {"areas": areas}, started, prepared, threshold=plan.threshold)
            write_record(scratch, record, Path(job.out))
    return Run.open(job.out).outcome(time.perf_counter() - started)
