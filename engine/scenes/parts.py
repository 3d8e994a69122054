"""An image that Earth Engine exported in parts, read as one."""

from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring  # nosec B405

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from rasterio.io import MemoryFile

from ...errors import TerraDeltaError
from .listing import in_archive, list_archive, list_folder
from .part_names import JOINED, whole_of


def with_parts_joined(files: list[str]) -> list[str]:
    """A listing with one name in the place of each image's parts."""
    counts = Counter(map(whole_of, files))
    return list(dict.fromkeys(whole if counts[whole := whole_of(file)] > 1 else file for file in files))


def listing_around(name: str) -> list[str]:
    """The files among which a joined image's parts lie."""
    path = name.removeprefix(JOINED)
    return list_archive(inside[0]) if (inside := in_archive(path)) else list_folder(Path(path).parent)


def joining_vrt(name: str) -> str:
    """Its text, with the bands' names, tags and scales as the first part has them."""
    name = JOINED + name.removeprefix(JOINED).replace("\\", "/")
    if not (parts := [file for file in listing_around(name) if whole_of(file) == name]):
        raise TerraDeltaError("{path} does not exist; check the path.", path=name)
    with rasterio.open(parts[0]) as first, MemoryFile(ext=".vrt") as copy:
        rasterio.shutil.copy(first, copy.name, driver="VRT")
        root = fromstring(copy.read())  # nosec B314
        boxes = np.array([_box_on(first, part) for part in parts])
        corner = boxes[:, :2].min(axis=0)
        transform, gap = first.transform @ Affine.translation(*corner), _gap_value(first)
    boxes[:, :2] -= corner
    width, height = (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    root.attrib |= {"rasterXSize": str(width), "rasterYSize": str(height)}
    for stated in root.findall("GeoTransform"):
        stated.text = ", ".join(map(repr, map(float, transform.to_gdal())))
    has_gaps = boxes[:, 2:].prod(axis=1).sum() < width * height
    for band in root.iter("VRTRasterBand"):
        if has_gaps and band.find("NoDataValue") is None:
            SubElement(band, "NoDataValue").text = gap
        for source in band.findall("SimpleSource"):
            band.remove(source)
            band.extend([_source(source, part, *box) for part, box in zip(parts, boxes, strict=True)])
    return tostring(root, encoding="unicode")


def _box_on(first: Any, path: str) -> list[int]:
    """A part's column and row in the first one's pixels, and its width and height."""
    with rasterio.open(path) as part:
        shift = ~first.transform @ part.transform
        column, row = round(shift.c), round(shift.f)
        fits = shift.almost_equals(Affine.translation(column, row), 1e-3)
        if not fits or (part.crs, part.dtypes, part.descriptions) != (first.crs, first.dtypes, first.descriptions):
            raise TerraDeltaError("{path} does not fit the other parts; export them all again.", path=path)
        return [column, row, part.width, part.height]


def _gap_value(dataset: Any) -> str:
    """For ground of which no part was exported."""
    return "nan" if dataset.dtypes[0].startswith("float") else "0"


def _source(like: Element, path: str, column: int, row: int, width: int, height: int) -> Element:
    source, size = Element("SimpleSource"), {"xSize": str(width), "ySize": str(height)}
    SubElement(source, "SourceFilename").text = path
    SubElement(source, "SourceBand").text = like.findtext("SourceBand")
    SubElement(source, "SrcRect", {"xOff": "0", "yOff": "0", **size})
    SubElement(source, "DstRect", {"xOff": str(column), "yOff": str(row), **size})
    return source
