"""Grids of pixels, and how large those pixels are on the ground."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj import Geod
from rasterio.crs import CRS
from rasterio.windows import Window

from ..plan import WorkingGrid
from .shapes import apply_affine, crs_text, parse_crs, transformer
from .wrapping import is_on_earth, period, turns

WGS84 = CRS.from_epsg(4326)
PICTURE = Affine.scale(1, -1)
"""Where QGIS draws a picture that has no coordinates."""
SAMPLE_SIDE = 192
_MESH = np.mgrid[0:1:5j, 0:1:5j][::-1]
_ELLIPSOID = Geod(ellps="WGS84")


@dataclass(frozen=True)
class Grid:
    """Pixels laid on a map. A plain picture has no CRS, and its map unit is the pixel."""

    crs: CRS | None
    transform: Affine
    width: int
    height: int

    @classmethod
    def planned(cls, grid: WorkingGrid) -> "Grid":
        return cls(parse_crs(grid.crs) if grid.crs else None, Affine(*grid.transform), grid.width, grid.height)

    def for_plan(self) -> WorkingGrid:
        return WorkingGrid(crs_text(self.crs), list(self.transform[:6]), self.width, self.height, self.pixel_size())

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def middle(self) -> tuple[float, float]:
        x, y = self.transform @ (self.width / 2, self.height / 2)
        return x, y

    @property
    def footprint(self) -> shapely.Polygon:
        return apply_affine(shapely.box(0, 0, self.width, self.height), self.transform)

    def crop(self, window: Window) -> "Grid":
        transform = self.transform @ Affine.translation(window.col_off, window.row_off)
        return Grid(self.crs, transform, int(window.width), int(window.height))

    def coarser(self, scale: int) -> "Grid":
        """A grid over the same ground, with pixels that are `scale` times as wide."""
        return Grid(self.crs, self.transform @ Affine.scale(scale), -(-self.width // scale), -(-self.height // scale))

    def shifted(self, columns: float, rows: float) -> "Grid":
        return replace(self, transform=self.transform @ Affine.translation(columns, rows))

    def covering(self, shape: shapely.Geometry) -> "Grid":
        """The smallest grid of the same pixels that holds `shape`."""
        left, top, right, bottom = np.round(apply_affine(shape, ~self.transform).bounds, 2)
        left, top = math.floor(left), math.floor(top)
        return self.crop(Window(left, top, max(math.ceil(right) - left, 1), max(math.ceil(bottom) - top, 1)))

    def locate(self, other: "Grid") -> NDArray[np.float64]:
        """The columns and rows here (2, 5, 5) of an even mesh of points from corner to corner of `other`."""
        return np.array(~self.transform @ self._coordinates(other, _MESH[0] * other.width, _MESH[1] * other.height))

    def locate_pixels(self, other: "Grid") -> NDArray[np.float64]:
        """The columns and rows here (2, height, width) of each pixel of `other`, across the map's edge too."""
        x, y = self._coordinates(other, *(np.indices(other.shape)[::-1] + 0.5))
        return np.array(~self.transform @ (x + turns(x, self.middle[0], self.crs), y))

    def facing(self, other: "Grid") -> "Grid | None":
        """This grid, moved by whole turns of the world to where `other` lies; None if that is on both sides of it."""
        if not self._period:
            return self
        x, _ = self._coordinates(other, _MESH[0] * other.width, _MESH[1] * other.height)
        if not np.isfinite(x).all():
            return self
        offsets = turns(x, self.middle[0], self.crs)
        if np.ptp(offsets) or (self.crs != other.crs and np.ptp(x) > self._period / 8):
            return None
        return replace(self, transform=Affine.translation(-offsets[0, 0], 0) @ self.transform)

    @cached_property
    def _period(self) -> float:
        return period(self.crs)

    def _coordinates(self, other: "Grid", columns: Any, rows: Any) -> Any:
        """Where pixels of `other` lie on this grid's map."""
        points = other.transform @ (columns, rows)
        is_same = self.crs and other.crs and self.crs.wkt == other.crs.wkt  # far quicker to tell than equality
        return points if is_same or self.crs == other.crs else transformer(other.crs, self.crs).transform(*points)

    def pixel_sides(self) -> tuple[float, float]:
        """Ground width and height of the central pixel, in metres."""
        across, down = np.hypot(*self._ground_steps())
        return float(across), float(down)

    def pixel_area(self) -> float:
        """Ground area of the central pixel, in square metres; 1 for a plain picture."""
        (east_across, east_down), (north_across, north_down) = self._ground_steps()
        return float(abs(east_across * north_down - east_down * north_across))

    def pixel_size(self) -> float | None:
        return math.sqrt(self.pixel_area()) if self.crs else None

    def _ground_steps(self) -> NDArray[np.float64]:
        """Metres east (first row) and north (second) of a step of one column and of one row."""
        x, y = self.transform @ (self.width / 2 + np.array([0, 1, 0]), self.height / 2 + np.array([0, 0, 1]))
        if not is_on_earth(self.crs):
            unit = self.crs.units_factor[1] if self.crs else 1.0
            return np.array([x[1:] - x[0], y[1:] - y[0]]) * unit
        lon, lat = transformer(self.crs, WGS84).transform(x, y)
        azimuth, _, length = _ELLIPSOID.inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])
        return np.array([length * np.sin(np.radians(azimuth)), length * np.cos(np.radians(azimuth))])


def sample_windows(grid: Grid, per_side: int = 4, side: int = SAMPLE_SIDE) -> list[Window]:
    """Patches spread evenly over a grid: enough for statistics, however large it is."""

    def spans(size: int) -> list[tuple[int, int]]:
        count, length = min(per_side, -(-size // side)), min(side, size)
        starts = (round((index + 0.5) * size / count - length / 2) for index in range(count))
        return [(min(max(start, 0), size - length), length) for start in starts]

    return [Window(left, top, width, height) for top, height in spans(grid.height) for left, width in spans(grid.width)]


def is_upright_box(mesh: NDArray[np.float64], left: float, top: float, right: float, bottom: float) -> bool:
    """Whether a mesh from `Grid.locate` spans this box evenly, to a fiftieth of a pixel."""
    even = np.array([left + _MESH[0] * (right - left), top + _MESH[1] * (bottom - top)])
    return bool(left < right and top < bottom and np.abs(mesh - even).max() < 0.02)
