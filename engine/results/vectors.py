"""Writing polygons to a GeoPackage."""

import warnings
from pathlib import Path
from typing import Any

import shapely
from numpy.typing import NDArray
from pyogrio import raw
from rasterio.crs import CRS

warnings.filterwarnings("ignore", "'crs' was not provided")  # plain pictures have none


def append_polygons(
    path: Path, layer: str, polygons: NDArray[Any], crs: CRS | None, fields: dict[str, NDArray[Any]]
) -> None:
    """Add features, making the file and the layer if need be."""
    raw.write(
        path,
        shapely.to_wkb(polygons),
        list(fields.values()),
        list(fields),
        layer=layer,
        driver="GPKG",
        geometry_type="Polygon",
        crs=crs.to_wkt() if crs else None,
        append=path.exists(),
        dataset_options=None if path.exists() else {"VERSION": "1.2"},  # QGIS 3.22 warns about later ones
    )
