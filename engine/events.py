"""What the engine reports. Standard library only: the plugin reads these records too."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Callable, Union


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

    def __post_init__(self) -> None:
        self.dates[:] = [DatePreview(**date) if isinstance(date, dict) else date for date in self.dates]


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


@dataclass(frozen=True)
class Exported:
    path: str


@dataclass(frozen=True)
class Failed:
    message: str


Outcome = Union[Preview, Detected, Exported, Failed]
Event = Union[Progress, Found, Outcome]
Report = Callable[[Event], None]
"""Receives events as a job runs. Raising from it stops the job."""

_KINDS = {kind.__name__: kind for kind in (Progress, Found, Preview, Detected, Exported, Failed)}


def encode(event: Event) -> str:
    return json.dumps({"event": type(event).__name__, **asdict(event)})


def decode(line: str) -> Event:
    values: dict[str, Any] = json.loads(line)
    event: Event = _KINDS[values.pop("event")](**values)
    return event


def size_text(size: float, pixel_size: float | None) -> str:
    """An area in the unit that suits it."""
    if pixel_size is None:
        return f"{size:,.0f} pixels"
    if size < 1e4:
        return f"{size:,.0f} m²"
    return f"{size / 1e4:.1f} ha" if size < 1e6 else f"{size / 1e6:,.1f} km²"


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def summary_text(result: Detected) -> str:
    plural = "" if result.changes == 1 else "s"
    found = f"{result.changes:,} change{plural}, {size_text(result.size, result.pixel_size)} in all"
    text = f"Found {found if result.changes else 'no changes'}, in {duration_text(result.seconds)}."
    return f"{text} {result.unobserved:.0%} of the area was not observed." if result.unobserved >= 0.01 else text
