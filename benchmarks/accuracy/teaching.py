"""`python -m terradelta.benchmarks.accuracy.teaching MODEL NEW [OLD]`: what two minutes of teaching gain and forget.

The checked ground is some training pairs of the set NEW. The scores are on the validation splits of NEW, and of a
set OLD that the model knew.
"""

import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from ... import api
from ...engine.exports.wording import summary_text
from ...engine.operations.evaluate import evaluate
from ...engine.training.change.datasets import find_pairs
from ...engine.training.pictures import read_picture

CHECKED_SIDE = 2048
"""Pixels."""


def main(start: str, new: str, *old: str) -> None:
    everything = find_pairs(Path(new), "train")
    across = math.ceil(CHECKED_SIDE / len(everything[0].truth()))
    pairs = everything[:: len(everything) // across**2][: across**2]
    layers = {
        "before": [read_picture(pair.before) for pair in pairs],
        "after": [read_picture(pair.after) for pair in pairs],
        "truth": [pair.truth().astype(np.uint8) for pair in pairs],
    }
    with TemporaryDirectory() as scratch:
        before, after, truth = paths = [Path(scratch, f"{name}.tif") for name in layers]
        for path, pictures in zip(paths, layers.values(), strict=True):
            Image.fromarray(np.vstack([np.hstack(pictures[row::across]) for row in range(across)])).save(path)
        run = api.detect(before, after, Path(scratch, "run"), model=start).run
        taught = api.teach(run, "taught", reference=truth, minutes=2, out=scratch)
        print(summary_text(taught), flush=True)
        for dataset in map(Path, (new, *old)):
            first, then = (evaluate(dataset, "val", model=model)["f1"] for model in (start, taught.path))
            print(f"F1 on {dataset.name}/val: {first:.1f} before, {then:.1f} after", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
