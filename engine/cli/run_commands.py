"""The commands that make and use runs. A command's docstring is its help."""

import json
from argparse import Namespace
from dataclasses import asdict, fields
from typing import Any

from tqdm import tqdm

from ...errors import TerraDeltaError
from .. import job
from ..events import Classified, Detected, Event, Progress, ignore
from ..exports.wording import summary_text
from ..formatting import duration_text
from ..inputs import area_in, dated, handover_of, image_at, labelled_in, model_at, one_each, reference_for, reference_in
from ..operations.dispatch import perform
from ..runs.run import Run
from .decisions import decisions


def detect(options: Namespace) -> None:
    """Find the changes between two dates."""
    dates = {date: _image(options, date) for date in ("before", "after")}
    _run(job.DetectJob, options, **dates, labeller=model_at(options.labeller))


def monitor(options: Namespace) -> None:
    """Date each lasting change in three or more images, or add images to such a run."""
    if options.masks and options.image_mask:
        raise TerraDeltaError("Give either one --image-mask for all the images or --masks, not both.")
    masks = one_each(options.masks, options.images, "masks") or [options.image_mask] * len(options.images)
    given = ({"image": path, "image_mask": mask} for path, mask in zip(options.images, masks, strict=True))
    images = dated([_image(Namespace(**vars(options) | own), "image") for own in given], options.dates)
    _run(job.MonitorJob, options, before=images[0], after=images[-1], others=images[1:-1])


def classify(options: Namespace) -> None:
    """Label one date's land cover."""
    _run(job.ClassifyJob, options, image=_image(options, "image"))


def learn(options: Namespace) -> None:
    """Make a land-cover model for your own classes, from a few polygons of each."""
    _run(job.LearnJob, options, image=_image(options, "image"), examples=labelled_in(options.examples, options.field))


def explain(options: Namespace) -> None:
    """Draw a run's Grad-CAM heatmap."""
    _run(job.ExplainJob, options, place=job.Place(*options.at) if options.at else None)


def tune(options: Namespace) -> None:
    """Outline a run's changes again, with another threshold or minimum area."""
    _run(job.TuneJob, options)


def assess(options: Namespace) -> None:
    """Measure a run against a reference."""
    same: dict[str, list[str]] = {}
    for theirs, ours in options.same:
        same.setdefault(theirs, []).append(ours)
    _run(job.AssessJob, options, reference=reference_for(options.run, options.reference, options.field), same=same)


def sample(options: Namespace) -> None:
    """Draw a stratified random sample of points to label."""
    _run(job.SampleJob, options)


def teach(options: Namespace) -> None:
    """Fine-tune a run's model on checked ground, and save it under a new name."""
    reference = reference_in(options.reference) if options.reference else None
    _run(job.TeachJob, options, reference=reference, seconds=60 * options.minutes)


def summarize(options: Namespace) -> None:
    """Write a table with a row for each zone, such as a parcel or a district."""
    _run(job.SummarizeJob, options, handover=_handover(options))


def export(options: Namespace) -> None:
    """Save a run in a GeoPackage, or its polygons in another format."""
    _run(job.ExportJob, options, handover=_handover(options))


def report(options: Namespace) -> None:
    """Sum a run up on one HTML page."""
    _run(job.ReportJob, options, handover=_handover(options))


def run_and_print(work: job.Job, as_json: bool = False) -> None:
    layout = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None) as bar:

        def show(event: Event) -> None:
            if isinstance(event, Progress):
                bar.set_description_str(event.message)
                bar.update(event.fraction - bar.n)

        result = perform(work, ignore if bar.disable else show)
    print(json.dumps(asdict(result)) if as_json else summary_text(result))
    if isinstance(result, Detected | Classified) and not isinstance(work, job.TuneJob):
        plan = Run.open(result.run).plan
        print(*decisions(plan), sep="\n")
        models = ", ".join(model.name for model in plan.models)
        print(f"{models} ran on {result.device} in {duration_text(result.seconds)}. The run is in {result.run}")


def _run(kind: Any, options: Namespace, **values: Any) -> None:
    """Options fill the job's fields of the same names."""
    given = vars(options)
    given = given | {"area": area_in(given.get("aoi")), "model": model_at(given.get("model"))} | values
    work = kind(**{field.name: given[field.name] for field in fields(kind) if field.name in given})
    run_and_print(work, given.get("json", False))


def _handover(options: Namespace) -> job.Handover:
    title = vars(options).get("title")
    return handover_of(options.zones, options.zone_id, options.encoding, options.register, options.unit, title)


def _image(options: Namespace, name: str) -> job.Image:
    crs, rgb, nodata, mask, offset = (
        getattr(options, f"{name}_{x}") for x in ("crs", "rgb", "nodata", "mask", "offset")
    )
    has_offset = None if offset is None else offset == "yes"
    known = {"crs": crs, "rgb": rgb, "nodata": nodata, "mask": mask, "sentinel2_offset": has_offset}
    bands, clouds = getattr(options, f"{name}_bands"), not getattr(options, f"{name}_keep_clouds")
    return image_at(job.Image(getattr(options, name), **known, bands=bands, clouds=clouds))
