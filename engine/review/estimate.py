"""Changed area from a stratified random sample (Olofsson et al., Remote Sensing of Environment 148, 2014)."""

from __future__ import annotations

import math
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

TABLE = "sample"
CHANGED, UNCHANGED = "changed", "unchanged"
Z_95 = 1.96


@dataclass(frozen=True)
class Stratum:
    area: float
    labelled: int
    changed: int


@dataclass(frozen=True)
class Estimate:
    area: float
    low: float
    high: float
    """The ends of the 95 % interval."""
    labelled: int


def estimate_area(strata: list[Stratum]) -> Estimate | None:
    """Equation 9. None until every stratum has two labels."""
    if not strata or any(stratum.labelled < 2 for stratum in strata):
        return None
    shares = [(stratum.area, stratum.changed / stratum.labelled, stratum.labelled) for stratum in strata]
    area = sum(whole * share for whole, share, _ in shares)
    return Estimate(area, *interval_95(area, shares), sum(stratum.labelled for stratum in strata))


def interval_95(area: float, strata: Sequence[tuple[float, float, float]]) -> tuple[float, float]:
    """Around an estimated area, from each stratum's area, the share of it that counts, and its observations.

    Equations 10 and 11 give no variance to a stratum whose labels are all alike, however few they are, and so often
    miss the truth. Here each stratum has its own interval, and their margins add on each side as variances do.
    """
    below = math.hypot(*(whole * _room_above(1 - share, count) for whole, share, count in strata))
    above = math.hypot(*(whole * _room_above(share, count) for whole, share, count in strata))
    return max(area - below, 0), area + above


def _room_above(share: float, count: float) -> float:
    """Up to the end of Wilson's score interval, with continuity correction."""
    corrected, pull = min(share + 0.5 / count, 1), Z_95**2 / count
    highest = (corrected + pull / 2 + math.sqrt(pull * corrected * (1 - corrected) + pull**2 / 4)) / (1 + pull)
    return min(highest, 1) - share


def read_estimate(sample: Path) -> Estimate | None:
    if not sample.is_file():
        return None
    query = """SELECT max(stratum_area), total(said IN (?, ?)), total(said = ?)
        FROM (SELECT stratum, stratum_area, lower(trim(label)) AS said FROM sample) GROUP BY stratum"""
    with closing(sqlite3.connect(sample)) as package:
        rows = package.execute(query, (CHANGED, UNCHANGED, CHANGED)).fetchall()
    return estimate_area([Stratum(area, int(labelled), int(changed)) for area, labelled, changed in rows])
