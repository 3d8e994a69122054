"""Running one function on a Dask cluster. Workers get it once, and each task only its items."""

import socket
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from uuid import uuid4

from distributed import KilledWorker, WorkerPlugin, get_worker
from distributed.comm.core import CommClosedError

from ...errors import TerraDeltaError
from ...version import VERSION
from .cluster import Cluster
from .executor import Pool
from .parcels import Parcel, pack, unpack

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
TASKS_A_THREAD = 2
MOST_TASKS = 128
"""In flight. The scheduler and the client hold no more than these, however many tiles there are."""


@dataclass(frozen=True)
class Problem:
    host: str
    why: str
    """As text, since the errors of GDAL that lie behind it cannot be sent."""


class FunctionOnWorker(WorkerPlugin):
    """Dask gives it to every worker, including those that join later. It is opened by the first task."""

    def __init__(self, opener: Parcel) -> None:
        self.opener, self.version = opener, VERSION

    def setup(self, worker: Any) -> None:
        self._opened, self._lock = ExitStack(), threading.Lock()
        self._function: Callable[[Any], Any] | None = None
        self._keeper = ThreadPoolExecutor(1)  # GDAL's settings must be left by the thread that entered them

    def teardown(self, worker: Any) -> None:
        self._keeper.submit(self._opened.close)
        self._keeper.shutdown(wait=False)

    def run(self, items: Parcel) -> Parcel:
        if self.version != VERSION:
            raise TerraDeltaError("It has TerraDelta {own}; install {version}.", own=VERSION, version=self.version)
        with self._lock:
            function = self._function = self._function or self._keeper.submit(self._open).result()
        return pack(function(unpack(items)))

    def _open(self) -> Any:
        return self._opened.enter_context(unpack(self.opener)())


def run_task(plugin: str, *items: bytes) -> Parcel | Problem:
    try:
        return cast(FunctionOnWorker, get_worker().plugins[plugin]).run(cast(Parcel, items))
    except TerraDeltaError as error:
        return Problem(socket.gethostname(), str(error))


class ClusterPool(Pool[_Item, _Result]):
    """Each of its threads hands one task to the cluster, and sleeps until the answer comes.

    A task holds all that it needs, so a worker that dies takes nothing else with it.
    """

    def __init__(
        self,
        cluster: Cluster,
        opener: Callable[[], AbstractContextManager[Callable[[list[_Item]], list[_Result]]]],
        name: str,
        batch: int,
        on_wait: Callable[[], None],
        priority: int = 0,
    ) -> None:
        def waiting() -> None:
            cluster.check_alive()
            on_wait()

        super().__init__(self._ask, name, MOST_TASKS, batch, waiting)
        self._cluster, self._plugin, self._priority = cluster, f"terradelta-{name}-{uuid4()}", priority
        self._tasks: set[Any] = set()
        self._lock, self._is_closed = threading.Lock(), False
        cluster.client.register_plugin(FunctionOnWorker(pack(opener)), self._plugin)

    @property
    def room(self) -> int:
        return min(TASKS_A_THREAD * self._cluster.threads, MOST_TASKS)

    def close(self) -> None:
        client = self._cluster.client
        with self._lock:
            self._is_closed, tasks = True, list(self._tasks)
        if client.status == "running":
            with suppress(OSError):  # a worker that dies just now must not fail a finished run
                client.cancel(tasks)
                client.unregister_worker_plugin(self._plugin)
        super().close()

    def _ask(self, items: list[_Item]) -> list[_Result]:
        try:
            answer = self._answer(pack(items))
        except KilledWorker as error:
            raise TerraDeltaError(
                "Several workers died on the same tiles; give them more memory, and resume."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise TerraDeltaError("The Dask scheduler has gone; start the same job again to resume it.") from error
        if isinstance(answer, Problem):
            raise TerraDeltaError(
                "The worker on {host} cannot do its part; each needs the same imagery and model at the same paths. "
                "{why}",
                host=answer.host,
                why=answer.why,
            )
        return cast(list[_Result], unpack(answer))

    def _answer(self, items: Parcel) -> Parcel | Problem:
        with self._lock:
            if self._is_closed:
                raise CancelledError
            self._cluster.check_alive()
            task = self._cluster.client.submit(run_task, self._plugin, *items, pure=False, priority=self._priority)
            self._tasks.add(task)
        try:
            return cast(Parcel | Problem, task.result())
        finally:
            with self._lock:
                self._tasks.remove(task)
