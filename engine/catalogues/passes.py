"""The items of one pass over the area, as one scene; and how much of the area it shows clearly."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS

from ...errors import TerraDeltaError
from ..geo.grid import WGS84, Grid
from ..geo.shapes import clip_area, rasterize, reproject
from ..geo.wrapping import gather, intersect
from ..job import Area
from ..scenes.masks import SCHEMES
from .access import Access
from .items import Item
from .mosaic import can_fill
from .reading import AssetReader

GLANCE = 128
"""Pixels along the longer side of the grid on which scenes are judged and pictured."""
WIDEST = 1_000_000
"""Metres across the area."""
USUAL_CLOUD = 0.3
"""What a scene is taken to have if nothing says, so that one that is known to be clear comes first."""
WORLD = shapely.box(-180, -90, 180, 90)
Where = NDArray[np.bool_]


@dataclass(frozen=True)
class Place:
    """The area, in longitude and latitude and on a small grid."""

    shape: shapely.Geometry
    grid: Grid
    inside: Where

    @classmethod
    def of(cls, area: Area) -> Self:
        if not area.crs:
            raise TerraDeltaError("The area has no CRS, so it cannot be found on the Earth; give it one.")
        shape = gather(clip_area(area, WORLD, WGS84), WGS84)
        if not shape.area > 0:
            raise TerraDeltaError("The area holds no ground on the Earth; check it and its CRS.")
        west, south, east, north = shape.bounds
        place = cls._around(shape) if max(east - west, north - south) < 90 else None
        if not place or GLANCE * place.grid.transform.a > WIDEST:
            raise TerraDeltaError("The area is over {most:,} km across; choose a smaller one.", most=WIDEST // 1000)
        return place

    @classmethod
    def _around(cls, shape: shapely.Geometry) -> Self:
        middle = shape.envelope.centroid
        crs = CRS.from_dict(proj="laea", lon_0=middle.x, lat_0=middle.y, datum="WGS84")
        local = reproject(shape, WGS84, crs)
        west, south, east, north = local.bounds
        step = max(east - west, north - south) / GLANCE
        size = (math.ceil(round(side / step, 3)) or 1 for side in (east - west, north - south))
        grid = Grid(crs, Affine(step, 0, west, 0, -step, north), *size)
        return cls(shape, grid, rasterize(local, grid.shape, grid.transform, all_touched=True))

    def under(self, item: Item) -> Where:
        near = intersect(item.footprint, self.shape.envelope.buffer(0.01), WGS84)
        return rasterize(reproject(near, WGS84, self.grid.crs), self.grid.shape, self.grid.transform)


@dataclass(frozen=True, eq=False)
class Pass:
    """Its arrays have a value for each pixel inside the area."""

    items: list[Item]
    """The one that shows most of the area first."""
    covered: Where
    cloud: Where | None = None
    """With shadows. None if no mask was read."""
    snow: float = 0.0
    readable: bool = True
    """False if its mask was out of reach."""

    @property
    def lead(self) -> Item:
        return self.items[0]

    @property
    def time(self) -> datetime:
        return self.lead.time

    @cached_property
    def cloud_share(self) -> float | None:
        """Of the part of the area that it covers; without a mask, what the catalogue says of the whole scene."""
        if self.cloud is not None:
            return float(self.cloud[self.covered].mean())
        stated = self.lead.properties.get("eo:cloud_cover")
        return stated / 100 if isinstance(stated, int | float) and stated >= 0 else None

    @property
    def clear(self) -> Where:
        return self.covered if self.cloud is None else self.covered & ~self.cloud

    @cached_property
    def unseen(self) -> float:
        """The share of the area that it misses, or shows under cloud or snow."""
        unknown = 0 if self.lead.radar else USUAL_CLOUD
        cloud = unknown if self.cloud_share is None else self.cloud_share
        return 1 - float(self.covered.mean()) * (1 - cloud) + self.snow


def group_passes(items: list[Item], place: Place) -> list[Pass]:
    """Oldest first. An item that adds no ground is left out, such as the earlier processing of a scene."""
    solar = timedelta(hours=place.shape.centroid.x / 15)  # near 180°, a pass runs over midnight in Greenwich
    groups = defaultdict(list)
    for item in sorted(items, key=lambda item: (str(item.properties.get("updated", "")), item.id), reverse=True):
        groups[(item.time + solar).date(), item.platform, item.orbit].append(item)
    passes = []
    for group in groups.values():
        grounds = {item: place.under(item)[place.inside] for item in group}
        covered, joined = np.zeros(place.inside.sum(), bool), list[Item]()
        for item in sorted(group, key=lambda item: -grounds[item].sum()):
            if (grounds[item] & ~covered).any() and (not joined or can_fill(joined[0], item)):
                covered |= grounds[item]
                joined.append(item)
        passes += [Pass(joined, covered)] if joined else []
    return sorted(passes, key=lambda own: own.time)


def with_cloud(scene: Pass, place: Place, access: Access) -> Pass:
    """From its own masks, over the area itself."""
    clear, snow = np.zeros_like(scene.covered), np.zeros_like(scene.covered)
    for item in scene.items:
        if not item.mask:
            return scene
        with AssetReader(item, item.mask, access) as reader:
            codes = reader.read(place.grid)
        scheme = SCHEMES[item.mask.bands[0].name]
        clear |= (place.under(item) & ~scheme.hides(codes.values))[place.inside]
        snow |= scheme.snow(codes.values)[place.inside] if scheme.snow else False
    return replace(scene, cloud=scene.covered & ~clear, snow=float((snow & clear).mean()))
