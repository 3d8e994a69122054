"""What one file says of its bands: descriptions, tags, wavelengths and, in a VRT, its sources."""

import html
import os
import re
from contextlib import suppress
from dataclasses import replace

import rasterio
from rasterio.errors import RasterioIOError

from ...errors import TerraDeltaError
from ..plan import RGB
from .labels import MASKS, RADAR, band_code, file_label, is_number
from .listing import folders_of, name_of, stem_of
from .product import Layer, Product
from .raster import Raster, open_dataset

_NANOMETRES = {
    "blue": (440, 515, 485), "coastal": (400, 455, 443), "green": (515, 595, 560), "yellow": (595, 620, 605),
    "red": (620, 690, 660), "rededge1": (690, 730, 705), "rededge2": (730, 760, 740), "nir": (760, 900, 835),
    "rededge3": (760, 800, 783), "nir08": (850, 900, 865), "nir09": (900, 1000, 945), "cirrus": (1340, 1400, 1375),
    "swir16": (1550, 1750, 1610), "swir22": (2080, 2350, 2200),
}  # fmt: skip
"""Shortest, longest and ideal centre of each band. Where two overlap, the first has the choice."""
_NAME_TAGS = ("common_name", "bandname", "band_name", "name", "long_name", "description", "polarization")
_TIME_TAG = re.compile(r"(?i)(sensing|acquisition|product_start)_?(date_?)?(time|date)$|^(datetime|time)$")
SNAP_HEADER = 2**21
"""Bytes at the start of a GeoTIFF in which SNAP's own description of it is sought."""


def read_stack(raster: Raster) -> Product:
    path, tags = raster.path, raster.dataset.tags() | raster.dataset.tags(ns="IMAGERY")
    sources = band_sources(raster)
    descriptions = [_description(raster, index) for index in raster.indexes]
    codes = _by_description(descriptions, raster)
    if not any(codes) and sources:
        codes = [_source_code(*source) for source in sources]
    if not any(codes) and (names := _snap_names(raster)):
        descriptions, codes = names, _by_description(names, raster)
    if not any(code and not is_number(code) and code not in MASKS for code in codes):
        measured = _by_wavelength(raster)
        codes = [measured.get(index) for index in raster.indexes] if len(measured) > 1 else codes
    layers = [Layer(path, index, code) for index, code in zip(raster.indexes, codes, strict=True)]
    if not any(codes) and (label := file_label(stem_of(path))) and label.code in RADAR:
        layers = _polarisations(layers, stem_of(path), label.code)
    related = [name_of(file) for file in raster.dataset.files[1:20]]
    names = [name_of(path), *related, " ".join(descriptions), " ".join(f"{k}={v[:2000]}" for k, v in tags.items())]
    time = next((value for key, value in tags.items() if _TIME_TAG.search(key)), None)
    return Product(layers, names, folders_of(path), time=time)


def read_variables(path: str) -> Product | None:
    """A NetCDF file with a variable for each band, as xarray saves one; None for any other file."""
    if not (path.lower().endswith((".nc", ".nc4")) and os.path.isfile(path)):
        return None
    with suppress(RasterioIOError), rasterio.open(path) as dataset:
        coded = ((name, band_code(name.rpartition(":")[2])) for name in dataset.subdatasets)
        if layers := [Layer(name, 1, code) for name, code in coded if code]:
            for layer in layers:
                with open_dataset(layer.file) as variable:
                    if variable.count > 1:
                        raise TerraDeltaError("{path} holds several dates; save each in a file of its own.", path=path)
            if all(re.search(r":Band\d+$", layer.file) for layer in layers):  # as GDAL counts the bands of any file
                layers = [replace(layer, code=None) for layer in layers]
            return Product(layers, [name_of(path)], folders_of(path))
    return None


