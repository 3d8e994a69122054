"""Scoring a model on a labelled set by running `detect` on each pair."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import PIL.Image
import rasterio
from affine import Affine
from numpy.typing import NDArray
from tqdm import tqdm

from ...errors import TerraDeltaError
from ...models.legends import rgb_of
from ..confusion import Confusion, error_kinds
from ..job import DetectJob, Image
from ..runs.files import MASK
from ..runs.layers import ERROR_KINDS
from ..scenes.discovery import discover_scenes
from ..scenes.reader import OpenFiles, SceneReader
from ..training.change.datasets import LabelledPair, find_pairs
from ..training.pictures import PICTURES, read_picture
from .detect import detect


def evaluate(dataset: Path, split: str, error_maps: Path | None = None, **settings: Any) -> dict[str, float]:
    """Scores over all the split's pixels together. `settings` are those of `errors_on`."""
    total = Confusion()
    for pair in tqdm(find_pairs(dataset, split), unit="pair", leave=False, disable=None):
        kinds = errors_on(pair, **settings)
        total += Confusion.of_kinds(kinds)
        if error_maps:
            error_maps.mkdir(parents=True, exist_ok=True)
            error_picture(kinds).save(error_maps / f"{pair.name}-errors.png")
    return total.scores()


def errors_on(
    pair: LabelledPair, bands: str | None = None, pixel_size: float | None = None, **settings: Any
) -> NDArray[np.uint8]:
    """Labels lie on the earlier date's grid. A pixel that was not observed counts as found unchanged.

    `bands` and `pixel_size` say what the images do not; `settings` are fields of DetectJob.
    """
    with TemporaryDirectory() as folder, OpenFiles() as files:
        run, paths = str(Path(folder, "run")), [pair.before, pair.after]
        if pixel_size is not None:
            paths = [_placed(path, pixel_size, Path(folder, f"{number}.tif")) for number, path in enumerate(paths)]
        before, after = (Image(str(path), bands=bands) for path in paths)
        grid = SceneReader(discover_scenes([before], files)[0], files).grid
        truth, known = pair.labels(grid.shape)
        detect(DetectJob(before, after, run, labels=False, **settings))
        mask = files.raster(str(Path(run, MASK)), classes=True)
        return error_kinds(known & (mask.read([1], grid).values[0] == 1), truth)


def _placed(picture: Path, pixel_size: float, copy: Path) -> Path:
    """A copy of a picture, on the equator, with pixels of that many metres."""
    if picture.suffix.lower() not in PICTURES or not 0 < pixel_size < math.inf:
        raise TerraDeltaError("--pixel-size is a positive number of metres, for PNG, JPEG, WebP or BMP pictures.")
    values = read_picture(picture).transpose(2, 0, 1)
    (count, height, width), transform = values.shape, Affine(pixel_size, 0, 5e5, 0, -pixel_size, 0)
    with rasterio.open(copy, "w", "GTiff", width, height, count, "EPSG:32631", transform, values.dtype) as file:
        file.write(values)
    return copy


def error_picture(kinds: NDArray[np.uint8]) -> PIL.Image.Image:
    picture = PIL.Image.fromarray(kinds)
    picture.putpalette([shade for colour in ERROR_KINDS.values() for shade in rgb_of(colour)])
    return picture
