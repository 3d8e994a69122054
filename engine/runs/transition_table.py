"""The table of changed area by transition. Standard library only."""

from __future__ import annotations

import csv
import math
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from ..kinds import COLOURS, kind_text
from .files import TRANSITIONS
from .run import Run
from .severity import BURNED

UNLABELLED = "unlabelled"


class Transition(NamedTuple):
    before: str
    after: str
    changes: int
    area_m2: int


class Transitions:
    """It leaves out changes that kept their class."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._areas: dict[tuple[str, str], float] = defaultdict(float)

    def add(self, fields: dict[str, Any]) -> None:
        """The attributes of some changes, by column."""
        areas = fields["area_m2"]
        classes = (fields.get(name, [None] * len(areas)) for name in ("class_before", "class_after"))
        for area, before, after in zip(areas, *classes):
            if not before or before != after:
                transition = before or UNLABELLED, after or UNLABELLED
                self._counts[transition] += 1
                self._areas[transition] += 0 if math.isnan(area) else area  # a plain picture has no areas

    def table(self) -> list[Transition]:
        """Largest first."""
        rows = [Transition(*classes, count, round(self._areas[classes])) for classes, count in self._counts.items()]
        return sorted(rows, key=lambda row: -row.area_m2)


def bar_colours(table: list[Transition], covers: dict[str, Run]) -> list[str]:
    """For each transition, that of what the ground became."""
    colours = (covers["after"].classes if covers else {}) | {kind_text(BURNED): COLOURS[BURNED]}
    return [colours.get(row.after, "#cccccc") for row in table]


def write_transitions(folder: Path, table: list[Transition]) -> None:
    with (folder / TRANSITIONS).open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([Transition._fields, *([*map(as_text, row[:2]), *row[2:]] for row in table)])


def as_text(name: str) -> str:
    """A class's name as a spreadsheet cell, where some first characters would start a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name
