"""Measuring something at the nodes of a lattice over the working grid, and making a field of it.

The lattice depends on the grid alone, and a node only on its own and its neighbours' ground. So just the nodes
around an area need measuring, and a place gets the same values whichever area is drawn.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.windows import Window
from scipy import ndimage

from ..geo.grid import Grid
from ..geo.shapes import apply_affine
from ..job import TILE
from ..plan import Field
from ..scenes.fields import BLEND, Node, Values, corners_of, node_name, square_options
from ..scenes.sampling import in_threads, spread_out

SITE = 512
"""Side of the ground that is measured for a node."""
WIDE_STEP, CLOSE_STEP, MOST_NODES = 2048, 1024, 64
"""Pixels between nodes on a large grid, and on one whose sheets are seen to differ; and the most nodes along a side."""
SCOUTS = 9
"""The most nodes that speak for the whole grid."""
WIDEST_SEAM_SQUARE = 4096
"""Pixels. A larger square is not read in search of a seam."""
STRAIGHTNESS = 0.15
"""The score by which a part must do better with another option before a seam bends for it."""

Measure = Callable[["Lattice", Node], Values | None]
"""A node's values; None if its ground does not tell."""
Judge = Callable[[Grid, Values], NDArray[np.float32] | None]
"""Given a square's ground and its options, a score for each option in each part; None if they differ too little."""


