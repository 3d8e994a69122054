"""Polygons across coordinate systems."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj import Transformer
from pyproj.exceptions import ProjError
from rasterio.crs import CRS
from rasterio.errors import CRSError
from rasterio.features import geometry_mask
from shapely import Geometry

from ...errors import TerraDeltaError
from ..job import Area, Place
from .wrapping import gather, intersect, period, turns, unwrap

MOST_HOLES = 2000
"""GDAL draws a polygon in time by the square of its holes, so any more are drawn apart."""
SHORT_WAY = 340 / 360
"""An area's side that spans this much of the world, as from 179° to -179°, is taken the short way round."""
_POLYGONS = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)


def parse_crs(text: str) -> CRS:
    try:
        return CRS.from_user_input(text)
    except (CRSError, ValueError) as error:
        raise TerraDeltaError(
            "{text} is not a coordinate system; give one such as EPSG:32614.", text=text[:60]
        ) from error


def crs_text(crs: CRS | None) -> str | None:
    """The CRS's code if that says all, or else its WKT."""
    if not crs:
        return None
    return str(crs.to_string() if parse_crs(crs.to_string()) == crs else crs.to_wkt())


def as_area(shape: Geometry, crs: CRS | None) -> Area:
    return Area(shapely.to_wkt(shape, rounding_precision=-1), crs_text(crs))


@lru_cache(maxsize=64)
def transformer(source: CRS, target: CRS) -> Transformer:
    try:
        return Transformer.from_crs(source.to_wkt(), target.to_wkt(), always_xy=True)
    except ProjError as error:
        raise TerraDeltaError("The inputs' coordinate systems cannot be related; check the CRS of each.") from error


def apply_affine(shapes: Geometry, transform: Affine) -> Geometry:
    """Transform one geometry, or an array of them."""
    return shapely.transform(shapes, lambda x, y: transform @ (x, y), interleaved=False)


def reproject(shape: Geometry, source: CRS | None, target: CRS | None) -> Geometry:
    """The polygons in another CRS, with their edges bent to follow; empty if they lie outside its domain.

    Across 180°, they stay in one piece and run on beyond it.
    """
    if source is None or target is None or source == target or shape.is_empty:
        return shape
    west, south, east, north = shape.bounds
    dense = shapely.segmentize(shape, max(east - west, north - south) / 64)
    moved = shapely.transform(dense, transformer(source, target).transform, interleaved=False)
    if not np.isfinite(moved.bounds).all():
        return shapely.Polygon()
    return gather(repair(_unwrapped(moved, target, 0.5)), target)


def _unwrapped(shape: Geometry, crs: CRS | None, jump: float) -> Geometry:
    around = period(crs)
    if not around or shape.is_empty or shape.bounds[2] - shape.bounds[0] <= jump * around:
        return shape
    pole = around / 4 if crs and crs.is_geographic else around  # Mercator's lies beyond any map
    return shapely.GeometryCollection([unwrap(polygon, around, pole, jump) for polygon in _polygons_in(shape)])


def point_on(place: Place, crs: CRS | None, near: float) -> tuple[float, float]:
    """On a map that repeats, the point nearest the easting `near`."""
    x, y = place.x, place.y
    if place.crs and crs:
        x, y = transformer(parse_crs(place.crs), crs).transform(x, y)
    return x + float(turns(x, near, crs)), y


def repair(shape: Geometry) -> Geometry:
    """The ground that the polygons in `shape` cover, whatever is wrong with their rings."""
    shape = shapely.force_2d(shape)
    if shapely.get_type_id(shape) in _POLYGONS and shape.is_valid:  # a union of thousands of parcels takes seconds
        return shape
    polygons = shapely.make_valid(_polygons_in(shape), method="structure", keep_collapsed=False)
    return shapely.disjoint_subset_union_all(polygons)


def enclosed(shapes: NDArray[Any]) -> NDArray[Any]:
    """With each closed path, which drawings have for an outline, as the ground inside it."""
    inside = shapely.build_area(np.where(shapely.get_dimensions(shapes) == 1, shapes, np.array(None)))
    return np.where(shapely.area(inside) > 0, inside, shapes)


