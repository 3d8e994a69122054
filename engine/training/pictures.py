"""The image files that training sets are made of."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...errors import TerraDeltaError

PICTURES = {".png", ".webp", ".jpg", ".jpeg", ".bmp"}
OPEN, NO_DATA, BUILDING = 0, 128, 255
"""The values of a label of buildings."""
HOLD_OUT_EVERY = 5
"""A set without a validation split gives up every fifth training example for one."""


def read_picture(path: Path, mode: str) -> NDArray[np.uint8]:
    try:
        with Image.open(path) as picture:
            return np.array(picture.convert(mode))
    except OSError as error:
        raise TerraDeltaError(f"{path} is missing or damaged; replace it, or remove it from the set.") from error


def images_by_stem(folder: Path) -> dict[str, Path]:
    images = (path for path in sorted(folder.iterdir()) if path.suffix.lower() in PICTURES | {".tif", ".tiff"})
    return {path.stem: path for path in images if not path.name.startswith(".")}
