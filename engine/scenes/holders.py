"""The file on disk within one of GDAL's names, such as an archive's member or a variable. Standard library only."""

from __future__ import annotations

import os
import re

_PREFIXES = re.compile(r'(?:\w\w+:(?!//)"?|/vsi(?:zip|tar|gzip|7z|rar)/\{?)+')


def holders_of(name: str) -> list[str]:
    """The paths that may hold it, innermost first. A plain path holds itself."""
    if not (prefixes := _PREFIXES.match(name)):
        return [name]
    rest = name[prefixes.end() :]
    starts = (rest[: end.start()] for end in re.finditer(r'[/":}]|$', rest))
    return list(filter(os.path.isabs, starts))[::-1]
