"""Scoring a model on a labelled set by running `detect` on each pair."""

from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from ...errors import TerraDeltaError
from ..detect import detect
from ..imagery.raster import Raster
from ..imagery.source import open_source
from ..job import DetectJob, Image
from ..results.files import MASK
from .datasets import LabelledPair, find_pairs
from .scores import Confusion


def evaluate(dataset: Path, split: str, **settings: Any) -> dict[str, float]:
    """Scores over all the split's pixels together. `settings` are fields of DetectJob."""
    total = Confusion()
    for pair in tqdm(find_pairs(dataset, split), unit="pair", leave=False, disable=None):
        total += score_pair(pair, **settings)
    return total.scores()


def score_pair(pair: LabelledPair, **settings: Any) -> Confusion:
    """Labels lie on the earlier date's grid. A pixel that was not observed counts as found unchanged."""
    before, truth = Image(str(pair.before)), pair.truth()
    with TemporaryDirectory() as run, ExitStack() as files:
        grid = open_source(before, files).grid
        if grid.shape != truth.shape:
            raise TerraDeltaError(f"{pair.label} and {pair.before} differ in size; make them the same.")
        detect(DetectJob(before, Image(str(pair.after)), run, **settings))
        mask = files.enter_context(closing(Raster(str(Path(run, MASK)), classes=True)))
        return Confusion.count(mask.read([1], grid).values[0] == 1, truth)
