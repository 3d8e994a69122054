"""From a series' steps to the rasters of a run: each pixel's probability of lasting change, its kind and its dates."""

from contextlib import ExitStack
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
from .dates import days_of
from .indices import find_seasonal
from .onsets import Onsets
from .pairwise import DISSENT, DISSENT_ON_BUILDINGS, Comparisons
from .seasons import set_aside
from .sparse import find_sparse
from .stack import HIDDEN, Locate, strips

LIKELY = 0.25
"""Pixels this probable have a say in their neighbours' date."""
VOTING_SIDE, BUILDING_SIDE = 5, 11


def date_pixels(plan: Plan, series: Series, locate: Locate, folder: Path, progress: ProgressCallback) -> float:
    """Write the rasters into `folder`. Returns the share of the area that fewer than two dates showed."""
    layout = Layout(plan)
    frame, side = Frame(layout, plan.on_imagery), BUILDING_SIDE if _is_of_buildings(plan) else VOTING_SIDE
    windows = [window_of(layout.tiling.block(key)) for key in layout.blocks()]
    dated = (
        (window, _date_block(plan, series, locate, layout.grid.crop(window), folder, side))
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


def _date_block(
    plan: Plan, series: Series, locate: Locate, grid: Grid, scratch: Path, side: int
) -> NDArray[np.float32]:
    """The fields of Onsets (5, rows, columns), NaN where not observed."""
    aside = set_aside(series.dates, plan.kinds) if series.references else []
    found = (_onsets(plan, series, strip, aside) for strip in strips(plan, series, locate, grid, scratch))
    parts = [vars(onsets).values() for onsets in found]
    values = np.concatenate([np.array(list(part), np.float32) for part in parts], axis=1).reshape(-1, *grid.shape)
    _follow_neighbours(values[2:], values[0] >= LIKELY, side)
    values[:, np.isnan(values[0])] = np.nan
    return values


def _onsets(plan: Plan, series: Series, strip: Levels, aside: list[list[int]]) -> Onsets:
    references, days = series.references, np.array(days_of(series.dates), np.float32)
    by_date = np.full((len(strip), max(len(references), 1), len(series.dates), strip.shape[-1]), HIDDEN, np.uint8)
    for place, step in enumerate(series.steps):
        by_date[:, 0 if step.reference is None else references.index(step.reference), step.date] = strip[:, place]
    if references:
        evidence, kinds = values_of(by_date[0]), by_date[1] * (by_date[0] != HIDDEN)
        dissent = DISSENT_ON_BUILDINGS if _is_of_buildings(plan) else DISSENT
        return find_sparse(Comparisons(evidence, kinds, references, days, plan.threshold, dissent), plan.kinds, aside)
    return find_seasonal(2 * values_of(by_date[:, 0]) - 1, days, plan.questions)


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
