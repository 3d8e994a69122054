"""Land-cover outcomes in words and tables. Standard library only."""

from __future__ import annotations

from ...i18n import tr, tr_count
from ..events import ClassAccuracy, CoverAssessed, Learned
from ..formatting import AreaUnit, unit_for


def learned_text(result: Learned) -> str:
    counts = {"classes": len(result.polygons), "count": sum(result.polygons.values())}
    learned = tr("Learned {classes} classes from {count:,} polygons.", **counts)
    if result.accuracy is None:
        return f"{learned} {tr('With three of each class, it can check itself.')}"
    checked = tr("Checked on polygons that it did not learn from, it got {share:.0f} % right.", share=result.accuracy)
    return f"{learned} {checked}"


def overall_text(result: CoverAssessed) -> str:
    overall, count = result.overall, sum(map(sum, result.matrix))
    if result.sampled:
        return tr_count(
            "Overall accuracy: {overall:.1f} %, from {count:,} point.",
            "Overall accuracy: {overall:.1f} %, from {count:,} points.",
            count,
            overall=overall,
        )
    return tr(
        "Overall accuracy: {overall:.1f} %, over {count:,} pixels of the reference.", overall=overall, count=count
    )


def accuracy_table(result: CoverAssessed, unit: AreaUnit | None = None) -> list[list[str]]:
    """Headings, and a row for each class."""
    unit = unit or unit_for(max((own.mapped for own in result.classes.values()), default=0), result.pixel_size)
    rows = [
        [name, _percent(own.users), _percent(own.producers), unit.text(own.mapped), _estimate(own, unit)]
        for name, own in result.classes.items()
    ]
    return [[tr("Class"), tr("User's"), tr("Producer's"), tr("Mapped"), tr("Area (95 % interval)")], *rows]


def confusion_table(result: CoverAssessed) -> list[list[str]]:
    rows = ([name, *map(str, row)] for name, row in zip(result.classes, result.matrix))
    return [[tr("Mapped (down), true (across)"), *result.classes], *rows]


def cover_accuracy_text(result: CoverAssessed, unit: AreaUnit | None = None) -> str:
    headings, *rows = accuracy_table(result, unit)
    lines = [f"{name}: " + "; ".join(map(" ".join, zip(headings[1:], cells))) + "." for name, *cells in rows]
    return "\n".join([overall_text(result), *lines, *result.notes])


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f} %"


def _estimate(own: ClassAccuracy, unit: AreaUnit) -> str:
    if own.area is None:
        return "-"
    if own.low is None or own.high is None or own.low == own.high:
        return unit.text(own.area)
    return tr("{area} ({low} to {high})", area=unit.text(own.area), low=unit.text(own.low), high=unit.text(own.high))
