"""The ground that the dates of a series cover. It may differ from one to the next, as where an area spans two tiles."""

from collections import defaultdict
from dataclasses import replace

import shapely
from rasterio.crs import CRS

from ..geo.grid import Grid
from ..geo.shapes import as_area, clip_area, parse_crs, reproject, share_of
from ..geo.wrapping import nearest_turn
from ..plan import Plan, SeriesDate
from ..planning.planner import planned_area

WIDER = 1.01
"""The ratio of areas from which more ground is worth a grid of its own."""
SAME_GROUND = 0.5
"""The share of an image that another must cover to be more than its neighbour."""
FURTHER_GROUND = 0.05
"""The share of an image that must lie beyond the others to be worth showing beside them."""


def grounds_of(dates: list[SeriesDate]) -> list[shapely.Geometry]:
    """All on the map of the date that shows most."""
    clearest = max(dates, key=lambda own: own.shown).ground
    return _on_map(dates, _crs_of(clearest.crs), shapely.from_wkt(clearest.wkt).bounds[0])


def grounds_within(plan: Plan, dates: list[SeriesDate]) -> list[shapely.Geometry]:
    grid = Grid.planned(plan.grid)
    return list(shapely.intersection(_on_map(dates, grid.crs, grid.middle[0]), planned_area(plan, grid).convex_hull))


def is_covered(ground: shapely.Geometry, other: shapely.Geometry) -> bool:
    """By more than a neighbouring tile's overlap."""
    return bool((ground & other).area > SAME_GROUND * ground.area)


def adding_ground(grounds: list[shapely.Geometry]) -> list[int]:
    """The first, and each that reaches beyond those taken before it."""
    taken, covered = [0], grounds[0]
    for index, ground in enumerate(grounds):
        if (ground - covered).area > FURTHER_GROUND * ground.area:
            taken.append(index)
            covered |= ground
    return taken


def widened(plan: Plan, dates: list[SeriesDate]) -> Plan:
    """The plan of two dates, over all the ground that any two days cover."""
    grid, by_day = Grid.planned(plan.grid), defaultdict(list)
    for own, ground in zip(dates, _on_map(dates, grid.crs, grid.middle[0]), strict=True):
        by_day[own.day].append(ground)
    once, twice = shapely.Polygon(), (planned := planned_area(plan, grid))
    for ground in map(shapely.union_all, by_day.values()):
        once, twice = once | ground, twice | (once & ground).buffer(0)
    area = clip_area(plan.job.area, twice, grid.crs) if plan.job.area else twice
    if area.area < WIDER * planned.area:
        return plan
    on_imagery = share_of(plan.job.area, area, grid.crs)
    return replace(plan, grid=grid.covering(area).for_plan(), area=as_area(area, grid.crs), on_imagery=on_imagery)


def _on_map(dates: list[SeriesDate], crs: CRS | None, near: float) -> list[shapely.Geometry]:
    """Empty for a date that shows nothing."""
    return [
        nearest_turn(reproject(shapely.from_wkt(own.ground.wkt), _crs_of(own.ground.crs), crs), near, crs)
        if own.shown
        else shapely.Polygon()
        for own in dates
    ]


def _crs_of(text: str | None) -> CRS | None:
    return parse_crs(text) if text else None
