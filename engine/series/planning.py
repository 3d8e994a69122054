"""The plan of a series: that of its first and last clear dates, with the way in which all the dates are judged."""

from dataclasses import replace

from ...i18n import tr
from ...models.questions import ANYTHING
from ..job import MonitorJob
from ..plan import KIND, PROBABILITY, ModelRecord, Output, Plan, SeriesDate
from ..planning.planner import draft_plan, make_plan
from ..planning.selection import select_detector
from ..scenes.discovery import discover_scenes, refuse_thousandths
from ..scenes.reader import OpenFiles, coarsest_pixels
from .dates import ends_of, image_for, is_dense
from .grounds import widened
from .indices import BANDS, UNASKED, bands_for, kinds_for
from .seasons import set_aside

SEASONAL = "seasonal"
METHOD = ModelRecord(
    "seasonal-break",
    sha256="",
    terms="Free for any use.",
    credit="After Verbesselt et al., Remote Sensing of Environment 114(1), 2010.",
    change="A lasting break from the place's own seasonal course.",
)


def plan_series(job: MonitorJob, dates: list[SeriesDate]) -> Plan:
    """All but its steps."""
    questions, alike = _seasonal_questions(job, dates), dates
    if questions:  # whose steps are of one date each, so that ready-made indices may stand among imagery
        alike = max(([date for date in dates if date.is_index is own] for own in (False, True)), key=len)
    before, after = (image_for(alike[index], job.find) for index in ends_of(alike))
    job = replace(job, before=before, after=after, others=[], labels=False)
    with OpenFiles() as files:
        if all(date.is_index for date in dates):
            refuse_thousandths([date.image for date in dates if date.shown], files)
        if questions:
            # Only the grid is wanted, and the search for anything fits every such pair.
            plan = draft_plan(
                replace(job, find=[ANYTHING], align=False), discover_scenes([before, after], files), files
            )
            note = tr("Each of the {count} dates is judged against the place's seasonal course.", count=len(dates))
            job = replace(job, threshold=plan.threshold, min_area=plan.min_area)
            plan = replace(plan, job=job, model=METHOD, detector=SEASONAL, questions=questions, notes=[note])
            kinds = kinds_for(questions)
        else:
            plan = make_plan(replace(job, find=job.find or _questions_for_all(job, dates, files)), files)
            note = tr("Each of the {count} dates is compared with the earliest clear ones.", count=len(dates))
            plan, kinds = replace(plan, notes=[*plan.notes, note, *_season_notes(dates, plan.kinds)]), plan.kinds
    return replace(widened(plan, dates), outputs=dated_outputs(kinds))


def dated_outputs(kinds: list[str]) -> list[Output]:
    return [Output(PROBABILITY, ["change"]), Output(KIND, kinds)]


def _season_notes(dates: list[SeriesDate], kinds: list[str]) -> list[str]:
    unused = set.intersection(*map(set, set_aside(dates, kinds)))
    days = ", ".join(dict.fromkeys(dates[index].day for index in sorted(unused)))
    return [tr("Vegetation is not judged on dates of another season: {days}.", days=days)] if days else []


def _questions_for_all(job: MonitorJob, dates: list[SeriesDate], files: OpenFiles) -> list[str]:
    """Those that every sort of image among the dates can answer. Empty if the two ends can speak for all."""
    sorts = {(date.scene.sensor, *(band.name for band in date.scene.bands)): date.image for date in dates if date.shown}
    if job.model or len(sorts) < 2:
        return []
    scenes = discover_scenes([job.before, *sorts.values(), job.after], files)
    return select_detector(job, scenes, coarsest_pixels(scenes, files))[0].questions


def _seasonal_questions(job: MonitorJob, dates: list[SeriesDate]) -> list[str]:
    """Empty unless the series shows the seasons, and indices can answer all that is asked."""
    if job.model or not is_dense(dates):
        return []
    able = [name for name in BANDS if all(bands_for(name, date.scene, date.is_index) for date in dates if date.shown)]
    if not job.find:
        return [name for name in able if name in UNASKED]
    return [name for name in able if name in job.find] if set(job.find) <= set(able) else []
