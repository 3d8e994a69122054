"""A lock between threads and processes, which ends with its holder however that ends.

It is held on an empty file. QGIS takes it too, and has only the standard library.
"""

from __future__ import annotations

import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ...errors import TerraDeltaError

if sys.platform != "win32":
    import fcntl

POLL = 0.05


class BusyError(TerraDeltaError):
    """Another job holds the lock."""


@contextmanager
def locked(file: Path, place: Path, patience: float, shared: bool = False) -> Iterator[None]:
    """Hold the lock that guards `place`, waiting `patience` seconds for it. Its last holder removes `file`."""
    deadline = time.monotonic() + patience
    try:
        while True:
            with _attempt(file, shared) as is_held:
                if is_held:
                    yield
                    return
            if time.monotonic() >= deadline:
                raise BusyError("Another run or job is using {place}; wait for it to end, and try again.", place=place)
            time.sleep(POLL)
    finally:
        with suppress(OSError):
            _remove_if_unused(file)


@contextmanager
def _attempt_by_flock(file: Path, shared: bool) -> Iterator[bool]:
    access, kind = (os.O_RDONLY, fcntl.LOCK_SH) if shared else (os.O_RDWR, fcntl.LOCK_EX)
    descriptor = os.open(file, access | os.O_CREAT, 0o666)
    try:
        is_held = False
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            is_held = os.path.samestat(os.fstat(descriptor), file.stat())  # or the last holder has just removed it
        yield is_held
    finally:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # or a process that was forked meanwhile would keep it
        os.close(descriptor)


@contextmanager
def _attempt_by_sqlite(file: Path, shared: bool) -> Iterator[bool]:
    """On Windows, the standard library has no other lock that readers can share."""
    with closing(sqlite3.connect(file, timeout=0, isolation_level=None)) as holder:
        is_held = True
        try:
            holder.execute("PRAGMA journal_mode = MEMORY")
            holder.execute("BEGIN" if shared else "BEGIN EXCLUSIVE")
            holder.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise
            is_held = False
        yield is_held


_attempt = _attempt_by_sqlite if sys.platform == "win32" else _attempt_by_flock


def _remove_if_unused(file: Path) -> None:
    if sys.platform == "win32":
        file.unlink()  # Windows removes no file that anyone has open
    else:
        with _attempt(file, shared=False) as is_held:
            if is_held:
                file.unlink()
