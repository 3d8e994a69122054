"""Collars: the flat padding around warped or clipped imagery whose file names no nodata value.

Real ground can be flat too, so a value is suspected only if it is black, if no sensor could give it, if it lines a
good part of the file's edge, or if it is a long white gap. A patch of it must then be large and have a sharp rim.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window
from scipy import ndimage

from ..geo.grid import PICTURE, Grid, sample_windows
from .seams import WHITE, seams

CONTEXT = 48
"""Pixels to read around a window, so that a collar's corner that pokes into it is seen to be large."""
LEAST_INSIDE, LEAST_AT_EDGE = 1500, 24
"""Pixels in a patch before it counts as padding and not as shadow."""
MARKERS, HUGE = (-999, -9999, -99999, -28672, -32767, -32768), 1e30
"""Values that are never measurements, and the magnitude from which none is."""
NINES = 9999
"""A usual fill, which cloud can have too, but never all over a patch."""
RUN = 12
"""Equal pixels in a line from which their value is looked into."""
PLAIN_SHARE, TINTED_SHARE = 0.08, 0.5
"""The share of the file's edge that a grey or primary colour must line, and any other, such as calm water has."""
LONGER_THAN_ROOFS = 400
"""Pixels."""
LONG_GAP = 1500
"""Pixels from which a white stretch is a gap between a mosaic's sheets, even if it does not cross the whole file."""
SEAM_HINT = 64
"""Pixels of a straight line in a window, from which it is followed further."""
FRINGE, FRINGE_WIDTH = 24, 16
"""JPEG leaves a fringe within this many levels of the collar's value, up to this many pixels wide."""

Colour = NDArray[Any]
"""(bands, 1, 1)"""
Proof = Callable[[NDArray[np.bool_], Window, int, Colour], bool]
"""Whether a patch of a colour that real ground can have, in a window that was read in this step, is padding."""


