"""The command line's arguments."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path

from ...models.questions import QUESTIONS
from ..formatting import UNITS
from ..inputs import path_of
from ..job import DEVICES
from ..tables.formats import FORMATS
from . import model_commands, run_commands, search_command


def _path(text: str) -> Path:
    return Path(path_of(text))


SHARED: dict[str, dict[str, object]] = {
    "run": {"metavar": "RUN", "type": path_of, "help": "a run folder"},
    "dataset": {"metavar": "DATASET", "type": _path},
    "--aoi": {"metavar": "FILE", "help": "polygons to keep within"},
    "--find": {
        "metavar": "WHAT[,WHAT]",
        "type": lambda text: text.split(","),
        "action": "extend",
        "default": [],
        "help": f"what to look for: {', '.join(QUESTIONS)} (default: what suits the imagery)",
    },
    "--model": {
        "metavar": "M",
        "type": path_of,
        "help": "a model's name or a card's path (default: the one that fits)",
    },
    "--threshold": {"metavar": "T", "type": float, "help": "the least probability that counts"},
    "--min-area": {"metavar": "M2", "type": float, "help": "drop smaller changes; in pixels for plain pictures"},
    "--pixel-outlines": {"action": "store_true", "help": "outline buildings along their pixels, not squared"},
    "--no-align": {"dest": "align", "action": "store_false", "help": "do not correct a shift between the dates"},
    "--no-match": {"dest": "match", "action": "store_false", "help": "do not match the dates' brightness"},
    "--device": {"choices": DEVICES, "default": "auto", "help": "default: CUDA, then MPS, then the CPU"},
    "--full-precision": {"action": "store_true", "help": "compute in f32 even where fewer bits are faster"},
    "--zones": {"metavar": "FILE", "help": "polygons to sum by (default: those of the last summary)"},
    "--zone-id": {"metavar": "FIELD", "help": "identifies a zone (default: the field that looks most like it)"},
    "--encoding": {"metavar": "NAME", "help": "of the zones' text, such as cp1251, where the file does not say"},
    "--register": {"metavar": "FILE", "help": "footprints of known buildings, to check the changes against"},
    "--unit": {"choices": list(UNITS), "help": "of area (default: m2 in a table, and what suits a page)"},
    "--commercial": {"action": "store_true", "help": "use only models whose terms allow commercial use"},
    "--workers": {"metavar": "N", "type": int, "help": "run on this many Dask workers, one to a GPU"},
    "--scheduler": {"metavar": "ADDRESS", "help": "run on the Dask cluster at this address"},
    "--overwrite": {"action": "store_true", "help": "replace an earlier result"},
    "--field": {"help": "the attribute that holds each feature's class (default: class, label or name)"},
    "--json": {"action": "store_true", "help": "print the result as JSON"},
}
INFERENCE = "--model --threshold --device --full-precision"
DETECTION = f"--find {INFERENCE} --min-area --no-align --no-match"
HANDOVER = "run --zone-id --encoding --register --unit --overwrite"
TABLE = f"its ending chooses the format: {' '.join(FORMATS)}"
RUN = "--commercial --aoi --workers --scheduler --overwrite"
IMAGERY = "a raster, or a product: its folder, archive or metadata file, or any one of its band files"
RUN_FOLDER = "the run folder; an interrupted run there resumes"
REFERENCE = "polygons of the true changes, or a raster that is not 0 on them"

Command = Callable[[Callable[[Namespace], None], str], ArgumentParser]


def build_parser() -> ArgumentParser:
    parser = ArgumentParser("terradelta", description="Find what changed between two dates of imagery.")
    choices = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[Namespace], None], shared: str) -> ArgumentParser:
        added = choices.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        added.set_defaults(command=run)
        for name in shared.split():
            added.add_argument(name, **SHARED[name])  # type: ignore[arg-type]
        return added

    _add_run_commands(command)
    search_command.add_search_options(command(search_command.search, "--json"))
    _add_model_commands(command)
    return parser


def _add_run_commands(command: Command) -> None:
    detect = command(run_commands.detect, f"{DETECTION} --pixel-outlines {RUN}")
    for date in ("before", "after"):
        detect.add_argument(date, help=IMAGERY)
        _add_image_options(detect, f"{date}-")
    detect.add_argument("--out", required=True, type=path_of, metavar="RUN", help=RUN_FOLDER)
    detect.add_argument("--no-labels", dest="labels", action="store_false", help="do not label the dates' land cover")
    detect.add_argument("--label-all", action="store_true", help="label all of the area, not only around the changes")
    detect.add_argument("--labeller", metavar="M", help="the land-cover model that labels them, such as your own")

    monitor = command(run_commands.monitor, f"{DETECTION} --pixel-outlines {RUN}")
    monitor.add_argument("images", nargs="+", metavar="IMAGE", help=f"three or more, in any order: {IMAGERY}")
    monitor.add_argument(
        "--out", required=True, type=path_of, metavar="RUN", help="the run folder; a series there gains the images"
    )
    monitor.add_argument("--dates", nargs="+", metavar="DAY", help="one for each image (default: from their names)")
    monitor.add_argument("--masks", nargs="+", metavar="FILE", help="one for each image")
    monitor.add_argument("--no-labels", action="store_true", help="as for detect; a series has no land cover")
    _add_image_options(monitor, "image-")

    classify = command(run_commands.classify, f"{INFERENCE} {RUN}")
    classify.add_argument("image", help=IMAGERY)
    _add_image_options(classify, "image-")
    classify.add_argument("--out", required=True, type=path_of, metavar="RUN", help=RUN_FOLDER)

    learn = command(run_commands.learn, "--field")
    learn.add_argument("image", help=IMAGERY)
    learn.add_argument("examples", metavar="POLYGONS", help="a few for each class")
    _add_image_options(learn, "image-")
    learn.add_argument("--name", required=True, help="of the new model")
    learn.add_argument(
        "--out", type=path_of, metavar="FOLDER", help="where to save it (default: among your own models)"
    )

    explain = command(run_commands.explain, "run --aoi --device")
    explain.add_argument("--class", dest="class_name", metavar="NAME", help="default: change, or the commonest class")
    explain.add_argument("--at", nargs=2, type=float, metavar=("X", "Y"), help="one place, in the run's coordinates")
    tune = command(run_commands.tune, "run --threshold --min-area --workers --scheduler")
    tune.add_argument("--pixel-outlines", action=BooleanOptionalAction, help=str(SHARED["--pixel-outlines"]["help"]))
    assess = command(run_commands.assess, "run --aoi --field --json")
    of_classes = "for land cover, features or a raster of the true classes (default: the run's labelled sample)"
    assess.add_argument("reference", nargs="?", metavar="REFERENCE", help=f"{REFERENCE}; {of_classes}")
    same = "a class of the reference, and one of the map's that it stands for; repeat it for each"
    assess.add_argument("--same", nargs=2, action="append", default=[], metavar=("THEIRS", "OURS"), help=same)
    sample = command(run_commands.sample, "run")
    sample.add_argument("--size", type=int, default=200, help="points (default: 200)")
    sample.add_argument("--seed", type=int, help="to draw the same points again")

    teach = command(run_commands.teach, "run --aoi --device")
    teach.add_argument("--name", required=True, help="of the new model")
    teach.add_argument("--reference", metavar="FILE", help=f"{REFERENCE} (default: the run's verdicts)")
    teach.add_argument("--minutes", type=float, default=5, help="of training (default: 5)")
    teach.add_argument(
        "--out", type=path_of, metavar="FOLDER", help="where to save it (default: among your own models)"
    )

    summarize = command(run_commands.summarize, f"{HANDOVER} --json")
    summarize.add_argument("--zones", required=True, metavar="FILE", help="polygons, or 'FILE|layername=NAME'")
    summarize.add_argument("--out", required=True, type=path_of, metavar="TABLE", help=TABLE)
    summarize.add_argument("--changed-only", action="store_true", help="leave out the zones without change")
    command(run_commands.export, f"{HANDOVER} --zones").add_argument("out", type=path_of, metavar="OUT", help=TABLE)
    report = command(run_commands.report, f"{HANDOVER} --zones")
    report.add_argument("out", type=path_of, metavar="OUT.html")
    report.add_argument("--title", help="in place of the dates")


def _add_model_commands(command: Command) -> None:
    evaluate = command(model_commands.evaluate, f"dataset {DETECTION} --json")
    evaluate.add_argument("--bands", metavar="NAMES", help="of images that do not name them, as in swir16,nir,green")
    evaluate.add_argument("--pixel-size", type=float, metavar="METRES", help="of pictures (default: the model's own)")
    evaluate.add_argument("--split", default="test", help="train, val or test (default)")
    evaluate.add_argument("--error-maps", type=_path, metavar="FOLDER", help="save each pair's errors as a picture")

    train = command(model_commands.train, "dataset --device")
    train.add_argument(
        "--recipe", type=path_of, help="a shipped recipe's name, or a TOML file (default: by the dataset)"
    )
    train.add_argument("--out", type=_path, required=True, metavar="FOLDER", help="an interrupted run there resumes")
    train.add_argument("--footprints", type=_path, metavar="FILE", help="its buildings, if the dataset is one image")
    train.add_argument("--start", type=path_of, metavar="MODEL", help="fine-tune this model")
    train.add_argument("--steps", type=int, help="instead of the recipe's")
    train.add_argument("--seed", type=int, help="instead of the recipe's")
    train.add_argument("--fraction", type=float, help="the share of the training split to use")

    compare = command(model_commands.compare, "dataset --device")
    compare.add_argument("architectures", nargs="+", metavar="ARCHITECTURE", help="classifiers, such as wrn-b0-eca")
    compare.add_argument(
        "--recipe", type=path_of, default="zoo-eurosat", help="a shipped recipe's name, or a TOML file"
    )
    compare.add_argument("--out", type=_path, required=True, metavar="FOLDER", help="finished models there are kept")
    compare.add_argument("--steps", type=int, help="instead of the recipe's")

    models = command(model_commands.models, "").add_mutually_exclusive_group()
    models.add_argument(
        "--add", type=path_of, metavar="SOURCE", help="a card, an exported ZIP, or a BIFOLD model's folder or name"
    )
    models.add_argument(
        "--export", nargs=2, type=path_of, metavar=("MODEL", "OUT.zip"), help="save a model as one file"
    )
    models.add_argument("--delete", metavar="MODEL", help="delete one of your own models")
    command(model_commands.doctor, "--device")


def _add_image_options(parser: ArgumentParser, prefix: str) -> None:
    add = parser.add_argument_group(f"what the {prefix[:-1]} file does not say").add_argument
    add(f"--{prefix}crs", metavar="CRS", help="for example EPSG:32614")
    add(f"--{prefix}bands", metavar="NAMES", help="its sensor, as in landsat-8, or its bands, as in blue,green,red,nir")
    add(f"--{prefix}rgb", type=_three_numbers, metavar="R,G,B", help="band numbers, for example 3,2,1")
    add(
        f"--{prefix}nodata", type=float, action="append", default=[], metavar="VALUE", help="a value that means no data"
    )
    add(f"--{prefix}mask", metavar="FILE", help="a product's cloud mask, polygons, or a raster that is not 0 to hide")
    add(f"--{prefix}keep-clouds", action="store_true", help="hide no cloud, shadow or snow unasked")
    add(f"--{prefix}offset", choices=("yes", "no"), help="whether Sentinel-2 values carry the +1000 offset")


def _three_numbers(text: str) -> list[int]:
    numbers = [number.strip() for number in text.split(",")]
    if len(numbers) != 3 or not all(number.isdecimal() for number in numbers):
        raise ArgumentTypeError("give three band numbers, as in 3,2,1")
    return [int(number) for number in numbers]
