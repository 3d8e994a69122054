"""A land-cover map's accuracy and its classes' areas (Olofsson et al., 2014). Standard library only."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict

from ...codec import from_json
from ..events import Assessed, ClassAccuracy, CoverAssessed
from ..runs.files import ACCURACY, SAMPLE
from ..runs.run import Run
from .estimate import interval_95


def measure(
    run: Run, mapped: dict[str, float], matrix: list[list[int]], units: Sequence[float] | None = None
) -> CoverAssessed:
    """`mapped` is each class's area on the map, and `matrix` counts what is mapped (rows) against what is true.

    Without `units` it counts points of a sample stratified by mapped class, and accuracies are weighted by area.
    Otherwise it counts a reference's pixels, and each row is worth that many independent observations.
    """
    totals = [sum(row) for row in matrix]
    shares = [[count / max(total, 1) for count in row] for row, total in zip(matrix, totals)]
    areas = [[share * area for share in row] for row, area in zip(shares, mapped.values())]
    weighed: Sequence[Sequence[float]] = matrix if units else areas
    sizes = [max(size, 0) for size in units or totals]
    unchecked = sum(area for area, size in zip(mapped.values(), sizes) if size < 2)
    estimable = bool(units) or unchecked <= 0.02 * sum(mapped.values())

    classes = {}
    for index, (name, area) in enumerate(mapped.items()):
        strata = [(whole, row[index], size) for whole, row, size in zip(mapped.values(), shares, sizes) if size]
        # A class that was not checked is taken as mapped.
        estimate = sum(row[index] for row in areas) + (0 if totals[index] else area)
        has_interval = estimable and sizes[index] >= 2 * bool(area)
        low, high = (round(end, 2) if has_interval else None for end in interval_95(estimate, strata))
        classes[name] = ClassAccuracy(
            users=_percent(matrix[index][index], totals[index]),
            producers=_percent(weighed[index][index], sum(row[index] for row in weighed)),
            mapped=round(area, 2),
            area=round(estimate, 2) if estimable and (totals[index] or not area) else None,
            low=low,
            high=high,
        )
    overall = _percent(sum(row[index] for index, row in enumerate(weighed)), sum(map(sum, weighed)))
    return CoverAssessed(str(run.folder), overall or 0.0, classes, matrix, run.pixel_size, sampled=not units)


def measure_sample(run: Run) -> CoverAssessed | None:
    """From the points labelled so far; None if there are none."""
    if not (run.folder / SAMPLE).is_file():
        return None
    with closing(sqlite3.connect(run.folder / SAMPLE)) as package:
        rows = package.execute("SELECT stratum, stratum_area, coalesce(label, '') FROM sample").fetchall()
    known = {name.casefold(): name for name in run.classes}
    pairs = [(stratum, known.get(label.strip().casefold(), label.strip())) for stratum, _, label in rows]
    pairs = [pair for pair in pairs if pair[1]]
    if not pairs:
        return None
    areas, labels = {stratum: area for stratum, area, _ in rows}, dict.fromkeys(label for _, label in pairs)
    mapped = {name: areas.get(name, 0.0) for name in (*run.classes, *labels) if name in areas or name in labels}
    matrix = [[0] * len(mapped) for _ in mapped]
    for stratum, label in pairs:
        matrix[list(mapped).index(stratum)][list(mapped).index(label)] += 1
    return measure(run, mapped, matrix)


def measurements(run: Run) -> list[CoverAssessed]:
    """Against the last reference, and from the sample, as far as there are any."""
    file = run.folder / ACCURACY
    stored = [from_json(CoverAssessed, json.loads(file.read_bytes()))] if file.is_file() else []
    sampled = measure_sample(run)
    return [measured for measured in stored if not measured.sampled] + ([sampled] if sampled else [])


def accuracy_json(result: Assessed | CoverAssessed) -> str:
    return json.dumps(asdict(result) | {"run": "."}, indent=2) + "\n"


def _percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 2) if whole else None
