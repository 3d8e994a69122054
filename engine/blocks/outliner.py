"""Giving whole changes their last outlines."""

import shapely

from ..geo.grid import Grid
from ..kinds import BUILDINGS
from ..plan import Plan
from .footprints import add_footprints
from .tracing import Change

LOT = 200
"""Changes that are outlined together. About this many fit the processor's cache."""


class Outliner:
    """Joins the pieces of each change in a lot, and squares its buildings. It needs no file and no other change."""

    def __init__(self, plan: Plan, grid: Grid) -> None:
        self.squared = () if plan.job.pixel_outlines else BUILDINGS
        self._limit = shapely.box(0, 0, grid.width, grid.height)
        across, down = Grid.planned(plan.grid).pixel_sides()
        self._aspect = round(across / down, 2)

    def __call__(self, changes: list[Change]) -> list[Change]:
        for change in changes:
            change.outline()
        if patches := [change for change in changes if change.kind in self.squared]:
            add_footprints(patches, self._limit, self._aspect)
        return changes

    def has_finished(self, change: Change) -> bool:
        return bool(change.footprints) if change.kind in self.squared else len(change.pieces) == 1
