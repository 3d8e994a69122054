"""One georeferenced image and a layer of building footprints, as sheets."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from rasterio.windows import Window

from ....errors import TerraDeltaError
from ....models.card import Card
from ...blocks.frame import box_of
from ...detectors.needs import named_bands
from ...job import Image
from ...planning.overlap import working_grid
from ...review.reference import Shapes, blocks
from ...scenes.discovery import discover_scenes
from ...scenes.radiometry import measure_levels, normalise, typical_levels
from ...scenes.reader import OpenFiles, SceneReader
from ...tables.areas import read_area
from ..recipe import seeded
from .regions import PIXEL_SIZE, Region, Sheet

SHEET = 512
MOST_SHEETS = 500
"""About 30 km², and 0.5 GB of memory."""
SHEETS_FOR_LEVELS = 16
COARSEST = 2.2
"""Metres."""
SURROUNDINGS = (16, 200)
"""Pixels beyond the outermost footprints that are believed to be mapped: the more only if open ground is lacking."""


def read_layer(image: Path, footprints: Path, card: Card) -> Region:
    """Only the ground among the footprints is used: a layer often maps less than the image shows."""
    with OpenFiles() as files:
        (scene,) = discover_scenes([Image(str(image))], files)
        reader = SceneReader(replace(scene, bands=named_bands(card, scene)), files)
        if (metres := reader.grid.pixel_size()) is None:
            raise TerraDeltaError(f"{image} has no coordinates; georeference it first.")
        if metres > COARSEST:
            raise TerraDeltaError(f"{image} has pixels of {metres:.3g} m; give imagery of 2 m or finer.")
        grid = working_grid([reader.grid], reader.grid.footprint, PIXEL_SIZE)
        buildings = Shapes.of_area(read_area(str(footprints)), grid)
        if not len(buildings.polygons):
            raise TerraDeltaError(f"No polygon of {footprints} lies on {image}; check the layer and its CRS.")
        hull = shapely.convex_hull(shapely.multipolygons(buildings.polygons))
        windows = [window for window in blocks(grid, SHEET) if len(buildings.near(box_of(window)))]
        windows = seeded(0).sample(windows, min(len(windows), MOST_SHEETS))
        read = {window: pixels for window in windows if (pixels := reader.read(grid.crop(window))).valid.any()}
    if not read:
        raise TerraDeltaError(f"{image} has no data where {footprints} has buildings; check both.")

    stretch = measure_levels(list(read.values())[:SHEETS_FOR_LEVELS]).onto(typical_levels(len(card.bands)))

    def sheet(window: Window, mapped: Shapes) -> Sheet:
        pixels = read[window]
        values = pixels.values if pixels.values.dtype == np.uint8 else normalise(pixels.values, stretch)
        known = pixels.valid & mapped.rasterize(window)
        return Sheet.labelled(np.ascontiguousarray(values.transpose(1, 2, 0)), buildings.rasterize(window), known)

    for margin in SURROUNDINGS:
        if (region := Region([sheet(window, Shapes([hull.buffer(margin)])) for window in read])).open_weight:
            break
    return region
