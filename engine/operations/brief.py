"""Gathering what a briefing shows. QGIS lays it out."""

import heapq
import shutil
from dataclasses import replace
from itertools import count

import numpy as np
import pyarrow as pa
from rasterio.windows import Window

from ...i18n import tr, tr_count
from ..events import Briefed, Progress, ProgressCallback, ignore
from ..exports.backdrop import scene_picture
from ..exports.by_zone import ByZone
from ..exports.captions import (
    credits_text,
    default_title,
    method_text,
    picture_captions,
    places_text,
    story_of,
)
from ..exports.findings import ZONES, Findings
from ..exports.summary import Summary
from ..exports.wording import accuracy_texts
from ..job import BriefJob
from ..kinds import OTHER, kind_text
from ..runs.access import reads_run
from ..runs.files import BRIEFINGS
from ..runs.rasters import small_cache
from ..runs.run import Run
from ..runs.verdicts import REJECTED
from ..runs.write_errors import writing_to
from ..tables.table import Table
from ..tables.writing import append_to_package

IN_A_CAPTION = 3
"""The most kinds or classes whose areas fit on a line."""


@reads_run
def brief(job: BriefJob, progress: ProgressCallback = ignore) -> Briefed:
    """Each briefing has its own copy of the changes, so its map and totals agree whatever becomes of the run."""
    run = Run.open(job.run)
    progress(Progress(tr("Summing the run up")))
    with small_cache():
        summary = Summary(Findings(run, job.handover), progress)
    layers = {"changes": _changes(summary)} if summary.batches else {}
    if summary.by_zone:
        layers[ZONES] = _zones(summary, summary.by_zone)
    folder = next(folder for number in count(1) if not (folder := run.folder / BRIEFINGS / str(number)).exists())
    with writing_to(folder):
        folder.mkdir(parents=True)
        for name, table in layers.items():
            append_to_package(table, folder / "layers.gpkg", name)
        examined = str(shutil.copyfile(run.map_file, folder / "examined.tif")) if summary.has_gaps else ""
    return Briefed(
        str(folder / "layers.gpkg"),
        list(layers),
        job.handover.title or default_title(run),
        summary.subtitle(),
        picture_captions(run),
        summary.totals(),
        " ".join([method_text(summary.findings), *accuracy_texts(run, summary.unit)]),
        credits_text(run),
        list(summary.area.bounds),
        examined,
        _unpictured(summary.findings),
        summary.findings.notes,
    )


def _unpictured(findings: Findings) -> list[str]:
    """The names of the scenes of which not even a pixel can be shown as it was."""
    pixel = findings.grid.crop(Window(0, 0, 1, 1))
    scenes = (scene for date in findings.run.pictured for _, scene in date)
    return [scene.name for scene in scenes if not scene_picture(scene, pixel, findings.notes)]


def _changes(summary: Summary) -> Table:
    """Those that stand, each with the `heading` and `caption` of its page in an atlas."""
    table, zones = summary.findings.whole_table(summary.batches), summary.findings.zones
    sizes = np.concatenate([batch.sizes for batch in summary.batches])
    homes = [batch.shares.homes(len(batch.sizes)) for batch in summary.batches if batch.shares]
    labels = zones.labels(np.concatenate(homes)) if zones else [""] * len(table)
    changes = pa.table(table.columns).to_pylist()
    headings, captions = [], []
    for change, size, zone, place in zip(changes, sizes, labels, places_text(table.shapes, table.crs), strict=True):
        kind = kind_text(change["kind"]) * (change["kind"] != OTHER)
        headings.append(" · ".join(filter(None, [tr("Change {number}", number=change["number"]), kind, zone])))
        captions.append(" · ".join(filter(None, [summary.unit.text(size), place, story_of(change)])))
    texts = {"heading": pa.array(headings, pa.string()), "caption": pa.array(captions, pa.string())}
    stands = np.array([change["verdict"] != REJECTED for change in changes], bool)
    return replace(table, columns=table.columns | texts).where(stands)


def _zones(summary: Summary, by_zone: ByZone) -> Table:
    """Those on the run, without the attributes that a page does not show."""
    chosen, unit, captions = np.flatnonzero(by_zone.observed > 0), summary.unit, []
    areas = by_zone.classes or {
        kind_text(kind): total.sizes for kind, total in by_zone.totals.by(by_zone.totals.groupings[0]).items()
    }
    changed, unobserved = by_zone.changed_percent, by_zone.unobserved_percent
    for zone in chosen:
        largest = heapq.nlargest(IN_A_CAPTION, ((sizes[zone], name) for name, sizes in areas.items() if sizes[zone]))
        parts = [f"{name}: {unit.text(size)}" for size, name in largest if len(areas) > 1]
        if not by_zone.classes:
            found = tr_count(
                "{count:,} change, {area}, {share:.1f} % of the zone",
                "{count:,} changes, {area}, {share:.1f} % of the zone",
                int(by_zone.totals.standing.counts[zone]),
                area=unit.text(by_zone.sizes[zone]),
                share=changed[zone],
            )
            parts.insert(0, found)
        captions.append(" · ".join([*parts, tr("{share:.0f} % not observed", share=unobserved[zone])]))
    texts = {"heading": by_zone.zones.labels(chosen), "caption": captions}
    columns = {name: pa.array(values, pa.string()) for name, values in texts.items()}
    return Table(
        columns | {"size": pa.array(by_zone.sizes[chosen])}, by_zone.zones.placed[chosen], summary.findings.grid.crs
    )
