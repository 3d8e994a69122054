"""Bringing polygons of any CRS onto a run's map, and measuring them on the ground."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS

from .grid import WGS84, Grid
from .shapes import polygonal, repair, short_way, transformer
from .wrapping import is_on_earth, period, turns

LONGEST_EDGE = 1000
"""Metres. A straight edge of this length bends by about 2 cm from one CRS to another."""
MOST_CUTS = 10_000
METRES_PER_RADIAN = 6.37e6


def surroundings(grid: Grid, crs: CRS | None) -> shapely.Geometry:
    """A box round the run in `crs`; in degrees, once for each way of counting longitude."""
    bounds = grid.footprint.buffer(grid.footprint.length / 40).bounds
    west, south, east, north = bounds if crs == grid.crs else transformer(grid.crs, crs).transform_bounds(*bounds)
    if not np.isfinite([west, south, east, north]).all():
        return shapely.Polygon()
    if not (crs and crs.is_geographic):
        return shapely.box(west, south, east, north)
    east += 360 * (east < west)
    return shapely.union_all([shapely.box(west + turn, south, east + turn, north) for turn in (-360, 0, 360)])


def on_grid(shapes: NDArray[Any], crs: CRS | None, grid: Grid) -> NDArray[Any]:
    """What lies near the run of each shape, in the run's CRS. A continent has no outline in a UTM zone."""
    shapes, near = _short_ways(shapes, crs), surroundings(grid, crs)
    shapely.prepare(near)
    cut = np.where(shapely.intersects(near, shapes), shapes, np.array(shapely.Polygon()))
    reaching_out = ~shapely.is_empty(cut) & ~shapely.contains(near, cut)
    cut[reaching_out] = polygonal(shapely.intersection(cut[reaching_out], near))
    placed = cut if crs == grid.crs else _reprojected(cut, crs, grid.crs)
    if 0 < grid.width * abs(grid.transform.a) < period(grid.crs) / 2:  # the run may lie across 180°, or beyond it
        placed = shapely.transform(placed, lambda x, y: (x + turns(x, grid.middle[0], grid.crs), y), interleaved=False)
    return polygonal(placed)


def ground_areas(shapes: NDArray[Any], crs: CRS | None, grid: Grid) -> NDArray[np.float64]:
    """In square metres, or in pixels for plain pictures."""
    if not is_on_earth(crs):
        return np.asarray(shapely.area(shapes) * grid.pixel_area() / abs(grid.transform.determinant))
    longitude, latitude = transformer(grid.crs, WGS84).transform(*grid.middle)
    equal_area = CRS.from_dict(proj="laea", lon_0=longitude, lat_0=latitude, datum="WGS84")
    with np.errstate(invalid="ignore"):  # for a shape that leaves its own CRS
        return np.asarray(shapely.area(_reprojected(_short_ways(shapes, crs), crs, equal_area)))


def _short_ways(shapes: NDArray[Any], crs: CRS | None) -> NDArray[Any]:
    if not period(crs):
        return shapes
    west, _, east, _ = shapely.bounds(shapes).T
    wide, shapes = east - west > period(crs) / 2, shapes.copy()
    shapes[wide] = [repair(short_way(shape, crs)) for shape in shapes[wide]]
    return shapes


def _reprojected(shapes: NDArray[Any], source: CRS, target: CRS) -> NDArray[Any]:
    metres = source.units_factor[1] * (METRES_PER_RADIAN if source.is_geographic else 1)
    lengths, dense = shapely.length(shapes), shapes.copy()
    long = lengths * metres > LONGEST_EDGE
    dense[long] = shapely.segmentize(shapes[long], np.maximum(LONGEST_EDGE / metres, lengths[long] / MOST_CUTS))
    return shapely.transform(dense, transformer(source, target).transform, interleaved=False)