def band_sources(raster: Raster) -> list[tuple[str, int]]:
    """The file and band behind each band of a VRT; the first, in a mosaic. Empty for any other file."""
    is_overlay = raster.path.lower().endswith((".kml", ".kmz"))  # GDAL calls it a VRT, and aborts if asked as one
    if raster.dataset.driver != "VRT" or raster.palette is not None or is_overlay:
        return []
    sources = []
    for index in raster.indexes:
        source = raster.dataset.tags(index, ns="vrt_sources").get("source_0", "")
        if not (file := re.search(r'<SourceFilename(?: relativeToVRT="(\d)")?[^>]*>([^<]+)', source)):
            return []
        folder = os.path.dirname(raster.path) if file[1] == "1" else ""
        band = re.search(r"<SourceBand>(\d+)", source)
        sources.append((os.path.join(folder, html.unescape(file[2])), int(band[1]) if band else 1))
    return sources


def _source_code(file: str, index: int) -> str | None:
    with open_dataset(file) as dataset:
        described, alone = band_code(dataset.descriptions[index - 1] or ""), dataset.count <= 2
    label = file_label(stem_of(file)) if alone and index == 1 else None
    return label.code if label else None if described == f"B{index}" else described


def _description(raster: Raster, index: int) -> str:
    if raster.palette is not None:  # its three bands are one in the file
        return ""
    tags = {key.lower(): value for key, value in raster.dataset.tags(index).items()}
    texts = [raster.dataset.descriptions[index - 1] or "", *(tags.get(key, "") for key in _NAME_TAGS)]
    return next((text for text in texts if band_code(text)), texts[0])


def _by_description(descriptions: list[str], raster: Raster) -> list[str | None]:
    if raster.palette is not None:
        return list(RGB)
    codes = [band_code(text) for text in descriptions]
    counted = [code for code in codes if code and code not in MASKS]
    merely_counted = counted == [f"B{number + 1}" for number in range(len(counted))]
    if merely_counted and not any(re.search(r"(?i)sr_b|sur_refl_b|reflectance_band", text) for text in descriptions):
        return [code if code in MASKS else None for code in codes]
    return codes


def _snap_names(raster: Raster) -> list[str]:
    """SNAP names the bands in a TIFF tag of its own, which GDAL passes over."""
    if raster.dataset.driver != "GTiff" or raster.dataset.dtypes[0] == "uint8" or not os.path.isfile(raster.path):
        return []
    with open(raster.path, "rb") as file:
        names = re.findall(rb"<BAND_NAME>([\w -]+)</BAND_NAME>", file.read(SNAP_HEADER))
    return [names[index - 1].decode() for index in raster.indexes] if len(names) == raster.dataset.count else []


def _by_wavelength(raster: Raster) -> dict[int, str]:
    centres = {}
    for index in raster.indexes:
        tags = raster.dataset.tags(index) | raster.dataset.tags(index, ns="IMAGERY")
        stated = (
            re.match(r"\d*\.?\d+", value) for key, value in tags.items() if re.search(r"(?i)wavelength(_um)?$", key)
        )
        if number := next(filter(None, stated), None):
            centre = float(number[0])
            centres[index] = centre * 1000 if centre < 20 else centre  # micrometres or nanometres
    found: dict[int, str] = {}
    for name, (shortest, longest, ideal) in _NANOMETRES.items():
        near = [index for index, centre in centres.items() if shortest <= centre < longest and index not in found]
        if near:
            found[min(near, key=lambda index: abs(centres[index] - ideal))] = name
    return found


def _polarisations(layers: list[Layer], stem: str, last: str) -> list[Layer]:
    """Of a file that names them, as in "site_VV.tif" or "site_VV_VH.tif"."""
    named = re.findall("|".join(RADAR), stem.lower())[-2:]
    if len(layers) == 2 and len(set(named)) == 2:
        return [replace(layer, code=code) for layer, code in zip(layers, named, strict=True)]
    greys = len(layers) == 3 and "gamma0" in stem.lower()  # the Copernicus Browser's pictures of one polarisation
    return [replace(layers[0], code=last)] if len(layers) == 1 or greys else layers
