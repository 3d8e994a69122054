"""Whether a run takes a first pass, and looking closely after all when its threshold is lowered."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ...errors import TerraDeltaError
from ...i18n import tr
from ..detectors.first_pass import first_pass_of
from ..detectors.registry import planned_detector
from ..events import ProgressCallback
from ..job import RunJob
from ..plan import Plan
from ..runs.files import TILES
from ..runs.imagery import check_imagery
from ..runs.record import Result
from ..runs.run import Run
from ..runtimes.runtime import resolve_device
from ..scenes.reader import OpenFiles
from ..tiles.layout import Layout
from ..tiles.store import TileStore
from .inference import TiledInference

LEAST_TILES = 60
"""A smaller run takes a second or two, and can then be tuned to any threshold without the network."""


def with_first_pass(plan: Plan) -> Plan:
    """The plan, with a first pass if its model has one that is safe at its threshold, and worth taking."""
    model = planned_detector(plan).model
    is_safe = first_pass_of(model) and not plan.members and plan.threshold >= model.card.threshold
    if not is_safe or Layout(plan).count_tiles() < LEAST_TILES:
        return plan
    if resolve_device(plan.job.device) != "cpu":  # a GPU waits for its imagery, not for the network
        return plan
    return replace(plan, first_pass_from=model.card.threshold)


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
