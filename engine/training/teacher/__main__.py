"""`python -m terradelta.engine.training.teacher FOOTPRINTS IMAGERY --out FOLDER`: footprints for more regions."""

from argparse import ArgumentParser
from pathlib import Path

import torch

from ....errors import TerraDeltaError
from ...runtimes.devices import pick_device
from ..composed.footprints import read_folders
from .fitting import fit
from .labelling import label_regions
from .network import Teacher


def label(footprints: Path, imagery: Path, out: Path, without: list[str], crops: int) -> None:
    if out.exists():
        raise TerraDeltaError(f"{out} exists; choose another --out folder.")
    if not any(imagery.glob("*/image")):
        raise TerraDeltaError(f"{imagery} has no imagery; it needs folders such as REGION/image.")
    if crops < 1:
        raise TerraDeltaError("--crops must be at least 1.")
    regions = read_folders(footprints, dict.fromkeys(without, 0))
    torch.manual_seed(0)
    teacher = Teacher(pick_device())
    fit(teacher, regions, crops)
    label_regions(teacher, imagery, out)


if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m terradelta.engine.training.teacher")
    parser.add_argument("footprints", type=Path, help="a set of footprints, to fit the teacher on")
    parser.add_argument("imagery", type=Path, help="folders REGION/image, at about 0.5 m")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--without", nargs="+", default=[], metavar="REGION", help="footprints to leave out")
    parser.add_argument("--crops", type=int, default=4000, help="to fit on (default: %(default)s)")
    try:
        label(**vars(parser.parse_args()))
    except TerraDeltaError as error:
        parser.error(str(error))
