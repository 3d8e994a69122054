"""How much of each zone a run saw, and what land cover it has."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.features import shapes as trace
from rasterio.windows import Window, subdivide

from ...i18n import tr
from ..events import ProgressCallback, with_progress
from ..geo.placing import ground_areas
from ..geo.shapes import polygonal, reproject
from ..geo.vectors import BATCH, read_batches
from ..runs.files import LABEL_POLYGONS
from ..runs.rasters import NOT_OBSERVED, StoredRaster
from ..runs.run import Run
from .zones import Zones

TRACED_SIDE = 128
"""Pixels. Gaps are traced in squares of this side, which keeps their outlines simple."""


def observed_areas(run: Run, zones: Zones, progress: ProgressCallback) -> NDArray[np.float64]:
    """On the ground. What lies outside the run was not observed."""
    on_map = np.zeros(len(zones))
    for ground in _observed_ground(run, zones, progress):
        on_map += zones.overlay.sums(ground, shapely.area(ground))
    seen = on_map > 0
    scales = ground_areas(zones.placed[seen], zones.grid.crs, zones.grid) / shapely.area(zones.placed[seen])
    on_map[seen] *= scales
    return on_map


def class_areas(cover: Run, zones: Zones) -> dict[str, NDArray[np.float64]]:
    """Shared out from the run's own polygons, so that they add up to its totals."""
    areas = {name: np.zeros(len(zones)) for name in cover.classes}
    for rows in read_batches(cover.folder / LABEL_POLYGONS, "labels"):
        shapes = polygonal(rows.shapes)
        if rows.crs and rows.crs != zones.grid.crs:
            shapes = np.array([reproject(shape, rows.crs, zones.grid.crs) for shape in shapes], object)
        sizes = np.nan_to_num(rows.fields[cover.size_field])
        for name, total in areas.items():
            of_class = rows.fields["class"] == name
            total += zones.overlay.sums(shapes[of_class], sizes[of_class])
    return areas


def _observed_ground(run: Run, zones: Zones, progress: ProgressCallback) -> Iterator[NDArray[Any]]:
    pieces: list[shapely.Geometry] = []
    with ExitStack() as files:
        stored = StoredRaster(run.map_file, files)
        for block in with_progress(list(stored.windows()), tr("Measuring the zones"), progress):
            grid = stored.grid.crop(block)
            if not zones.overlay.touches(grid.footprint):
                continue
            observed = stored.read(block) != NOT_OBSERVED
            whole = Window(0, 0, grid.width, grid.height)
            for square in [whole] if observed.all() else subdivide(whole, TRACED_SIDE, TRACED_SIDE):
                part, place = observed[square.toslices()], grid.crop(square)
                if part.all():
                    pieces.append(place.footprint)
                elif part.any():
                    outlines = trace(part.astype(np.uint8), part, transform=place.transform)
                    pieces += [shapely.geometry.shape(outline) for outline, _ in outlines]
            if len(pieces) >= BATCH:
                yield polygonal(np.array(pieces, object))
                pieces = []
    yield polygonal(np.array(pieces, object))
