"""The ground that every scene shows, and the working grid laid over it."""

import math
from dataclasses import replace
from functools import partial, reduce

import shapely
from affine import Affine
from rasterio.crs import CRS

from ...errors import TerraDeltaError
from ..geo.grid import WGS84, Grid
from ..geo.shapes import clip_area, reproject
from ..geo.wrapping import gather, intersect, nearest_turn
from ..job import Area
from ..scenes.reader import SceneReader
from ..scenes.sampling import NothingObservedError

NEAR = 1.25
"""The ratio within which a pixel counts as square, and as the model's own size."""
WIDEST_SCENE = 1_000_000
"""Metres. Imagery wider than this has no single scale or light, so only the area's surroundings are considered."""


def find_overlap(readers: list[SceneReader], area: Area | None) -> shapely.Geometry:
    """The ground under all the scenes, in the last one's CRS."""
    *earlier, last = readers
    crs = last.grid.crs
    overlap = reduce(partial(intersect, crs=crs), [_overlap_of(reader, last) for reader in earlier or [last]])
    if overlap.area < abs(last.grid.transform.determinant):
        raise TerraDeltaError("No ground lies under all of the dates; leave some out.")
    if area and min(_ground_area(reader.grid) for reader in readers) > WIDEST_SCENE**2:
        margin = 4096 * math.sqrt(abs(last.grid.transform.determinant))
        around = gather(area_on(area, overlap, crs), crs).envelope.buffer(margin, join_style="mitre")
        overlap = intersect(overlap, around, crs)
    return overlap


def _overlap_of(before: SceneReader, after: SceneReader) -> shapely.Geometry:
    first, second = before.grid, after.grid
    if (first.crs is None) != (second.crs is None):
        plain = after if first.crs else before
        raise TerraDeltaError(
            "{name} has no coordinates and the other date has; georeference it first.", name=plain.scene.name
        )
    if first.crs is None and first.shape != second.shape:
        one, other = (f"{grid.width} x {grid.height}" for grid in (first, second))
        raise TerraDeltaError(
            "Pictures without coordinates must be the same size, but these are {one} and {other}; crop or "
            "georeference them.",
            one=one,
            other=other,
        )
    # The smaller footprint is sure to make sense in the larger one's CRS, but not the other way round.
    small, large = sorted((first, second), key=_ground_area)
    shared = intersect(large.footprint, reproject(small.footprint, small.crs, large.crs), large.crs)
    overlap = (
        intersect(second.footprint, reproject(shared, large.crs, second.crs), second.crs) if shared.area else shared
    )
    if overlap.area < abs(second.transform.determinant):
        raise NothingObservedError(
            "{before} and {after} do not overlap; check the layers and their CRS.",
            before=before.scene.name,
            after=after.scene.name,
        )
    return nearest_turn(overlap, second.middle[0], second.crs)


def area_on(area: Area | None, overlap: shapely.Geometry, crs: CRS | None) -> shapely.Geometry:
    """The part of the overlap to work on."""
    shape = clip_area(area, overlap, crs) if area else overlap
    if not shape.area:
        raise NothingObservedError(
            "The area lies outside the ground that the layers show; choose an area on the imagery, or check its CRS."
        )
    return shape


def local_grids(readers: list[SceneReader], overlap: shapely.Geometry) -> list[Grid]:
    """Each scene's own pixels over the overlap, the last scene's first."""
    crs, grids = readers[-1].grid.crs, [reader.grid for reader in reversed(readers)]
    return [grid.covering(nearest_turn(reproject(overlap, crs, grid.crs), grid.middle[0], grid.crs)) for grid in grids]


def working_grid(own: list[Grid], overlap: shapely.Geometry, pixel_size: float | None) -> Grid:
    """A date's own grid if its pixels suit the model, or else a square one at the model's pixel size.

    A model with no pixel size works at the coarser date's. The area plays no part, so a place is
    cut into the same tiles whichever area is drawn around it.
    """
    later = own[0]
    if later.crs is None:
        return later
    wanted = pixel_size or max(math.sqrt(grid.pixel_area()) for grid in own)
    for grid in own:
        across, down = grid.pixel_sides()
        upright = grid.transform.b == grid.transform.d == 0
        if upright and _near(across, down) and _near(math.sqrt(across * down), wanted):
            west, _, _, north = grid.footprint.bounds
            transform = Affine(abs(grid.transform.a), 0, west, 0, -abs(grid.transform.e), north)
            return replace(grid, transform=transform)

    crs = later.crs
    if crs.is_geographic or not _near(*_unit_sides(overlap, crs), 1.05):
        crs = _utm(reproject(overlap, later.crs, WGS84).representative_point())
    overlap = reproject(overlap, later.crs, crs)
    step = wanted / math.sqrt(math.prod(_unit_sides(overlap, crs)))
    step = wanted if _near(step, wanted, 1.01) else step
    west, _, _, north = overlap.bounds
    return Grid(crs, Affine(step, 0, west, 0, -step, north), 1, 1).covering(overlap)


def _near(first: float, second: float, ratio: float = NEAR) -> bool:
    return 1 / ratio <= first / second <= ratio


def _ground_area(grid: Grid) -> float:
    return grid.pixel_area() * grid.width * grid.height


def _unit_sides(place: shapely.Geometry, crs: CRS) -> tuple[float, float]:
    """Metres on the ground for one map unit east, and one north."""
    return Grid(crs, Affine.translation(place.centroid.x, place.centroid.y), 1, 1).pixel_sides()


def _utm(place: shapely.Point) -> CRS:
    """The UTM zone, or near a pole the stereographic map that goes with them."""
    if not -80 <= place.y <= 84:
        return CRS.from_epsg(5041 if place.y > 0 else 5042)
    zone = int((place.x + 180) // 6) % 60 + 1
    return CRS.from_epsg((32600 if place.y >= 0 else 32700) + zone)
