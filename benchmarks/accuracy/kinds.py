"""`python -m terradelta.benchmarks.accuracy.kinds DATASET [SPLIT]`: how well built, demolished and rebuilt are told.

The set's changes must all be new buildings.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage

from ...engine.detectors.ldgnet import BUILDING_KINDS
from ...engine.formatting import markdown_table
from ...engine.guest import welcome_pictures
from ...engine.job import DetectJob, Image
from ...engine.operations.detect import detect
from ...engine.training.change.datasets import find_pairs
from ...engine.training.pictures import read_picture

MODELS = ("ldgnet-buildings", "ldgnet-buildings-open")
EVERY, MARGIN = 3, 3
"""One house in so many is replaced, with this many pixels around it."""


def with_other_houses(picture: NDArray[np.uint8], houses: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """A picture (rows, columns, bands) in which some houses have given way to others from far off in it."""
    numbers, count = ndimage.label(houses)
    middles, replaced = np.array(ndimage.center_of_mass(houses, numbers, range(1, count + 1)), int), picture.copy()
    for own in range(0, count, EVERY):
        other = (own + count // 2) % count
        way = middles[own] - middles[other]
        both = (numbers == own + 1) | np.roll(numbers == other + 1, way, (0, 1))
        plot = ndimage.maximum_filter(both, 2 * MARGIN + 1)
        replaced[plot] = np.roll(picture, way, (0, 1))[plot]
    return replaced


def main(dataset: str, split: str = "test") -> None:
    welcome_pictures()
    areas: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    with TemporaryDirectory() as folder:
        replaced, run = Path(folder, "replaced.png"), str(Path(folder, "run"))
        for pair in find_pairs(Path(dataset), split):
            PIL.Image.fromarray(with_other_houses(read_picture(pair.after), pair.truth())).save(replaced)
            cases = ((pair.before, pair.after), (pair.after, pair.before), (replaced, pair.after))
            for kind, dates in zip(BUILDING_KINDS, cases, strict=True):
                before, after = (Image(str(date)) for date in dates)
                for model in MODELS:
                    areas[model, kind].update(detect(DetectJob(before, after, run, model=model, overwrite=True)).kinds)
    rows = [
        [model, *(f"{areas[model, kind][kind] / areas[model, kind].total():.1%}" for kind in BUILDING_KINDS)]
        for model in MODELS
    ]
    print(markdown_table(["Model", *BUILDING_KINDS], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
