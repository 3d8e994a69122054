"""Polygons in pixels, taken apart so that work on one place costs the same however large they are."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

MOST_VERTICES = 1000


@dataclass(frozen=True)
class Pieces:
    """Small shapes whose signed sum is the polygons: an intricate one is its shell's pieces, less its holes'."""

    shapes: NDArray[Any]
    owners: NDArray[np.intp]
    """The polygon that each came from."""
    signs: NDArray[np.int_]
    count: int
    """Of the polygons."""

    @classmethod
    def of(cls, polygons: NDArray[Any]) -> Self:
        intricate = shapely.get_num_coordinates(polygons) > MOST_VERTICES
        rings, ringed = shapely.get_rings(polygons[intricate], return_index=True)
        filled, ring_of = _cut_up(shapely.polygons(rings) if len(rings) else rings)
        signs = np.where(np.diff(ringed, prepend=-1) > 0, 1, -1)[ring_of]
        plain = np.flatnonzero(~intricate)
        return cls(
            np.concatenate([polygons[plain], filled]),
            np.concatenate([plain, np.flatnonzero(intricate)[ringed][ring_of]]),
            np.concatenate([np.ones_like(plain), signs]),
            len(polygons),
        )

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)

    def areas(self) -> NDArray[Any]:
        """Of each polygon."""
        return np.bincount(self.owners, shapely.area(self.shapes) * self.signs, self.count)

    def areas_shared(self, others: "Pieces") -> tuple[NDArray[Any], NDArray[Any]]:
        """The area of each of these polygons that the others cover, and the reverse. Neither may overlap itself."""
        common, theirs = self._within(others)
        return common.areas(), replace(common, owners=theirs, count=others.count).areas()

    def without(self, others: "Pieces") -> "Pieces":
        """The same polygons, less what the others cover."""
        common, _ = self._within(others)
        parts, origins = shapely.get_parts(common.shapes, return_index=True)
        has_area = shapely.area(parts) > 0
        return Pieces(
            np.concatenate([self.shapes, parts[has_area]]),
            np.concatenate([self.owners, common.owners[origins[has_area]]]),
            np.concatenate([self.signs, -common.signs[origins[has_area]]]),
            self.count,
        )

    def _within(self, others: "Pieces") -> tuple["Pieces", NDArray[np.intp]]:
        """What the others cover of these polygons, and which of the others each piece lies in."""
        theirs, ours = self.tree.query(others.shapes, "intersects")
        shapes = shapely.intersection(others.shapes[theirs], self.shapes[ours])
        signs = self.signs[ours] * others.signs[theirs]
        return Pieces(shapes, self.owners[ours], signs, self.count), others.owners[theirs]


def _cut_up(shapes: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Halves shapes until they have few vertices, or are a pixel wide. Returns which each piece came from too."""
    origins, finished = np.arange(len(shapes)), []
    while True:
        bounds = shapely.bounds(shapes)
        sizes = bounds[:, 2:] - bounds[:, :2]
        large = (shapely.get_num_coordinates(shapes) > MOST_VERTICES) & (sizes.max(axis=1) > 1)
        finished.append((shapes[~large], origins[~large]))
        if not large.any():
            pieces, sources = zip(*finished, strict=True)
            return np.concatenate(pieces), np.concatenate(sources)
        first, second, axis = bounds[large], bounds[large], sizes[large].argmax(axis=1)
        each = np.arange(len(axis))
        first[each, axis + 2] = second[each, axis] = first[each, axis] + sizes[large][each, axis] / 2
        halves = shapely.intersection(np.tile(shapes[large], 2), shapely.box(*np.concatenate([first, second]).T))
        parts, half = shapely.get_parts(halves, return_index=True)
        has_area = shapely.area(parts) > 0
        shapes, origins = parts[has_area], np.tile(origins[large], 2)[half][has_area]
