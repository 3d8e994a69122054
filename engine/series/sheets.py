"""Map sheets whose numbers pass for months, as in `ortho_2018_11` and `ortho_2018_12`."""

import re
from dataclasses import replace
from itertools import permutations

from ..plan import SeriesDate
from ..scenes.times import numbered_month
from .grounds import grounds_of, is_covered


def with_sheets_by_year(dates: list[SeriesDate]) -> list[SeriesDate]:
    """If two names differ in nothing but such a number, and no ground is shown under two, only the years are dates."""
    months = {index: month for index, own in enumerate(dates) if (month := _doubtful_month(own))}
    named = {(re.sub(rf"(?<={month[:4]})_\d+", "", dates[index].scene.name), month) for index, month in months.items()}
    if len({rest for rest, _ in named}) == len(named):
        return dates
    grounds = grounds_of(dates)
    unlike = ((one, other) for one, other in permutations(months, 2) if months[one][5:] != months[other][5:])
    if any(is_covered(grounds[one], grounds[other]) for one, other in unlike):
        return dates
    return [_dated(own, months[index][:4]) if index in months else own for index, own in enumerate(dates)]


def _doubtful_month(own: SeriesDate) -> str | None:
    """That of its name, unless the analyst or the product says more; or a bare year, as sheet 13 gives."""
    month, time = numbered_month(own.scene.name), own.scene.time or ""
    is_doubtful = month and (own.image.date == month[:4] or (not own.image.date and time == month))
    return month if is_doubtful else time if len(time) == len("2021") else None


def _dated(own: SeriesDate, year: str) -> SeriesDate:
    return replace(own, image=replace(own.image, date=year), scene=replace(own.scene, time=year))
