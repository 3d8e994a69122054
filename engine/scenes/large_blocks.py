"""Decoded blocks on disk, for files whose blocks are as large as Sentinel-2's.

Each lies under nine tiles, and is asked for again in search of clouds. The rows of them in use outgrow GDAL's cache.
"""

import tempfile
import threading
from collections import OrderedDict, defaultdict
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

LARGE = 640
"""Pixels along each side."""
ROWS_KEPT, LEAST_KEPT = 3, 64
"""Of each band: rows of blocks, and blocks enough for all of a plan's samples."""
Block = tuple[int, int]
"""Row and column."""


class BlockSpool:
    """The last few rows of blocks of each band, in a temporary file. Any thread may use it."""

    def __init__(self, block: tuple[int, int], width: int, dtype: str) -> None:
        self._width, self._dtype = block[1], np.dtype(dtype)
        self._slot_bytes = block[0] * block[1] * self._dtype.itemsize
        self._most = max(ROWS_KEPT * -(-width // block[1]) + 2, LEAST_KEPT)
        self._offsets: defaultdict[int, OrderedDict[Block, int]] = defaultdict(OrderedDict)
        self._end, self._lock = 0, threading.Lock()

    @cached_property
    def _file(self) -> Any:
        return tempfile.TemporaryFile(prefix="terradelta-", buffering=0)

    def close(self) -> None:
        if self._end:
            self._file.close()

    def get(self, band: int, block: Block, rows: slice) -> NDArray[Any] | None:
        """Some whole rows of a block, if it is here."""
        values = np.empty((rows.stop - rows.start, self._width), self._dtype)
        with self._lock:
            if (offset := self._offsets[band].get(block)) is None:
                return None
            self._offsets[band].move_to_end(block)
            self._file.seek(offset + rows.start * values[0].nbytes)
            self._file.readinto(values.data)
        return values

    def put(self, band: int, block: Block, values: NDArray[Any]) -> None:
        """Without room on disk, the block is not kept, and will be decoded again."""
        if missing := self._width - values.shape[1]:
            values = np.pad(values, ((0, 0), (0, missing)))
        with self._lock, suppress(OSError):
            if block in (offsets := self._offsets[band]):
                return
            offset = self._end if len(offsets) < self._most else offsets.popitem(last=False)[1]
            self._file.seek(offset)
            self._end = max(self._end, offset + self._slot_bytes)
            if self._file.write(values.data) == values.nbytes:
                offsets[block] = offset
