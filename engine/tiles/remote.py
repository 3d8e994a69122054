"""Computing a plan's tiles on a Dask cluster. Workers get the plan once, and each task only a few keys."""

import socket
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, cast
from uuid import uuid4

from distributed import KilledWorker, WorkerPlugin, get_worker

from ...errors import TerraDeltaError
from ...i18n import tr
from ...version import VERSION
from ..detectors.registry import planned_detector
from ..plan import Plan
from ..scenes.reader import OpenFiles
from .cluster import Cluster
from .computer import TileComputer
from .layout import Layout
from .packing import PackedTile
from .tiling import Key

KEYS_IN_A_TASK = 4
TASKS_A_THREAD = 2
"""In flight. The scheduler and the client hold no more than these, however many tiles there are."""


@dataclass(frozen=True)
class Answer:
    tiles: list[PackedTile]
    description: str
    """Of its device or, if it has a problem, its computer."""
    problem: str = ""
    """As text, since the errors of GDAL that lie behind it cannot be sent."""


class PlanOnWorker(WorkerPlugin):
    """Dask gives it to every worker, including those that join later. Files open with the first task."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.version = plan, VERSION

    def setup(self, worker: Any) -> None:
        self._files, self._lock = OpenFiles(), threading.Lock()
        self._computer: TileComputer | None = None
        self._keeper = ThreadPoolExecutor(1)  # GDAL's settings must be left by the thread that entered them
        self._keeper.submit(self._files.__enter__).result()

    def teardown(self, worker: Any) -> None:
        self._keeper.submit(self._files.close)
        self._keeper.shutdown(wait=False)

    def compute(self, keys: list[Key]) -> Answer:
        if self.version != VERSION:
            raise TerraDeltaError("It has TerraDelta {own}; install {version}.", own=VERSION, version=self.version)
        with self._lock:
            computer = self._computer = (
                self._computer or self._keeper.submit(TileComputer, self.plan, self._files).result()
            )
        batch = computer.detector.batch
        tiles = (tile for first in range(0, len(keys), batch) for tile in computer(keys[first : first + batch]))
        return Answer(list(tiles), computer.detector.description)


def compute_tiles(plugin: str, keys: list[Key]) -> Answer:
    try:
        answer = cast(PlanOnWorker, get_worker().plugins[plugin]).compute(keys)
    except TerraDeltaError as error:
        return Answer([], socket.gethostname(), str(error))
    return answer


class RemoteComputer(TileComputer):
    """Reads no pixels and loads no network."""

    def __init__(self, plan: Plan, cluster: Cluster) -> None:
        self.plan, self.layout, self.detector = plan, Layout(plan), planned_detector(plan)
        self.detector.description = "Dask"
        self.inferred, self.reading_seconds, self._cluster = 0, 0.0, cluster

    def tiles(self, keys: Iterable[Key], on_wait: Callable[[], None]) -> Generator[tuple[Key, PackedTile], None, None]:
        client, plugin = self._cluster.client, f"terradelta-{uuid4()}"
        pending: dict[Any, list[Key]] = {}
        client.register_plugin(PlanOnWorker(self.plan), plugin)
        try:
            for future in self._finished(iter(keys), plugin, pending, on_wait):
                answer = _result_of(future)
                self.detector.description = tr("{device} under Dask", device=answer.description)
                for key, tile in zip(pending.pop(future), answer.tiles, strict=True):
                    self.inferred += tile.observed
                    yield key, tile
        finally:
            if client.status == "running":
                client.cancel(list(pending))
                client.unregister_worker_plugin(plugin)

    def _finished(
        self, keys: Any, plugin: str, pending: dict[Any, list[Key]], on_wait: Callable[[], None]
    ) -> Generator[Any, None, None]:
        """Keeps the workers busy, and gives each task as it ends."""
        client, ended = self._cluster.client, SimpleQueue[Any]()
        while True:
            self._cluster.check_alive()
            room = TASKS_A_THREAD * max(sum(client.nthreads().values()), 1)
            while len(pending) < room and (some := list(islice(keys, KEYS_IN_A_TASK))):
                future = client.submit(compute_tiles, plugin, some, pure=False)
                pending[future] = some
                future.add_done_callback(ended.put)
            if not pending:
                return
            with suppress(Empty):
                for _ in range(ended.qsize() or 1):
                    yield ended.get(timeout=0.2)
            on_wait()


def _result_of(future: Any) -> Answer:
    if future.status == "cancelled":
        raise TerraDeltaError("The Dask scheduler has gone; start the same job again to resume it.")
    try:
        answer: Answer = future.result()
    except KilledWorker as error:
        raise TerraDeltaError("Several workers died on the same tiles; give them more memory, and resume.") from error
    if answer.problem:
        raise TerraDeltaError(
            "The worker on {host} cannot do its part; each needs the same imagery and model at the same paths. {why}",
            host=answer.description,
            why=answer.problem,
        )
    return answer
