"""TerraDelta from Python. Each function does what the command of its name does, and raises TerraDeltaError.

from terradelta import api

result = api.detect("2019.tif", "2024.tif", "run", aoi="district.gpkg")
api.export(result.run, "changes.gpkg")
"""

from collections.abc import Sequence
from datetime import date
from typing import Any, cast

from .engine import job
from .engine.events import (
    Assessed,
    Classified,
    CoverAssessed,
    Detected,
    Explained,
    Learned,
    Progress,
    ProgressCallback,
    Saved,
    Searched,
    Summarized,
    Taught,
    ignore,
)
from .engine.inputs import (
    File,
    area_in,
    dated,
    handover_of,
    image_at,
    labelled_in,
    model_at,
    path_of,
    reference_for,
    reference_in,
)
from .engine.job import Area, Image
from .engine.operations.dispatch import perform
from .engine.periods import Period
from .errors import TerraDeltaError
from .models.questions import questions_in

__all__ = [
    "Area", "Assessed", "Classified", "CoverAssessed", "Detected", "Explained", "Image", "Learned", "Progress",
    "Saved", "Searched", "Summarized", "Taught", "TerraDeltaError", "assess", "classify", "detect", "explain",
    "export", "learn", "monitor", "report", "sample", "search", "summarize", "teach", "tune",
]  # fmt: skip


def search(
    aoi: File | Area,
    *periods: tuple[str | date, str | date],
    catalog: str | None = None,
    collection: str | None = None,
    dates: int | None = None,
    out: File | None = None,
    thumbnails: bool = False,
    progress: ProgressCallback = ignore,
) -> Searched:
    """List a STAC catalogue's scenes of an area in one period or two, each a first and a last day, and choose the best.

    With `dates`, that many clear scenes are chosen for a series. With `out`, the chosen ones are saved in that folder.
    """
    spans = [Period(str(start), str(end)) for start, end in periods]
    folder = path_of(out) if out else None
    work = job.SearchJob(cast(Area, area_in(aoi)), spans, catalog, collection, dates, folder, thumbnails)
    return cast(Searched, perform(work, progress))


def detect(
    before: File | Image,
    after: File | Image,
    out: File,
    *,
    find: str | Sequence[str] | None = None,
    model: File | None = None,
    aoi: File | Area | None = None,
    threshold: float | None = None,
    min_area: float | None = None,
    align: bool = True,
    match: bool = True,
    labels: bool = True,
    label_all: bool = False,
    device: str = "auto",
    full_precision: bool = False,
    overwrite: bool = False,
    pixel_outlines: bool = False,
    labeller: File | None = None,
    commercial: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback = ignore,
) -> Detected:
    """Find the changes between two dates.

    `find` is what to look for, as in "burn" or ["burn", "water"]. `progress` gets events as the job runs, and stops it
    by raising.
    """
    where = image_at(before), image_at(after), path_of(out), model_at(model), area_in(aoi)
    work = job.DetectJob(
        *where,
        threshold,
        min_area,
        align,
        match,
        labels,
        device,
        full_precision,
        overwrite,
        pixel_outlines=pixel_outlines,
        labeller=model_at(labeller),
        find=questions_in(find),
        label_all=label_all,
        commercial=commercial,
        workers=workers,
        scheduler=scheduler,
    )
    return cast(Detected, perform(work, progress))


def monitor(
    images: Sequence[File | Image],
    out: File,
    *,
    dates: Sequence[str | date] | None = None,
    find: str | Sequence[str] | None = None,
    model: File | None = None,
    aoi: File | Area | None = None,
    progress: ProgressCallback = ignore,
    **settings: Any,
) -> Detected:
    """Date each lasting change in three or more images, or add images to the series in `out`.

    `dates` has one for each image, if their names do not say. The other settings are those of `detect`.
    """
    series = dated([image_at(image) for image in images], dates)
    asked = {"out": path_of(out), "model": model_at(model), "area": area_in(aoi), "find": questions_in(find)}
    settings["labeller"] = model_at(settings.get("labeller"))
    return cast(Detected, perform(job.MonitorJob.of(series, **asked, **settings), progress))


def classify(
    image: File | Image,
    out: File,
    *,
    model: File | None = None,
    aoi: File | Area | None = None,
    threshold: float | None = None,
    device: str = "auto",
    full_precision: bool = False,
    overwrite: bool = False,
    commercial: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback = ignore,
) -> Classified:
    """Label one date's land cover."""
    where = image_at(image), path_of(out), model_at(model), area_in(aoi)
    return cast(
        Classified,
        perform(
            job.ClassifyJob(*where, threshold, device, full_precision, overwrite, commercial, workers, scheduler),
            progress,
        ),
    )


