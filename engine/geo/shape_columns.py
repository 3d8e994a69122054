"""Finding the columns of a CSV file that hold its shapes: as text, or as the coordinates of points."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import shapely

ANY_TEXT = "ISO-8859-1"
"""An encoding in which all bytes can be read."""
SHAPE = re.compile(
    r"(?i)\s*((SRID=\d+;)?(MULTI|CURVE)?(POLYGON|POINT|LINESTRING|SURFACE|GEOMETRYCOLLECTION)[ ZM]*"
    r"\([A-Z\s(]*-?[\d.][\d.E+-]*\s+-?[\d.]"
    r"|\{.*\"coordinates\"[\s:\[-]*\d|(01[0-9A-F]{4}00[02468ACE]0|00[02468ACE]000)[0-9A-F]{32})"
)
"""How WKT, GeoJSON and hexadecimal WKB start."""
BOX = re.compile(r"(?i)box|bounds|envelope|extent")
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


def find_shape_columns(sample: Mapping[str, Sequence[object]], or_points: bool) -> ShapeColumns | None:
    """From each column's first values. Longitude and latitude tell the CRS, which shapes alone do not."""
    cells = {name: [str(cell) for cell in column if cell] for name, column in sample.items() if _pattern(name) != "*"}
    points, name = _coordinate_columns(list(cells)), _shape_column(cells)
    if name is None:
        return points
    if not (points and points.in_degrees):
        return ShapeColumns((name,))
    shapes = list(filter(SHAPE.match, cells[name]))
    in_degrees = bool(shapes) and _could_be_degrees(shapes[0])
    are_as_good = in_degrees and len(shapes) >= len(cells[points.names[0]])
    if or_points and not are_as_good and not _is_named_wkt(name):
        return points
    return ShapeColumns((name,), in_degrees)


def legible(text: str) -> str:
    """Of text that was read as ANY_TEXT."""
    return text.encode(ANY_TEXT).decode(errors="replace")


def _shape_column(cells: Mapping[str, list[str]]) -> str | None:
    """One named WKT comes first, and a centroid or a bounding box last."""
    firsts = {name: column[0] if column else "" for name, column in cells.items()}
    return min(
        (name for name, text in firsts.items() if _is_named_wkt(name) or SHAPE.match(text)),
        key=lambda name: (not _is_named_wkt(name), "POINT" in firsts[name].upper(), bool(BOX.search(name))),
        default=None,
    )


def _is_named_wkt(name: str) -> bool:
    """As GDAL writes it."""
    return name.upper() == "WKT" or name.upper().startswith("_WKT")


def _coordinate_columns(names: list[str]) -> ShapeColumns | None:
    """A name that is not plainly longitude or latitude counts only if no other column has a like one."""
    for pair in (*DEGREES, *ANY_UNIT):
        x, y = ([name for name in names if re.fullmatch(pattern, name.strip(), re.IGNORECASE)] for pattern in pair)
        if x and y and x != y and (pair == DEGREES[0] or len(x) == len(y) == 1):
            return ShapeColumns((x[0], y[0]), in_degrees=pair in DEGREES)
    return None


def _could_be_degrees(text: str) -> bool:
    text = text.strip()
    parse = {"{": shapely.from_geojson, "0": shapely.from_wkb}.get(text[0], shapely.from_wkt)
    try:
        shape = parse(re.sub(r"(?i)^SRID=\d+;", "", text), on_invalid="ignore")
    except NotImplementedError:  # a curve
        return False
    return bool((abs(shapely.bounds(shape)) <= (360, 90, 360, 90)).all())


def _pattern(name: str) -> str:
    """GDAL takes a list of them in UTF-8, so a name is cut at a comma or at a letter in another encoding."""
    return re.sub("[,\N{REPLACEMENT CHARACTER}].*", "*", legible(name))
