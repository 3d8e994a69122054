"""Summing a run up by the analyst's zones."""

from pathlib import Path

from ...errors import TerraDeltaError
from ...i18n import tr
from ..events import Progress, ProgressCallback, Summarized, ignore
from ..exports.by_zone import ByZone
from ..exports.delivery import check_target, deliver, draft_of
from ..exports.findings import ZONES, Findings, remember_zones
from ..exports.geopackage import add_styles, set_version
from ..exports.merge import merge_into, seal
from ..exports.product import Product
from ..exports.shading import shaded_by_change, shaded_by_class
from ..exports.tables import SUMMARY, is_geopackage, version_for
from ..job import SummarizeJob
from ..runs.access import changing, reading
from ..runs.files import BY_ZONE
from ..runs.folder import amending
from ..runs.layers import reviewed_changes_style
from ..runs.rasters import small_cache
from ..runs.run import Run
from ..runs.scratch import scratch_for
from ..runs.write_errors import check_space, writing_to
from ..tables.formats import GEOPACKAGE, XLSX, format_of
from ..tables.table import Table
from ..tables.writing import geometry_name, write_tables


def summarize(job: SummarizeJob, progress: ProgressCallback = ignore) -> Summarized:
    """The table is the analyst's. The run keeps a shaded copy, whose zones its exports and reports then use."""
    folder, out = Run.open(job.run).folder, Path(job.out)
    with reading(folder), small_cache():
        run = Run.open(folder)
        check_target(run, job.handover, out, job.overwrite)
        progress(Progress(tr("Reading the zones")))
        findings = Findings(run, job.handover)
        if (zones := findings.zones) is None:
            raise TerraDeltaError("There are no zones to sum by; give a layer of polygons.")
        batches = list(findings.batches()) if run.kind == "change" else []
        by_zone = ByZone(findings, zones, batches, progress)
        table = by_zone.table()
    shading = shaded_by_class(run.classes) if run.kind == "cover" else shaded_by_change(by_zone.changed_percent)
    layers = [(table.where(by_zone.sizes > 0) if job.changed_only else table, shading)]
    if batches and format_of(out) in (GEOPACKAGE, XLSX):
        layers.append((findings.whole_table(batches), reviewed_changes_style(run)))

    product = Product(SUMMARY, run, out, job.handover.zones)
    progress(Progress(tr("Saving"), 1.0))
    with writing_to(out), scratch_for(out) as scratch:
        check_target(run, job.handover, out, job.overwrite)
        findings.notes += _save(layers, out, draft_of(out, scratch), product, job.overwrite)
    shaded = str(run.folder / BY_ZONE)
    try:
        with changing(run.folder), amending(run.folder) as scratch:
            remember_zones(zones, table, scratch / BY_ZONE)
            add_styles(scratch / BY_ZONE, {ZONES: (shading, geometry_name(table))})
    except TerraDeltaError as problem:  # a run that can only be read still gives its table
        shaded = ""
        findings.notes.append(tr("The run could not keep the shaded layer. {reason}", reason=problem))
    with_changes = int((by_zone.totals.standing.sizes > 0).sum()) if run.kind == "change" else None
    return Summarized(str(out), len(zones), with_changes, zones.id_field, shaded, findings.notes)


def _save(layers: list[tuple[Table, str]], out: Path, draft: Path, product: Product, overwrite: bool) -> list[str]:
    """Each layer comes with its style."""
    if format_of(out) != GEOPACKAGE:
        notes = write_tables(dict(zip((ZONES, "changes"), (table for table, _ in layers), strict=False)), draft)
        deliver(draft, out)
        return notes
    named = dict(zip((ZONES, "zone_changes"), layers, strict=False))
    add_styles(draft, {name: (style, geometry_name(table)) for name, (table, style) in named.items()})
    set_version(draft, version_for(out))
    write_tables({name: table for name, (table, _) in named.items()}, draft)
    if not is_geopackage(out):
        seal(draft, product)
        deliver(draft, out)
        return []
    check_space(out)
    return [tr("The table is its layer {name}.", name=merge_into(out, draft, product, overwrite)[ZONES])]
