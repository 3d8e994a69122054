"""The one lock of a run folder. Jobs that read a run share it; one that changes a run has it alone.

Standard library only.
"""

from __future__ import annotations

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from ...errors import TerraDeltaError
from .commit import roll_forward
from .files import AMENDING, COMMIT, COVERS, LOCK, RECORD
from .lock import BusyError, locked

PATIENCE = 5.0
"""Seconds to wait for another job."""

_Operation = TypeVar("_Operation", bound=Callable[..., Any])


def folder_of(path: str | Path) -> Path:
    """A run is named by its folder, or by any file in that."""
    return Path(path).parent if Path(path).is_file() else Path(path)


def holds_run(folder: Path) -> bool:
    return os.path.exists(folder / RECORD) or os.path.exists(folder / COMMIT)


@contextmanager
def changing(folder: Path, patience: float | None = None) -> Iterator[None]:
    """Have a run alone, with whatever a killed job left behind finished or cleared."""
    outermost = _outermost(folder)
    with ExitStack() as held:
        try:
            held.enter_context(locked(outermost / LOCK, folder, PATIENCE if patience is None else patience))
            for place in (outermost, folder):
                roll_forward(place)
                shutil.rmtree(place / AMENDING, ignore_errors=True)
        except (OSError, sqlite3.Error) as error:
            raise TerraDeltaError("{folder} cannot be written; check its access and room.", folder=folder) from error
        yield


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Keep a run as it is."""
    outermost = _outermost(folder)
    while True:
        finish_interrupted(folder)
        if (folder / AMENDING).exists():
            with suppress(TerraDeltaError), changing(folder, patience=0):
                pass
        with ExitStack() as held:
            with suppress(OSError, sqlite3.OperationalError):  # a folder that cannot be written is still read
                held.enter_context(locked(outermost / LOCK, folder, PATIENCE, shared=True))
            if not _interrupted(folder):  # or else the job that it waited for was killed
                yield
                return


def finish_interrupted(folder: Path) -> None:
    """Wait for a job that is moving its files in, or finish for one that was killed at it."""
    if _interrupted(folder):
        try:
            with changing(folder):
                pass
        except BusyError:
            if _interrupted(folder):
                raise


def reads_run(operation: _Operation) -> _Operation:
    """For an operation that reads its job's `run`."""
    return _holding(reading, operation)


def changes_run(operation: _Operation) -> _Operation:
    """For an operation that amends its job's `run`."""
    return _holding(changing, operation)


def _holding(lock: Callable[[Path], Any], operation: _Operation) -> _Operation:
    @wraps(operation)
    def guarded(job: Any, *more: Any, **named: Any) -> Any:
        folder = folder_of(job.run)
        if not folder.is_dir():
            raise TerraDeltaError("{folder} holds no run.", folder=folder)
        with lock(folder):
            return operation(job, *more, **named)

    return cast(_Operation, guarded)


def _interrupted(folder: Path) -> bool:
    return any(os.path.exists(place / COMMIT) for place in (_outermost(folder), folder))


def _outermost(folder: Path) -> Path:
    """A date's land cover is part of the change run around it."""
    place = folder.resolve()
    return place.parent if place.name in COVERS.values() and holds_run(place.parent) else folder
