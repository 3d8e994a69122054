"""Many outlines as one array, walked in steps of a pixel, so that NumPy can work on all of them at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

Points = NDArray[np.complex128]
"""x + iy."""
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Cycles:
    """Which ring each item belongs to, where the items of a ring lie together and in order."""

    owners: Indices

    @cached_property
    def sizes(self) -> Indices:
        return np.diff(self.starts, append=len(self.owners))

    @cached_property
    def starts(self) -> Indices:
        return self.owners.searchsorted(np.arange(self.owners[-1] + 1))

    def ahead(self, count: int) -> Indices:
        """For each item, the one that is `count` further round its ring."""
        indices = np.arange(count, len(self.owners) + count)
        starts, sizes = self.starts[:, None], self.sizes[:, None]
        wrapping = (np.arange(-count, 0) if count > 0 else np.arange(-count)) % sizes
        indices[starts + wrapping] = starts + (wrapping + count) % sizes
        return indices

    def total(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """The sum over each ring."""
        return np.add.reduceat(values, self.starts, dtype=np.float64)


@dataclass(frozen=True)
class Rings(Cycles):
    """Closed walks, each with its inside on the left."""

    points: Points

    @classmethod
    def around(cls, outlines: NDArray[Any]) -> "Rings":
        """The middle of each pixel's edge along rings that follow the edges of pixels."""
        outlines = np.where(shapely.is_ccw(outlines), outlines, shapely.reverse(outlines))
        coordinates, owners = shapely.get_coordinates(outlines, return_index=True)
        corners, within = coordinates.view(np.complex128)[:, 0], owners[1:] == owners[:-1]
        edges = np.diff(corners)[within]
        lengths = abs(edges.real + edges.imag).astype(np.intp)
        steps, earlier = np.sign(edges.view(np.float64)).view(np.complex128), lengths.cumsum() - lengths
        points = np.repeat(steps, lengths)
        points *= np.arange(len(points))
        points += np.repeat(corners[:-1][within] + steps * (0.5 - earlier), lengths)
        return cls(np.repeat(owners[1:][within], lengths), points)

    @classmethod
    def of(cls, walks: list[Points]) -> "Rings":
        return cls(np.repeat(np.arange(len(walks)), [len(walk) for walk in walks]), np.concatenate(walks))

    def walk(self, ring: int) -> Points:
        return self.points[self.starts[ring] : self.starts[ring] + self.sizes[ring]]

    def polygons(self, chosen: NDArray[np.bool_]) -> NDArray[Any]:
        """One for each of the chosen rings."""
        if not chosen.any():
            return np.array([], object)
        kept = chosen[self.owners]
        sizes = self.sizes[chosen]
        points, ends = self.points[kept], sizes.cumsum()
        closed = np.insert(points, ends, points[ends - sizes]).view(np.float64).reshape(-1, 2)
        offsets = np.append(0, (sizes + 1).cumsum()), np.arange(len(sizes) + 1)
        return np.asarray(shapely.from_ragged_array(shapely.GeometryType.POLYGON, closed, offsets))
