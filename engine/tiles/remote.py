"""Computing a plan's tiles, and finishing its blocks, on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from ...errors import TerraDeltaError
from ...i18n import tr
from ..detectors.registry import planned_detector
from ..plan import Plan
from ..scenes.reader import OpenFiles
from ..scenes.states import changed_files
from .cluster import Cluster
from .cluster_pool import ClusterPool
from .computer import TILES, Computed, TileComputer
from .executor import InOrder, Pool, for_each
from .tiling import Key

KEYS_IN_A_TASK = 8
ITEMS_IN_A_TASK = 16
"""Blocks, or lots of outlines. Each task costs the client as much as writing several blocks does."""


class RemoteComputer(TileComputer):
    """Reads no pixels and loads no network."""

    def __init__(self, plan: Plan, cluster: Cluster) -> None:
        self.plan, self.detector = plan, planned_detector(plan)
        self.detector.description = "Dask"
        self.inferred, self.reading_seconds, self._cluster = 0, 0.0, cluster

    def stage(self, function: Callable[[Any], Any], name: str, on_wait: Callable[[], None]) -> InOrder[Any, Any]:
        """It goes ahead of the tiles that are waiting, so that what has been computed does not pile up."""
        opened: Callable[[], Any] = partial(nullcontext, partial(for_each, function))
        return InOrder(ClusterPool(self._cluster, opened, name, ITEMS_IN_A_TASK, on_wait, priority=1))

    def _pool(self, on_wait: Callable[[], None]) -> Pool[Key, Computed]:
        def waiting() -> None:
            if not self._cluster.threads:
                self._say_workerless()
            on_wait()

        return ClusterPool(self._cluster, partial(_computing, self.plan), TILES, KEYS_IN_A_TASK, waiting)

    def _say_workerless(self) -> None:
        """In the log too, for a batch job shows no progress. Workers that were started here are on their way."""
        workerless = tr("Dask, waiting for a worker")
        if self.detector.description != workerless and not self._cluster.processes:
            logging.getLogger(__name__).warning(tr("The Dask cluster has no worker; waiting for one."))
        self.detector.description = workerless

    def _note(self, computed: Computed) -> None:
        super()._note(computed)
        self.detector.description = tr("{device} under Dask", device=computed.device)


@contextmanager
def _computing(plan: Plan) -> Iterator[Callable[[list[Key]], list[Computed]]]:
    """On a worker."""
    with OpenFiles() as files:
        try:
            if changed := [file for scene in plan.scenes.values() for file in changed_files(scene, files)]:
                raise TerraDeltaError("Its {path} differs from yours.", path=changed[0])
            computer = TileComputer(plan, files)
        except (TerraDeltaError, OSError) as error:
            raise TerraDeltaError(
                "Each needs the same imagery and model at the same paths. {why}", why=error
            ) from error
        batch = computer.detector.batch
        yield lambda keys: [tile for first in range(0, len(keys), batch) for tile in computer(keys[first:][:batch])]
