"""What the analyst has said about a series' images, which a date that is added need not be told again."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...errors import TerraDeltaError
from ..job import Image
from ..plan import SeriesDate
from ..scenes.reader import OpenFiles


def said_of(image: Image) -> dict[str, Any]:
    unsaid = vars(Image(""))
    return {name: value for name, value in vars(image).items() if value != unsaid[name]}


def like_the_others(image: Image, dates: list[SeriesDate]) -> Image:
    """With whatever was said of all the dates alike. Bands are named so only in a file that is stored as theirs are."""
    names = ("nodata", "clouds", *(("bands", "rgb") if dates and _stored_alike(image, dates[-1].image) else ()))
    said = {name: [getattr(date.image, name) for date in dates] for name in names}
    shared = {name: own[0] for name, own in said.items() if own and own.count(own[0]) == len(own)}
    return replace(image, **shared | said_of(image))


def _stored_alike(image: Image, earlier: Image) -> bool:
    if not (earlier.bands or earlier.rgb):
        return False
    with suppress(TerraDeltaError), OpenFiles() as files:  # a product's folder names its own bands
        one, other = (files.raster(own.path, own.crs).dataset for own in (image, earlier))
        return bool((one.dtypes, one.descriptions) == (other.dtypes, other.descriptions))
    return False
