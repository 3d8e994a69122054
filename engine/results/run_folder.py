"""A run folder's life: claimed, filled out of sight, then finished in one step."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ...errors import CancelledError, TerraDeltaError
from ...redact import redact_all
from .files import FORMAT, LAYERS, RECORD, UNFINISHED
from .journal import Journal
from .write_errors import check_space, writing_to

WORTH_KEEPING = 30
"""Seconds of work. A run that fails sooner leaves nothing behind."""
_SIDECARS = (".aux.xml", ".ovr", "-wal", "-shm")


def check_free(folder: Path, overwrite: bool, inputs: Iterable[str | None] = ()) -> None:
    results = {os.path.realpath(folder / name) for name in LAYERS.values()}
    if clash := next((path for path in inputs if path and os.path.realpath(path) in results), None):
        raise TerraDeltaError(f"{clash} is an input, and a result would replace it; choose another folder.")
    if not overwrite and (taken := [name for name in (RECORD, *LAYERS.values()) if (folder / name).exists()]):
        raise TerraDeltaError(f"{folder} already holds {taken[0]}; choose another folder, or pass --overwrite.")


@contextmanager
def unfinished_run(folder: Path, inputs: str, plan: str, overwrite: bool) -> Iterator[tuple[Path, Journal]]:
    """A scratch folder for the results and their record, which move into `folder` if all goes well.

    The journal holds earlier tiles if a run with the same `plan` was interrupted here.
    """
    scratch, started = folder / UNFINISHED, time.monotonic()
    finished = disposable = False
    try:
        with writing_to(folder):
            scratch.mkdir(parents=True, exist_ok=True)
            with closing(Journal.open(scratch / "journal.sqlite")) as journal:
                check_free(folder, overwrite)
                if len(journal) and journal.job[0] != inputs and not overwrite:
                    raise TerraDeltaError(
                        f"{folder} holds an unfinished run of other inputs; choose another folder, or pass --overwrite."
                    )
                if journal.job != (inputs, plan):
                    journal.restart(inputs, plan)
                disposable = not len(journal)
                _remove_results(scratch)
                try:
                    yield scratch, journal
                except (CancelledError, KeyboardInterrupt):
                    journal.commit()
                    disposable = not len(journal)
                    raise
                check_space(folder)
                _remove_results(folder)
                for name in (*LAYERS.values(), RECORD):
                    (scratch / name).replace(folder / name)
                finished = True
    finally:
        if finished or (disposable and time.monotonic() - started < WORTH_KEEPING):
            _remove_scratch(scratch)


def write_record(folder: Path, record: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT} | redact_all(record), indent=2, ensure_ascii=False)
    (folder / RECORD).write_text(text + "\n", encoding="utf-8")


def read_record(folder: Path) -> dict[str, Any]:
    """The record of a finished run."""
    if not (folder / RECORD).is_file():
        state = "an unfinished run; detect again to resume it" if (folder / UNFINISHED).is_dir() else "no run"
        raise TerraDeltaError(f"{folder} holds {state}.")
    try:
        record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
        newer = record["format"] > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise TerraDeltaError(f"{folder / RECORD} is damaged; detect the changes again.") from error
    if newer:
        raise TerraDeltaError(f"{folder} was made by a newer TerraDelta; upgrade to open it.")
    if missing := [name for name in LAYERS.values() if not (folder / name).is_file()]:
        raise TerraDeltaError(f"{folder} has lost its {missing[0]}; detect the changes again.")
    return record


def _remove_results(folder: Path) -> None:
    for name in (RECORD, *LAYERS.values()):
        for suffix in ("", *_SIDECARS):
            (folder / (name + suffix)).unlink(missing_ok=True)


def _remove_scratch(scratch: Path) -> None:
    """Remove only what a run put there, and then the folders if that leaves them empty."""
    with suppress(OSError):
        _remove_results(scratch)
        for file in scratch.glob("journal.sqlite*"):
            file.unlink()
        scratch.rmdir()
        scratch.parent.rmdir()
