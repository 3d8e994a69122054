"""Computing tiles and finishing blocks in a few threads. It knows nothing of what a tile means."""

import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import islice
from typing import Generic, TypeVar

from ..runtimes.cores import CORES
from .tiling import Key

_Tile = TypeVar("_Tile")
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
FINISHERS = min(CORES, 8)
"""Threads that finish blocks."""
SPENT: Counter[str] = Counter()
"""Nanoseconds of processor time that each name of `InOrder` work has taken in this process."""


def compute_in_threads(
    compute: Callable[[list[Key]], list[_Tile]],
    keys: Iterable[Key],
    threads: int,
    batch: int,
    on_wait: Callable[[], None],
) -> Generator[tuple[Key, _Tile], None, None]:
    """Tiles as they are finished, in any order. `on_wait` is called several times a second while none comes."""
    keys = iter(keys)
    pending: dict[Future[list[_Tile]], list[Key]] = {}
    pool = ThreadPoolExecutor(threads, "tiles")
    try:
        while True:
            while len(pending) < 2 * threads and (some := list(islice(keys, batch))):
                pending[pool.submit(compute, some)] = some
            if not pending:
                return
            finished, _ = wait(pending, 0.2, FIRST_COMPLETED)
            for future in sorted(finished, key=pending.__getitem__):
                yield from zip(pending.pop(future), future.result(), strict=True)
            if not finished:
                on_wait()
    finally:
        pool.shutdown(cancel_futures=True)


class InOrder(Generic[_Result]):
    """Work for other threads, whose results come back in the order in which it was given."""

    def __init__(self, name: str, threads: int = FINISHERS) -> None:
        self._name, self._pool, self._most = name, ThreadPoolExecutor(threads, name), max(2 * threads, 4)
        self._pending: deque[Future[_Result]] = deque()

    def submit(self, function: Callable[..., _Result], *arguments: object) -> None:
        self._pending.append(self._pool.submit(self._timed, function, arguments))

    def _timed(self, function: Callable[..., _Result], arguments: tuple[object, ...]) -> _Result:
        started = time.thread_time_ns()
        result = function(*arguments)
        spent = time.thread_time_ns() - started
        SPENT[self._name] += spent
        return result

    def ready(self) -> Iterator[_Result]:
        """The results that are done, in order. It waits for more while too much work is pending."""
        while self._pending and (self._pending[0].done() or len(self._pending) > self._most):
            yield self._pending.popleft().result()

    def rest(self) -> Iterator[_Result]:
        while self._pending:
            yield self._pending.popleft().result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def map_in_order(
    function: Callable[[_Item], _Result], items: Iterable[_Item], name: str = "blocks", threads: int = FINISHERS
) -> Generator[_Result, None, None]:
    """`map` in threads. It draws only a few items ahead, so that memory does not grow with their number."""
    with closing(InOrder[_Result](name, threads)) as work:
        for item in items:
            work.submit(function, item)
            yield from work.ready()
        yield from work.rest()
