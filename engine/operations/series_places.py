"""The two dates of a series that speak for a place. Its first and last may be cloudy there, or of another tile."""

from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
from rasterio.windows import Window

from ...errors import TerraDeltaError
from ..detectors.registry import planned_detector
from ..geo.grid import Grid
from ..geo.shapes import point_on
from ..job import MonitorJob, Place
from ..plan import Plan, Series, SeriesDate
from ..planning.planner import make_plan
from ..runs.files import MASK, ONSETS
from ..runs.imagery import refuse_changed
from ..runs.run import Run
from ..scenes.reader import OpenFiles
from ..scenes.sampling import NothingObservedError
from ..scenes.states import changed_files
from ..series.grounds import adding_ground, grounds_within
from ..series.stack import HIDDEN, read_step


def plan_at(run: Run, place: Place) -> Plan:
    """That of the dates on either side of the change there, or else the first and last that show it."""
    if not (series := run.plan.series):
        return run.plan
    with OpenFiles() as files:
        before, after = _dates_at(run, series, pixel_at(run, place), files)
        return _plan_between(run, series, before, after, files)


def plans_over(run: Run) -> list[Plan]:
    """The run's own and then, on its grid, those of the pairs that show the ground that its two ends lack."""
    plans, series = [run.plan], run.plan.series
    if not (series and series.references and series.ends):
        return plans
    grounds, pairs = grounds_within(run.plan, series.dates), list(product(*series.ends.values()))
    for place in adding_ground([(grounds[first] & grounds[last]).buffer(0) for first, last in pairs])[1:]:
        before, after = (series.dates[index] for index in pairs[place])
        if before.day < after.day:
            with OpenFiles() as files, suppress(NothingObservedError):
                own = _plan_between(run, series, before, after, files)
                plans.append(replace(own, grid=run.plan.grid, area=run.plan.area))
    return plans


def _plan_between(run: Run, series: Series, before: SeriesDate, after: SeriesDate, files: OpenFiles) -> Plan:
    refuse_changed(changed_files(before.scene, files) + changed_files(after.scene, files))
    job = MonitorJob.like(run.plan.job, [before.image, after.image])
    if not series.references:
        return replace(run.plan, job=job, scenes={"before": before.scene, "after": after.scene})
    planned_detector(run.plan)  # which refuses weights that have changed since
    return make_plan(replace(job, find=run.plan.questions), files)


def pixel_at(run: Run, place: Place) -> Grid:
    grid = Grid.planned(run.plan.grid)
    column, row = map(int, np.floor(~grid.transform @ point_on(place, grid.crs, grid.middle[0])))
    return grid.crop(Window(column, row, 1, 1))


def onset_at(run: Run, pixel: Grid, files: OpenFiles) -> tuple[int, int] | None:
    """The dates, as places in the series, on which it was first seen changed and last unchanged; None if unmarked."""
    marked = files.raster(str(run.folder / MASK), classes=True).read([1], pixel)
    if not marked.valid.any():
        raise TerraDeltaError("That place is outside the run's area, or was not observed; choose another.")
    first_seen, last_unchanged = files.raster(str(run.folder / ONSETS), classes=True).read([1, 2], pixel).values.ravel()
    return (int(first_seen), int(last_unchanged)) if marked.values.any() else None


def _dates_at(run: Run, series: Series, pixel: Grid, files: OpenFiles) -> tuple[SeriesDate, SeriesDate]:
    onset, shown = onset_at(run, pixel, files), set[int]()
    for step in series.steps:
        if read_step(step, run.folder / step.folder, pixel, run.plan.kinds)[0].item() != HIDDEN:
            shown |= {date for date in (step.reference, step.date) if date is not None}
    dates = [series.dates[index] for index in sorted(shown)]
    if len(dates) < 2:
        raise TerraDeltaError("That place was not observed; choose another.")
    if onset:  # a date between the two is out of season
        first_seen, last_unchanged = (series.dates[index].day for index in onset)
        earlier = [date for date in dates if date.day <= last_unchanged and date.day < first_seen]
        later = [date for date in dates if date.day >= first_seen]
        if earlier and later:
            return earlier[-1], later[0]
    return dates[0], dates[-1]
