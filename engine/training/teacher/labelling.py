"""The teacher's footprints, for imagery that has none."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from ..composed.canvas import Mask, grow
from ..pictures import BUILDING, NO_DATA, OPEN, images_by_stem, read_picture
from .network import Teacher

SURE_OF_NONE, LIKELY, SURE = 0.2, 0.5, 0.8
"""Probabilities of a building."""
EDGE = 2
"""Pixels beside a building over which its probability fades, which is no sign of doubt."""


def label_regions(teacher: Teacher, imagery: Path, out: Path) -> None:
    """Each folder called image, at half a metre, is copied to the same place in `out`, with its labels beside it."""
    for folder in sorted(imagery.glob("**/image")):
        region = folder.parent.relative_to(imagery)
        for stem, path in tqdm(images_by_stem(folder).items(), str(region), disable=None):
            image = read_picture(path)
            for name, values in (("image", image), ("label", footprints(teacher.buildings(image)))):
                (written := out / region / name).mkdir(parents=True, exist_ok=True)
                Image.fromarray(values).save(written / f"{stem}.png", compress_level=1)


def footprints(probability: Mask) -> NDArray[np.uint8]:
    """A label. Whatever the teacher doubts is no data, and so is a patch that is not sure for the most part."""
    count, numbers = cv2.connectedComponents((probability >= LIKELY).astype(np.uint8), connectivity=4)
    is_sure = np.bincount(numbers[probability >= SURE], minlength=count) > np.bincount(numbers.ravel()) / 2
    buildings = is_sure[numbers.astype(np.intp)]
    doubtful = (probability > SURE_OF_NONE) & ~grow(buildings, EDGE)
    return np.select([buildings, grow(doubtful, 1)], [BUILDING, NO_DATA], OPEN).astype(np.uint8)
