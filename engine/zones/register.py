"""Checking changes against a register of known building footprints."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ...i18n import tr
from ..geo.grid import Grid
from ..geo.placing import on_grid, surroundings
from ..geo.shapes import transformer
from ..job import LayerFile
from ..kinds import OTHER
from ..tables.reading import LayerReader
from .layer_crs import layer_crs

REGISTERED, UNREGISTERED, STILL_LISTED, NOT_LISTED = "registered", "unregistered", "still_listed", "not_listed"
STANDING, GONE = ("built", "rebuilt", "urban", OTHER), "demolished"
"""The kinds of change that may be a new building, and the kind that was one."""
MOSTLY = 0.5


def register_texts() -> dict[str, str]:
    return {
        UNREGISTERED: tr("Not in the register"),
        REGISTERED: tr("In the register"),
        STILL_LISTED: tr("Demolished, but still listed"),
        NOT_LISTED: tr("Demolished, and not listed"),
    }


class Register:
    def __init__(self, source: LayerFile, grid: Grid, notes: list[str]) -> None:
        layer = LayerReader(source, notes)
        crs = layer_crs(layer, grid, notes)
        shapes, points = layer.shapes_and_points(near=surroundings(grid, crs))
        self.name, footprints = layer.full_name, on_grid(shapes, crs, grid)
        if crs != grid.crs:
            points = shapely.transform(points, transformer(crs, grid.crs).transform, interleaved=False)
        self._points = shapely.STRtree(points)
        self._footprints = shapely.get_parts(footprints[shapely.area(footprints) > 0])
        self._tree = shapely.STRtree(self._footprints)
        if not (len(self._footprints) or len(points)):
            notes.append(
                tr("{name} has no footprint on the run's ground; check that it is the right layer.", name=layer.name)
            )

    def check(self, shapes: NDArray[Any], kinds: NDArray[Any]) -> NDArray[Any]:
        """A new building is registered if footprints cover most of it, so an extension to a listed house is not.

        A demolition is still listed if they do, or if most of any one footprint lies in it. Other kinds get None.
        A building that the register gives as a point lists the change that it lies in.
        """
        standing, gone = np.isin(kinds, STANDING), kinds == GONE
        changes, footprints = self._tree.query(np.where(standing | gone, shapes, np.array(None)), "intersects")
        common = shapely.intersection(shapes[changes], self._footprints[footprints])
        covered = np.bincount(changes, shapely.area(common), len(shapes)).astype(float)
        for change in np.flatnonzero(np.bincount(changes, minlength=len(shapes)) > 1):  # footprints may overlap
            first, last = np.searchsorted(changes, [change, change + 1])
            covered[change] = shapely.union_all(common[first:last]).area
        listed = (covered > 0) & (covered >= MOSTLY * shapely.area(shapes))
        listed[self._points.query(shapes, "intersects")[0]] = True
        holds_footprint = np.zeros(len(shapes), bool)
        holds_footprint[changes[shapely.area(common) >= MOSTLY * shapely.area(self._footprints[footprints])]] = True

        marks = np.full(len(shapes), None, object)
        marks[standing] = np.where(listed, REGISTERED, UNREGISTERED)[standing].tolist()
        marks[gone] = np.where(listed | holds_footprint, STILL_LISTED, NOT_LISTED)[gone].tolist()
        return marks
