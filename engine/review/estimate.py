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
    margin: float
    """Half the width of the 95 % interval."""
    labelled: int


def estimate_area(strata: list[Stratum]) -> Estimate | None:
    """Equations 9 to 11. None until every stratum has two labels, the fewest that give a variance."""
    if not strata or any(stratum.labelled < 2 for stratum in strata):
        return None
    shares = [(stratum.area, stratum.changed / stratum.labelled, stratum.labelled) for stratum in strata]
    area = sum(whole * share for whole, share, _ in shares)
    return Estimate(area, margin_95(shares), sum(stratum.labelled for stratum in strata))


def margin_95(strata: Sequence[tuple[float, float, float]]) -> float:
    """Half an area's 95 % interval, from each stratum's area, the share of it that counts, and its observations.

    The formula gives 0 whenever each stratum's observations are all alike, however few they are. The margin is then
    what they could have missed: the share of each stratum that escapes so many one time in twenty.
    """
    variance = sum(area**2 * share * (1 - share) / (count - 1) for area, share, count in strata if count >= 2)
    if variance:
        return Z_95 * math.sqrt(variance)
    return math.hypot(*(area * (1 - 0.05 ** (1 / count)) for area, _, count in strata if count))


def read_estimate(sample: Path) -> Estimate | None:
    if not sample.is_file():
        return None
    query = """SELECT max(stratum_area), total(said IN (?, ?)), total(said = ?)
        FROM (SELECT stratum, stratum_area, lower(trim(label)) AS said FROM sample) GROUP BY stratum"""
    with closing(sqlite3.connect(sample)) as package:
        rows = package.execute(query, (CHANGED, UNCHANGED, CHANGED)).fetchall()
    return estimate_area([Stratum(area, int(labelled), int(changed)) for area, labelled, changed in rows])
