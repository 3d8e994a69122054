"""What each `terradelta` command does with its options. A command's docstring is its help."""

import json
import os
import platform
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from tqdm import tqdm

from ..models.catalog import find_model, shipped_models
from .events import Event, Progress, Report, summary_text
from .job import DetectJob, ExportJob, Image


def detect(options: Namespace) -> None:
    """Find the changes between two dates."""
    from .detect import detect
    from .vectors import read_area

    area = read_area(options.aoi) if options.aoi else None
    before, after = _image(options, "before"), _image(options, "after")
    job = DetectJob(before, after, options.out, area=area, overwrite=options.overwrite, **_settings(options))
    with _progress_bar() as report:
        result = detect(job, report)
    print(f"{summary_text(result)}\n{result.model} ran on {result.device}. The run is in {result.run}")


def export(options: Namespace) -> None:
    """Save a run as one GeoPackage."""
    from .results.geopackage import export

    with _progress_bar() as report:
        print(export(ExportJob(options.run, options.out, options.overwrite), report).path)


def evaluate(options: Namespace) -> None:
    """Score a model on a labelled set, in percent."""
    from .training.evaluation import evaluate

    scores = evaluate(options.dataset, options.split, **_settings(options))
    print(json.dumps(scores) if options.json else "\n".join(f"{name:10}{score:6.2f}" for name, score in scores.items()))


def train(options: Namespace) -> None:
    """Train or fine-tune a model on a labelled set."""
    from .training.recipe import read_recipe
    from .training.trainer import train

    recipe = read_recipe(options.recipe, steps=options.steps, seed=options.seed)
    start = find_model(options.start) if options.start else None
    print(train(options.dataset, recipe, options.out, options.device, start))


def models(options: Namespace) -> None:
    """List the shipped models."""
    for card in (model.card for model in shipped_models()):
        pixels = "{:g} to {:g} m".format(*card.pixel_range) if card.pixel_range else "any pixel size"
        print(f"{card.name}\n  {card.change}\n  {', '.join(card.bands) or 'any bands'}; {pixels}. {card.terms}")


def doctor(options: Namespace) -> None:
    """Report versions and devices, and load each network."""
    from .inference.cache import cache_folder
    from .inference.runtime import CORES, load_runtime

    print(f"Python {platform.python_version()} on {platform.platform()}, {CORES} cores\ncache: {cache_folder()}")
    for package in ("terradelta", "torch", "timm", "openvino", "mamba-ssm", "rasterio", "pyogrio", "shapely"):
        try:
            print(f"{package}: {version(package)}")
        except PackageNotFoundError:
            print(f"{package}: not installed")
    for model in shipped_models():
        if model.card.learned:
            model.verify()
            print(f"{model.card.name}: ready on {load_runtime(model, options.device).description}")


def _settings(options: Namespace) -> dict[str, Any]:
    names = ("model", "threshold", "min_area", "align", "match", "device", "full_precision")
    return {name: getattr(options, name) for name in names}


def _image(options: Namespace, date: str) -> Image:
    from .vectors import is_vector, read_area

    crs, rgb, nodata, mask, offset = (
        getattr(options, f"{date}_{x}") for x in ("crs", "rgb", "nodata", "mask", "offset")
    )
    hidden = read_area(mask) if mask and is_vector(mask) else None
    path = getattr(options, date)
    return Image(
        os.path.abspath(path) if os.path.exists(path) else path,
        crs=crs,
        rgb=rgb,
        nodata=nodata,
        mask=None if hidden else mask,
        hidden=hidden,
        sentinel2_offset=None if offset is None else offset == "yes",
    )


@contextmanager
def _progress_bar() -> Iterator[Report]:
    layout = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=not sys.stderr.isatty()) as bar:

        def report(event: Event) -> None:
            if isinstance(event, Progress):
                bar.set_description_str(event.message)
                bar.update(event.fraction - bar.n)

        yield report