def polygonal(shapes: NDArray[Any]) -> NDArray[Any]:
    """The ground that each shape covers, as a valid polygon or several."""
    shapes = shapely.force_2d(shapes)
    for index in np.flatnonzero(~np.isin(shapely.get_type_id(shapes), _POLYGONS) | ~shapely.is_valid(shapes)):
        ground = repair(shapes[index])
        shapes[index] = ground if ground.area else shapely.Polygon()
    return shapes


def _polygons_in(shape: Geometry) -> NDArray[Any]:
    """However deeply collections are nested."""
    parts = shapely.get_parts(shape)
    while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
        parts = shapely.get_parts(parts)
    return np.asarray(parts[(shapely.get_dimensions(parts) == 2) & ~shapely.is_empty(parts)])


def rasterize(
    shapes: Any, grid_shape: tuple[int, int], transform: Affine, all_touched: bool = False
) -> NDArray[np.bool_]:
    """The pixels under the polygons in one geometry or an array of them.

    rasterio would ask each for its vertices one at a time, which takes far longer than drawing them.
    """
    parts = shapely.get_parts(shapely.get_parts(shapes))
    polygons = parts[shapely.area(parts) > 0]
    riddled = shapely.get_num_interior_rings(polygons) > MOST_HOLES
    drawn = _draw(polygons[~riddled], grid_shape, transform, all_touched)
    for rings in map(shapely.get_rings, polygons[riddled]):
        shell, holes = (_draw(shapely.polygons(own), grid_shape, transform, False) for own in np.split(rings, [1]))
        drawn |= shell & ~holes
        if all_touched:
            drawn |= _draw(shapely.polygons(rings), grid_shape, transform, True, "MultiLineString")
    return drawn


def _draw(
    polygons: NDArray[Any], grid_shape: tuple[int, int], transform: Affine, all_touched: bool, kind: str = "Polygon"
) -> NDArray[np.bool_]:
    """As the `kind` "MultiLineString", only their rings."""
    if not len(polygons):
        return np.zeros(grid_shape, bool)
    _, points, (ring_starts, polygon_starts) = shapely.to_ragged_array(polygons, include_z=False)
    vertices = points.tolist()
    rings = [vertices[start:stop] for start, stop in pairwise(ring_starts.tolist())]
    outlines = [{"type": kind, "coordinates": rings[start:stop]} for start, stop in pairwise(polygon_starts)]
    return np.asarray(geometry_mask(outlines, grid_shape, transform, all_touched, invert=True))


def short_way(shape: Geometry, crs: CRS | None) -> Geometry:
    """With any side that leaps from one end of the map to the other led across 180° instead."""
    west, south, east, north = shape.bounds
    may_mean_world = max(east - west, 12 * (north - south)) >= period(crs)
    return shape if may_mean_world else _unwrapped(shape, crs, SHORT_WAY)


def clip_area(area: Area, limit: Geometry, crs: CRS | None) -> Geometry:
    """The part of an area inside `limit`, in `crs`."""
    shape, area_crs = _parsed(area, crs)
    # Cut first where the area lives: a continent has no meaningful outline in a UTM zone.
    surroundings = reproject(limit.envelope.buffer(limit.envelope.length / 40, quad_segs=1), crs, area_crs)
    if not surroundings.is_empty:
        shape = repair(intersect(shape, surroundings.envelope, area_crs))
    return repair(intersect(reproject(shape, area_crs, crs), limit, crs))


def share_of(area: Area | None, part: Geometry, crs: CRS | None) -> float:
    """How much of an area a part of it is, which is given in `crs`. Without an area, the part is all."""
    if area is None:
        return 1.0
    shape, area_crs = _parsed(area, crs)
    return min(round(float(reproject(part, crs, area_crs).area / shape.area), 4), 1.0)


def _parsed(area: Area, crs: CRS | None) -> tuple[Geometry, CRS | None]:
    """An area's ground, and its CRS, which is `crs` unless it has its own."""
    shape = shapely.from_wkt(area.wkt, on_invalid="fix")
    if shape is None or not np.isfinite(shapely.get_coordinates(shape)).all():
        raise TerraDeltaError("The area has unusable coordinates; draw it again.")
    own = parse_crs(area.crs) if area.crs else crs
    return repair(short_way(shape, own)), own
