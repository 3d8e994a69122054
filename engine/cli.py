"""The `terradelta` command's arguments. Each command imports only what it needs, so that it starts fast."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from ..errors import TerraDeltaError
from . import commands
from .job import DEVICES


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.command(options)
    except TerraDeltaError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        print(
            TerraDeltaError(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}."), file=sys.stderr
        )
        return 1
    except KeyboardInterrupt:
        print("Interrupted; the same command resumes.", file=sys.stderr)
        return 130
    return 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser("terradelta", description="Find what changed between two dates of imagery.")
    choices = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, *shared: ArgumentParser) -> ArgumentParser:
        run = getattr(commands, name)
        added = choices.add_parser(name, help=run.__doc__, description=run.__doc__, parents=shared)
        added.set_defaults(command=run)
        return added

    device = ArgumentParser(add_help=False)
    device.add_argument("--device", choices=DEVICES, default="auto", help="default: CUDA, then MPS, then the CPU")
    settings = _detection_settings()

    detect = command("detect", settings, device)
    for date in ("before", "after"):
        detect.add_argument(date, help="a raster, a folder of band files, or a Sentinel-2 product")
        _add_date_options(detect, date)
    detect.add_argument("--out", required=True, metavar="RUN", help="the run folder; an interrupted run there resumes")
    detect.add_argument("--aoi", metavar="FILE", help="polygons to work in (default: the whole overlap)")
    detect.add_argument("--overwrite", action="store_true", help="replace the run in that folder")

    export = command("export")
    export.add_argument("run", metavar="RUN")
    export.add_argument("out", metavar="OUT.gpkg")
    export.add_argument("--overwrite", action="store_true", help="replace that file")

    evaluate = command("evaluate", settings, device)
    evaluate.add_argument("dataset", type=Path, metavar="DATASET")
    evaluate.add_argument("--split", default="test", help="train, val or test (default)")
    evaluate.add_argument("--json", action="store_true", help="print the scores as JSON")

    train = command("train", device)
    train.add_argument("dataset", type=Path, metavar="DATASET")
    train.add_argument("--recipe", default="ldgnet-buildings", help="a shipped recipe's name, or a TOML file")
    train.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="an interrupted run there resumes")
    train.add_argument("--start", metavar="MODEL", help="fine-tune this model instead of starting from ImageNet")
    train.add_argument("--steps", type=int, help="instead of the recipe's")
    train.add_argument("--seed", type=int, help="instead of the recipe's")

    command("models")
    command("doctor", device)
    return parser


def _detection_settings() -> ArgumentParser:
    settings = ArgumentParser(add_help=False)
    add = settings.add_argument
    add("--model", metavar="M", help="a shipped model's name or a card's path (default: the one that fits)")
    add("--threshold", type=float, metavar="T", help="the least probability that counts as change")
    add("--min-area", type=float, metavar="M2", help="drop smaller changes; in pixels for plain pictures")
    add("--no-align", dest="align", action="store_false", help="do not correct a shift between the dates")
    add("--no-match", dest="match", action="store_false", help="do not match the dates' brightness")
    add("--full-precision", action="store_true", help="compute in f32 even where fewer bits are faster")
    return settings


def _add_date_options(parser: ArgumentParser, date: str) -> None:
    add = parser.add_argument_group(f"what the {date} file does not say").add_argument
    add(f"--{date}-crs", metavar="CRS", help="for example EPSG:32614")
    add(f"--{date}-rgb", type=_three_numbers, metavar="R,G,B", help="band numbers, for example 3,2,1")
    add(f"--{date}-nodata", type=float, action="append", default=[], metavar="VALUE", help="a value that means no data")
    add(f"--{date}-mask", metavar="FILE", help="polygons, or a raster that is not 0, where the ground is hidden")
    add(f"--{date}-offset", choices=("yes", "no"), help="whether Sentinel-2 values carry the +1000 offset")


def _three_numbers(text: str) -> list[int]:
    numbers = [number.strip() for number in text.split(",")]
    if len(numbers) != 3 or not all(number.isdecimal() for number in numbers):
        raise ArgumentTypeError("give three band numbers, as in 3,2,1")
    return [int(number) for number in numbers]


if __name__ == "__main__":
    sys.exit(main())
