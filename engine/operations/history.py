"""A place through the dates of a series: a chart, and a strip of pictures."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from ...errors import TerraDeltaError
from ...i18n import tr
from ..charts import chart
from ..events import ProgressCallback, Saved, ignore, with_progress
from ..geo.grid import Grid
from ..job import HistoryJob
from ..plan import Scene, Series
from ..runs.access import reads_run
from ..runs.run import Run
from ..runs.write_errors import writing_to
from ..scenes.colour import true_colour
from ..scenes.reader import OpenFiles, SceneReader
from ..series.stack import read_step
from ..tiles.packing import values_of
from .series_places import onset_at, pixel_at

PICTURES, SIDE = 8, 65
"""In the strip, and pixels along the side of each."""
INDEX_NAMES = {"vegetation": "NDVI", "burn": "NBR", "water": "NDWI"}


@reads_run
def history(job: HistoryJob, progress: ProgressCallback = ignore) -> Saved:
    run = Run.open(job.run, "change")
    if not (series := run.plan.series):
        raise TerraDeltaError("{folder} compares two dates, so its places have no history.", folder=run.folder)
    pixel = pixel_at(run, job.place)
    around = pixel.crop(Window(-(SIDE // 2), -(SIDE // 2), SIDE, SIDE))
    with OpenFiles() as files:
        first_seen, last_unchanged = onset_at(run, pixel, files) or (None, None)

    lines, days = _lines(run, series, pixel, progress), np.array([date.day for date in series.dates], "datetime64[D]")
    clear = sorted({*series.references, *(date for line in lines.values() for date in line)})
    shown = _spread(clear, [date for date in (last_unchanged, first_seen) if date is not None])
    with writing_to(Path(job.out)), chart(Path(job.out), 9, 4.4) as figure:
        layout = figure.add_gridspec(2, len(shown), height_ratios=(2, 1))
        axes = figure.add_subplot(layout[0, :])
        for name, line in lines.items():
            axes.plot(days[list(line)], list(line.values()), marker="o", ms=4, lw=1, label=name)
        if first_seen is not None and last_unchanged is not None:
            axes.axvspan(days[last_unchanged], days[first_seen], color="#ff3d71", alpha=0.2, label=tr("The change"))
        axes.set_ylabel(tr("Probability of change") if series.references else tr("Index"))
        axes.legend(frameon=False, fontsize=8)
        for place, date in enumerate(shown):
            _show(figure.add_subplot(layout[1, place]), series.dates[date].scene, around, date == first_seen)
    return Saved(job.out)


def _lines(run: Run, series: Series, pixel: Grid, progress: ProgressCallback) -> dict[str, dict[int, float]]:
    """Each line's value on the dates that show the pixel."""
    lines: dict[str, dict[int, float]] = {}
    for step in with_progress(series.steps, tr("Reading the dates"), progress):
        values = values_of(read_step(step, run.folder / step.folder, pixel, run.plan.kinds)).ravel()
        if step.reference is None:
            named = dict(zip(map(INDEX_NAMES.__getitem__, run.plan.questions), 2 * values - 1, strict=True))
        else:
            named = {tr("Against {day}", day=series.dates[step.reference].day): values[0]}
        for name, value in named.items():
            if not np.isnan(value):
                lines.setdefault(name, {})[step.date] = float(value)
    return lines


def _spread(clear: list[int], wanted: list[int]) -> list[int]:
    """The dates that are wanted, and others from end to end."""
    places = np.linspace(0, len(clear) - 1, PICTURES - len(wanted)).round().astype(int)
    return clear if len(clear) <= PICTURES else sorted({*wanted, *(clear[place] for place in places)})


def _show(axes: Any, scene: Scene, grid: Grid, is_first_seen: bool) -> None:
    """A date whose files have gone stays blank."""
    picture = replace(scene, bands=scene.colours or scene.bands[:1])
    with suppress(TerraDeltaError), OpenFiles() as files:
        axes.imshow(true_colour(picture, SceneReader(picture, files).read(grid)))
        axes.plot(SIDE // 2, SIDE // 2, marker="s", ms=9, mfc="none", mec="#ffe600")
    axes.set_title((scene.time or "")[:10], size=8, weight="bold" if is_first_seen else "normal")
    axes.set_axis_off()
