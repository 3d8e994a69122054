"""Reading all the dates of a plan together, as its model is shown them."""

import math
from functools import partial

from rasterio.windows import Window

from ..geo.grid import Grid
from .clouds.pictures import without_clouds
from .pixels import Pixels
from .reader import SceneReader


def read_dates(readers: list[SceneReader], grid: Grid) -> list[Pixels]:
    """Thick cloud in a picture is known by the other date, so no one reader can hide it."""
    dates = [reader.read(grid) for reader in readers]
    for index, reader in enumerate(readers):
        if reader.scene.thick_clouds:
            enlargement = math.sqrt(reader.grid.pixel_area() / grid.pixel_area())
            dates[index] = without_clouds(dates[index], dates[1 - index], enlargement, partial(_around, reader, grid))
    return dates


def _around(reader: SceneReader, grid: Grid) -> Pixels:
    wider = Window(-grid.width // 2, -grid.height // 2, 2 * grid.width, 2 * grid.height)
    return reader.read(grid.crop(wider).coarser(2))
