"""A task as a worker runs it. The worker keeps each pool's function open while tasks for it keep coming."""

import pickle  # nosec B403
import socket
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from distributed import get_worker

from ...errors import TerraDeltaError
from ...version import VERSION
from .parcels import Parcel, pack, unpack

IDLE = 30
"""Seconds without a task after which a function is closed. So a job that is killed leaves nothing behind."""


@dataclass(frozen=True)
class Task:
    role: str
    """What the pool does for which client. A worker holds one function for each."""
    pool: str
    items: Parcel
    opener: Parcel | None = None
    """It can be large, so it is sent only to a worker that turns out to lack it."""
    version: str = VERSION

    def as_call(self) -> tuple[Callable[[bytes], Any], bytes]:
        """In terms of the standard library, for a Dask worker dies of a task that it cannot import."""
        return pickle.loads, pickle.dumps(_RunOnLoading(self))


@dataclass(frozen=True)
class _RunOnLoading:
    task: Task

    def __reduce__(self) -> tuple[Any, ...]:
        return run_task, (self.task,)


@dataclass(frozen=True)
class Lacking:
    worker: str


@dataclass(frozen=True)
class Problem:
    host: str
    why: str
    """As text, since the errors of GDAL that lie behind it cannot be sent."""


class _Held:
    """A pool's function. It is opened by its first task, and closed when nothing refers to it."""

    def __init__(self, pool: str, opener: Parcel) -> None:
        self.pool, self._opener, self._opened, self._lock = pool, opener, ExitStack(), threading.Lock()
        self._function: Callable[[Any], Any] | None = None
        self._keeper = ThreadPoolExecutor(1)  # GDAL's settings must be left by the thread that entered them
        weakref.finalize(self, self._keeper.submit, self._opened.close).atexit = False

    def __call__(self, items: Any) -> Any:
        with self._lock:
            self._function = self._function or self._keeper.submit(self._open).result()
        return self._function(items)

    def _open(self) -> Any:
        return self._opened.enter_context(unpack(self._opener)())


_HELD: dict[str, tuple[_Held, threading.Timer]] = {}
_HOLDING = threading.Lock()


def run_task(task: Task) -> Parcel | Lacking | Problem:
    try:
        if task.version != VERSION:
            raise TerraDeltaError("It has TerraDelta {own}; install {version}.", own=VERSION, version=task.version)
        if not (function := _function_for(task)):
            return Lacking(get_worker().address)
        results = function(unpack(task.items))
        with _HOLDING:
            if _held_for(task.role) in (None, function):  # the task may have taken longer than IDLE
                _hold(task.role, function)
        return pack(results)
    except (TerraDeltaError, OSError) as error:
        return Problem(socket.gethostname(), str(error))


def _function_for(task: Task) -> _Held | None:
    with _HOLDING:
        function = _held_for(task.role)
        if not function or function.pool != task.pool:
            if not task.opener:
                return None
            function = _Held(task.pool, task.opener)
        _hold(task.role, function)
        return function


def _held_for(role: str) -> _Held | None:
    return _HELD.get(role, (None, None))[0]


def _hold(role: str, function: _Held) -> None:
    """For IDLE seconds from now."""
    if earlier := _HELD.get(role):
        earlier[1].cancel()
    timer = threading.Timer(IDLE, _HELD.pop, (role, None))
    _HELD[role], timer.daemon = (function, timer), True
    timer.start()
