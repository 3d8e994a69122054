"""Dating each lasting change in three or more images, and adding dates to such a run."""

import time
from dataclasses import asdict, replace
from pathlib import Path

from ...errors import TerraDeltaError
from ...i18n import tr
from ...redact import redact
from ..events import Detected, ProgressCallback, ignore, with_progress
from ..job import Image, MonitorJob
from ..plan import Plan, Series, SeriesDate, Step, digest
from ..review.reviewed import Verdicts
from ..runs.access import changing, holds_run
from ..runs.files import ACCURACY, ERRORS, GRADCAM, SAMPLE, SERIES
from ..runs.folder import amending, check_free, unfinished_run
from ..runs.outlining import outline_stored
from ..runs.record import Record, now
from ..runs.run import Run, write_record
from ..series.dates import check_dates, covering_ends, describe_date
from ..series.dating import date_pixels
from ..series.declarations import like_the_others, said_of
from ..series.planning import SEASONAL, dated_outputs, plan_series
from ..series.sheets import with_sheets_by_year
from .series_steps import StepMaker

FEWEST_DATES = 3
FIXED = ("model", "area")
"""Beside the questions, the settings on which every step depends."""
CORRECTIONS = ("align", "match")


def monitor(job: MonitorJob, progress: ProgressCallback = ignore) -> Detected:
    """If the job's folder holds a series already, its images join that one's, and only they are looked at."""
    started, folder = time.perf_counter(), Path(job.out)
    if not job.overwrite and holds_run(folder) and Run.open(folder).plan.series:
        with changing(folder):
            _extend(Run.open(folder), job, progress, started)
    else:
        check_free(job)
        dates = _dates(job, [], progress)
        plan = plan_series(job, dates)
        keys = plan.keys()[0], digest([plan.keys()[1], [asdict(date) for date in dates]])
        with unfinished_run(job, *keys) as (scratch, store):
            store.commit()  # its plan, by which the steps in the scratch folder resume
            write_record(scratch, _make(plan, Series(dates), scratch, progress, started), folder)
    return Run.open(folder).detected(time.perf_counter() - started)


def _extend(run: Run, asked: MonitorJob, progress: ProgressCallback, started: float) -> None:
    stored, series = run.plan.job, run.plan.series or Series([])
    differs = any(getattr(asked, name) and getattr(asked, name) != getattr(stored, name) for name in FIXED)
    differs |= any(getattr(stored, name) and not getattr(asked, name) for name in CORRECTIONS)
    if differs or (asked.find and set(asked.find) not in (set(stored.find), set(run.plan.questions))):
        raise TerraDeltaError(
            "{folder} holds a series of another area, question, model or correction; "
            "choose another folder, or pass --overwrite.",
            folder=run.folder,
        )
    limits = {name: value for name in ("threshold", "min_area") if (value := getattr(asked, name)) is not None}
    ticked = {name: getattr(stored, name) or getattr(asked, name) for name in ("commercial", "pixel_outlines")}
    settings = replace(stored, out=asked.out, device=asked.device, **ticked)
    job = MonitorJob.like(replace(settings, **limits), asked.all_images)
    if job.commercial == stored.commercial:  # left open, the longer series might suggest other questions
        job = replace(job, find=run.plan.questions)
    dates = _dates(job, series.dates, progress)
    is_same = dates == series.dates and replace(stored, **limits | ticked) == stored
    is_reviewed, last_day = Verdicts(run).newest != run.record.checks.newest, series.dates[-1].day
    if is_same and not (is_reviewed and series.added):
        return
    plan = plan_series(job, dates)
    if {model.name for model in plan.models} != {model.name for model in run.plan.models}:  # a threshold is one model's
        plan = plan_series(replace(job, threshold=asked.threshold), dates)
    plan = replace(plan, grid=run.plan.grid, area=run.plan.area, on_imagery=run.plan.on_imagery)  # where verdicts lie
    series = replace(series, dates=dates, added=[] if is_reviewed else series.added)
    series = replace(series, added=series.added + [day for day in series.periods if day not in run.plan.periods])

    outdated = [] if is_same else [ERRORS, ACCURACY, GRADCAM, SAMPLE]
    with amending(run.folder, outdated) as scratch:
        record = _make(plan, series, scratch, progress, started)
        checks = Verdicts(run).settle_checks()  # a checked area says nothing of the changes that appear in it now
        verdicts = Verdicts(run)
        outlived = checks.outlived + verdicts.outlived_by(scratch, last_day)
        checks = replace(checks, outlived=outlived, newest=verdicts.newest)
        write_record(scratch, replace(record, checks=checks, nearby=run.record.nearby, finished=now()), run.folder)
        kept = tuple(step.folder for step in (record.plan.series or series).steps)
        outdated += [name for name in run.record.files if name.startswith(f"{SERIES}/") and not name.startswith(kept)]


