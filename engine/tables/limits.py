"""Fitting a table to what spreadsheets and Shapefiles can hold, without losing any of it."""

import re
from datetime import date
from itertools import count

import numpy as np
import pyarrow as pa
from pyarrow import compute

from ...errors import TerraDeltaError
from .table import Columns, free_name

FORMULA = r"^(\s*[=+\-@]|[\t\r])"
"""How a cell starts that a spreadsheet would run, when it comes from a CSV file."""
EXCEL_ROWS, EXCEL_CHARACTERS, EXCEL_DIGITS, EXCEL_FIRST_DAY = 1_048_575, 32_767, 15, date(1900, 3, 1)
DBF_NAME, DBF_TEXT, DBF_DIGITS, DBF_FIELDS = 10, 254, 17, 255
DBF_LEAST = 1e-9
DATED = re.compile(r"(?P<what>[a-z_]+)_(?P<when>\d{4}(_\d\d){0,2})_(?P<measure>[a-z]\w*)")
"""A series' total for one date."""


def for_csv(columns: Columns) -> Columns:
    """An apostrophe keeps text from being taken for a formula. Times are in ISO 8601."""

    def inert(column: pa.Array) -> pa.Array:
        if pa.types.is_string(column.type):
            return compute.replace_substring_regex(column, FORMULA, r"'\1")
        return _as_text(column) if pa.types.is_temporal(column.type) else column

    return {re.sub(FORMULA, r"'\1", name): inert(column) for name, column in columns.items()}


def for_excel(columns: Columns) -> Columns:
    """What Excel would round or cannot show becomes text: long integers, early dates, and times with a zone."""
    if len(next(iter(columns.values()))) > EXCEL_ROWS:
        raise TerraDeltaError("An Excel sheet holds at most {rows:,} rows; choose another format.", rows=EXCEL_ROWS)

    def is_beyond(column: pa.Array) -> bool:
        if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
            first = compute.min(column.cast(pa.date32())).as_py()
            return bool(getattr(column.type, "tz", None) or (first and first < EXCEL_FIRST_DAY))
        return _has_more_digits(column, EXCEL_DIGITS)

    fitted = {name: _as_text(column) if is_beyond(column) else column for name, column in columns.items()}
    return _in_parts(fitted, EXCEL_CHARACTERS)


def for_shapefile(columns: Columns) -> tuple[Columns, dict[str, str]]:
    """The columns, and the whole name of each that had to be shortened or added."""

    def is_beyond(column: pa.Array) -> bool:
        if pa.types.is_floating(column.type):  # which it writes without an exponent
            sizes = np.abs(column.drop_null().to_numpy())
            return bool(np.any((sizes >= 10.0**DBF_DIGITS) | ((sizes > 0) & (sizes < DBF_LEAST))))
        return bool(pa.types.is_timestamp(column.type) or _has_more_digits(column, DBF_DIGITS))

    fitted = {name: _as_text(column) if is_beyond(column) else column for name, column in columns.items()}
    fitted = _in_parts(fitted, DBF_TEXT)
    if len(fitted) > DBF_FIELDS:
        raise TerraDeltaError("A Shapefile holds at most {most} fields; choose another format.", most=DBF_FIELDS)
    taken = {name.casefold() for name in fitted if _shortened(name) == name}
    short_names = {}
    for name in fitted:
        short, numbers = _shortened(name), count(2)
        while short != name and short.casefold() in taken:
            number = str(next(numbers))
            short = _shortened(name, DBF_NAME - len(number)) + number
        taken.add(short.casefold())
        short_names[name] = short
    changed = {short: name for name, short in short_names.items() if short != name or name not in columns}
    return {short_names[name]: column for name, column in fitted.items()}, changed


def _shortened(name: str, most: int = DBF_NAME) -> str:
    """The longest word gives way first, which keeps `demolished_m2` apart from `demolished_count`. Dates stay."""
    words = re.sub(r"\W", "_", name).split("_")
    if len(name) > most and (dated := DATED.fullmatch(name)):
        initials = "".join(word[:1] for word in dated["what"].split("_"))[:2]
        words = [initials + dated["when"].replace("_", "")[-6:] + dated["measure"][0]]
    while len("_".join(words).encode()) > most:
        longest = max(range(len(words)), key=lambda index: len(words[index]))
        if len(words[longest]) > 1:
            words[longest] = words[longest][:-1]
        else:
            words.pop()
    return "_".join(words)


def _in_parts(columns: Columns, most: int) -> Columns:
    """Text of more than `most` bytes goes on in further columns."""
    parted: Columns = {}
    for name, column in columns.items():
        if not pa.types.is_string(column.type) or (compute.max(compute.binary_length(column)).as_py() or 0) <= most:
            parted[name] = column
            continue
        rests, part_name = column.to_pylist(), name
        while any(rests):
            parts = [rest and _start_of(rest, most) for rest in rests]
            rests = [rest[len(part) :] or None if rest else None for rest, part in zip(rests, parts, strict=True)]
            parted[part_name] = pa.array(parts, pa.string())
            part_name = free_name(name, [*columns, *parted])
    return parted


def _start_of(text: str, most: int) -> str:
    """It does not end beside a space, which a Shapefile would drop."""
    start = text.encode()[:most].decode(errors="ignore")
    within_word = re.match(r"(?s).*\S(?=\S)", text[: len(start) + 1])
    return start if start == text or not within_word else within_word[0]


def _has_more_digits(column: pa.Array, digits: int) -> bool:
    if not pa.types.is_integer(column.type):
        return False
    return any(abs(extreme or 0) >= 10**digits for extreme in compute.min_max(column).as_py().values())


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        return pa.array([time and time.isoformat(" ") for time in column.to_pylist()], pa.string())
    return column.cast(pa.string())
