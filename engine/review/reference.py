"""Polygons laid on a run's pixels."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from ...errors import TerraDeltaError
from ..blocks.frame import box_of, rasterize_in
from ..blocks.tracing import Tracer
from ..geo.grid import Grid
from ..geo.shapes import apply_affine, as_area, clip_area
from ..job import Area
from ..runs.rasters import NOT_OBSERVED, StoredRaster
from ..scenes.collar import is_marker
from ..scenes.pixels import Pixels
from ..scenes.raster import Raster
from .codes import CodeEvidence
from .specks import bridged

BLOCK = 512


class Shapes:
    """Polygons in a grid's pixels, indexed so that any window can be drawn quickly."""

    def __init__(self, polygons: Iterable[shapely.Geometry]) -> None:
        parts = shapely.get_parts(np.array(list(polygons), object))
        self.polygons = parts[shapely.area(parts) > 0]
        self._tree = shapely.STRtree(self.polygons)

    @classmethod
    def on_map(cls, polygons: Iterable[shapely.Geometry], grid: Grid) -> "Shapes":
        return cls(apply_affine(np.array(list(polygons), object), ~grid.transform))

    @classmethod
    def of_area(cls, area: Area, grid: Grid) -> "Shapes":
        return cls.on_map([clip_area(area, grid.footprint, grid.crs)], grid)

    def rasterize(self, window: Window) -> NDArray[np.bool_]:
        return rasterize_in(self.near(box_of(window)), window)

    def near(self, shape: shapely.Geometry) -> NDArray[np.object_]:
        return self.polygons[self._tree.query(shape)]


class Reference:
    """What really changed: polygons, or a raster that is not 0 there. A raster's nodata is not known either way.

    In a raster without any 0, though, nodata stands for unchanged ground.
    """

    def __init__(self, reference: Area | str, grid: Grid) -> None:
        self.unknown, self._source, self._suspects = Shapes([]), reference, list[float]()
        if isinstance(reference, Area):
            self.changed = Shapes.of_area(reference, grid)
            if not len(self.changed.polygons) and not shapely.from_wkt(reference.wkt, on_invalid="fix").is_empty:
                raise TerraDeltaError("The reference lies outside the run; check the layer and its CRS.")
            return
        with open_reference(reference, grid) as raster:
            self.changed, self.unknown, self._suspects = _traced(raster, grid)

    def refuse_doubtful_codes(self, mask: StoredRaster) -> None:
        """Beside other codes, 1 may be unchanged ground and 255 unlabelled; the run's `mask` helps to tell."""
        if not (suspects := [CodeEvidence(code) for code in self._suspects]):
            return
        with closing(Raster(str(self._source), classes=True)) as raster:
            for window in mask.windows():
                pixels, marked = _marks(raster, mask.grid.crop(window)), mask.read(window)
                known = (marked != NOT_OBSERVED) & ~self.unknown.rasterize(window)
                for suspect in suspects:
                    suspect.add(np.where(pixels.valid, pixels.values, 0), marked == 1, known)
        for suspect in suspects:
            suspect.refuse_if_doubtful(str(self._source))


@contextmanager
def open_reference(path: str, grid: Grid) -> Iterator[Raster]:
    with closing(Raster(path, classes=True)) as raster:
        if (raster.grid.crs is None) != (grid.crs is None):
            raise TerraDeltaError(
                "Only one of {reference} and the run has coordinates; georeference the other.", reference=path
            )
        yield raster


def blocks(grid: Grid, side: int = BLOCK) -> list[Window]:
    corners = np.ndindex(math.ceil(grid.height / side), math.ceil(grid.width / side))
    whole = Window(0, 0, grid.width, grid.height)
    return [Window(column * side, row * side, side, side).intersection(whole) for row, column in corners]


def _traced(raster: Raster, grid: Grid) -> tuple[Shapes, Shapes, list[float]]:
    """What changed, what is not known, and the codes that may not mean change."""
    tracers, codes = (Tracer(), Tracer()), set[float]()
    found: tuple[list[shapely.Geometry], ...] = [], []
    for window in blocks(grid):
        pixels = _marks(raster, grid.crop(window))
        values = np.unique(pixels.values[pixels.valid]).tolist()
        codes.update(values[:3], values[-1:])
        gaps = ~pixels.valid & (raster.dataset.nodata != 0)  # a nodata of 0 is unchanged ground, and needs no outline
        marks = (pixels.values != 0) & pixels.valid
        if 0 in codes:  # otherwise nodata may stand for unchanged ground
            marks = bridged(marks, gaps)
        for tracer, patches, mask in zip(tracers, found, (marks, gaps), strict=True):
            patches += [patch.outline() for patch in tracer.add(window, mask, mask.astype(np.float32), 1)]
    changed, blank = (
        Shapes(a + [patch.outline() for patch in b.finish()]) for a, b in zip(found, tracers, strict=True)
    )
    beyond = _beyond(raster, grid)
    whole, outside = grid.width * grid.height, shapely.area(beyond.polygons).sum()
    if codes == {0} and shapely.area(blank.polygons).sum() > outside + 0.005 * whole:
        raise TerraDeltaError(
            "{reference} holds only 0 and nodata; if its changes have the nodata value, clear that value.",
            reference=raster.path,
        )
    suspects = sorted(codes & {1, 255}) if len(codes - {0}) > 1 else []
    if 0 in codes and raster.dataset.nodata != 0:
        return changed, blank, suspects
    marked = shapely.area(changed.polygons).sum()
    if marked > (min(0.5 * whole, 0.98 * (whole - outside)) if len(codes) > 1 else 0.999 * whole):
        raise TerraDeltaError(
            "{reference} marks most of the ground as changed; give unchanged ground the value 0, and not as nodata.",
            reference=raster.path,
        )
    return changed, beyond, suspects  # it is a mask in which only the changes show


def _marks(raster: Raster, grid: Grid) -> Pixels:
    """One plane, which is 0 where nothing is marked. A picture may mark in any colour, and JPEG leaves stray greys."""
    is_picture = raster.dataset.colorinterp[:3] == (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
    pixels = raster.read([1, 2, 3] if is_picture else [1], grid)
    values, valid = pixels.values.max(axis=0), pixels.valid & ~is_marker(pixels.values)
    return Pixels(values * (values > values.max() / 2) if raster.lossy else values, valid)


def _beyond(raster: Raster, grid: Grid) -> Shapes:
    covered = clip_area(as_area(raster.grid.footprint, raster.grid.crs), grid.footprint, grid.crs)
    return Shapes.on_map([grid.footprint - covered], grid)
