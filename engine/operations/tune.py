"""A new threshold or minimum area for a finished run, from its stored probabilities."""

import time
from dataclasses import replace

from ..events import Detected, ProgressCallback, ignore
from ..job import TuneJob
from ..review.reviewed import Verdicts
from ..runs.access import changes_run
from ..runs.files import ACCURACY, ERRORS
from ..runs.folder import amending
from ..runs.outlining import outline_stored
from ..runs.record import now
from ..runs.run import Run, write_record
from ..runs.transitions import label_changes

MEASUREMENTS = (ERRORS, ACCURACY)
"""They hold only for the outlines that they measured."""


@changes_run
def tune(job: TuneJob, progress: ProgressCallback = ignore) -> Detected:
    started, run = time.perf_counter(), Run.open(job.run, "change")
    given = {
        name: value for name in ("threshold", "min_area", "pixel_outlines") if (value := getattr(job, name)) is not None
    }
    plan = replace(run.record.plan, job=replace(run.record.plan.job, **given))
    with amending(run.folder, outdated=MEASUREMENTS if plan != run.record.plan else ()) as scratch:
        if plan.threshold < (plan.first_pass_from or 0):
            from ..tiles.cluster import using_cluster
            from .looking import look_closely  # which loads all that reads imagery

            plan = replace(plan, first_pass_from=None)
            with using_cluster(job.workers, job.scheduler, plan.job.device):
                result = look_closely(run, replace(run.plan.job, **given), scratch, progress)
        else:
            result = outline_stored(plan, run.folder, scratch, progress)
        result = replace(result, unobserved=run.record.result.unobserved)
        if covers := run.labelled_dates():
            label_changes(scratch, covers)
        checks = Verdicts(run).settle_checks()
        write_record(scratch, replace(run.record, plan=plan, result=result, outlined=now(), checks=checks), run.folder)
    return Run.open(run.folder).detected(time.perf_counter() - started)
