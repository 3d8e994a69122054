"""`python -m terradelta.benchmarks.accuracy.first_pass DATASET [PIXEL_SIZE]`: what the first pass costs in accuracy."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from scipy import ndimage

from ...engine.confusion import Confusion
from ...engine.detectors.first_pass import FirstPass
from ...engine.formatting import markdown_table
from ...engine.guest import welcome_pictures
from ...engine.operations import looking
from ...engine.operations.evaluate import errors_on
from ...engine.training.change.datasets import LabelledPair, find_pairs
from .lone_houses import with_lone_houses

SMALL = 200
"""Pixels of a label."""


def row(pairs: list[LabelledPair], pixel_size: float | None) -> list[str]:
    """A change counts as found if over half of it is."""
    total, sizes = Confusion(), []
    for pair in pairs:
        kinds = errors_on(pair, pixel_size=pixel_size, model="ldgnet-buildings")
        total += Confusion.of_kinds(kinds)
        changes, _ = ndimage.label(pair.truth(kinds.shape))
        for number, box in enumerate(ndimage.find_objects(changes), 1):
            own = Confusion.of_kinds(kinds[box][changes[box] == number])
            if own.true_positive > own.false_negative:
                sizes.append(own.true_positive + own.false_negative)
    return [f"{total.scores()['f1']:.2f}", str(len(sizes)), str(np.count_nonzero(np.less(sizes, SMALL)))]


def main(dataset: str, pixel_size: str | None = None) -> None:
    welcome_pictures()
    rows, pairs, metres = [], find_pairs(Path(dataset), "test"), float(pixel_size) if pixel_size else None
    with TemporaryDirectory() as folder, patch.object(FirstPass, "would_spare"):  # which is then always true
        for scenes, own in (("as they are", pairs), ("lone houses", with_lone_houses(pairs, Path(folder)))):
            for name, least_tiles in (("without", sys.maxsize), ("with", 0)):
                with patch.object(looking, "LEAST_TILES", least_tiles):
                    rows.append([scenes, name, *row(own, metres)])
    print(markdown_table(["Scenes", "First pass", "F1", "Changes found", f"Of those, under {SMALL} px"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
