"""The CRS in which to take a layer of zones or footprints."""

import numpy as np
import shapely
from rasterio.crs import CRS

from ...errors import TerraDeltaError
from ...i18n import tr
from ..geo.grid import WGS84, Grid
from ..geo.placing import surroundings
from ..geo.wrapping import is_on_earth
from ..tables.reading import LayerReader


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
