"""One clean outline for each building, from outlines that follow the edges of pixels. All are in pixels."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from .rings import Indices, Rings
from .splitting import split_at_necks
from .squaring import square_outlines
from .tracing import Change

COURTYARD = 150
"""Pixels. A smaller hole is a pinhole, and is filled."""


def add_footprints(changes: list[Change], limit: shapely.Polygon, aspect: float) -> None:
    """Give each change its squared footprints, which depend on no other change."""
    outlines = np.array([change.outline() for change in changes], object)
    footprints, origins = clean_footprints(outlines, limit, aspect)
    for footprint, origin in zip(footprints, origins.tolist(), strict=True):
        changes[origin].footprints.append(footprint)


def as_buildings(changes: list[Change]) -> list[list[Change]]:
    """The buildings in each squared change. Each has the area of its new outline, and its share of the pixels."""
    footprints, kept = without_overlaps(np.array([own for change in changes for own in change.footprints], object))
    origins = np.repeat(np.arange(len(changes)), [len(change.footprints) for change in changes])[kept]
    areas = shapely.area(footprints)
    shares = areas / np.bincount(origins, areas)[origins]
    buildings: list[list[Change]] = [[] for _ in changes]
    for footprint, origin, area, share in zip(
        footprints, origins.tolist(), areas.tolist(), shares.tolist(), strict=True
    ):
        whole = changes[origin]
        pixels = max(round(share * whole.pixels), 1)
        ground, probability = area * whole.area / whole.pixels, whole.probability_sum / whole.pixels
        buildings[origin].append(Change([footprint], pixels, ground, pixels * probability, 0, whole.kind))
    return buildings


def clean_footprints(outlines: NDArray[Any], limit: shapely.Polygon, aspect: float = 1) -> tuple[NDArray[Any], Indices]:
    """Valid polygons within the box `limit`, and which of the outlines each came from."""
    parts, origins = split_at_necks(Rings.around(shapely.get_exterior_ring(outlines)))
    footprints = square_outlines(parts, aspect)
    failed = np.unique(origins[~shapely.is_valid(footprints) | (shapely.area(footprints) < 1)])
    _open_courtyards(footprints, origins, outlines, failed, aspect)

    sound = ~np.isin(origins, failed)  # a sliver has no walls to find, and stays as it was
    footprints, origins = (
        np.concatenate([footprints[sound], outlines[failed]]),
        np.concatenate([origins[sound], failed]),
    )
    bounds = shapely.bounds(footprints)
    beyond = ((bounds[:, :2] < limit.bounds[:2]) | (bounds[:, 2:] > limit.bounds[2:])).any(axis=1)
    footprints[beyond] = shapely.intersection(footprints[beyond], limit)
    polygons, kept = _polygons_in(footprints)
    return polygons, origins[kept]


def _open_courtyards(
    footprints: NDArray[Any], origins: Indices, outlines: NDArray[Any], failed: Indices, aspect: float
) -> None:
    for origin in np.setdiff1d(np.flatnonzero(shapely.get_num_interior_rings(outlines)), failed):
        holes = shapely.get_rings(outlines[origin])[1:]
        if len(holes := holes[shapely.area(shapely.polygons(holes)) >= COURTYARD]):
            squared = square_outlines(Rings.around(holes), aspect)
            courtyards = shapely.union_all(shapely.make_valid(squared, method="structure"))
            footprints[origins == origin] = shapely.difference(footprints[origins == origin], courtyards)


def without_overlaps(footprints: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """Polygons, and which of the footprints each came from. Where squared corners meet, the larger gives way."""
    areas = shapely.area(footprints)
    larger, smaller = shapely.STRtree(footprints).query(footprints)
    is_pair = (areas[larger] > areas[smaller]) | ((areas[larger] == areas[smaller]) & (larger > smaller))
    larger, smaller = larger[is_pair], smaller[is_pair]
    meet = shapely.intersects(footprints[larger], footprints[smaller])
    parted = footprints.copy()
    for index, other in zip(larger[meet], smaller[meet], strict=True):
        parted[index] = shapely.difference(parted[index], footprints[other])
    return _polygons_in(parted)


def _polygons_in(shapes: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    polygons, origins = shapely.get_parts(shapes, return_index=True)
    has_area = shapely.area(polygons) > 0
    return polygons[has_area], origins[has_area]
