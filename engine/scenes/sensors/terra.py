"""MODIS's surface reflectance, from Terra and Aqua, and Terra's ASTER."""

from ..product import Scaling
from .base import Sensor

MODIS = {"B1": "red", "B2": "nir", "B3": "blue", "B4": "green", "B6": "swir16", "B7": "swir22"}
"""Its fifth band, at 1.24 µm, has no counterpart."""
ASTER = {"B1": "green", "B2": "red", "B3N": "nir", "B4": "swir16", "B6": "swir22"}

SENSORS = (
    Sensor(
        "modis",
        "MODIS",
        identifier=r"(?i:sur_refl_b0\d|Nadir_Reflectance_Band\d)|(?<![A-Za-z])(M[OY]D09|MCD43A4)",
        nickname=r"(?i)(?<![a-z])modis(?![a-z])",
        bands=MODIS,
        stacks=("B1 B2 B3 B4 B5 B6 B7",),
        scalings=(Scaling(1e-4),),
    ),
    Sensor(
        "aster",
        "ASTER",
        identifier=r"(?<![A-Za-z0-9])(AST_(L1[BT]|07)|B0?3N(?![A-Za-z0-9]))",
        nickname=r"(?i)(?<![a-z])AST(ER)?(?![a-z])",
        bands=ASTER,
        stacks=("B1 B2 B3N B4 B5 B6 B7 B8 B9",),
    ),
)
