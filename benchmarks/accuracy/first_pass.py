"""`python -m terradelta.benchmarks.accuracy.first_pass DATASET [PIXEL_SIZE]`: what the first pass costs in accuracy."""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import ndimage

from ...engine.confusion import Confusion
from ...engine.detectors.first_pass import FirstPass
from ...engine.formatting import markdown_table
from ...engine.operations import looking
from ...engine.operations.evaluate import errors_on
from ...engine.training.change.datasets import find_pairs

SMALL = 200
"""Pixels of a label."""


def row(dataset: Path, pixel_size: float | None) -> list[str]:
    """A change counts as found if over half of it is."""
    total, sizes = Confusion(), []
    for pair in find_pairs(dataset, "test"):
        kinds = errors_on(pair, pixel_size=pixel_size, model="ldgnet-buildings")
        total += Confusion.of_kinds(kinds)
        changes, _ = ndimage.label(pair.truth(kinds.shape))
        for number, box in enumerate(ndimage.find_objects(changes), 1):
            own = Confusion.of_kinds(kinds[box][changes[box] == number])
            if own.true_positive > own.false_negative:
                sizes.append(own.true_positive + own.false_negative)
    return [f"{total.scores()['f1']:.2f}", str(len(sizes)), str(np.count_nonzero(np.less(sizes, SMALL)))]


def main(dataset: str, pixel_size: str | None = None) -> None:
    rows = []
    for name, least_tiles in (("without", sys.maxsize), ("with", 0)):
        with patch.object(looking, "LEAST_TILES", least_tiles), patch.object(FirstPass, "would_spare"):  # always true
            rows.append([name, *row(Path(dataset), float(pixel_size) if pixel_size else None)])
    print(markdown_table(["First pass", "F1", "Changes found", f"Of those, under {SMALL} px"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