class Lattice:
    """Cells that divide a grid evenly, with a node in the middle of each. `shown` are windows that hold imagery."""

    def __init__(self, grid: Grid, shown: list[Window], widest: float = WIDE_STEP) -> None:
        self.grid, self._windows, longest = grid, shown, max(grid.shape)
        step = max(min(max(longest / 4, SITE), widest), longest / MOST_NODES)
        self._size = np.array([grid.width, grid.height])
        self._counts = np.maximum(np.round(self._size / step), 1).astype(int)
        self._step = self._size / self._counts
        self._to_pixels = Affine.scale(*self._step) @ Affine.translation(0.5, 0.5)
        middles = [np.array([own.col_off + own.width / 2, own.row_off + own.height / 2]) for own in shown]
        self._shown = {self._inside(middle // self._step): middle for middle in middles}

    @property
    def scouts(self) -> list[Node]:
        return spread_out(list(self._shown), SCOUTS)

    @property
    def is_fine(self) -> bool:
        """Whether a site would reach far into its neighbours' ground."""
        return bool(self._step.max() < 0.75 * SITE)

    def halved(self) -> "Lattice":
        return Lattice(self.grid, self._windows, max(self._step.max(), SITE) / 2)

    def suited_to(self, measure: Measure, notable: float) -> "Lattice":
        """A closer lattice if several scouts measure something `notable`, for then the sheets may well be small."""
        closer = Lattice(self.grid, self._windows, CLOSE_STEP)
        if (closer._counts == self._counts).all():
            return self
        measured = in_threads(partial(measure, self), self.scouts)
        return closer if sum(own is not None and np.abs(own).max() > notable for own in measured) > 1 else self

    def sites(self, node: Node, side: int = SITE) -> list[Grid]:
        """Where to measure a node, best first: around it, and around any imagery that is known to lie further off."""
        middles = [np.array(self._to_pixels @ node)]
        if node in self._shown and np.abs(self._shown[node] - middles[0]).max() > SITE / 4:
            middles.append(self._shown[node])
        size = np.minimum(self._size, side)
        corners = [np.clip(np.round(middle - size / 2), 0, self._size - size) for middle in middles]
        return [self.grid.crop(Window(*corner, *size)) for corner in corners]

    def fit(self, area: shapely.Geometry, measure: Measure, judge: Judge, smoothing: float) -> Field | None:
        """The field under all tiles that touch an area; None if it is 0 there.

        Between nodes it blends. Where they differ, `judge` finds the seam, and its scores are averaged over
        `smoothing` parts.
        """
        if self._counts.prod() == 1:
            return None
        squares = self._squares_around(area)
        nodes = sorted({node for square in squares for node in corners_of(square)})
        values = self._settle({self._inside(node) for node in nodes}, measure)
        if not any(own.any() for own in values.values()):
            return None
        nothing = np.zeros_like(next(iter(values.values())))
        values = {node: values.get(self._inside(node), nothing) for node in nodes}

        def find_seam(square: Node) -> list[str] | None:
            corners = np.array([values[node] for node in corners_of(square)], np.float32)
            if not np.ptp(corners, axis=0).any() or self._step.max() > WIDEST_SEAM_SQUARE:
                return None
            ground = self.grid.crop(Window(*np.round(self._to_pixels @ square), *np.round(self._step)))
            if (scores := judge(ground, square_options(corners))) is None:
                return None
            expected = np.arange(len(scores))[:, None, None] == _straight_seams(scores)
            chosen = (ndimage.gaussian_filter(scores, smoothing, axes=(1, 2)) + STRAIGHTNESS * expected).argmax(axis=0)
            return None if (chosen == BLEND).all() else ["".join(map(str, row)) for row in chosen]

        seams = zip(squares, in_threads(find_seam, squares), strict=True)
        return Field(
            list((self.grid.transform @ self._to_pixels)[:6]),
            {node_name(node): [round(float(value), 3) for value in own] for node, own in values.items() if own.any()},
            {node_name(square): seam for square, seam in seams if seam},
        )

    def _settle(self, nodes: set[Node], measure: Measure) -> dict[Node, Values]:
        """The nodes' values. One whose ground does not tell follows the most typical of its neighbours."""

        def measure_all(some: set[Node]) -> dict[Node, Values | None]:
            by_rows = sorted(some, key=lambda node: node[::-1])  # as files are stored
            return dict(zip(by_rows, in_threads(partial(measure, self), by_rows), strict=True))

        measured = measure_all(nodes)
        silent = {node: self._neighbours(node) for node in nodes if measured[node] is None}
        measured |= measure_all({node for neighbours in silent.values() for node in neighbours} - nodes)
        values = {node: own for node in nodes if (own := measured[node]) is not None}
        for node, neighbours in silent.items():
            if known := [own for other in neighbours if (own := measured[other]) is not None]:
                values[node] = min(known, key=lambda own: (np.abs(np.array(known) - own).sum(), np.abs(own).sum()))
        return values

    def _squares_around(self, area: shapely.Geometry) -> list[Node]:
        rows, columns = np.mgrid[-1 : self._counts[1], -1 : self._counts[0]].reshape(2, -1)
        width, height = self._step
        left, top = (columns + 0.5) * width, (rows + 0.5) * height
        margin = TILE + self._step.max() / 8
        boxes = shapely.box(left - margin, top - margin, left + width + margin, top + height + margin)
        area = apply_affine(area, ~self.grid.transform)
        shapely.prepare(area)
        near = shapely.intersects(area, boxes)
        return list(zip(columns[near].tolist(), rows[near].tolist(), strict=True))

    def _neighbours(self, node: Node) -> list[Node]:
        return sorted({self._inside(np.add(node, step)) for step in product((-1, 0, 1), repeat=2)})

    def _inside(self, node: Any) -> Node:
        column, row = np.clip(node, 0, self._counts - 1)
        return int(column), int(row)


def _straight_seams(scores: NDArray[np.float32]) -> NDArray[np.int_]:
    """The option of each part if one seam runs down the square and one across it; or else the blend, if that is better.

    Ground that changed says nothing of where sheets meet, so there the seam goes straight on.
    """
    above_left = np.pad(scores[1:].cumsum(axis=1).cumsum(axis=2), ((0, 0), (1, 0), (1, 0)))
    above, left, whole = above_left[:, :, -1:], above_left[:, -1:], above_left[:, -1:, -1:]
    quarters = above_left, above - above_left, left - above_left, whole - above - left + above_left
    totals = np.sum([quarter[corner] for corner, quarter in enumerate(quarters)], axis=0)
    rows, columns = np.indices(scores.shape[1:])
    if totals.max() <= scores[BLEND].sum():
        return np.full_like(rows, BLEND)
    row, column = np.unravel_index(totals.argmax(), totals.shape)
    return np.asarray(1 + (columns >= column) + 2 * (rows >= row))
