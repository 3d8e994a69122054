"""What the teacher writes: footprints for imagery that has none, and the building changes among a set's changes."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from ..change.datasets import LAYOUTS, LabelledPair
from ..composed.canvas import Mask, grow
from ..composed.regions import PIXEL_SIZE
from ..pictures import BUILDING, NO_DATA, OPEN, images_by_stem, read_picture
from .network import Teacher

Bytes = NDArray[np.uint8]

SURE_OF_NONE, LIKELY, SURE = 0.2, 0.5, 0.8
"""Probabilities of a building."""
EDGE = 2
"""Pixels beside a building over which its probability fades, which is no sign of doubt."""
SLIP = 4
"""Pixels by which a building may lie elsewhere on the other date."""
SQUARE, LEAST_CHANGE = 192, 0.3
"""The side of a labelled pair, and the share of it that must have changed for it to be worth labelling."""


def label_regions(teacher: Teacher, imagery: Path, out: Path, pixel_size: float) -> None:
    """Each REGION/image without a label becomes a region of footprints."""
    for folder in sorted(imagery.glob("*/image")):
        if not folder.with_name("label").exists():
            for stem, path in tqdm(images_by_stem(folder).items(), folder.parent.name, disable=None):
                image = _at_half_a_metre(read_picture(path, "RGB"), pixel_size)
                _write(out / folder.parent.name, stem, {"image": image, "label": footprints(teacher.buildings(image))})


def label_pairs(teacher: Teacher, pairs: list[LabelledPair], out: Path, pixel_size: float) -> None:
    """Squares of changed ground become a set of pairs, in each of which the date with more buildings comes later."""
    for pair in tqdm(pairs, "Labelling pairs", disable=None):
        for number, (dates, changed) in enumerate(_changed_squares(pair, pixel_size)):
            found = [footprints(teacher.buildings(date)) for date in dates]
            earlier, later = np.argsort([(label[changed] == BUILDING).sum() for label in found], stable=True)
            pictures = dates[earlier], dates[later], new_buildings(found[earlier], found[later], changed)
            _write(out / "train", f"{pair.name}_{number}", dict(zip(LAYOUTS[0], pictures, strict=True)))


def footprints(probability: Mask) -> Bytes:
    """A label. Whatever the teacher doubts is no data, and so is a patch that is not sure for the most part."""
    count, numbers = cv2.connectedComponents((probability >= LIKELY).astype(np.uint8), connectivity=4)
    is_sure = np.bincount(numbers[probability >= SURE], minlength=count) > np.bincount(numbers.ravel()) / 2
    buildings = is_sure[numbers]
    doubtful = (probability > SURE_OF_NONE) & ~grow(buildings, EDGE)
    return np.select([buildings, grow(doubtful, 1)], [BUILDING, NO_DATA], OPEN).astype(np.uint8)


def new_buildings(earlier: Bytes, later: Bytes, changed: Mask) -> Bytes:
    """A label from each date's footprints and the set's own mask. Where those disagree, it has no data."""
    stood = grow(earlier != OPEN, SLIP)
    new = (later == BUILDING) & ~stood
    gone = (earlier == BUILDING) & ~grow(later != OPEN, SLIP)
    doubtful = new | gone | changed & (stood | (later == NO_DATA))
    return np.select([new & grow(changed, SLIP), doubtful], [BUILDING, NO_DATA], OPEN).astype(np.uint8)


def _changed_squares(pair: LabelledPair, pixel_size: float) -> Iterator[tuple[list[Bytes], Mask]]:
    dates = [read_picture(path, "RGB") for path in (pair.before, pair.after)]
    truth = pair.truth(*(date.shape[:2] for date in dates)).astype(np.uint8)
    *dates, changed = (_at_half_a_metre(values, pixel_size) for values in (*dates, truth))
    for top in range(0, changed.shape[0] - SQUARE + 1, SQUARE):
        for left in range(0, changed.shape[1] - SQUARE + 1, SQUARE):
            square = slice(top, top + SQUARE), slice(left, left + SQUARE)
            if changed[square].mean() >= LEAST_CHANGE:
                yield [date[square] for date in dates], changed[square] > 0


def _at_half_a_metre(values: Bytes, pixel_size: float) -> Bytes:
    zoom = pixel_size / PIXEL_SIZE
    way = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(values, None, fx=zoom, fy=zoom, interpolation=way), np.uint8)


def _write(folder: Path, stem: str, pictures: dict[str, Bytes]) -> None:
    for name, values in pictures.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(values).save(folder / name / f"{stem}.png", compress_level=1)
