"""An export from Earth Engine in parts, which the engine knows by one name: `parts:/folder/fire.tif`."""

from __future__ import annotations

import posixpath
import re

from osgeo import gdal

JOINED = "parts:"
_OFFSETS = re.compile(r"(?i)-\d{10}-\d{10}(?=\.tiff?$|$)")


def without_offsets(name: str) -> str:
    return _OFFSETS.sub("", name)


def whole_of(path: str) -> str:
    """Any other file is its own whole."""
    return JOINED + without_offsets(path).replace("\\", "/") if _OFFSETS.search(path) else path


def parts_of(whole: str) -> list[str]:
    folder = posixpath.dirname(whole.removeprefix(JOINED))
    files = (posixpath.join(folder, name) for name in gdal.ReadDir(folder) or [])
    return sorted(file for file in files if whole_of(file) == whole)
