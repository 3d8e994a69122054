"""Sentinel-2: SAFE products, and the band files and stacks that catalogues and tools make of them."""

import re
from dataclasses import replace

from ..listing import name_of
from ..probe import Probe
from ..product import Layer, Product, Scaling
from .base import Sensor

MSI = {
    "B1": "coastal", "B2": "blue", "B3": "green", "B4": "red", "B5": "rededge1", "B6": "rededge2", "B7": "rededge3",
    "B8": "nir", "B8A": "nir08", "B9": "nir09", "B10": "cirrus", "B11": "swir16", "B12": "swir22",
}  # fmt: skip
"""In the order of its products."""
OFFSET = 0.1
"""The reflectance that processing baseline 04.00 and later add to every value: 1000 of 10000."""
_MOSAIC = r"(?i)Quarterly_Mosaic|Sentinel-2_mosaic_\d{4}_Q\d"
RAW = r"\(Raw\)"
"""The Copernicus Browser spreads reflectance from 0 to 1 over the whole type, except in its mosaics."""


def describe(product: Product, probe: Probe) -> Product:
    if product.says(_MOSAIC):
        return _scaled(product, Scaling(1e-4))
    if not product.band_files:  # a stack that lies in a product's folder may have been through anything
        return product
    if not product.masks:
        classes = [file for file in product.beside if name_of(file) == "MSK_CLASSI_B00.jp2"]
        product = replace(product, layers=product.layers + [Layer(file, 1, "msk_classi") for file in classes])
    if not (text := product.metadata(r"^MTD_MSIL(1C|2A)\.xml")):
        return product
    start = re.search(r"<PRODUCT_START_TIME>([^<]*)", text)
    return replace(_scaled(product, Scaling(1e-4, -OFFSET * ("ADD_OFFSET" in text))), time=start[1] if start else None)


def _scaled(product: Product, scaling: Scaling) -> Product:
    return product.with_bands([replace(band, scaling=scaling) for band in product.bands])


SENTINEL2 = Sensor(
    "sentinel-2",
    "Sentinel-2",
    identifier=(
        r"S2[A-D]_(MSI|OPER|T?\d\d?[A-Z]{3}_)|T\d\d[A-Z]{3}_\d{8}T|\d{8}T\d{6}_T\d\d[A-Z]{3}|SENTINEL2[A-D_]"
        r"|Sentinel-2_(L1C|L2A|Quarterly|mosaic)|SPACECRAFT_NAME=Sentinel-2"
    ),
    nickname=r"(?i)sentinel(?![ _-]?[13](?!\d))|(?<![a-z])S2[A-D]?(?![a-z0-9])",
    metres=((7, 23), (50, 70)),
    bands=MSI,
    stacks=(
        "B1 B2 B3 B4 B5 B6 B7 B8 B8A B9 B10 B11 B12",
        "B1 B2 B3 B4 B5 B6 B7 B8 B9 B10 B11 B12 B8A",  # sorted by name, as EuroSAT and gdalbuildvrt do
        "B1 B2 B3 B4 B5 B6 B7 B8 B8A B9 B11 B12",
        "B1 B2 B3 B4 B5 B6 B7 B8 B9 B11 B12 B8A",
        "B2 B3 B4 B5 B6 B7 B8 B8A B11 B12",
        "B2 B3 B4 B5 B6 B7 B8 B11 B12 B8A",
        "B2 B3 B4 B8 B5 B6 B7 B8A B11 B12",  # the 10 m bands first
        "B2 B3 B4 B5 B6 B7 B8A B11 B12",
        "B2 B3 B4 B8 B11 B12",
        "B4 B3 B2 B8 B11 B12",
    ),
    rare_stacks=(
        "B2 B3 B4 B8 B11",
        "B4 B3 B2 B8 B11",
        "B2 B3 B4 B5 B8",
        "B3 B4 B8 B11 B12",
        "B2 B3 B4 B5 B6 B7 B8",
        "B2 B3 B4 B5 B6 B7 B11 B12 B8A",  # those of 20 m, sorted by name
        "B1 B10 B11 B12 B2 B3 B4 B5 B6 B7 B8 B8A B9",  # sorted by names without a leading 0
        "B1 B11 B12 B2 B3 B4 B5 B6 B7 B8 B8A B9",
        "B11 B12 B2 B3 B4 B5 B6 B7 B8 B8A",
        "B11 B12 B2 B3 B4 B8",
    ),
    scalings=(Scaling(1 / 65535, when=RAW, unless=_MOSAIC), Scaling(1 / 255, when=RAW), Scaling(1e-4)),
    describe=describe,
)
SENSORS = (SENTINEL2,)
