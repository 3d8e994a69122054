"""Bringing polygons of any CRS onto a run's map, and measuring them on the ground."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS

from ...errors import TerraDeltaError
from ...i18n import tr
from ..geo.grid import WGS84, Grid
from ..geo.shapes import transformer
from ..geo.wrapping import is_on_earth, period, turns
from ..tables.reading import LayerReader, polygonal
from ..tables.table import inner_points

LONGEST_EDGE = 1000
"""Metres. A straight edge of this length bends by about 2 cm from one CRS to another."""
MOST_CUTS = 10_000
METRES_PER_RADIAN = 6.37e6


def layer_crs(layer: LayerReader, grid: Grid, notes: list[str]) -> CRS | None:
    """The layer's own; but where it has none, or one that its coordinates belie, the one that puts it on the run."""
    west, south, east, north = layer.bounds
    are_degrees = not (max(abs(west), abs(east)) > 400 or max(abs(south), abs(north)) > 100)
    if is_on_earth(grid.crs) and layer.crs and (layer.crs.is_projected or (layer.crs.is_geographic and are_degrees)):
        return layer.crs
    if not np.isfinite(layer.bounds).all():
        return grid.crs
    for crs in (grid.crs, WGS84) if is_on_earth(grid.crs) else (grid.crs,):
        if surroundings(grid, crs).intersects(shapely.box(*layer.bounds)):
            if is_on_earth(crs):
                notes.append(tr("{name} has no usable CRS, and was taken to be in {crs}.", name=layer.name, crs=crs))
            return crs
    if not is_on_earth(grid.crs):
        raise TerraDeltaError(
            "The run's imagery has no place on Earth, and {name} does not lie on it.", name=layer.name
        )
    raise TerraDeltaError("{name} has no CRS that fits its coordinates; save it with the right one.", name=layer.name)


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
    near = surroundings(grid, crs)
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
    (longitude,), (latitude,) = inner_points(np.array([grid.footprint]), grid.crs)
    equal_area = CRS.from_dict(proj="laea", lon_0=longitude, lat_0=latitude, datum="WGS84")
    with np.errstate(invalid="ignore"):  # for a shape that leaves its own CRS
        return np.asarray(shapely.area(_reprojected(shapes, crs, equal_area)))


def _reprojected(shapes: NDArray[Any], source: CRS, target: CRS) -> NDArray[Any]:
    metres = source.units_factor[1] * (METRES_PER_RADIAN if source.is_geographic else 1)
    lengths, dense = shapely.length(shapes), shapes.copy()
    long = lengths * metres > LONGEST_EDGE
    dense[long] = shapely.segmentize(shapes[long], np.maximum(LONGEST_EDGE / metres, lengths[long] / MOST_CUTS))
    return shapely.transform(dense, transformer(source, target).transform, interleaved=False)
