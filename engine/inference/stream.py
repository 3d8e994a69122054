"""The tiling loop: threads read and infer ahead while the caller takes finished tiles in order."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray

from ...errors import TerraDeltaError
from ..imagery.pair import Pair
from ..imagery.pixels import Pixels
from .blending import Plane
from .runtime import Runtime
from .tiling import Key, Tiling


class TileStream:
    """Probabilities for tiles, NaN where not observed. A tile depends on nothing but its key."""

    def __init__(self, pair: Pair, tiling: Tiling, runtime: Runtime) -> None:
        self.pair, self.tiling, self.runtime = pair, tiling, runtime
        self.inferred = 0
        self.reading_seconds = 0.0
        """Processor time."""

    def run(self, keys: Iterable[Key], on_wait: Callable[[], None]) -> Generator[tuple[Key, Plane], None, None]:
        """`on_wait` is called several times a second while a tile is slow to come."""
        keys = iter(keys)
        pending: deque[Future[list[tuple[Key, Plane]]]] = deque()
        pool = ThreadPoolExecutor(self.runtime.threads, "tiles")
        try:
            while True:
                while len(pending) < 2 * self.runtime.threads and (batch := list(islice(keys, self.runtime.batch))):
                    pending.append(pool.submit(self._infer, batch))
                if not pending:
                    return
                try:
                    yield from pending[0].result(timeout=0.2)
                    pending.popleft()
                except TimeoutError:
                    on_wait()
        finally:
            pool.shutdown(cancel_futures=True)

    def _infer(self, keys: list[Key]) -> list[tuple[Key, Plane]]:
        started = time.thread_time()
        with rasterio.Env():
            dates = {key: self.pair.read(self.tiling.tile(key)) for key in keys}
        valid = {key: before.valid & after.valid for key, (before, after) in dates.items()}
        seen = [key for key in keys if valid[key].any()]
        inputs = [_fill(*dates[key], valid[key], self.tiling.size) for key in seen]
        self.reading_seconds += time.thread_time() - started

        results = {key: np.full(valid[key].shape, np.nan, np.float32) for key in keys}
        if seen:
            self.inferred += len(seen)
            outputs = self.runtime(*(np.stack(date) for date in zip(*inputs, strict=True)))
            if np.isnan(outputs).any():
                raise TerraDeltaError("The model's numbers overflowed on this imagery; run again at full precision.")
            for key, output in zip(seen, outputs, strict=True):
                height, width = valid[key].shape
                np.copyto(results[key], output[:height, :width], where=valid[key])
        return list(results.items())


def _fill(before: Pixels, after: Pixels, valid: NDArray[np.bool_], size: int) -> list[NDArray[Any]]:
    """Whole tiles that look like ordinary ground, for the network weighs each pixel against its whole tile.

    Around the box of observed pixels, the box is mirrored. Inside it, a gap in one date shows the
    other date, and a gap in both an average colour, so that neither looks like change.
    """
    dates = [before.values, after.values]
    if valid.shape == (size, size) and valid.all():
        return dates
    if not valid.all():
        average = Pixels(after.values, valid).average()
        either = np.where(after.valid, after.values, np.where(before.valid, before.values, average))
        dates = [np.where(valid, values, either) for values in dates]
    (top, bottom), (left, right) = (np.flatnonzero(valid.any(axis))[[0, -1]] + (0, 1) for axis in (1, 0))
    margins = ((0, 0), (top, size - bottom), (left, size - right))
    return [np.pad(values[:, top:bottom, left:right], margins, mode="symmetric") for values in dates]
