"""Sizes, times and outcomes in words."""

from __future__ import annotations

import json

from ..events import Assessed, Classified, Detected, Explained, Outcome, Saved, Taught
from .estimate import Estimate, read_estimate
from .files import ACCURACY, SAMPLE
from .run import Run


def size_text(size: float, pixel_size: float | None) -> str:
    """An area in the unit that suits it."""
    if pixel_size is None:
        return f"{size:,.0f} pixels"
    if size < 1e4:
        return f"{size:,.0f} m²"
    return f"{size / 1e4:.1f} ha" if size < 1e6 else f"{size / 1e6:,.1f} km²"


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def markdown_table(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (heads, ["---"] * len(heads), *rows))


def estimate_text(estimate: Estimate, pixel_size: float | None) -> str:
    area, margin = (size_text(size, pixel_size) for size in (estimate.area, estimate.margin))
    if not estimate.margin:  # which the formula gives whenever each stratum's labels are all alike
        return f"Changed area: about {area}. The {estimate.labelled} points labelled are too few for an interval."
    return f"Changed area: {area} ± {margin} (95 % interval, from {estimate.labelled} points)."


def accuracy_texts(run: Run) -> list[str]:
    """A paragraph for each way in which a run was measured."""
    texts = []
    if (run.folder / ACCURACY).is_file():
        measured = Assessed(**json.loads((run.folder / ACCURACY).read_bytes()))
        texts.append(f"Against a reference, before review. {summary_text(measured)}")
    if estimate := read_estimate(run.folder / SAMPLE):
        texts.append(f"From a stratified random sample. {estimate_text(estimate, run.pixel_size)}")
    return texts


def run_text(run: Run) -> str:
    return f"{summary_text(run.outcome())} {run.record['model']['name']} ran on {run.record['device']}."


def summary_text(result: Outcome) -> str:
    if isinstance(result, Detected):
        plural = "" if result.changes == 1 else "s"
        found = f"{result.changes:,} change{plural}, {size_text(result.size, result.pixel_size)} in all"
        return f"Found {found if result.changes else 'no changes'}.{_gaps(result)}"
    if isinstance(result, Classified):
        largest = sorted(result.areas.items(), key=lambda item: -item[1])[:3]
        classes = "; ".join(f"{name}, {size_text(area, result.pixel_size)}" for name, area in largest if area)
        return f"Largest classes: {classes or 'nothing'}.{_gaps(result)}"
    if isinstance(result, Explained):
        return f"Drew the evidence for “{result.class_name}”."
    if isinstance(result, Assessed):
        pixels = "Precision {precision:.1f} %, recall {recall:.1f} %, F1 {f1:.1f}, IoU {iou:.1f}.".format(
            **result.scores
        )
        return f"{pixels} Objects: {result.found:,} found, {result.missed:,} missed, {result.false_alarms:,} false."
    if isinstance(result, Taught):
        scores = f"F1 went from {result.before['f1']:.1f} to {result.after['f1']:.1f}"
        return f"Saved {result.name}. {scores} on checked ground that it did not train on."
    return f"Saved {result.path}" if isinstance(result, Saved) else ""


def _gaps(result: Detected | Classified) -> str:
    return f" {result.unobserved:.0%} of the area was not observed." if result.unobserved >= 0.01 else ""
