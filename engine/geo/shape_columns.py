"""Finding the columns of a CSV file that hold its shapes: as text, or as the coordinates of points."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

ANY_TEXT = "ISO-8859-1"
"""An encoding in which all bytes can be read."""
SHAPE = re.compile(
    r"(?i)\s*((SRID=\d+;)?(MULTI|CURVE)?(POLYGON|POINT|LINESTRING|SURFACE|GEOMETRYCOLLECTION)[ ZM]*\("
    r"|\{.*\"coordinates\"[\s:\[-]*\d|0[01][0-9A-F]{40})"
)
"""How WKT, GeoJSON and hexadecimal WKB start."""
DEGREES = (
    (r"lon|long|lng|longitude", r"lat|latitude"),
    (r"(.*[\W_])?(lon|long|lng)([\W_].*)?|.*longitude.*", r"(.*[\W_])?lat([\W_].*)?|.*latitude.*"),
)
ANY_UNIT = ((r"(point_|utm_?)?x(_?coord)?|easting", r"(point_|utm_?)?y(_?coord)?|northing"),)


@dataclass(frozen=True)
class ShapeColumns:
    names: tuple[str, ...]
    """One of shapes, or x and y."""
    in_degrees: bool = False

    @property
    def open_options(self) -> dict[str, str]:
        keys = ["GEOM_POSSIBLE_NAMES"] if len(self.names) == 1 else ["X_POSSIBLE_NAMES", "Y_POSSIBLE_NAMES"]
        return dict(zip(keys, map(_pattern, self.names), strict=True)) | {"KEEP_GEOM_COLUMNS": "NO"}


def find_shape_columns(sample: Mapping[str, Iterable[object]]) -> ShapeColumns | None:
    """From each column's first values. A name tells a coordinate only if no other column has a like one."""
    names = [name for name in sample if _pattern(name) != "*"]
    firsts = {name: str(next(filter(None, sample[name]), "")) for name in names}
    if shaped := [name for name in names if name.upper() == "WKT" or SHAPE.match(firsts[name])]:
        return ShapeColumns((min(shaped, key=lambda name: "POINT" in firsts[name].upper()),))  # not a centroid
    for pair in (*DEGREES, *ANY_UNIT):
        x, y = ([name for name in names if re.fullmatch(pattern, name.strip(), re.IGNORECASE)] for pattern in pair)
        if len(x) == len(y) == 1 and x != y:
            return ShapeColumns((*x, *y), in_degrees=pair in DEGREES)
    return None


def legible(text: str) -> str:
    """Of text that was read as ANY_TEXT."""
    return text.encode(ANY_TEXT).decode(errors="replace")


def _pattern(name: str) -> str:
    """GDAL takes a list of them in UTF-8, so a name is cut at a comma or at a letter in another encoding."""
    return re.sub("[,\N{REPLACEMENT CHARACTER}].*", "*", legible(name))