def is_marker(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a band of signed values holds a marker for no data, or no number."""
    if values.dtype.kind == "u" or (values.min() > max(MARKERS) and values.max() < HUGE):
        return np.zeros(values.shape[1:], bool)
    return np.asarray((np.isin(values, MARKERS) | ~(np.abs(values, dtype=np.float64) < HUGE)).any(axis=0))


class Collar:
    """Of some bands of one file, which `decode` reads, taking one pixel in a step."""

    def __init__(self, decode: Callable[[Window, int], NDArray[Any]], shape: tuple[int, int], lossy: bool) -> None:
        self._decode, self._shape, self._lossy = decode, shape, lossy

    def find(self, values: NDArray[Any], valid: NDArray[np.bool_], window: Window, step: int) -> NDArray[np.bool_]:
        """The collar in a window that has these values."""
        rim = _rim(values)[:, _rim(valid)]
        if min(valid.shape) <= RUN:  # too small to show a run
            rim = _rim(self._decode(self._widened(window, step, RUN, valid.shape)[0], step))
        suspects = self._suspects(values, valid, _runs(rim))
        if suspects and valid.size >= 4 * LEAST_INSIDE and not values.any():  # the background of a sparse mosaic
            return np.ones_like(valid)
        hairlines = self._seams(values, valid, window, step)
        if not suspects:
            return hairlines
        wide, inner = self._widened(window, step, CONTEXT, valid.shape)
        around = self._decode(wide, step)
        collar = np.logical_or.reduce([self._patches(around, wide, step, *suspect) for suspect in suspects])
        if step > 1:  # pixels on its rim are averages of it and the ground
            collar = ndimage.maximum_filter(collar, 3)
        return np.asarray(collar[inner] | hairlines)

    def _widened(self, window: Window, step: int, by: int, shape: tuple[int, ...]) -> tuple[Window, tuple[slice, ...]]:
        """A window with some more pixels on each side, and where in its values the window's own lie."""
        spans = [(max(start - by * step, 0), end + by * step) for start, end in window.toranges()]
        starts = [(own[0] - wide[0]) // step for own, wide in zip(window.toranges(), spans, strict=True)]
        inner = tuple(slice(start, start + side) for start, side in zip(starts, shape, strict=True))
        return Window.from_slices(*spans).crop(*self._shape), inner

    def _seams(self, values: NDArray[Any], valid: NDArray[np.bool_], window: Window, step: int) -> NDArray[np.bool_]:
        """A line counts if it goes on further than any roof does."""
        if not valid.any() or not (seams(values, SEAM_HINT) & valid).any():
            return np.zeros_like(valid)
        wide, inner = self._widened(window, step, LONGER_THAN_ROOFS // 2, valid.shape)
        found = seams(self._decode(wide, step), LONGER_THAN_ROOFS)[inner]
        return found & (found.any() and self._pads_imagery(values[:, found][:, 0]))

    def _suspects(
        self, values: NDArray[Any], valid: NDArray[np.bool_], flat: NDArray[Any]
    ) -> list[tuple[Colour, Proof | None]]:
        """The colours here that may be padding, each with any proof that it needs. `flat` are runs on the rim."""
        black, dark = np.zeros_like(values[:, :1, :1]), (values == 0).all(axis=0) & valid
        reaches_in = ndimage.minimum_filter1d(_rim(dark), min(4, *dark.shape)).any()
        suspects: list[tuple[Colour, Proof | None]] = []
        if reaches_in or np.count_nonzero(dark) >= LEAST_INSIDE:
            suspects.append((black, None))
        if values.dtype in (np.uint16, np.int16) and (top := np.iinfo(values.dtype).max) == values.max():
            rest = values[values != top]
            if not rest.size or np.percentile(rest[::7], 99) < top / 2:  # far above anything that the sensor saw
                suspects.append((black + top, None))
        if values.dtype != np.uint8 and (values[0] == NINES).any():
            suspects.append((black + NINES, None))
        if flat.any():
            suspects += [(colour, self._leads_out) for colour in self._fills if (values == colour).all(axis=0).any()]
        if values.dtype == np.uint8:
            whites = np.unique(flat[0, (flat == flat[0]).all(axis=0) & (flat[0] >= WHITE)])
            suspects += [(black + white, self._is_gap) for white in whites]
        return suspects

    @cached_property
    def _fills(self) -> list[Colour]:
        """The colours, other than black, that line the file's edge."""
        edge = np.concatenate([self._decode(line, 1).reshape(-1, line.width * line.height) for line in self._edge()], 1)
        colours, counts = np.unique(_runs(edge), axis=1, return_counts=True)
        plain = (colours == colours[0]).all(axis=0) | np.isin(colours, (0, 255)).all(axis=0)
        lining = counts >= np.where(plain, PLAIN_SHARE, TINTED_SHARE) * edge.shape[1]
        return [colour[:, None, None] for colour in colours.T[lining] if colour.any() and self._pads_imagery(colour)]

    def _pads_imagery(self, colour: NDArray[Any]) -> bool:
        """Whether the rest of the file has texture. In a map or a drawing, a flat background is part of the picture."""
        windows = sample_windows(Grid(None, PICTURE, *self._shape[::-1]), 3, 64)
        values = np.concatenate([self._decode(window, 1).reshape(len(colour), -1) for window in windows], axis=1)
        rest = values[:, (values != colour[:, None]).any(axis=0)]
        if rest.shape[1] < 2:  # the imagery may be too sparse to have been met
            return max(self._shape) > 2048
        return bool((rest[:, 1:] != rest[:, :-1]).any(axis=0).mean() > 0.1)

    def _edge(self) -> Iterator[Window]:
        """Stretches along the file's four sides: all of a small file's, and a sample of a large one's."""
        height, width = self._shape
        for length, is_row in ((width, True), (height, False)):
            stretch = min(length, 256)
            for start in np.linspace(0, length - stretch, min(-(-length // stretch), 8)).astype(int).tolist():
                for far in (0, 1):
                    row, column = (
                        Window(start, far * (height - 1), stretch, 1),
                        Window(far * (width - 1), start, 1, stretch),
                    )
                    yield row if is_row else column

    def _patches(
        self, values: NDArray[Any], window: Window, step: int, colour: Colour, proof: Proof | None
    ) -> NDArray[np.bool_]:
        collar, flat = np.zeros(values.shape[1:], bool), (values == colour).all(axis=0)
        (top, bottom), (left, right) = window.toranges()
        at_edge = top == 0, bottom == self._shape[0], left == 0, right == self._shape[1]
        if np.count_nonzero(flat) < (LEAST_AT_EDGE if any(at_edge) else LEAST_INSIDE):
            return collar
        patches, count = ndimage.label(flat)
        least = np.full(count + 1, LEAST_INSIDE)
        for side, own in zip((patches[0], patches[-1], patches[:, 0], patches[:, -1]), at_edge, strict=True):
            if own:
                least[side] = LEAST_AT_EDGE
        large = np.flatnonzero(np.bincount(patches.ravel(), minlength=count + 1)[1:] >= least[1:]) + 1
        if not large.size:
            return collar

        contrast = np.nan_to_num(np.abs(values.astype(np.float32) - colour.astype(np.float32)).max(axis=0))
        for label in large:
            patch = patches == label
            if proof and not proof(patch, window, step, colour):
                continue
            # A collar that was a JPEG once keeps its fringe in any format.
            if self._lossy or (proof and values.dtype == np.uint8 and _fades_in(patch, contrast)):
                patch = ndimage.binary_dilation(patch, iterations=FRINGE_WIDTH, mask=contrast < FRINGE)
                patch = ndimage.maximum_filter(patch, 5) if proof else patch
            if not (_fades_in(patch, contrast) or _is_speckled(patch)):
                collar |= patch
        return collar

    def _leads_out(self, patch: NDArray[np.bool_], window: Window, step: int, colour: Colour) -> bool:
        """Whether a straight line from the patch stays flat up to the file's edge, or further than any roof does."""
        (top, bottom), (left, right) = window.toranges()
        far = LONGER_THAN_ROOFS * step
        lines = []
        for side, row in ((patch[0], max(top - far, 0)), (patch[-1], bottom)):
            length = min(far, top) if row < bottom else far
            lines += [Window(left + place * step, row, 1, length) for place in _ends_and_middle(side)]
        for side, column in ((patch[:, 0], max(left - far, 0)), (patch[:, -1], right)):
            length = min(far, left) if column < right else far
            lines += [Window(column, top + place * step, length, 1) for place in _ends_and_middle(side)]
        lines = sorted((line.crop(*self._shape) for line in lines), key=lambda line: line.width * line.height)
        return any(not line.width * line.height or self._is_flat(line, colour).all() for line in lines)

    def _is_gap(self, patch: NDArray[np.bool_], window: Window, step: int, colour: Colour) -> bool:
        """Whether the patch goes on across the file, or for LONG_GAP. Far off, it is followed coarsely."""
        if not _rim(patch).any():
            return False
        deepest = np.unravel_index(ndimage.distance_transform_cdt(np.pad(patch, 1))[1:-1, 1:-1].argmax(), patch.shape)
        start = np.multiply(deepest, step) + np.array([window.row_off, window.col_off])
        enough = [min(side, LONG_GAP) if side >= LONGER_THAN_ROOFS else np.inf for side in self._shape]
        for reach in (LONGER_THAN_ROOFS, LONG_GAP):
            coarse = max(step, reach // LONGER_THAN_ROOFS)
            corner = start - np.minimum(start, reach) // coarse * coarse
            around = Window.from_slices(*zip(corner, start + reach + coarse, strict=True)).crop(*self._shape)
            pieces, _ = ndimage.label(ndimage.maximum_filter(self._is_flat(around, colour, coarse), 3))
            if not (own := pieces[*(start - corner) // coarse]):
                return False
            spans = np.array([(span.stop - span.start) * coarse for span in ndimage.find_objects(pieces)[own - 1]])
            if (spans + 2 * coarse >= enough).any():
                return self._pads_imagery(colour.ravel())
            if spans.max() < reach:
                return False
        return False

    def _is_flat(self, window: Window, colour: Colour, step: int = 1) -> NDArray[np.bool_]:
        slack = FRINGE / 4 if self._lossy else 0
        return np.asarray(np.abs(self._decode(window, step) - colour.astype(np.float64)).max(axis=0) <= slack)


def _rim(values: NDArray[Any]) -> NDArray[Any]:
    """The four sides of a window, end to end."""
    return np.concatenate([values[..., 0, :], values[..., -1, :], values[..., 0], values[..., -1]], axis=-1)


def _ends_and_middle(side: NDArray[np.bool_]) -> list[int]:
    places = np.flatnonzero(side)
    return places[[0, len(places) // 2, -1]].tolist() if places.size else []


def _runs(line: NDArray[Any]) -> NDArray[Any]:
    """The pixels of a line (bands, length) that lie in the middle of a run of equal ones."""
    same = (line[:, 1:] == line[:, :-1]).all(axis=0)
    return np.asarray(line[:, 1:][:, ndimage.minimum_filter1d(same, RUN, mode="constant")])


def _is_speckled(patch: NDArray[np.bool_]) -> bool:
    """Water that a stretch of radar clips to black is riddled with brighter pixels, and padding is solid."""
    holes = ndimage.minimum_filter(ndimage.maximum_filter(patch, 3), 3) & ~patch
    return bool(holes.sum() > 0.02 * patch.sum() and not ndimage.minimum_filter(patch, 17).any())


def _fades_in(patch: NDArray[np.bool_], contrast: NDArray[Any]) -> bool:
    """Water, shadow and snow that clip are ringed by nearly their value; padding is ringed by ordinary ground."""
    rim = ndimage.maximum_filter(patch, 7) & ~patch
    return bool(rim.any() and np.median(contrast[rim]) < 0.1 * np.percentile(contrast[~patch], 75))