def explain(
    run: File,
    *,
    class_name: str | None = None,
    at: tuple[float, float] | None = None,
    aoi: File | Area | None = None,
    device: str = "auto",
    progress: ProgressCallback = ignore,
) -> Explained:
    """Draw a run's Grad-CAM heatmap; or that around one place `at`, in the coordinates of the run's layers."""
    work = job.ExplainJob(path_of(run), class_name, area_in(aoi), job.Place(*at) if at else None, device)
    return cast(Explained, perform(work, progress))


def tune(
    run: File,
    *,
    threshold: float | None = None,
    min_area: float | None = None,
    pixel_outlines: bool | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Detected:
    """Outline a run's changes again. The network runs only where a first pass skipped what the threshold now needs."""
    work = job.TuneJob(path_of(run), threshold, min_area, pixel_outlines, workers, scheduler)
    return cast(Detected, perform(work))


def assess(
    run: File,
    reference: File | Area | dict[str, Area] | None = None,
    *,
    aoi: File | Area | None = None,
    field: str | None = None,
    same: dict[str, list[str]] | None = None,
) -> Assessed | CoverAssessed:
    """Measure a run against polygons, or a raster, of the true changes or classes.

    For land cover, `field` holds each feature's class, and `same` gives the map's classes that each of the reference's
    stands for. Without a reference, the run's labelled sample is used.
    """
    pairs = {str(theirs): [ours] if isinstance(ours, str) else list(ours) for theirs, ours in (same or {}).items()}
    work = job.AssessJob(path_of(run), reference_for(run, reference, field), area_in(aoi), pairs)
    return cast(Assessed | CoverAssessed, perform(work))


def sample(run: File, *, size: int = 200, seed: int | None = None) -> Saved:
    """Draw a stratified random sample of points to label."""
    return cast(Saved, perform(job.SampleJob(path_of(run), size, seed)))


def teach(
    run: File,
    name: str,
    *,
    reference: File | Area | None = None,
    aoi: File | Area | None = None,
    minutes: float = 5,
    out: File | None = None,
    device: str = "auto",
    progress: ProgressCallback = ignore,
) -> Taught:
    """Fine-tune a run's model on its verdicts, or on a reference, and save the result under a new name."""
    truth = None if reference is None else reference_in(reference)
    work = job.TeachJob(path_of(run), name, truth, area_in(aoi), 60 * minutes, path_of(out) if out else None, device)
    return cast(Taught, perform(work, progress))


def summarize(
    run: File,
    zones: File,
    out: File,
    *,
    zone_id: str | None = None,
    encoding: str | None = None,
    register: File | None = None,
    unit: str | None = None,
    changed_only: bool = False,
    overwrite: bool = False,
    progress: ProgressCallback = ignore,
) -> Summarized:
    """Write a table with a row for each zone. `unit` is m2, ha, km2 or acres."""
    handover = handover_of(zones, zone_id, encoding, register, unit)
    work = job.SummarizeJob(path_of(run), path_of(out), overwrite, handover, changed_only)
    return cast(Summarized, perform(work, progress))


def learn(
    image: File | Image,
    examples: File | dict[str, Area],
    name: str,
    *,
    field: str | None = None,
    out: File | None = None,
    progress: ProgressCallback = ignore,
) -> Learned:
    """Make a land-cover model for your own classes, from polygons whose `field` names each one's class."""
    work = job.LearnJob(image_at(image), labelled_in(examples, field), name, out=path_of(out) if out else None)
    return cast(Learned, perform(work, progress))


def export(
    run: File,
    out: File,
    *,
    zones: File | None = None,
    zone_id: str | None = None,
    encoding: str | None = None,
    register: File | None = None,
    unit: str | None = None,
    overwrite: bool = False,
) -> Saved:
    """Save a run in the format that `out` ends in."""
    handover = handover_of(zones, zone_id, encoding, register, unit)
    return cast(Saved, perform(job.ExportJob(path_of(run), path_of(out), overwrite, handover)))


def report(
    run: File,
    out: File,
    *,
    title: str | None = None,
    zones: File | None = None,
    zone_id: str | None = None,
    encoding: str | None = None,
    register: File | None = None,
    unit: str | None = None,
    overwrite: bool = False,
) -> Saved:
    """Sum a run up on one HTML page."""
    handover = handover_of(zones, zone_id, encoding, register, unit, title)
    return cast(Saved, perform(job.ReportJob(path_of(run), path_of(out), overwrite, handover)))
