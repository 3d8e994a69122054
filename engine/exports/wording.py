"""Outcomes in words. Standard library only."""

from __future__ import annotations

import json
from dataclasses import asdict

from ...i18n import tr, tr_count
from ...models.questions import sought_text
from ..catalogues.wording import searched_text
from ..events import (
    Assessed,
    Briefed,
    Classified,
    CoverAssessed,
    Detected,
    Explained,
    Learned,
    Outcome,
    Saved,
    Searched,
    Summarized,
    Taught,
)
from ..formatting import AreaUnit, size_text, unit_for
from ..kinds import kind_text
from ..review.cover_accuracy import measurements
from ..review.estimate import Estimate, read_estimate
from ..runs.files import ACCURACY, SAMPLE
from ..runs.run import Run
from ..runs.severity import severity_text
from .cover_wording import cover_accuracy_text, learned_text


def estimate_text(estimate: Estimate, pixel_size: float | None, unit: AreaUnit | None = None) -> str:
    text = (unit or unit_for(estimate.area, pixel_size)).text
    return tr(
        "Changed area: {area}, between {low} and {high} (95 % interval, from {count} points).",
        area=text(estimate.area),
        low=text(estimate.low),
        high=text(estimate.high),
        count=estimate.labelled,
    )


def accuracy_texts(run: Run, unit: AreaUnit | None = None) -> list[str]:
    """A paragraph for each way in which a run was measured."""
    if run.kind == "cover":
        return [cover_accuracy_text(measured, unit) for measured in measurements(run)]
    texts = []
    if run.has(ACCURACY):
        measured = Assessed(**json.loads((run.folder / ACCURACY).read_bytes()))
        texts.append(f"{tr('Against a reference, before review.')} {summary_text(measured)}")
    if run.has(SAMPLE) and (estimate := read_estimate(run.folder / SAMPLE)):
        texts.append(f"{tr('From a stratified random sample.')} {estimate_text(estimate, run.pixel_size, unit)}")
    return texts


def run_text(run: Run) -> str:
    ran = tr(
        "{model} ran on {device}.", model=", ".join(model.name for model in run.plan.models), device=run.record.device
    )
    return f"{summary_text(run.outcome())} {ran}"


def summary_text(result: Outcome) -> str:
    if isinstance(result, (Detected, Classified)):
        found = _changes_text(result) if isinstance(result, Detected) else _classes_text(result)
        return f"{found} {gaps_text(result.unobserved)}".strip()
    if isinstance(result, Explained):
        return " ".join([tr("Drew the evidence for “{name}”.", name=result.class_name), *result.notes])
    if isinstance(result, Assessed):
        pixels = tr("Precision {precision:.1f} %, recall {recall:.1f} %, F1 {f1:.1f}, IoU {iou:.1f}.", **result.scores)
        objects = tr(
            "Of the reference's {total:,} objects, {found:,} are covered by a detection and {missed:,} missed; "
            "one detection may cover several. False detections: {false_alarms:,}.",
            total=result.found + result.missed,
            **asdict(result),
        )
        if result.checked is None or result.checked > 0.99:
            return f"{pixels} {objects}"
        part = tr("This holds for the {share:.2g} % of the ground that was checked.", share=100 * result.checked)
        return f"{pixels} {objects} {part}"
    if isinstance(result, Taught):
        scores = {"before": result.before["f1"], "after": result.after["f1"]}
        return tr(
            "Saved {name}. F1 went from {before:.1f} to {after:.1f} on checked ground that it did not train on.",
            name=result.name,
            **scores,
        )
    if isinstance(result, Searched):
        return searched_text(result)
    if isinstance(result, Learned):
        return f"{learned_text(result)} {tr('Saved {path}', path=result.path)}"
    if isinstance(result, CoverAssessed):
        return cover_accuracy_text(result)
    if isinstance(result, Briefed):
        return " ".join(result.notes)
    if isinstance(result, Summarized):
        return " ".join([_zones_text(result), *result.notes, tr("Saved {path}", path=result.path)])
    return " ".join([*result.notes, tr("Saved {path}", path=result.path)]) if isinstance(result, Saved) else ""


def gaps_text(unobserved: float) -> str:
    """Empty if they are too small to matter."""
    if unobserved > 0.99:
        return tr("Over 99% of the area was not observed.")
    return tr("{share:.0%} of the area was not observed.", share=unobserved) if unobserved >= 0.01 else ""


def unconfirmed_text(count: int) -> str:
    return tr("Awaiting confirmation by a later date: {count:,}.", count=count) if count else ""


def _zones_text(result: Summarized) -> str:
    if result.changed_zones is None:
        return tr_count("Summed by {count:,} zone.", "Summed by {count:,} zones.", result.zones)
    return tr(
        "Change lies in {changed:,} of {zones:,} zones, which are identified by “{field}”.",
        changed=result.changed_zones,
        zones=result.zones,
        field=result.zone_id,
    )


def _changes_text(result: Detected) -> str:
    if not result.changes:
        return nothing_text(result.questions, result.model)
    area = size_text(result.size, result.pixel_size)
    found = tr_count(
        "Found {count:,} change, {area} in all.", "Found {count:,} changes, {area} in all.", result.changes, area=area
    )
    sizes = [f"{kind_text(kind)}: {size_text(size, result.pixel_size)}." for kind, size in result.kinds.items() if size]
    sentences = [looked_for_text(result.questions, result.model), found, *sizes * (len(result.kinds) > 1)]
    classes = [
        f"{severity_text(name).lower()} {size_text(size, result.pixel_size)}"
        for name, size in reversed(result.severity.items())
        if size
    ]
    if classes:
        sentences.append(tr("Burn severity: {classes}.", classes="; ".join(classes)))
    if result.unconfirmed:
        sentences.append(unconfirmed_text(result.unconfirmed))
    if result.new:
        sentences.append(tr("New since the last review: {count:,}.", count=result.new))
    return " ".join(sentences)


def nothing_text(questions: list[str], model: str) -> str:
    if questions:
        return tr("No {sought}.", sought=sought_text(questions, either=True))
    return tr("No changes of the kind that {model} looks for.", model=model)


def looked_for_text(questions: list[str], model: str) -> str:
    if questions:
        return tr("Looked for {sought}.", sought=sought_text(questions))
    return tr("Looked for what {model} was taught to find.", model=model)


def _classes_text(result: Classified) -> str:
    largest = sorted(result.areas.items(), key=lambda item: -item[1])[:3]
    classes = "; ".join(f"{name}, {size_text(area, result.pixel_size)}" for name, area in largest if area)
    return tr("Largest classes: {classes}.", classes=classes or tr("nothing"))
