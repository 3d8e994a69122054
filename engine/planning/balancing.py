"""Matching brightness place by place, for mosaics whose sheets were exposed differently."""

from dataclasses import replace
from functools import cache

import numpy as np
import shapely
from numpy.typing import NDArray

from ..geo.grid import SAMPLE_SIDE, Grid
from ..plan import Field, Normalisation, Scene
from ..scenes.fields import PARTS, Node, Values
from ..scenes.pixels import Pixels, shared_ground
from ..scenes.radiometry import Levels, match_levels, measure_levels
from .coregistration import Opener
from .displacement import NARROWEST, Site
from .lattice import Lattice
from .matching import agreement, block_means, find_edges

LEEWAY = 1.2
"""A site must differ this much more than whole scenes must, for seasons alone sway its few fields."""
JUDGED_SIDE = 256
"""Pixels to which a square is shrunk in search of a seam."""
BLOCKS = 9
"""Along each side of a site."""
UNCHANGED, LEAST_UNCHANGED = 0.12, 0.1
"""The agreement of edges from which a block counts as unchanged, and the share of such blocks that a site needs."""
SAME_SHEET = 1.35
"""The ratio within which two blocks count as exposed alike."""


class Balance:
    """Only ground whose edges are the same in every scene is measured, so real change is never evened out.

    A node's values are, for each scene in turn, what it adds to a gain of 1 and then a bias for each band.
    """

    def __init__(self, scenes: list[Scene], open_reader: Opener, lattice: Lattice, unlike: float) -> None:
        self._scenes, self._lattice, self._unlike = scenes, lattice, LEEWAY * unlike
        unclipped = [replace(scene, tone=_unclipped(scene)) for scene in scenes]
        self._aligned = [open_reader(scene) for scene in unclipped]
        # A node may lie beyond the shift's field, so each is measured without it, wherever the area ends.
        self._unwarped = [open_reader(replace(scene, shift_field=None)) for scene in unclipped]

    def balanced(self, area: shapely.Geometry) -> list[Scene]:
        if min(self._lattice.grid.shape) < NARROWEST:
            return self._scenes
        measure = cache(self._measure)  # the scouts are nodes too
        field = self._lattice.suited_to(measure, notable=0).fit(area, measure, self._judge, smoothing=0.7)
        if not field:
            return self._scenes
        return [self._with_own_part(index, field) for index in range(len(self._scenes))]

    def _with_own_part(self, index: int, field: Field) -> Scene:
        scene, count = self._scenes[index], len(self._scenes)
        parts = {name: np.split(np.array(values), count)[index] for name, values in field.nodes.items()}
        nodes = {name: values.tolist() for name, values in parts.items() if values.any()}
        if not nodes:
            return scene
        return replace(scene, tone=replace(_unclipped(scene), display=True), tone_field=replace(field, nodes=nodes))

    def _measure(self, lattice: Lattice, node: Node) -> Values | None:
        values = np.zeros((len(self._scenes), 1 + len(self._scenes[0].bands)), np.float32)
        for glimpse, site in zip(lattice.sites(node, SAMPLE_SIDE), lattice.sites(node), strict=True):
            dates = [reader.read(glimpse) for reader in self._unwarped]
            shared = shared_ground(dates)
            if not shared.any():
                continue
            if not any(match_levels(_levels(dates, shared), self._unlike)):
                return values.ravel()
            dates = self._lined_up(site)
            shared = shared_ground(dates)
            unchanged = shared & _unchanged(dates)
            if unchanged.sum() <= LEAST_UNCHANGED * shared.sum():
                return None
            for own, tone in zip(values, match_levels(_levels(dates, unchanged), self._unlike), strict=True):
                own[:] = [tone.gain[0] - 1, *tone.bias] if tone else 0
            return values.ravel()
        return None

    def _judge(self, square: Grid, options: Values) -> NDArray[np.float32]:
        """The best option leaves the scenes most alike in brightness."""
        dates = [reader.read(square.coarser(-(-max(square.shape) // JUDGED_SIDE))) for reader in self._aligned]
        shared = shared_ground(dates)
        greys = np.array([block_means(date.values.mean(axis=0) * shared, (PARTS, PARTS)) for date in dates])
        weights = block_means(shared, (PARTS, PARTS))
        by_scene = options.reshape(len(options), len(dates), -1, PARTS, PARTS)
        matched = greys / np.maximum(weights, 1e-6) * (1 + by_scene[:, :, 0]) + by_scene[:, :, 1:].mean(axis=2)
        return np.asarray(-np.log(np.maximum(matched, 0) + 10).std(axis=1) * weights)

    def _lined_up(self, grid: Grid) -> list[Pixels]:
        *earlier, last = self._unwarped
        fixed = last.read(grid)
        shifts = [Site(reader.read(grid), fixed).peak[0].round() for reader in earlier]
        return [*(reader.read(grid.shifted(*shift)) for reader, shift in zip(earlier, shifts, strict=True)), fixed]


def _unclipped(scene: Scene) -> Normalisation:
    """The scene's overall tone without its clipping to bytes, which would hide how bright a bright sheet is."""
    bands = len(scene.bands)
    return replace(scene.tone or Normalisation([1.0] * bands, [0.0] * bands), display=False)


def _levels(dates: list[Pixels], ground: NDArray[np.bool_]) -> list[Levels]:
    ground = ground | ~ground[::3, ::3].any()  # levels come from every third pixel
    return [measure_levels([Pixels(date.values, ground)]) for date in dates]


def _unchanged(dates: list[Pixels]) -> NDArray[np.bool_]:
    """The blocks that kept their edges, and belong to the same sheets as the middle."""
    *earlier, last = (find_edges(date, 2) for date in dates)
    blocks = np.min([agreement(edges, last, (BLOCKS, BLOCKS)) for edges in earlier], axis=0) > UNCHANGED
    light = np.log([block_means(date.values.mean(axis=0).clip(1), (BLOCKS, BLOCKS)) for date in dates])
    exposures = light - light[-1]
    blocks &= np.abs(exposures - exposures[:, BLOCKS // 2, BLOCKS // 2, None, None]).max(axis=0) < np.log(SAME_SHEET)
    rows, columns = (np.arange(side) * BLOCKS // side for side in dates[0].valid.shape)
    return np.asarray(blocks[rows[:, None], columns])
