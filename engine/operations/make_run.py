"""The one way from a job to a run folder, for change and land cover alike."""

import time
from dataclasses import replace
from pathlib import Path

from ...i18n import tr
from ..events import Progress, ProgressCallback
from ..job import ClassifyJob, Image, RunJob
from ..plan import Plan
from ..planning.planner import make_plan
from ..runs.files import COVERS, RECORD
from ..runs.folder import check_free, unfinished_run
from ..runs.record import Record, now
from ..runs.run import Run, write_record
from ..runs.transitions import label_changes
from ..runtimes.cache import remember_speed
from ..scenes.offset import Offset, offset_in
from ..scenes.reader import OpenFiles
from ..tiles import cluster
from .inference import TiledInference
from .labelling import ground_to_label
from .looking import with_first_pass

WORTH_TIMING = 30
"""Tiles from which a run's speed predicts the next one's."""


def make_run(job: RunJob, doing: str, progress: ProgressCallback) -> Run:
    """Run a job, or resume it if its folder holds an interrupted run of the same plan."""
    started = time.perf_counter()
    check_free(job)
    with OpenFiles() as files:
        progress(Progress(tr("Reading the imagery")))
        plan = with_first_pass(make_plan(job, files), files)
        with unfinished_run(job, *plan.keys()) as (scratch, store):
            progress(Progress(tr("Loading {model}", model=plan.model.name)))
            inference = TiledInference(plan, files, doing, progress)
            result, detector = inference.run(scratch, store), inference.computer.detector
            if inference.computer.inferred >= WORTH_TIMING and not cluster.current.get():
                remember_speed(detector.card, job.device, inference.tiles_per_second)
            record = Record(plan, detector.description, result, inference.timings(started))
            if area := ground_to_label(plan, scratch):
                store.commit()
                label_changes(scratch, label_dates(replace(plan, area=area), scratch, Path(job.out), progress))
                record = replace(record, labelled=True, finished=now())
            write_record(scratch, record, Path(job.out))
    return Run.open(job.out)


def label_dates(plan: Plan, scratch: Path, final: Path, progress: ProgressCallback) -> dict[str, Run]:
    """A land-cover run for each date, in the scratch folder, where an interrupted job finds them again.

    `final` is where the folder's files will move to.
    """
    job = plan.job
    for date, name in COVERS.items():
        if not (scratch / name / RECORD).exists():
            scene = plan.scenes[date]
            # The two dates together may have settled the bands and the offset better than either can alone.
            image = replace(job.images[date], sentinel2_offset=offset_in(scene.bands))
            image = replace(image, bands=scene.borrowed_order or image.bands)
            cover = ClassifyJob(image, str(scratch / name), plan.labeller, plan.area, device=job.device)
            cover = replace(cover, full_precision=job.full_precision, overwrite=True)
            run = make_run(cover, tr("Labelling {image}", image=scene.name), progress)
            ((key, own),) = run.record.plan.scenes.items()
            notes = _credited(own.notes, image, job.images[date])
            explained = replace(run.record.plan, scenes={key: replace(own, notes=notes)})
            write_record(run.folder, replace(run.record, plan=explained, nearby={}), final / name)
    return {date: Run.open(scratch / name) for date, name in COVERS.items()}


def _credited(notes: list[str], settled: Image, given: Image) -> list[str]:
    """A cover run's notes say that the analyst set whatever the change run settled. These say who did."""
    corrected = {}
    if settled.bands != given.bands:
        corrected[tr("Bands are as you named them.")] = tr("The bands are taken to be in the other date's order.")
    if given.sentinel2_offset is None:
        present = bool(settled.sentinel2_offset)
        corrected[Offset(present, tr("as you set")).note] = Offset(present, tr("as in the change run")).note
    return [corrected.get(note, note) for note in notes]
