"""Harmonized Landsat and Sentinel-2, whose two products keep their own sensors' band numbers."""

from ..product import Scaling
from .base import Sensor
from .landsat import OLI
from .sentinel2 import MSI

SENSORS = (
    Sensor(
        "hls-l30",
        "HLS L30",
        identifier=r"HLS[._]?L30|(?s:^(?=.*HLS_PROCESSING_TIME=).*LANDSAT_PRODUCT_ID=)",
        bands=OLI,
        stacks=("B1 B2 B3 B4 B5 B6 B7 B9 B10 B11", "B1 B2 B3 B4 B5 B6 B7", "B2 B3 B4 B5 B6 B7"),
        scalings=(Scaling(1e-4),),
    ),
    Sensor(
        "hls-s30",
        "HLS S30",
        identifier=r"HLS[._]?S30|HLS_PROCESSING_TIME=",
        bands=MSI | {"B8A": "nir", "B8": "nir_broad"},  # B8A is the band that is adjusted to match Landsat's
        stacks=(" ".join(MSI), "B2 B3 B4 B8A B11 B12"),
        scalings=(Scaling(1e-4),),
    ),
)


def fmask_holds_flags(sensor: str | None) -> bool:
    """Others than HLS call their masks Fmask too, and fill them with classes."""
    return (sensor or "").startswith("hls")