def _dates(job: MonitorJob, known: list[SeriesDate], progress: ProgressCallback) -> list[SeriesDate]:
    """In order of time, each once. An image that is given again takes its own place, as with a mask or another date."""
    dates = {redact(date.image.path): date for date in known}
    images = {redact(image.path): image for image in job.all_images}
    if len(dates | images) >= FEWEST_DATES:
        for path, image in with_progress(list(images.items()), tr("Reading the imagery"), progress):
            if path in dates:
                dates[path] = _again(image, dates[path], job)
                continue
            date = describe_date(like_the_others(image, known), job.area)
            twins = [own for own in dates.keys() - images.keys() if _is_twin(date, dates[own])]
            dates[path] = _again(image, dates.pop(twins[0]), job) if twins else date
    distinct = {(date.day, *_contents(date)): date for date in with_sheets_by_year(list(dates.values()))}
    if len({date.day for date in distinct.values()}) < FEWEST_DATES:
        raise TerraDeltaError(
            "Dating changes needs three or more images of different days; for two, use detect. "
            "If their names do not tell the days, give --dates."
        )
    ordered = sorted(distinct.values(), key=lambda date: date.scene.time or "")
    check_dates(ordered)
    return ordered


def _again(image: Image, earlier: SeriesDate, job: MonitorJob) -> SeriesDate:
    """It keeps whatever was said of it before and is not said now."""
    date = describe_date(replace(earlier.image, **said_of(image)), job.area)
    if date.day != earlier.day and _contents(date)[0] != _contents(earlier)[0]:
        raise TerraDeltaError(
            "The series has another image as {path}, of {day}; give each date a file of its own.",
            path=image.path,
            day=earlier.day,
        )
    return date


def _is_twin(date: SeriesDate, earlier: SeriesDate) -> bool:
    """Whether it is that image, copied or renamed."""
    if _contents(date)[0] != _contents(earlier)[0]:
        return False
    old = Path(earlier.image.path)
    is_renamed = old.parent.is_dir() and not old.exists()
    return date.day == earlier.day or Path(date.image.path).name == old.name or is_renamed


def _contents(date: SeriesDate) -> list[str]:
    """A digest of each of its files, the first band's first."""
    return [state.split()[0] for state in date.scene.states]


def _make(plan: Plan, series: Series, scratch: Path, progress: ProgressCallback, started: float) -> Record:
    """Fill `scratch` with the run's layers. `series` has the steps that the run's folder holds already."""
    folder, maker = Path(plan.job.out), StepMaker(plan, series.dates, scratch, progress)
    series = replace(series, steps=maker.all_steps(plan.detector == SEASONAL, series.steps))
    if not series.steps:
        raise TerraDeltaError("No two of the dates show ground in common: it is all nodata or masked.")
    series = replace(series, ends=covering_ends(series.dates, plan))
    kinds = dict.fromkeys([*plan.kinds, *(kind for step in series.steps for kind in step.kinds)])
    plan = replace(plan, series=series, outputs=dated_outputs(list(kinds)))

    def locate(step: Step) -> Path:
        return (scratch if (scratch / step.folder).is_dir() else folder) / step.folder

    unobserved = date_pixels(plan, series, locate, scratch, progress)
    result = replace(outline_stored(plan, scratch, scratch, progress), unobserved=unobserved)
    counts = {"steps_computed": maker.computed, "steps_reused": maker.reused, "tiles_inferred": maker.tiles}
    timings = counts | {"total": round(time.perf_counter() - started, 3)}
    return Record(plan, maker.device, result, timings)
