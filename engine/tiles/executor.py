"""Keeping a few threads supplied with work. It knows nothing of what the work means."""

import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, Generic, TypeVar

from ..runtimes.cores import CORES

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
FINISHERS = min(CORES, 8)
"""Threads that finish blocks."""
SPENT: Counter[str] = Counter()
"""Nanoseconds of processor time that the pools of each name have taken in this process."""


class Pool(Generic[_Item, _Result]):
    """Threads that run one function. A task is a list of up to `batch` items, and gives a result for each.

    `on_wait` is called several times a second by whichever thread waits for a task.
    """

    def __init__(
        self,
        function: Callable[[list[_Item]], list[_Result]],
        name: str,
        threads: int,
        batch: int = 1,
        on_wait: Callable[[], None] = lambda: None,
    ) -> None:
        self._function, self._name, self._threads, self._on_wait = function, name, threads, on_wait
        self._executor, self.batch = ThreadPoolExecutor(threads, name), batch

    @property
    def room(self) -> int:
        """Tasks that may be in flight."""
        return 2 * self._threads

    def submit(self, items: list[_Item]) -> Future[list[_Result]]:
        return self._executor.submit(self._timed, items)

    def _timed(self, items: list[_Item]) -> list[_Result]:
        started = time.thread_time_ns()
        results = self._function(items)
        spent = time.thread_time_ns() - started
        SPENT[self._name] += spent
        return results

    def wait(self, tasks: Iterable[Future[list[_Result]]]) -> set[Future[list[_Result]]]:
        """Those that have ended, once any has."""
        while not (ended := wait(tasks, 0.2, FIRST_COMPLETED).done):
            self._on_wait()
        return ended

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def for_each(function: Callable[[_Item], _Result], items: list[_Item]) -> list[_Result]:
    return [function(item) for item in items]


def as_finished(pool: Pool[_Item, _Result], items: Iterable[_Item]) -> Generator[tuple[_Item, _Result], None, None]:
    """Items with their results, in any order. The pool closes with it."""
    items = iter(items)
    pending: dict[Future[list[_Result]], list[_Item]] = {}
    with closing(pool):
        while True:
            while len(pending) < pool.room and (some := list(islice(items, pool.batch))):
                pending[pool.submit(some)] = some
            if not pending:
                return
            for task in filter(pool.wait(pending).__contains__, list(pending)):
                yield from zip(pending.pop(task), task.result(), strict=True)


class InOrder(Generic[_Item, _Result]):
    """Work for a pool, whose results come back in the order in which it was given."""

    def __init__(self, pool: Pool[_Item, _Result]) -> None:
        self._pool, self._sent = pool, 0
        self._unsent: list[_Item] = []
        self._pending: deque[Future[list[_Result]]] = deque()

    def submit(self, item: _Item) -> None:
        """The first tasks are small, so that the first results come soon."""
        self._unsent.append(item)
        if len(self._unsent) >= min(self._pool.batch, self._sent):
            self._send()

    def _send(self) -> None:
        self._pending.append(self._pool.submit(self._unsent))
        self._unsent, self._sent = [], self._sent + len(self._unsent)

    def ready(self) -> Iterator[_Result]:
        """The results that are done, in order. It waits for more while too much work is pending."""
        while self._pending and (self._pending[0].done() or len(self._pending) > max(self._pool.room, 4)):
            yield from self._oldest()

    def rest(self) -> Iterator[_Result]:
        if self._unsent:
            self._send()
        while self._pending:
            yield from self._oldest()

    def _oldest(self) -> list[_Result]:
        return self._pool.wait([self._pending.popleft()]).pop().result()

    def map(self, items: Iterable[_Item]) -> Iterator[_Result]:
        """It draws only a few tasks ahead, so that memory does not grow with the number of items."""
        for item in items:
            self.submit(item)
            yield from self.ready()
        yield from self.rest()

    def close(self) -> None:
        self._pool.close()


Stage = Callable[[Callable[[Any], Any], str], InOrder[Any, Any]]
"""Starts a function that needs no file, under a name, in threads or on a cluster."""


def threaded_stage(
    function: Callable[[_Item], _Result],
    name: str,
    threads: int = FINISHERS,
    on_wait: Callable[[], None] = lambda: None,
) -> InOrder[_Item, _Result]:
    return InOrder(Pool(partial(for_each, function), name, threads, on_wait=on_wait))
