"""Telling a run where its imagery has gone, once the analyst has repaired the layers that showed it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...engine.runs.access import changing
from ...engine.runs.files import AMENDING, RECORD
from ...engine.runs.run import Run, save_record, way_to

Moves = Mapping[str, str]
"""From the real path of a file that is gone to its new one."""


def relink(run: Run, moves: Moves) -> bool:
    """Returns whether the run had lost any of these files. The engine still checks that they are the same."""
    if not any(_new_ways(part, moves) for part in _parts(run)):
        return False
    with changing(run.folder, patience=0):
        for part in _parts(Run.open(run.folder)):
            _save_ways(part, _new_ways(part, moves))
    return True


def _parts(run: Run) -> list[Run]:
    return [run, *run.labelled_dates().values()]


def _new_ways(run: Run, moves: Moves) -> dict[str, str]:
    """What is to change in the record's `nearby`."""
    ways = {}
    for path, found in zip(run.record.plan.paths, run.plan.paths):
        if os.path.exists(path):
            continue
        is_lost = not os.path.exists(found)
        places = [os.path.realpath(place) for place in (path, run.folder / run.record.nearby.get(path, path))]
        new = next((moves[place] for place in places if place in moves), None)
        if new is None and is_lost:
            new = _moved_along(places, moves)
        # A mistaken repair can be corrected, but a layer that goes on to show other imagery takes no run with it.
        if new and new != os.path.realpath(found) and (is_lost or Path(new).name == Path(path).name):
            ways[path] = _way(run.folder, new)
    return ways


def _moved_along(places: list[str], moves: Moves) -> str | None:
    """A file without a layer, such as another band or a mask, may lie beside a repaired one as it did before."""
    beside = (Path(new).parent / _way(Path(old).parent, place) for old, new in moves.items() for place in places)
    return next((os.path.realpath(file) for file in beside if os.path.exists(file)), None)


def _way(folder: Path, file: str) -> str:
    with suppress(ValueError):  # on another drive
        return way_to(file, folder)
    return Path(file).as_posix()


def _save_ways(run: Run, ways: dict[str, str]) -> None:
    """In one step. The record keeps its time, by which the edits to a run of an earlier format are told."""
    scratch = run.folder / AMENDING
    scratch.mkdir(exist_ok=True)
    save_record(scratch, replace(run.record, nearby=run.record.nearby | ways))
    shutil.copystat(run.folder / RECORD, scratch / RECORD)
    (scratch / RECORD).replace(run.folder / RECORD)
    scratch.rmdir()
