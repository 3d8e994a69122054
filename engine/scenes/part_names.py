"""The one name for an export from Earth Engine in parts: `parts:/folder/fire.tif`. Standard library only."""

from __future__ import annotations

import re

JOINED = "parts:"
_OFFSETS = re.compile(r"(?i)-\d{10}-\d{10}(?=\.tiff?$|$)")


def without_offsets(name: str) -> str:
    return _OFFSETS.sub("", name)


def whole_of(path: str) -> str:
    """Any other file is its own whole."""
    return JOINED + without_offsets(path).replace("\\", "/") if _OFFSETS.search(path) else path
