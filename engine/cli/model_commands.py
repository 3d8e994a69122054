"""The commands that train, score and keep models. A command's docstring is its help."""

import json
import platform
from argparse import Namespace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from ...errors import TerraDeltaError
from ...models.catalog import all_models, find_model, shipped_models
from ...models.library import delete_model, export_model
from ...version import VERSION
from ..job import AdoptJob
from .run_commands import run_and_print


def evaluate(options: Namespace) -> None:
    """Score a model on a labelled set, in percent."""
    by_class = {}
    if options.model and not (model := find_model(options.model)).card.finds_change:
        from ..training.cover.evaluation import evaluate as evaluate_cover

        result = evaluate_cover(options.dataset, options.split, model, options.device)
        scores, by_class = result.overall(), result.per_class()
    else:
        from ..operations.evaluate import evaluate as evaluate_change

        names = ("model", "threshold", "min_area", "align", "match", "device", "full_precision", "error_maps", "find")
        settings = {name: getattr(options, name) for name in (*names, "bands", "pixel_size")}
        scores = evaluate_change(options.dataset, options.split, **settings)
    if options.json:
        print(json.dumps(scores | {"classes": by_class} if by_class else scores))
        return
    print("\n".join(f"{name:{16 if by_class else 10}}{score:6.2f}" for name, score in scores.items()))
    for name, of_class in by_class.items():
        print("precision {precision:6.2f}  recall {recall:6.2f}  f1 {f1:6.2f} ".format(**of_class), name)


def train(options: Namespace) -> None:
    """Train or fine-tune a model on a labelled set, or on one date and its building footprints."""
    from ..training.recipe import read_recipe
    from ..training.train import default_recipe, train

    start = find_model(options.start) if options.start else None
    given = {"steps": options.steps, "seed": options.seed, "fraction": options.fraction}
    if options.recipe:
        recipe = read_recipe(options.recipe, **given)
    else:
        recipe = default_recipe(options.dataset, options.footprints, start, **given)
    print(train(options.dataset, recipe, options.out, options.device, start, options.footprints))


def compare(options: Namespace) -> None:
    """Train several classifiers by one recipe, and tabulate and plot their scores, speeds and sizes."""
    from ..training.cover.compare import compare
    from ..training.recipe import read_recipe

    recipe = read_recipe(options.recipe, steps=options.steps)
    print(compare(options.dataset, options.architectures, recipe, options.out, options.device))


def models(options: Namespace) -> None:
    """List the models, or add, export or delete one."""
    if options.add:
        run_and_print(AdoptJob(options.add))
    elif options.export:
        if (out := Path(options.export[1])).exists():
            raise TerraDeltaError(f"{out} exists; choose another name.")
        export_model(find_model(options.export[0]), out)
    elif options.delete:
        delete_model(find_model(options.delete))
    else:
        for card in (model.card for model in all_models()):
            pixels = "{:g} to {:g} m".format(*card.pixel_range) if card.pixel_range else "any pixel size"
            print(f"{card.name}\n  {card.purpose}\n  {', '.join(card.bands) or 'any bands'}; {pixels}. {card.terms}")


def doctor(options: Namespace) -> None:
    """Report versions and devices, load each shipped network, and try a detection."""
    from ..demo.proof import prove
    from ..detectors.first_pass import load_first_pass
    from ..runtimes.cache import cache_folder
    from ..runtimes.cores import CORES
    from ..runtimes.runtime import load_runtime, resolve_device

    print(f"Python {platform.python_version()} on {platform.platform()}, {CORES} cores\ncache: {cache_folder()}")
    print(f"terradelta: {VERSION}")
    for package in ("torch", "timm", "openvino", "mamba-ssm", "rasterio", "pyogrio", "shapely"):
        try:
            print(f"{package}: {version(package)}")
        except PackageNotFoundError:
            print(f"{package}: not installed")
    for model in shipped_models():
        if model.card.learned:
            model.verify()
            if resolve_device(options.device) == "cpu":
                load_first_pass(model, options.device, full_precision=False)
            print(f"{model.card.name}: ready on {load_runtime(model, options.device).description}", flush=True)
    print(f"A test detection scores F1 {prove(options.device):.0f} on a synthetic street.")
