"""From a series' steps to the rasters of a run: each pixel's probability of lasting change, its kind and its dates."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...i18n import tr
from ..blocks.frame import Frame
from ..events import ProgressCallback, with_progress
from ..geo.grid import Grid
from ..kinds import BUILDINGS, COLOURS
from ..plan import Plan, Series
from ..runs.files import KINDS, ONSETS, PROBABILITY
from ..runs.rasters import CODES, NO_VALUE, VALUES, BlockRaster
from ..runs.when import ONSET_BANDS
from ..tiles.layout import Layout, window_of
from ..tiles.packing import STEPS, Levels, values_of
from .burns import only_charred
from .fresh_scars import find_fresh_scars
from .indices import find_seasonal
from .onsets import LIKELY, Onsets, Values
from .pairwise import DISSENT, DISSENT_ON_BUILDINGS, Comparisons
from .seasons import days_of, set_aside
from .sparse import find_sparse
from .spectra import no_spectrum
from .stack import HIDDEN, Locate, read_spectrum, strips

VOTING_SIDE, BUILDING_SIDE = 5, 11
"""Of the square of pixels that vote on a date."""


def date_pixels(plan: Plan, series: Series, locate: Locate, folder: Path, progress: ProgressCallback) -> float:
    """Write the rasters into `folder`. Returns the share of the area that fewer than two dates showed."""
    layout = Layout(plan)
    frame = Frame(layout, plan.on_imagery)
    windows = [window_of(layout.tiling.block(key)) for key in layout.blocks()]
    dated = (
        (window, _date_block(plan, series, locate, layout.grid.crop(window), folder))
        for window in with_progress(windows, tr("Dating the changes"), progress)
    )
    with ExitStack() as files:
        where = frame.grid, frame.stride
        probabilities = BlockRaster(folder / PROBABILITY, *where, *VALUES, files)
        colours = {kind: COLOURS[kind] for kind in plan.kinds}
        kinds = BlockRaster(folder / KINDS, *where, *CODES, files, classes=colours)
        onsets = BlockRaster(folder / ONSETS, *where, "int16", NO_VALUE, files, ONSET_BANDS)
        for block, values in frame.crop(dated):
            probabilities.write(block, np.rint(values[0] * STEPS) / STEPS)
            kinds.write(block, values[1])
            onsets.write(block, values[2:])
        for raster in (probabilities, kinds, onsets):
            raster.finish()
    return frame.unobserved


def _is_of_buildings(plan: Plan) -> bool:
    return set(plan.kinds) <= set(BUILDINGS)


def _date_block(plan: Plan, series: Series, locate: Locate, grid: Grid, scratch: Path) -> Values:
    """The fields of Onsets (5, rows, columns), NaN where not observed."""
    by_date = (_by_date(series, strip) for strip in strips(plan, series, locate, grid, scratch))
    found = _sparse(plan, series, by_date, grid) if series.references else _dense(plan, series, by_date, grid, locate)
    values = np.array(list(vars(found).values()), np.float32)
    _follow_neighbours(values[2:], values[0] >= LIKELY, BUILDING_SIDE if _is_of_buildings(plan) else VOTING_SIDE)
    values[:, np.isnan(values[0])] = np.nan
    return values


def _by_date(series: Series, strip: Levels) -> Levels:
    """From (planes, steps, pixels) to (planes, references, dates, pixels). A dense series counts as one reference."""
    references = series.references
    by_date = np.full((len(strip), max(len(references), 1), len(series.dates), strip.shape[-1]), HIDDEN, np.uint8)
    for place, step in enumerate(series.steps):
        by_date[:, 0 if step.reference is None else references.index(step.reference), step.date] = strip[:, place]
    return by_date


def _sparse(plan: Plan, series: Series, by_date: Iterable[Levels], grid: Grid) -> Onsets:
    days, aside = days_of(series.dates), set_aside(series.dates, plan.kinds)
    dissent = DISSENT_ON_BUILDINGS if _is_of_buildings(plan) else DISSENT
    comparisons = (
        Comparisons(values_of(levels), kinds * (levels != HIDDEN), series.references, days, plan.threshold, dissent)
        for levels, kinds in by_date
    )
    return Onsets.joined((find_sparse(own, plan.kinds, aside) for own in comparisons), grid.shape)


def _dense(plan: Plan, series: Series, by_date: Iterable[Levels], grid: Grid, locate: Locate) -> Onsets:
    """Each question is answered by itself, and overrules those before it."""
    days = days_of(series.dates)
    parts: dict[str, list[Onsets]] = {question: [] for question in plan.questions}
    for strip in by_date:
        for question, (levels,) in zip(plan.questions, strip, strict=True):
            parts[question].append(find_seasonal(question, 2 * values_of(levels) - 1, days, plan.kinds))
    answers = {question: Onsets.joined(own, grid.shape) for question, own in parts.items()}
    if "burn" in answers:
        steps = {step.date: step for step in series.steps}

        def spectrum(date: int) -> Values:
            return read_spectrum(locate(steps[date]), grid) if date in steps else no_spectrum(grid.shape)

        lasting = only_charred(answers["burn"], days, spectrum)
        fresh = find_fresh_scars(days, spectrum, plan.kinds.index("burned") + 1)
        answers["burn"] = lasting.where((fresh.probability > 0) & (lasting.probability < plan.threshold), fresh)
    return reduce(Onsets.overruled_by, answers.values())


def _follow_neighbours(dates: NDArray[np.float32], likely: NDArray[np.bool_], side: int) -> None:
    """Give each pixel the dates that are commonest around it, or one change would be cut into slivers by date."""
    first_seen, most = dates[0].copy(), np.zeros(likely.shape, np.float32)
    originals = dates.copy()
    for date in np.unique(first_seen[likely]):
        theirs = likely & (first_seen == date)
        votes = ndimage.uniform_filter(theirs.astype(np.float32), side)
        wins = votes > most + 1e-4
        most[wins] = votes[wins]
        for plane, original in zip(dates, originals, strict=True):
            around = ndimage.maximum_filter(original * theirs, side)
            plane[wins] = np.where(theirs, original, around)[wins]
