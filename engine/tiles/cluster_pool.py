"""Running one function on a Dask cluster. Each worker gets it once, and after that only each task's items."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Any, TypeVar, cast
from uuid import uuid4

from distributed import KilledWorker

from ...errors import TerraDeltaError
from .cluster import Cluster, scheduler_gone
from .cluster_task import Lacking, Problem, Task
from .executor import Pool
from .parcels import Parcel, pack, unpack

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
TASKS_A_THREAD = 2
MOST_TASKS = 128
"""In flight. The scheduler and the client hold no more than these, however many tiles there are."""


class ClusterPool(Pool[_Item, _Result]):
    """Each of its threads hands one task to the cluster, and sleeps until the answer comes.

    No task depends on another, and nothing is asked of all the workers at once. So one that dies or stalls holds up
    only its own tasks.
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
        self._cluster, self._priority, self._opener = cluster, priority, pack(opener)
        self._role, self._id = f"{cluster.client.id}/{name}", str(uuid4())
        self._futures: set[Any] = set()
        self._lock, self._is_closed = threading.Lock(), False

    @property
    def room(self) -> int:
        return min(TASKS_A_THREAD * max(self._cluster.threads, 1), MOST_TASKS)

    def close(self) -> None:
        client = self._cluster.client
        with self._lock:
            self._is_closed, futures = True, list(self._futures)
        if client.status == "running":
            with suppress(OSError):  # a scheduler that goes just now must not fail a finished run
                client.cancel(futures)
        super().close()

    def _ask(self, items: list[_Item]) -> list[_Result]:
        task = Task(self._role, self._id, pack(items))
        try:
            answer = self._answer(task)
            if isinstance(answer, Lacking):
                answer = self._answer(
                    replace(task, opener=self._opener), workers=answer.worker, allow_other_workers=True
                )
        except KilledWorker as error:
            raise TerraDeltaError(
                "Several workers died on the same tiles; give them more memory, and resume."
            ) from error
        except ImportError as error:
            raise TerraDeltaError(
                "A Dask worker lacks this version of TerraDelta ({why}); install it on each.", why=str(error)
            ) from error
        except (CancelledError, OSError) as error:
            raise scheduler_gone() from error
        except Exception:
            self._cluster.check_alive()  # a client that is being closed fails in many ways
            raise
        if isinstance(answer, Problem):
            raise TerraDeltaError("The worker on {host} cannot do its part. {why}", host=answer.host, why=answer.why)
        return cast(list[_Result], unpack(cast(Parcel, answer)))

    def _answer(self, task: Task, **placing: Any) -> Parcel | Lacking | Problem:
        call = task.as_call()
        with self._lock:
            if self._is_closed:
                raise CancelledError
            self._cluster.check_alive()
            future = self._cluster.client.submit(*call, pure=False, priority=self._priority, **placing)
            self._futures.add(future)
        try:
            return cast(Parcel | Lacking | Problem, future.result())
        finally:
            with self._lock:
                self._futures.remove(future)
