"""`python -m terradelta.engine.training.teacher`: fit a teacher, and let it label. See docs/training.md."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from ....errors import TerraDeltaError
from ...runtimes.devices import pick_device
from ..change.datasets import find_pairs
from ..composed.footprints import read_folders
from ..composed.regions import PIXEL_SIZE
from .fitting import fit
from .labelling import label_pairs, label_regions
from .network import Teacher


def fit_and_save(options: Namespace) -> None:
    left_out = dict.fromkeys(options.without, 0)
    regions = [region for folder in options.footprints for region in read_folders(folder, left_out)]
    torch.manual_seed(0)
    teacher = Teacher(pick_device())
    fit(teacher, regions, options.crops)
    save_file({name: values.contiguous() for name, values in teacher.head.state_dict().items()}, options.out)


def label(options: Namespace) -> None:
    pairs = [] if any(options.imagery.glob("*/image")) else find_pairs(options.imagery, "train")
    teacher = Teacher(pick_device())
    teacher.head.load_state_dict(load_file(options.teacher))
    if pairs:
        label_pairs(teacher, pairs, options.out, options.pixel_size)
    else:
        label_regions(teacher, options.imagery, options.out, options.pixel_size)


def main() -> None:
    parser = ArgumentParser(prog="python -m terradelta.engine.training.teacher")
    commands = parser.add_subparsers(required=True)
    fitting = commands.add_parser("fit", help="fit a teacher to sets of footprints")
    fitting.add_argument("footprints", type=Path, nargs="+")
    fitting.add_argument("--without", nargs="+", default=[], metavar="REGION")
    fitting.add_argument("--crops", type=int, default=6000)
    fitting.set_defaults(run=fit_and_save)
    labelling = commands.add_parser("label", help="label regions of imagery, or the training split of a set of pairs")
    labelling.add_argument("teacher", type=Path)
    labelling.add_argument("imagery", type=Path)
    labelling.add_argument("--pixel-size", type=float, default=PIXEL_SIZE, metavar="METRES")
    labelling.set_defaults(run=label)
    for command in (fitting, labelling):
        command.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists; choose another --out.")
    try:
        options.run(options)
    except TerraDeltaError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
