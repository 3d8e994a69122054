"""Writing a run's report."""

from pathlib import Path

from ...errors import TerraDeltaError
from ...i18n import tr
from ..delivery.page import report_page
from ..events import Progress, Report, Saved, ignore
from ..job import ReportJob
from ..records.run import Run
from ..results.write_errors import writing_to


def report(job: ReportJob, report: Report = ignore) -> Saved:
    run, out = Run.open(job.run), Path(job.out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise TerraDeltaError("{name} must end in .html; rename it.", name=out.name)
    if out.exists() and not job.overwrite:
        raise TerraDeltaError("{out} exists; choose another name, or pass --overwrite.", out=out)
    report(Progress(tr("Drawing the report")))
    page, partial = report_page(run), out.with_name(f".{out.name}.partial")
    with writing_to(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_text(page, encoding="utf-8")
            partial.replace(out)
        finally:
            partial.unlink(missing_ok=True)
    return Saved(str(out))
