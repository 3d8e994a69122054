"""Outlining a mask that arrives block by block, so that a change which crosses blocks is one polygon."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from ..kinds import OTHER
from .outlines import outline_labels


@dataclass(eq=False)
class Change:
    """Changed pixels joined by their sides. Outlines are in pixels, where joining them is exact."""

    pieces: list[shapely.Polygon]
    pixels: int
    area: float
    probability_sum: float
    bottom: int
    """The row under its lowest pixel, if that lies on a block's border."""
    kind: str = OTHER
    joined_to: "Change | None" = None
    sums: dict[str, float] = field(default_factory=dict)
    """Of whatever else was measured under it."""
    footprints: list[shapely.Geometry] = field(default_factory=list)
    """The buildings in it, if it has been squared."""

    def outline(self) -> shapely.Polygon:
        if len(pieces := self.pieces) > 1:
            self.pieces = [_joined(pieces)]
        return self.pieces[0]

    def whole(self) -> "Change":
        change = self
        while change.joined_to:
            change = change.joined_to
        return change


def _joined(pieces: list[shapely.Polygon]) -> shapely.Polygon:
    """Each piece touches its block's border, so none lies in another's hole, and holes can stay out of the union.

    With them, it would take time by the square of their number.
    """
    rings, owners = shapely.get_rings(pieces, return_index=True)
    is_shell = np.diff(owners, prepend=-1) > 0
    shell, *enclosed = shapely.get_rings(shapely.union_all(shapely.polygons(rings[is_shell])))
    return shapely.polygons(shell, [*enclosed, *rings[~is_shell]] or None)


Border = tuple[NDArray[np.int32], dict[int, Change]]
"""The labels along one side of a block, and the change that each stands for."""


@dataclass(frozen=True)
class Traced:
    """The changes of one block, which needs no other block for them."""

    block: Window
    inside: list[Change] = field(default_factory=list)
    on_border: dict[int, Change] = field(default_factory=dict)
    """By label."""
    sides: tuple[NDArray[np.int32], ...] = ()
    """The labels along the top, bottom, left and right."""


def trace(
    block: Window,
    changed: NDArray[np.bool_],
    probability: NDArray[np.float32],
    pixel_area: float,
    kind: str = OTHER,
    measured: Mapping[str, NDArray[Any]] | None = None,
    min_area: float = 0,
) -> Traced:
    """Changes under `min_area` that lie wholly in the block are left out, and are cleared in `changed`."""
    left, top, width, height = cv2.boundingRect(changed.view(np.uint8))
    if not width:
        return Traced(block)
    box = np.s_[top : top + height, left : left + width]
    labels = np.zeros(changed.shape, np.int32)
    labels[box] = cv2.connectedComponents(changed[box].view(np.uint8), connectivity=4)[1]
    runs = _Runs(changed, labels)
    kept = runs.pixels() * pixel_area >= min_area
    kept[np.concatenate(_sides(labels))], kept[0] = True, False
    if not kept.any():
        changed[box] = False
        return Traced(block)
    if not kept[1:].all():
        np.put(changed, runs.places(~kept), False)

    outlines = outline_labels(labels[box], block.col_off + left, block.row_off + top, changed[box])
    pixels, sums = runs.pixels().tolist(), runs.sums(probability)
    changes = {
        label: Change([outline], pixels[label], pixels[label] * pixel_area, sums[label], 0, kind)
        for label, outline in zip(np.flatnonzero(kept).tolist(), outlines, strict=True)
    }
    for name, plane in (measured or {}).items():
        totals = runs.sums(plane)
        for label, change in changes.items():
            change.sums[name] = totals[label]
    sides = _sides(labels)
    on_border = {label: changes.pop(label) for label in np.unique(np.concatenate(sides)).tolist() if label}
    for label in set(labels[-1].tolist()) - {0}:
        on_border[label].bottom = block.row_off + block.height
    return Traced(block, list(changes.values()), on_border, sides)


class _Runs:
    """The stretches of changed pixels along each row, which are far fewer than the pixels. Totals are by label."""

    def __init__(self, changed: NDArray[np.bool_], labels: NDArray[np.int32]) -> None:
        begins = np.ones_like(changed)
        np.not_equal(changed[:, 1:], changed[:, :-1], out=begins[:, 1:])
        starts = np.flatnonzero(begins)
        self._changed, is_change = changed.copy(), changed.take(starts)
        self._starts, self._lengths = starts[is_change], np.diff(starts, append=changed.size)[is_change]
        self._labels = labels.take(self._starts)

    def pixels(self) -> NDArray[np.intp]:
        return np.bincount(self._labels, self._lengths).astype(np.intp)

    def sums(self, plane: NDArray[Any]) -> list[float]:
        by_run = np.add.reduceat(plane[self._changed], self._lengths.cumsum() - self._lengths, dtype=np.float64)
        return np.bincount(self._labels, by_run).tolist()

    def places(self, chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The flat indices of the chosen labels' pixels."""
        starts, lengths = self._starts[chosen[self._labels]], self._lengths[chosen[self._labels]]
        return np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())


def _sides(labels: NDArray[np.int32]) -> tuple[NDArray[np.int32], ...]:
    return labels[0].copy(), labels[-1].copy(), labels[:, 0].copy(), labels[:, -1].copy()


class Tracer:
    """Takes blocks in reading order, and gives up each change as soon as no later block can add to it."""

    def __init__(self) -> None:
        self._open: dict[Change, None] = {}
        self._bottoms: dict[tuple[int, int], Border] = {}
        self._rights: dict[tuple[int, int], Border] = {}
        self._top = 0

    def add(
        self, block: Window, changed: NDArray[np.bool_], probability: NDArray[np.float32], pixel_area: float
    ) -> list[Change]:
        return self.join(trace(block, changed, probability, pixel_area))

    def join(self, traced: Traced) -> list[Change]:
        (top, bottom), (left, right) = traced.block.toranges()
        finished = self._start_row(top) if top != self._top else []
        if traced.on_border:
            upper, lower, leftmost, rightmost = ((side, traced.on_border) for side in traced.sides)
            self._open |= dict.fromkeys(traced.on_border.values())
            self._merge(self._bottoms.pop((top, left), None), upper)
            self._merge(self._rights.pop((top, left), None), leftmost)
            self._bottoms[bottom, left], self._rights[top, right] = lower, rightmost
        return finished + traced.inside

    def finish(self) -> list[Change]:
        return self._start_row(2**62)

    def _start_row(self, top: int) -> list[Change]:
        self._top = top
        self._rights.clear()
        self._bottoms = {corner: border for corner, border in self._bottoms.items() if corner[0] == top}
        finished = [change for change in self._open if change.bottom < top]
        for change in finished:
            del self._open[change]
        return finished

    def _merge(self, earlier: Border | None, later: Border) -> None:
        if earlier is None:
            return
        touching = (earlier[0] > 0) & (later[0] > 0)
        for first, second in sorted(set(zip(earlier[0][touching].tolist(), later[0][touching].tolist(), strict=True))):
            small, large = sorted((earlier[1][first].whole(), later[1][second].whole()), key=lambda c: len(c.pieces))
            if small is not large:
                large.pieces += small.pieces
                large.pixels += small.pixels
                large.area += small.area
                large.probability_sum += small.probability_sum
                large.sums = {name: total + small.sums[name] for name, total in large.sums.items()}
                large.bottom = max(large.bottom, small.bottom)
                small.joined_to = large
                del self._open[small]
