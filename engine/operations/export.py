"""Exporting a run: whole, as a GeoPackage that opens styled without the plugin, or its polygons in another format."""

from pathlib import Path

from ...i18n import tr
from ..events import Progress, ProgressCallback, Saved, ignore
from ..exports.delivery import check_target, deliver, draft_of
from ..exports.findings import Findings
from ..exports.geopackage import build_package
from ..exports.merge import merge_into, seal
from ..exports.product import Product
from ..exports.tables import EXPORT, is_geopackage, version_for
from ..job import ExportJob
from ..runs.access import reads_run
from ..runs.rasters import small_cache
from ..runs.run import Run
from ..runs.scratch import scratch_for
from ..runs.write_errors import check_space, writing_to
from ..tables.formats import GEOPACKAGE, format_of
from ..tables.writing import write_tables


@reads_run
def export(job: ExportJob, progress: ProgressCallback = ignore) -> Saved:
    """The run appears in the file whole or not at all."""
    run, out = Run.open(job.run), Path(job.out)
    is_package, findings = format_of(out) == GEOPACKAGE, Findings(run, job.handover)
    with writing_to(out), small_cache(), scratch_for(out) as scratch:
        check_target(run, job.handover, out, job.overwrite)
        draft, product = draft_of(out, scratch), Product(EXPORT, run, out)
        if is_package:
            build_package(draft, findings, version_for(out), progress)
        else:
            name = "changes" if run.kind == "change" else "land_cover"
            findings.notes += write_tables({name: findings.whole_table(list(findings.batches()))}, draft)
        progress(Progress(tr("Saving"), 1.0))
        if is_package and is_geopackage(out):
            check_space(out)
            names = merge_into(out, draft, product, job.overwrite)
            if renamed := [name for wanted, name in names.items() if name != wanted]:
                findings.notes.append(tr("Names were taken, so this export has: {names}.", names=", ".join(renamed)))
        else:
            if is_package:
                seal(draft, product)
            deliver(draft, out)
    return Saved(str(out), findings.notes)
