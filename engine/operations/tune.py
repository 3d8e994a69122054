"""A new threshold or minimum area for a finished run, from its stored probabilities."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

from ...errors import CancelledError, TerraDeltaError
from ...i18n import tr
from ..events import Detected, ProgressCallback, ignore
from ..job import TuneJob
from ..plan import Plan
from ..review.reviewed import Verdicts
from ..runs.access import changes_run
from ..runs.files import ACCURACY, COVERS, ERRORS, TRANSITION_CHART, TRANSITIONS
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
    outdated = (TRANSITIONS, TRANSITION_CHART, *(MEASUREMENTS if plan != run.record.plan else ()))
    with amending(run.folder, outdated) as scratch:
        if plan.threshold < (plan.first_pass_from or 0):
            from ..tiles.cluster import using_cluster
            from .looking import look_closely  # which loads all that reads imagery

            plan = replace(plan, first_pass_from=None)
            with using_cluster(job.workers, job.scheduler, plan.job.device):
                result = look_closely(run, replace(run.plan.job, **given), scratch, progress)
        else:
            result = outline_stored(plan, run.folder, scratch, progress)
        result = replace(result, unobserved=run.record.result.unobserved)
        covers = run.labelled_dates()
        if plan.labeller and not covers:
            covers, plan = _label_afresh(run, plan, scratch, progress)
        if covers:
            label_changes(scratch, covers)
        checks = Verdicts(run).settle_checks()
        record = replace(run.record, plan=plan, result=result, outlined=now(), checks=checks, labelled=bool(covers))
        write_record(scratch, record, run.folder)
    return Run.open(run.folder).detected(time.perf_counter() - started)


def _label_afresh(run: Run, plan: Plan, scratch: Path, progress: ProgressCallback) -> tuple[dict[str, Run], Plan]:
    """Land cover for a run that has lost it or had no change to label; and the plan, with a note if there is none."""
    from ..runs.imagery import check_imagery  # these load all that reads imagery
    from ..scenes.reader import OpenFiles
    from .labelling import ground_to_label
    from .make_run import label_dates

    note = tr("Land cover is not labelled, since the imagery or the classifier was not to be had when tuning.")
    plan = replace(plan, notes=[own for own in plan.notes if own != note])
    try:
        if not (area := ground_to_label(run.plan, scratch)):
            return {}, plan
        with OpenFiles() as files:
            check_imagery(run, files)
        return label_dates(replace(run.plan, area=area), scratch, run.folder, progress), plan
    except CancelledError:
        raise
    except TerraDeltaError:
        for name in COVERS.values():
            shutil.rmtree(scratch / name, ignore_errors=True)
        return {}, replace(plan, notes=[*plan.notes, note])
