"""Measuring a run against a reference."""

import csv
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ...errors import TerraDeltaError
from ...i18n import tr
from ..confusion import Confusion, error_kinds
from ..events import Assessed, CoverAssessed, ProgressCallback, ignore, with_progress
from ..exports.cover_wording import confusion_table
from ..job import Area, AssessJob
from ..review.cover_accuracy import accuracy_json, measure_sample
from ..review.cover_comparison import compare_cover
from ..review.objects import ObjectCount
from ..review.reference import Reference, Shapes
from ..runs.access import changes_run
from ..runs.files import ACCURACY, CHANGES, CONFUSION, ERRORS, MASK
from ..runs.folder import amending
from ..runs.layers import ERROR_KINDS
from ..runs.outlining import outline_stored
from ..runs.ownership import was_edited
from ..runs.rasters import CODES, NOT_OBSERVED, BlockRaster, StoredRaster, small_cache
from ..runs.run import Run
from ..runs.transition_table import as_text


@changes_run
def assess(job: AssessJob, progress: ProgressCallback = ignore) -> Assessed | CoverAssessed:
    """Only ground that was observed, lies in the job's area and is known to the reference counts."""
    run = Run.open(job.run)
    return _assess_changes(run, job, progress) if run.kind == "change" else _assess_cover(run, job, progress)


def _assess_cover(run: Run, job: AssessJob, progress: ProgressCallback) -> CoverAssessed:
    if isinstance(job.reference, Area):
        raise TerraDeltaError("A land-cover run needs a reference with classes; give a layer and its class field.")
    if job.reference is not None:
        result = compare_cover(run, job.reference, job.area, job.same, progress)
    elif sampled := measure_sample(run):
        result = sampled
    else:
        raise TerraDeltaError("Give a reference, or draw a sample and label it first.")
    with amending(run.folder) as scratch:
        _write_accuracy(result, scratch)
        with (scratch / CONFUSION).open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows([list(map(as_text, row)) for row in confusion_table(result)])
    return result


def _write_accuracy(result: Assessed | CoverAssessed, folder: Path) -> None:
    (folder / ACCURACY).write_text(accuracy_json(result), encoding="utf-8")


def _assess_changes(run: Run, job: AssessJob, progress: ProgressCallback) -> Assessed:
    if not isinstance(job.reference, Area | str):
        raise TerraDeltaError("Give a reference: polygons of the true changes, or a raster that is not 0 on them.")
    if job.same:
        raise TerraDeltaError("A run of changes has no classes to pair with the reference's; pair none.")
    total = Confusion()
    with amending(run.folder) as scratch, small_cache(), ExitStack() as files:
        mask = StoredRaster(run.folder / MASK, files)
        reference = Reference(job.reference, mask.grid)
        area = Shapes.of_area(job.area, mask.grid) if job.area else None
        reference.refuse_doubtful_codes(mask)
        truth, objects, observed = reference.changed, ObjectCount(mask.grid), 0

        errors = BlockRaster(scratch / ERRORS, mask.grid, mask.block, *CODES, files, classes=ERROR_KINDS, first=0)
        for window in with_progress(list(mask.windows()), tr("Comparing with the reference"), progress):
            marked = mask.read(window)
            counts = (
                (marked != NOT_OBSERVED)
                & ~reference.unknown.rasterize(window)
                & (area is None or area.rasterize(window))
            )
            kinds = error_kinds(marked == 1, truth.rasterize(window))
            total += Confusion.of_kinds(kinds[counts])
            errors.write(window, np.where(counts, kinds, NOT_OBSERVED))
            objects.note(window, counts)
            observed += int(np.count_nonzero(marked != NOT_OBSERVED))
        errors.finish()
        if not total.total:
            raise TerraDeltaError("The reference and the area share no observed ground with the run; check them.")

        counted = objects.of(truth, _unedited(run, scratch, progress))
        result = Assessed(str(run.folder), total.scores(), *counted, checked=round(total.total / observed, 5))
        _write_accuracy(result, scratch)
    return result


def _unedited(run: Run, scratch: Path, progress: ProgressCallback) -> Path:
    """The model's own polygons, which agree with the mask."""
    if not was_edited(run.folder, CHANGES, run.record):
        return run.folder / CHANGES
    (folder := scratch.with_name("unedited")).mkdir()
    outline_stored(run.record.plan, run.folder, folder, progress)
    return folder / CHANGES
