"""When a scene was taken, from what its product or its name says."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date, datetime, timedelta

_YEAR = r"(?<![0-9])(19[3-9]\d|20\d\d)"
_DAY = re.compile(_YEAR + r"([-_.:/]?)(\d\d)\2(\d\d)(?:[T_ ]?(\d\d)[:_]?(\d\d)[:_]?(\d\d))?(?![0-9])")
_DAY_OF_YEAR = re.compile(
    r"(?:\.A?|_doy|\bL[CETOM]\d{7})(19\d\d|20\d\d)(\d{3})(?:T\d{6}|[A-Z]{3}\d\d|\d*_aid|\.[vh]\d)"
)
"""As HLS, MODIS, AppEEARS and the old Landsat names give it."""
_ENGLISH = "january february march april may june july august september october november december"
_MONTHS = tuple(name[:3].upper() for name in _ENGLISH.split())
_MAXAR = re.compile(rf"(?<![0-9])\d\d({'|'.join(_MONTHS)})\d{{8}}(?=-)")
_NAMED = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _ENGLISH.split()) + "|sept"
_LOOSE_YEAR, _LOOSE_DAY = r"(?P<year>19[3-9]\d|20\d\d)", r"(?P<day>\d\d?)(?![a-z0-9]|[ _]c?m\b|\.\d)"
_LOOSE = (
    rf"(?<![0-9]){_LOOSE_YEAR}-(?P<month>\d\d?)-{_LOOSE_DAY}",
    rf"(?<![a-z0-9])(?:(?P<day>\d\d|\d(?=[a-z]))[-_. ]?)?(?P<month>{_NAMED})[-_. ]?{_LOOSE_YEAR}(?![0-9]|[-_.]\d)",
    rf"(?<![0-9]){_LOOSE_YEAR}[-_. ]?(?P<month>{_NAMED})(?:[-_. ]?{_LOOSE_DAY})?(?![a-z0-9])",
    rf"(?<![a-z0-9])(?P<month>{_NAMED})[-_ ]{_LOOSE_DAY},?[-_ ]{_LOOSE_YEAR}(?![0-9])",
)
"""A lone digit that stands apart before a month is more likely a satellite's number than a day."""
_NOT_THE_TIME = re.compile(
    r"(?<=_OPER_MSI_L1C_TL_.{4})_\d{8}T\d{6}|(?<=L[457]\d{6}_)\d{3}|(?<=L7[12]\d{6}_)\d{3}|(?<=_20\d{12})\d(?=_)"
)
"""The day on which an early Sentinel-2 tile was processed, and digits that Landsat and Airbus run into the time."""
_ORBIT = re.compile(r"S2A_OPER_MSI_L1C_TL_.{4}_A(\d{6})_")
LAUNCH, ORBITS_A_DAY = date(2015, 6, 23), 14.3
"""Of Sentinel-2A, whose early tiles tell their day only by the count of its orbits."""
_DAY_FIRST = re.compile(r"(?<![0-9])(\d\d)([-_.])(\d\d)\2(19[3-9]\d|20\d\d)(?![0-9])")
_MONTHS_BY_NUMBER = (
    re.compile(_YEAR + r"-(0[1-9]|1[0-2])(?![0-9]|-\d|c?m)"),
    re.compile(_YEAR + r"_(0[1-9]|1[0-2])(?![0-9A-Za-z]|[-_.]\d|[ _](?:c?m(?![a-z])|bit|met))"),
)
"""Not a pixel size, a depth in bits or the start of a sheet's number."""
_YEAR_ALONE = re.compile(_YEAR + r"(?![0-9])")


def acquisition_time(*texts: str) -> str | None:
    """In ISO 8601: the first day that any text names, or else a month or a year if a text names just one."""
    texts = tuple(_NOT_THE_TIME.sub("", text) for text in texts)
    for text in texts:
        if maxar := _MAXAR.search(text):
            text = f"20{maxar[0][:2]}{_MONTHS.index(maxar[1]) + 1:02}{maxar[0][5:]}"
        if orbit := _ORBIT.search(text):
            return (LAUNCH + timedelta(int(orbit[1]) // ORBITS_A_DAY)).isoformat()
        if ordinal := _DAY_OF_YEAR.search(text):
            return (date(int(ordinal[1]), 1, 1) + timedelta(int(ordinal[2]) - 1)).isoformat()
        for found in _DAY.finditer(text):
            year, _, month, day, *clock = found.groups()
            with suppress(ValueError):  # digits that only look like a date
                taken = date(int(year), int(month), int(day))
                return datetime.fromisoformat(f"{taken}T{':'.join(clock)}").isoformat() if clock[0] else str(taken)
    for text in texts:
        if taken_on := _day_before_year(text):
            return taken_on
        if len(years := set(_YEAR_ALONE.findall(text))) == 1:
            months = ("-".join(found) for pattern in _MONTHS_BY_NUMBER for found in pattern.findall(text))
            return _loosely_written(text) or next(months, years.pop())
    return None


def _loosely_written(text: str) -> str | None:
    """As in 2015-8-30, 30Aug2015, August_2015, 2015-Aug-30 or Aug 30, 2015."""
    for found in filter(None, (re.search(pattern, text, re.IGNORECASE) for pattern in _LOOSE)):
        month = found["month"]
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3].upper()) + 1
        with suppress(ValueError):
            day = date(int(found["year"]), number, int(found["day"] or 1)).isoformat()
            return day if found["day"] else day[: len("2021-06")]
    return None


def _day_before_year(text: str) -> str | None:
    """As in 20.09.2021. With dots the day comes first; otherwise the numbers must leave no doubt."""
    for first, mark, second, year in _DAY_FIRST.findall(text):
        day, month = (int(first), int(second)) if mark == "." else sorted(map(int, (first, second)), reverse=True)
        if mark == "." or day > 12 or day == month:
            with suppress(ValueError):
                return date(int(year), month, day).isoformat()
    return None


def numbered_month(name: str) -> str | None:
    """The month in a name such as `ortho_2018_11`, whose number may as well be that of a map sheet."""
    time = acquisition_time(name) or ""
    return time if len(time) == len("2021-06") and time.replace("-", "_") in name else None


def first_day(time: str) -> date:
    return date.fromisoformat(f"{time}-01-01"[:10])


def last_day(time: str) -> date:
    """A bare year or month may be any of its days."""
    first = first_day(time)
    if len(time) == len("2021-06"):
        return first.replace(day=monthrange(first.year, first.month)[1])
    return first.replace(month=12, day=31) if len(time) == len("2021") else first


def least_days_between(first: str | None, second: str | None) -> int:
    """Of two such times, in either order. An unknown time may be any day at all."""
    if not (first and second):
        return 0
    earlier, later = sorted((first, second))
    return max((first_day(later) - last_day(earlier)).days, 0)
