"""From the paths that a user gives to the parts of a job."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from ..errors import TerraDeltaError
from .job import Area, Handover, Image, Labelled, LayerFile
from .runs.run import Run
from .scenes.times import acquisition_time

File = str | os.PathLike[str]


def path_of(file: File) -> str:
    """A shell leaves ~ as it is after an equals sign, in quotes, and on Windows."""
    whole = os.path.abspath(path := os.path.expanduser(file))
    legible = whole.encode(errors="replace").decode()
    if not whole.isascii() and sys.getfilesystemencoding() != "utf-8":
        raise TerraDeltaError("GDAL can open {path} only if Python uses UTF-8; set PYTHONUTF8=1.", path=legible)
    if legible != whole:
        raise TerraDeltaError("{path} has a name in an old encoding, which GDAL cannot open; rename it.", path=legible)
    return path


def absolute(file: File) -> str:
    """A run outlives the working directory. What is not a local file, such as an address, stays as it is."""
    if not os.path.exists(path := path_of(file)):
        return path
    above, climbs, below = path.rpartition(os.pardir + os.sep)  # from a link, .. leads to its target's parent
    return os.path.abspath(os.path.join(os.path.realpath(above + climbs), below) if climbs else path)


def image_at(source: File | Image) -> Image:
    image = source if isinstance(source, Image) else Image(path_of(source))
    cover = reference_in(image.mask) if image.mask else None
    hidden, mask = (cover, None) if isinstance(cover, Area) else (image.hidden, cover)
    if isinstance(cover, Area) and image.hidden:
        raise TerraDeltaError("Give the polygons to hide either as mask or as hidden, not both.")
    return replace(image, path=absolute(image.path), mask=mask, hidden=hidden)


def dated(images: list[Image], dates: Sequence[str | date] | None) -> list[Image]:
    """The images, each with its own of the dates, if there are any."""
    days = [str(day) for day in one_each(dates, images, "dates")]
    if unreadable := [day for day in days if (acquisition_time(day) or "")[:10] != day[:10]]:
        raise TerraDeltaError("{text} is not a date; write it as in 2021-06-30.", text=unreadable[0])
    return [replace(image, date=day) for image, day in zip(images, days, strict=True)] if days else images


def one_each(values: Sequence[Any] | None, images: Sequence[Any], option: str) -> Sequence[Any]:
    if values and len(values) != len(images):
        raise TerraDeltaError(
            "Give one of the {option} for each of the {count} images.", option=option, count=len(images)
        )
    return values or []


def model_at(model: File | None) -> str | None:
    return None if model is None else absolute(model) if os.path.isfile(path_of(model)) else path_of(model)


def area_in(source: File | Area | None) -> Area | None:
    if source is None or isinstance(source, Area):
        return source
    from .tables.areas import read_area

    return read_area(path_of(source))


def labelled_in(source: File | Labelled, field: str | None = None) -> Labelled:
    if isinstance(source, dict):
        return source
    from .tables.areas import read_labelled

    return read_labelled(path_of(source), field)


def reference_in(source: File | Area) -> Area | str:
    """Polygons, of which there may be none, or the path of a raster."""
    if isinstance(source, Area):
        return source
    from .tables.areas import is_vector, read_area

    return read_area(path_of(source), is_reference=True) if is_vector(path_of(source)) else absolute(source)


def reference_for(run: File, source: File | Area | Labelled | None, field: str | None) -> Area | str | Labelled | None:
    """A land-cover run's reference has classes."""
    if source is None or isinstance(source, dict):
        return source
    if isinstance(source, Area) or Run.open(path_of(run)).kind == "change":
        if field:
            raise TerraDeltaError(
                "Every feature of a reference counts as change; save those that do, and give no field."
            )
        return reference_in(source)
    from .tables.areas import is_vector

    return labelled_in(source, field) if is_vector(path_of(source)) else absolute(source)


def layer_in(source: File | None, encoding: str | None = None) -> LayerFile | None:
    if source is None:
        return None
    file = LayerFile.at(path_of(source))
    return replace(file, path=absolute(file.path), encoding=encoding)


def handover_of(
    zones: File | None = None,
    zone_id: str | None = None,
    encoding: str | None = None,
    register: File | None = None,
    unit: str | None = None,
    title: str | None = None,
) -> Handover:
    return Handover(layer_in(zones, encoding), zone_id, layer_in(register), unit, title)
