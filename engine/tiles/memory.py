"""Keeping the upkeep of memory out of the tile loop's way."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


@cache
def reuse_freed_memory() -> None:
    """glibc hands large arrays back to the system, and faulting them in again can take a third of a run's time.

    It also keeps a heap for each thread, which together hold far more than is ever in use. That can only be
    stopped before many threads have started.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(M_TRIM_THRESHOLD, 128 * 2**20)
        mallopt(M_ARENA_MAX, 1)


@contextmanager
def collecting_only_new_objects() -> Iterator[None]:
    """Or every few thousand outlines, all threads would wait while Python looks through all that it has imported."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
