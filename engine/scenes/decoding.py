"""Decoding one file from several threads at once.

A GDAL handle serves one thread at a time, and caches the blocks that it decodes for itself alone. So a file is divided
into chunks, and each stays with the handle that first read it: threads work on different chunks side by side, and no
block is decoded twice.
"""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from .large_blocks import LARGE, BlockSpool
from .strips import StripSpool

MOST_HANDLES = min(os.cpu_count() or 1, 4)
CHUNK, STRIP_CHUNK = 512, 64
"""The least side of a chunk of tiles, and the least rows in one of strips."""
REMEMBERED = 4096
"""Chunks whose handle is remembered. Older ones have long left the cache."""


@dataclass(frozen=True)
class Request:
    """What to decode. With a `step`, one pixel stands for that many along each side."""

    indexes: tuple[int, ...]
    step: int = 1
    resampling: Resampling = Resampling.average
    mask: bool = False


@dataclass(frozen=True)
class _Handle:
    dataset: Any
    lock: threading.Lock = field(default_factory=threading.Lock)


class Decoder:
    def __init__(self, open_file: Callable[[], Any]) -> None:
        self._open_file, self._lock = open_file, threading.Lock()
        self.dataset = dataset = open_file()
        self._handles = [_Handle(dataset)]
        self._owners: dict[tuple[int, int], _Handle] = {}
        self._spools: dict[Request, StripSpool] = {}
        self._spooled_rows = 0
        self._dtypes, self._size = dataset.dtypes, dataset.shape
        block_height, block_width = dataset.block_shapes[0]
        self.striped = block_width >= dataset.width
        self._chunk = dataset.shape
        if _seeks_freely(dataset):
            rows = block_height * -(-(STRIP_CHUNK if self.striped else CHUNK) // block_height)
            # A VRT's sources may be stored in strips.
            columns = dataset.width if dataset.driver == "VRT" else block_width * -(-CHUNK // block_width)
            self._chunk = rows, columns
        is_costly = dataset.driver == "JP2OpenJPEG" or dataset.compression
        self._blocks: BlockSpool | None = None
        if is_costly and min(self._chunk) >= LARGE and self._chunk == (block_height, block_width) and not self.striped:
            self._blocks = BlockSpool(self._chunk, dataset.width, self._dtypes[0])

    @property
    def keeps_blocks(self) -> bool:
        """Whether it does without GDAL's cache."""
        return self._blocks is not None

    def close(self) -> None:
        for handle in self._handles:
            with handle.lock:
                handle.dataset.close()
        for spool in filter(None, (self._blocks, *self._spools.values())):
            spool.close()

    def spool(self, rows: int) -> None:
        """Keep this many decoded rows on disk, for strips too wide for memory."""
        self._spooled_rows = max(self._spooled_rows, rows)

    def read(self, request: Request, window: Window) -> NDArray[Any]:
        """The window starts at multiples of the step."""
        if not self._spooled_rows:
            return self._read_chunks(request, window)
        with self._lock:
            if request not in self._spools:
                decode = partial(self._read_chunks, request)
                rows = max(self._spooled_rows, window.height * 5 // 4)  # a view is taller than two tiles
                self._spools[request] = StripSpool(decode, self._size, request.step, rows)
        return self._spools[request].read(window)

    def _read_chunks(self, request: Request, window: Window) -> NDArray[Any]:
        spans = [_cut(start, stop, side) for (start, stop), side in zip(window.toranges(), self._chunk, strict=True)]
        if request.step > 1:
            return self._decode(self._owner(window), request, window)
        waiting = [Window(left, top, right - left, bottom - top) for (top, bottom), (left, right) in product(*spans)]
        if len(waiting) <= 1:
            return self._read_in_chunk(request, window)
        dtype = np.uint8 if request.mask else np.result_type(*(self._dtypes[index - 1] for index in request.indexes))
        values = np.empty((len(request.indexes), window.height, window.width), dtype)
        while waiting:  # a chunk that another thread is busy with is left until last
            free = (part for part in waiting if not self._owner(part, adopt=False).lock.locked())
            waiting.remove(part := next(free, waiting[0]))
            top, left = part.row_off - window.row_off, part.col_off - window.col_off
            values[:, top : top + part.height, left : left + part.width] = self._read_in_chunk(request, part)
        return values

    def _read_in_chunk(self, request: Request, window: Window) -> NDArray[Any]:
        if not self._blocks or request.mask or not window.width * window.height:
            return self._decode(self._owner(window), request, window)
        (row, top), (column, left) = divmod(window.row_off, self._chunk[0]), divmod(window.col_off, self._chunk[1])
        rows, columns = slice(top, top + window.height), slice(left, left + window.width)
        bands = {index: self._blocks.get(index, (row, column), rows) for index in request.indexes}
        if missing := tuple(index for index, band in bands.items() if band is None):
            whole = Window(window.col_off - left, window.row_off - top, *self._chunk[::-1]).crop(*self._size)
            decoded = self._decode(self._owner(whole), replace(request, indexes=missing), whole)
            for index, band in zip(missing, decoded, strict=True):
                self._blocks.put(index, (row, column), band)
                bands[index] = band[rows]
        return np.array([np.asarray(bands[index])[:, columns] for index in request.indexes])

    def _owner(self, window: Window, adopt: bool = True) -> _Handle:
        """The handle for a window's first chunk. A new chunk gets an idle one, opened if need be, to `adopt` it."""
        chunk = int(window.row_off // self._chunk[0]), int(window.col_off // self._chunk[1])
        with self._lock:
            if chunk in self._owners:
                return self._owners[chunk]
            handle = next((handle for handle in self._handles if not handle.lock.locked()), None)
            if not handle and len(self._handles) < MOST_HANDLES:
                self._handles.append(handle := _Handle(self._open_file()))
            handle = handle or self._handles[sum(chunk) % MOST_HANDLES]
            if adopt:
                self._owners[chunk] = handle
            if len(self._owners) > REMEMBERED:
                del self._owners[next(iter(self._owners))]
            return handle

    def _decode(self, handle: _Handle, request: Request, window: Window) -> NDArray[Any]:
        shape = -(-window.height // request.step), -(-window.width // request.step)
        mixed = len({self._dtypes[index - 1] for index in request.indexes}) > 1  # as a VRT's types can be
        groups: Sequence[Sequence[int]] = [[index] for index in request.indexes] if mixed else [request.indexes]
        read = handle.dataset.read_masks if request.mask else handle.dataset.read
        with handle.lock:
            parts = [
                read(list(group), window=window, out_shape=(len(group), *shape), resampling=request.resampling)
                for group in groups
            ]
        return np.asarray(np.concatenate(parts) if mixed else parts[0])


def _seeks_freely(dataset: Any) -> bool:
    """Whether any block can be decoded without those before it, as in PNG or a compressed archive it cannot."""
    if isinstance(dataset, WarpedVRT) or any(archive in dataset.name for archive in ("/vsizip", "/vsigzip", "/vsitar")):
        return False
    if dataset.driver == "GTiff" and dataset.block_shapes[0][0] == 1:  # GDAL offers one huge strip as rows
        return bool(dataset.get_tag_item("BLOCK_OFFSET_0_1", "TIFF", bidx=1))
    return dataset.driver in ("GTiff", "JP2OpenJPEG", "VRT")


def _cut(start: int, stop: int, side: int) -> list[tuple[int, int]]:
    return list(pairwise([start, *range((start // side + 1) * side, stop, side), stop]))
