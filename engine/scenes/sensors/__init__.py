"""A module for each family of products, which says what its files and bands mean."""

from . import airbus, hls, inpe, landsat, maxar, naip, planet, sentinel1, sentinel2, terra
from .base import Sensor

__all__ = ["SENSORS", "Sensor"]

SENSORS: dict[str, Sensor] = {
    sensor.name: sensor
    for family in (hls, sentinel2, landsat, sentinel1, planet, maxar, airbus, naip, terra, inpe)
    for sensor in family.SENSORS
}
"""A name is tried against them in this order, for HLS's tags name the Landsat or Sentinel-2 product behind it."""
