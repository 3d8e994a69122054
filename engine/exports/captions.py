"""What a page says of a run besides its figures: title, dates, place, method and credits."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS

from ...i18n import tr
from ..geo.wrapping import is_on_earth
from ..plan import Scene
from ..runs.run import Run
from ..runs.verdicts import REJECTED
from ..tables.table import inner_points
from ..zones.register import register_texts
from .findings import Findings


def shown_scenes(run: Run) -> list[list[Scene]]:
    """Those of the first date and of the last; of a land-cover run's only one twice."""
    dates = [[scene for _, scene in date] for date in run.pictured]
    return [dates[0], dates[-1]]


def default_title(run: Run) -> str:
    first, last = dates = shown_scenes(run)
    days = [end(_days(scenes), default="") for end, scenes in zip((min, max), dates, strict=True)]
    before, after = days if all(days) and days[0] != days[1] else (first[0].name, last[0].name)
    if run.kind == "cover":
        return tr("Land cover of {image}", image=run.names[0])
    return tr("Changes from {before} to {after}", before=before, after=after)


def picture_captions(run: Run) -> list[str]:
    first, last = map(_caption, shown_scenes(run))
    if run.kind == "cover":
        return [first, tr("Land cover")]
    return [tr("Before: {date}", date=first), tr("After: {date}", date=last)]


def _caption(scenes: list[Scene]) -> str:
    if not (days := _days(scenes)):
        return scenes[0].name
    return days_text(days) if scenes[1:] else f"{days[0]} ({scenes[0].name})"


def _days(scenes: list[Scene]) -> list[str]:
    return [scene.time[:10] for scene in scenes if scene.time]


def days_text(days: list[str]) -> str:
    return tr("{first} to {last}", first=min(days), last=max(days)) if min(days) != max(days) else days[0]


def places_text(shapes: NDArray[Any], crs: CRS | None) -> list[str]:
    """Latitude first, as a web map's search box takes it."""
    points = zip(*inner_points(shapes, crs), strict=True)
    return [f"{y:.5f}, {x:.5f}" if is_on_earth(crs) else f"{x:.0f}, {y:.0f}" for x, y in points]


def place_text(area: shapely.Geometry, crs: CRS | None) -> str:
    if not is_on_earth(crs):
        return ""
    (centre,) = places_text(np.array([area.envelope]), crs)
    return tr("Centred on {centre} (latitude, longitude)", centre=centre)


def story_of(change: dict[str, Any]) -> str:
    before, after, day = (change.get(name) for name in ("class_before", "class_after", "first_seen"))
    parts = [
        day and tr("First seen on {day}", day=day),
        is_unconfirmed(change) and tr("Unconfirmed"),
        before and after and before != after and f"{before} → {after}",
        register_texts().get(change.get("register") or ""),
        change["note"],
    ]
    return ". ".join(filter(None, parts))


def is_unconfirmed(fields: dict[str, Any]) -> Any:
    """Of one change, or of each in a batch: whether it stands, but no later date has borne it out."""
    return np.equal(fields.get("confirmed", True), False) & np.not_equal(fields["verdict"], REJECTED)


def method_text(findings: Findings) -> str:
    run, register = findings.run, findings.register
    plan, names = run.plan, ", ".join(model.name for model in run.plan.models)
    opening = [f"{names}."]
    if run.kind == "change":
        area = f"{plan.min_area:,.10g} {'m²' if run.pixel_size else tr('pixels')}"
        settings = tr("threshold {threshold:g}, minimum area {area}", threshold=plan.threshold, area=area)
        opening = [f"{names}, {settings}.", *(model.change for model in plan.models)]
    unobserved = tr("{share:.1%} of the area was not observed.", share=run.record.result.unobserved)
    compared = [tr("Compared against the register “{name}”.", name=register.name)] if register else []
    return " ".join([*opening, *compared, *plan.notes, unobserved])


def credits_text(run: Run) -> str:
    models = [*run.plan.models, *(cover.model for cover in run.labelled_dates().values())]
    lines = [tr("Imagery: {names}.", names=", ".join(run.names))]
    if series := run.plan.series:
        lines = [
            tr("Imagery: {count:,} images, among them {names}.", count=len(series.dates), names=", ".join(run.names))
        ]
    for model in {model.name: model for model in models}.values():
        lines.append(f"{model.name}: {model.credit} {tr('Model terms: {terms}', terms=model.terms)}")
    return " ".join([*lines, f"TerraDelta {run.record.terradelta}, {run.record.finished[:10]}."])
