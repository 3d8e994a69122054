"""Whether a run takes a first pass, and looking closely after all when its threshold is lowered."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ...errors import TerraDeltaError
from ...i18n import tr
from ...models.card import Card
from ..detectors.first_pass import first_pass_of, load_first_pass
from ..detectors.registry import planned_detector
from ..events import ProgressCallback
from ..job import RunJob
from ..plan import Plan
from ..planning.planner import open_readers
from ..runs.files import TILES
from ..runs.imagery import check_imagery
from ..runs.record import Result
from ..runs.run import Run
from ..runtimes.runtime import resolve_device
from ..scenes.pixels import shared_ground
from ..scenes.reader import OpenFiles
from ..tiles.layout import Layout, window_of
from ..tiles.prediction import fill_gaps
from ..tiles.store import TileStore
from .inference import TiledInference

LEAST_TILES = 60
"""A smaller run takes a second or two, and can then be tuned to any threshold without the network."""
TRIALS = 6
"""Tiles on which a first pass is tried. If it spares none, the ground is too busy for it or too strange."""


def with_first_pass(plan: Plan, files: OpenFiles) -> Plan:
    """The plan, with a first pass if its model has one that is safe at its threshold, and worth taking."""
    model = planned_detector(plan).model
    is_safe = first_pass_of(model) and not plan.members and plan.threshold >= model.card.threshold
    if not is_safe or Layout(plan).count_tiles() < LEAST_TILES:
        return plan
    if resolve_device(plan.job.device) != "cpu":  # a GPU waits for its imagery, not for the network
        return plan
    first_pass = load_first_pass(model, "cpu", plan.job.full_precision)
    if first_pass and any(first_pass.would_spare(*dates) for dates in _trial_tiles(plan, model.card, files)):
        return replace(plan, first_pass_from=model.card.threshold)
    return plan


def _trial_tiles(plan: Plan, card: Card, files: OpenFiles) -> Iterator[list[NDArray[Any]]]:
    """The dates of a few observed tiles from all over the area."""
    layout = Layout(plan)
    readers = open_readers(list(plan.scenes.values()), card, layout.grid, files)
    step = max(layout.count_tiles() // TRIALS, 1)
    for key in islice(layout.tiles(), step // 2, None, step):
        dates = [reader.read(layout.grid.crop(window_of(layout.tiling.tile(key)))) for reader in readers]
        if (observed := shared_ground(dates)).any():
            yield fill_gaps(dates, observed, layout.tiling.size)


def look_closely(run: Run, job: RunJob, scratch: Path, progress: ProgressCallback) -> Result:
    """All of a run's layers again, for a tuned job and without a first pass."""
    plan = replace(run.plan, job=job, first_pass_from=None)
    with OpenFiles() as files, closing(TileStore(scratch.with_name(TILES))) as store:
        try:
            check_imagery(run, files)
            inference = TiledInference(plan, files, tr("Looking closely at all the ground"), progress)
        except TerraDeltaError as error:
            raise TerraDeltaError(
                "A threshold this low needs a second look at the ground that seemed unchanged. {why}", why=error
            ) from error
        return inference.run(scratch, store)
