"""Finding the same ground in two images by the directions of its edges.

Seasons, light and sensors change how bright a road or a field is, and even which side of its edge is the brighter.
They leave the edge's direction alone. So images are compared by orientation correlation (Fitch and others, 2002).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import fft, ndimage

from ..geo.binning import block_sums
from ..scenes.pixels import Pixels

Edges = NDArray[np.complex64]
Surface = NDArray[np.float32]
"""A score for each shift, with no shift in the middle, in standard deviations of the scores around it."""

WHITENING = 0.7
"""How far the spectrum is flattened: 0 is plain correlation, and 1 phase correlation."""
FINEST = 0.2
"""Cycles per pixel beyond which detail fades. It is mostly noise, and without it the peak is a Gaussian."""
SURROUNDINGS = 15
"""Pixels around a score against which it is measured. A ridge, such as one straight road gives, scores low."""
CLEAR_PEAK = 5.7
"""The score from which a peak counts. Unrelated images reach about 5."""


def binned(pixels: Pixels, binning: int) -> Pixels:
    """One band, which sums all of them over squares of this side."""
    grey = block_sums(pixels.values.sum(axis=0, dtype=np.float32), binning)
    return Pixels(grey[None], block_sums(pixels.valid.view(np.uint8), binning) == binning**2)


def find_edges(pixels: Pixels, binning: int = 1, signed: bool = False) -> Edges:
    """Gradients, of a length near 1 where they are strong. Unless `signed`, angles are doubled to drop the sign."""
    coarse = binned(pixels, binning)
    grey, valid, is_whole = coarse.values[0], coarse.valid, coarse.valid.all()
    gradient = np.zeros(grey.shape, np.complex64)
    np.subtract(grey[1:-1, 2:], grey[1:-1, :-2], out=gradient.real[1:-1, 1:-1])
    np.subtract(grey[2:, 1:-1], grey[:-2, 1:-1], out=gradient.imag[1:-1, 1:-1])
    count = max(grey.size, 1)
    if not is_whole:
        valid = ndimage.minimum_filter(valid, 3)
        gradient *= valid
        count = max(int(np.count_nonzero(valid)), 1)
    length = np.abs(gradient)
    length += 0.5 * float(length.sum()) / count + 1e-20
    gradient *= np.reciprocal(length, out=length)
    if not signed:
        gradient *= gradient
    gradient -= gradient.sum() / count
    return gradient if is_whole else gradient * valid


def correlate(moving: Edges, fixed: Edges, reach: int) -> Surface:
    """Scores for the shifts of up to `reach` pixels from where ground lies in `fixed` to where it lies in `moving`."""
    wide = reach + SURROUNDINGS
    shape = [fft.next_fast_len(max(side + reach, 2 * wide + 1)) for side in fixed.shape]
    cross = fft.fft2(moving, shape) * fft.fft2(fixed, shape).conj()
    down, across = (np.exp(-(fft.fftfreq(side) ** 2) / (2 * FINEST**2)).astype(np.float32) for side in shape)
    cross *= np.outer(down, across) / (np.abs(cross) + 1e-9) ** WHITENING
    near = np.arange(-wide, wide + 1)
    scores = fft.ifft2(cross, overwrite_x=True).real[np.ix_(near, near)]
    power = ndimage.uniform_filter(scores**2, 2 * SURROUNDINGS + 1)
    scores /= np.sqrt(np.maximum(power, 0.1 * power.mean()) + 1e-30)  # where nothing overlaps, nothing stands out
    return np.asarray(scores[SURROUNDINGS:-SURROUNDINGS, SURROUNDINGS:-SURROUNDINGS])


def find_peak(surface: Surface) -> tuple[NDArray[np.float64], float]:
    """The best shift in columns and rows, to a fraction of a pixel, and its score."""
    inner = surface[1:-1, 1:-1]
    row, column = np.add(np.unravel_index(inner.argmax(), inner.shape), 1)
    sections = [surface[row, column - 1 : column + 2], surface[row - 1 : row + 2, column]]
    low, top, high = np.log(np.maximum(sections, 0.05 * inner.max() + 1e-9)).T
    fraction = (low - high) / np.minimum(2 * (low - 2 * top + high), -1e-9)
    return np.array([column, row]) - len(surface) // 2 + fraction.clip(-1, 1), float(inner.max())


def score_at(surface: Surface, shift: NDArray[Any]) -> float:
    column, row = np.round(shift).astype(int) + len(surface) // 2
    return float(surface[row - 1 : row + 2, column - 1 : column + 2].max(initial=0))


def without_peak(surface: Surface, shift: NDArray[Any]) -> Surface:
    columns, rows = (np.arange(len(surface)) - len(surface) // 2 - at for at in shift)
    return np.where(np.hypot(columns, rows[:, None]) > 3, surface, 0)


def moved_back(edges: Edges, shift: NDArray[Any]) -> Edges:
    """The edges as they lie once a shift is undone. It is the same everywhere (2,), or not (2, height, width)."""
    height, width = edges.shape
    across, down = np.round(shift).astype(int)
    if not across.ndim:
        margin = max(abs(across), abs(down))
        return np.pad(edges, margin)[margin + down :, margin + across :][:height, :width]
    rows, columns = (np.arange(height)[:, None] + down).clip(-1, height), (np.arange(width) + across).clip(-1, width)
    return np.pad(edges, (0, 1))[rows, columns]


def agreement(moving: Edges, fixed: Edges, blocks: tuple[int, int]) -> NDArray[np.float32]:
    """In each of some rows and columns of blocks, how alike the edges are: 1 if the same, and near 0 if unrelated."""
    alike, first, second = (
        block_means(one.real * other.real + one.imag * other.imag, blocks)
        for one, other in ((moving, fixed), (moving, moving), (fixed, fixed))
    )
    return np.asarray(alike / (np.sqrt(first * second) + 0.01))


def block_means(values: NDArray[Any], blocks: tuple[int, int]) -> NDArray[np.float32]:
    return np.array(Image.fromarray(values.astype(np.float32, copy=False)).resize(blocks[::-1], Image.Resampling.BOX))
