"""Running any job. Each operation is imported when it is first asked for, as some need PyTorch."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from importlib import import_module

from ...redact import expect, redact_error
from ..catalogues.sources import has_items
from ..events import Outcome, ProgressCallback, ignore
from ..guest import as_guest
from ..job import ClassifyJob, DetectJob, Job, request_of
from ..tiles.memory import reuse_freed_memory


def _cluster_for(job: Job) -> AbstractContextManager[None]:
    if not isinstance(job, DetectJob | ClassifyJob):
        return nullcontext()
    from ..tiles.cluster import using_cluster

    return using_cluster(job.workers, job.scheduler, job.device)


def perform(job: Job, progress: ProgressCallback = ignore) -> Outcome:
    reuse_freed_memory()
    request = request_of(job)
    expect(asdict(job))
    try:
        with as_guest(), _on_files(job, progress) as local, _cluster_for(job):
            outcome: Outcome = getattr(import_module(f".{request}", __package__), request)(local, progress)
    except Exception as error:
        redact_error(error)
        raise
    return outcome


def _on_files(job: Job, progress: ProgressCallback) -> AbstractContextManager[Job]:
    """Operations read files, so a date that is a STAC item is fetched first."""
    if not has_items(job):
        return nullcontext(job)
    from .fetch import items_as_files

    return items_as_files(job, progress)
