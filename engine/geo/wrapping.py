"""Maps that repeat eastwards, such as those in degrees and Mercator's, where one place has many coordinates."""

import math
from functools import lru_cache
from typing import Any, TypeGuard

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS as Definition  # noqa: N811
from pyproj import Transformer
from rasterio.crs import CRS
from shapely import Geometry, affinity


def is_on_earth(crs: CRS | None) -> TypeGuard[CRS]:
    """A picture is not, and nor is a site's local grid."""
    return bool(crs and (crs.is_geographic or crs.is_projected))


@lru_cache(maxsize=64)
def period(crs: CRS | None) -> float:
    """Map units once around the world; 0 for a map that does not repeat."""
    if not is_on_earth(crs):
        return 0.0
    if crs.is_geographic:
        return round(2 * math.pi / crs.units_factor[1], 6)
    own = Definition.from_wkt(crs.to_wkt())
    x, y = Transformer.from_crs(own.geodetic_crs, own, always_xy=True).transform([1, 2, 2, 60], [0, 0, 60, 0])
    cylindrical = np.isfinite(x).all() and math.isclose(x[1], x[2], abs_tol=1e-3) and abs(y[0] - y[3]) < 1e-3
    return abs(x[1] - x[0]) * 360 if cylindrical else 0.0


def turns(x: Any, middle: float, crs: CRS | None) -> Any:
    """What to add to eastings to bring them nearest `middle`."""
    around = period(crs)
    return np.round((middle - x) / around) * around if around else np.zeros_like(x)


def nearest_turn(shape: Geometry, middle: float, crs: CRS | None) -> Geometry:
    """The shape where it lies nearest the easting `middle`."""
    if shape.is_empty:
        return shape
    return affinity.translate(shape, float(turns((shape.bounds[0] + shape.bounds[2]) / 2, middle, crs)))


def intersect(shape: Geometry, limit: Geometry, crs: CRS | None) -> Geometry:
    """The ground that they share, in the coordinates that `limit` has for it."""
    around = period(crs)
    if not around or shape.is_empty or limit.is_empty:
        return _clipped(shape, limit)
    first, last = (limit.bounds[0] - shape.bounds[2]) / around, (limit.bounds[2] - shape.bounds[0]) / around
    copies = [affinity.translate(shape, turn * around) for turn in range(math.ceil(first), math.floor(last) + 1)]
    parts = [_clipped(copy, limit) for copy in copies]
    return parts[0] if len(parts) == 1 else shapely.union_all(parts)


def _clipped(shape: Geometry, limit: Geometry) -> Geometry:
    return shape if limit.covers(shape.envelope) else shape & limit


def gather(shape: Geometry, crs: CRS | None) -> Geometry:
    """The shape with its parts side by side, if the map's edge divides them."""
    around = period(crs)
    if not around or shape.is_empty or _width(shape) < around / 2:
        return shape
    east = shape.bounds[2]
    gathered = shapely.union_all([nearest_turn(part, east, crs) for part in shapely.get_parts(shape)])
    return gathered if _width(gathered) < around / 2 else shape


def unwrap(polygon: shapely.Polygon, around: float, pole: float, jump: float = 0.5) -> Geometry:
    """A polygon whose rings run on across the map's edge, where they leapt back by `jump` of the world or more.

    A ring that goes right round the world is closed along the northing `pole`, or its negative in the south.
    """

    def ground(ring: Geometry) -> Geometry:
        x, y = shapely.get_coordinates(ring).T
        leaps = np.where(np.abs(np.diff(x)) > jump * around, -np.round(np.diff(x) / around), 0)
        x = x + np.concatenate([[0], np.cumsum(leaps)]) * around
        points: NDArray[Any] = np.column_stack([x, y])
        if leaps.sum():
            points = np.vstack(
                [points, [[x[-1], math.copysign(pole, y.mean())], [x[0], math.copysign(pole, y.mean())]]]
            )
        return shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)

    shell = ground(polygon.exterior)
    for hole in map(ground, polygon.interiors):
        for turn in (-1, 0, 1):
            shell -= affinity.translate(hole, turn * around)
    return shell


def _width(shape: Geometry) -> float:
    return float(shape.bounds[2] - shape.bounds[0])
