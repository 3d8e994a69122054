"""Ways to spoil an image of bytes (bands, height, width). None is the code that training uses."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

Bytes = NDArray[np.uint8]


def noisy(image: Bytes, spread: float) -> Bytes:
    return _bytes(image + np.random.default_rng(int(image.sum())).normal(0, spread, image.shape))


def blurred(image: Bytes, spread: float, radius: int | None = None) -> Bytes:
    return _bytes(ndimage.gaussian_filter(image.astype(np.float32), spread, radius=radius, axes=(1, 2)))


def hazy(image: Bytes, share: float) -> Bytes:
    return _bytes(image * (1 - share) + 220 * share)


def dimmed(image: Bytes) -> Bytes:
    """Half the light, and a harder tone curve."""
    return _bytes(140 * (image / 255) ** 1.2)


def shifted(image: Bytes, pixels: float) -> Bytes:
    return _bytes(ndimage.shift(image.astype(np.float32), (0, 0.6 * pixels, 0.8 * pixels), order=1, mode="nearest"))


def compressed(image: Bytes, quality: int) -> Bytes:
    def three_bands(bands: Bytes) -> Bytes:
        file = io.BytesIO()
        Image.fromarray(np.dstack(list(bands))).save(file, "JPEG", quality=quality)
        return np.array(Image.open(file)).transpose(2, 0, 1)

    return np.concatenate([three_bands(image[first : first + 3]) for first in range(0, len(image), 3)])


def resized(image: Bytes, factor: float) -> Bytes:
    size = round(image.shape[2] * factor), round(image.shape[1] * factor)
    return np.array([Image.fromarray(band).resize(size, Image.Resampling.BICUBIC) for band in image])


def _bytes(values: NDArray[Any]) -> Bytes:
    return np.asarray(values.round().clip(1, 255).astype(np.uint8))
