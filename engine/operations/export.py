"""Exporting a run as one GeoPackage that opens styled without the plugin."""

import shutil
from pathlib import Path

from ...errors import TerraDeltaError
from ...i18n import tr
from ..delivery.geopackage import build_package
from ..delivery.merge import merge_into
from ..events import Progress, Report, Saved, ignore
from ..job import ExportJob
from ..records.exports import free_prefix, is_geopackage
from ..records.files import CHANGES, LABEL_POLYGONS, REVIEW, SAMPLE
from ..records.run import Run
from ..results.rasters import small_cache
from ..results.write_errors import check_space, writing_to


def export(job: ExportJob, report: Report = ignore) -> Saved:
    """The run appears in the file whole or not at all."""
    run, out = Run.open(job.run), Path(job.out)
    package = job.scratch / "export.gpkg"
    shutil.rmtree(job.scratch, ignore_errors=True)
    try:
        with writing_to(out), small_cache():
            _check_target(run, out, job.overwrite)
            job.scratch.mkdir(parents=True)
            prefix = free_prefix(out, job.overwrite)
            build_package(package, run, prefix, report)
            check_space(out)
            report(Progress(tr("Saving"), 1.0))
            if is_geopackage(out):
                merge_into(out, package, prefix)
            else:
                package.replace(out)
    finally:
        shutil.rmtree(job.scratch, ignore_errors=True)
    return Saved(str(out))


def _check_target(run: Run, out: Path, overwrite: bool) -> None:
    if out.suffix.lower() != ".gpkg":
        raise TerraDeltaError("{name} must end in .gpkg; rename it.", name=out.name)
    own = [run.folder, *(cover.folder for cover in run.labelled_dates().values())]
    if out.name in (CHANGES, LABEL_POLYGONS, REVIEW, SAMPLE) and out.resolve().parent in map(Path.resolve, own):
        raise TerraDeltaError("{out} is part of the run itself; export to another file.", out=out)
    if out.exists() and not overwrite and not is_geopackage(out):
        raise TerraDeltaError("{out} exists and is no GeoPackage; choose another name, or pass --overwrite.", out=out)
