"""What the engine reports. Standard library only: the plugin reads these records too."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Callable, TypeVar, Union, get_args

from ..codec import from_json

REPORT_EVERY = 0.25
"""Seconds."""


@dataclass(frozen=True)
class Progress:
    message: str
    fraction: float = 0.0
    seconds_left: float | None = None


@dataclass(frozen=True)
class Found:
    """Changes finished since the last report, as hexadecimal WKB, for showing a run while it lasts."""

    polygons: list[str]
    crs: str | None


@dataclass(frozen=True)
class DatePreview:
    """How one date is read."""

    band_names: list[str]
    rgb: list[int] | None
    notes: list[str]
    sentinel2: bool
    thumbnail: str = ""
    """A base64 PNG of what the model will see."""
    question: str = ""
    """What the analyst must say of its bands before it can be used."""
    answers: list[str] = field(default_factory=list)
    """Values for `Image.bands`: those that would answer the question, if there is one, and the sensors."""


@dataclass(frozen=True)
class Preview:
    """What a job would do, or the problem that stops it. `dates` is filled in as far as they could be read."""

    problem: str = ""
    dates: list[DatePreview] = field(default_factory=list)
    model: str = ""
    size: float = 0.0
    """Square metres, or pixels where there is no pixel size."""
    pixel_size: float | None = None
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    """What would be looked for, and every model that would run; `model` is the first."""


@dataclass(frozen=True)
class Detected:
    run: str
    changes: int
    size: float
    """Square metres that changed, or pixels where there is no pixel size."""
    pixel_size: float | None
    unobserved: float
    """The share of the area that one date or both did not show."""
    model: str
    device: str
    seconds: float
    kinds: dict[str, float] = field(default_factory=dict)
    """The size of each kind of change that was looked for."""
    questions: list[str] = field(default_factory=list)
    """What was looked for, in the words of `find`."""
    severity: dict[str, float] = field(default_factory=dict)
    """The burned area in each class of severity."""
    unconfirmed: int = 0
    new: int = 0
    """Of a series: the changes that await later dates, and those first seen since it was last reviewed."""


@dataclass(frozen=True)
class Classified:
    run: str
    areas: dict[str, float]
    """Of each class, in square metres, or pixels where there is no pixel size."""
    pixel_size: float | None
    unobserved: float
    model: str
    device: str
    seconds: float


@dataclass(frozen=True)
class Explained:
    run: str
    path: str
    class_name: str
    seconds: float
    notes: list[str] = field(default_factory=list)
    """What the evidence at a place says."""


@dataclass(frozen=True)
class Spectra:
    """What explains a place where no network decided."""

    run: str
    path: str
    """A chart of them."""
    bands: list[str]
    before: list[float]
    after: list[float]
    finding: str


@dataclass(frozen=True)
class Assessed:
    run: str
    scores: dict[str, float]
    """In percent, over pixels."""
    found: int
    missed: int
    false_alarms: int
    checked: float | None = None
    """The share of the observed ground on which the reference was known; None if that was not recorded."""


@dataclass(frozen=True)
class ClassAccuracy:
    users: float | None
    """The percentage of what is mapped as the class that truly is."""
    producers: float | None
    """The percentage of what truly is the class that is mapped so."""
    mapped: float
    area: float | None
    """With the map's errors taken out; None until nearly all of the map's classes have been checked."""
    low: float | None
    high: float | None
    """The ends of the area's 95 % interval."""


@dataclass(frozen=True)
class CoverAssessed:
    run: str
    overall: float
    classes: dict[str, ClassAccuracy]
    matrix: list[list[int]]
    """What is mapped (rows) against what is true, in the order of `classes`: a sample's points, or else pixels."""
    pixel_size: float | None
    sampled: bool
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Taught:
    path: str
    name: str
    before: dict[str, float]
    after: dict[str, float]
    """Scores in percent, on the blocks that were held out."""
    trained_blocks: int
    held_out_blocks: int


@dataclass(frozen=True)
class Learned:
    path: str
    name: str
    polygons: dict[str, int]
    """How many of each class it learned from."""
    accuracy: float | None
    """The percentage of polygons named rightly while they were held out; None if a class has too few."""


@dataclass(frozen=True)
class Saved:
    path: str
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Summarized:
    path: str
    zones: int
    changed_zones: int | None
    """None for land cover."""
    zone_id: str
    """The field that identifies them."""
    layer: str
    """The run's shaded copy; empty if its folder cannot be written."""
    notes: list[str]


@dataclass(frozen=True)
class PageTable:
    title: str
    heads: list[str]
    rows: list[list[str]]
    numeric: list[int]
    """The columns that hold numbers."""


@dataclass(frozen=True)
class Briefed:
    """What a briefing shows."""

    package: str
    layers: list[str]
    title: str
    subtitle: str
    captions: list[str]
    totals: list[PageTable]
    method: str
    credits: str
    bounds: list[float]
    """Of the area, in the run's CRS."""
    examined: str
    """A raster that has no data where the ground was left out; empty if none was."""
    unpictured: list[str]
    """The names of the scenes that are no longer what the run saw."""
    notes: list[str]


@dataclass(frozen=True)
class FoundScene:
    """One pass over the area. Shares are percentages."""

    id: str
    time: str
    platform: str
    orbit: str
    coverage: float
    cloud: float | None
    cloud_over_area: bool
    """Whether the cloud was measured there, shadows included, or is the catalogue's figure for the whole scene."""
    snow: float
    items: list[str]
    """The addresses of those that together cover the area."""
    fill: list[str]
    """Those of the period's other items that show what it does not."""
    period: int = 0
    chosen: bool = False
    thumbnail: str = ""
    """A base64 PNG."""


@dataclass(frozen=True)
class Searched:
    catalog: str
    collection: str
    scenes: list[FoundScene]
    notes: list[str]
    files: list[str] = field(default_factory=list)
    """The chosen scenes, oldest first, if they were fetched."""


@dataclass(frozen=True)
class Fetched:
    files: list[str]


@dataclass(frozen=True)
class Failed:
    message: str


Outcome = Union[
    Preview,
    Detected,
    Classified,
    Explained,
    Spectra,
    Assessed,
    CoverAssessed,
    Taught,
    Learned,
    Saved,
    Summarized,
    Briefed,
    Searched,
    Fetched,
    Failed,
]
Event = Union[Progress, Found, Outcome]
ProgressCallback = Callable[[Event], None]
"""Receives events as a job runs. Raising from it stops the job."""

_KINDS = {kind.__name__: kind for kind in get_args(Event)}
_Item = TypeVar("_Item")


def ignore(event: Event) -> None:
    """A callback that does nothing."""


def with_progress(items: list[_Item], message: str, progress: ProgressCallback) -> Iterator[_Item]:
    reported = 0.0
    for done, item in enumerate(items):
        if time.monotonic() - reported > REPORT_EVERY:
            reported = time.monotonic()
            progress(Progress(message, done / len(items)))
        yield item


def encode(event: Event) -> str:
    return json.dumps({"event": type(event).__name__, **asdict(event)})


def decode(line: str) -> Event:
    values: dict[str, Any] = json.loads(line)
    event: Event = from_json(_KINDS[values.pop("event")], values)
    return event
