"""The image files that training sets are made of."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from ...errors import TerraDeltaError

PICTURES = {".png", ".webp", ".jpg", ".jpeg", ".bmp"}
OPEN, NO_DATA, BUILDING = 0, 128, 255
"""The values of a label of buildings."""
DIM = 64
"""The upper eight of 16 bits stay below this if a sensor of up to 14 bits filled them."""
HOLD_OUT_EVERY = 5
"""A set without a validation split gives up every fifth training example for one."""


def read_picture(path: Path) -> NDArray[np.uint8]:
    """Rows, columns, and red, green and blue."""
    with opened(path) as picture:
        is_deep, values = has_16_bits(picture), np.array(picture.convert("RGB"))
    if is_deep and values.max() < DIM:
        raise TerraDeltaError(f"{path} has 16 bits, which would be read as nearly black; stretch it to 8 bits.")
    return values


def has_16_bits(picture: ImageFile.ImageFile) -> bool:
    """Of which Pillow keeps the upper eight."""
    return any(";16" in str(tile.args) for tile in picture.tile)


@contextmanager
def opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    try:
        with Image.open(path) as picture:
            yield picture
    except OSError as error:
        raise unreadable(path) from error


def unreadable(path: Path) -> TerraDeltaError:
    return TerraDeltaError(f"{path} is missing or damaged; replace it, or remove it from the set.")


def images_by_stem(folder: Path) -> dict[str, Path]:
    images = (path for path in sorted(folder.iterdir()) if path.suffix.lower() in PICTURES | {".tif", ".tiff"})
    return {path.stem: path for path in images if not path.name.startswith(".")}
