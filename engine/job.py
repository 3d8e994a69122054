"""What the engine is asked to do. Standard library only: the plugin builds these records too."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import TerraDeltaError

DEVICES = ("auto", "cuda", "mps", "cpu")
MAX_PIXELS = 10**13
"""The largest job: 2.5 million km² at 0.5 m."""
TILE, OVERLAP = 544, 32
"""Side of the square that a network sees at once, and how much of it neighbours share, in pixels.

The stride of 512 falls on the block boundaries of most tiled files.
"""


@dataclass(frozen=True)
class Area:
    """Polygons as WKT. Without a CRS they are in the imagery's own coordinates."""

    wkt: str
    crs: str | None = None


@dataclass(frozen=True)
class Image:
    """One date, and what the analyst knows about it that its file does not say."""

    path: str
    """Anything GDAL opens, a folder of band files, or a Sentinel-2 product."""
    name: str = ""
    crs: str | None = None
    rgb: list[int] | None = None
    """Numbers of the red, green and blue bands. Overrules everything else."""
    rendered: list[int] | None = None
    """The bands that QGIS shows as red, green and blue. Only a hint: they may be false colour."""
    nodata: list[float] = field(default_factory=list)
    mask: str | None = None
    """A raster that is not zero where the ground is hidden."""
    hidden: Area | None = None
    sentinel2_offset: bool | None = None
    """Whether 1000 was added to Sentinel-2 values; None works it out."""

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Image:
        return cls(**{**values, "hidden": values["hidden"] and Area(**values["hidden"])})


@dataclass(frozen=True)
class DetectJob:
    """Find what changed between two dates. Settings left at None come from the imagery and the model's card."""

    before: Image
    after: Image
    out: str
    model: str | None = None
    area: Area | None = None
    threshold: float | None = None
    min_area: float | None = None
    align: bool = True
    match: bool = True
    device: str = "auto"
    full_precision: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 < self.threshold <= 1:
            raise TerraDeltaError(f"The threshold must be above 0 and at most 1, not {self.threshold}.")
        if self.min_area is not None and not 0 <= self.min_area < math.inf:
            raise TerraDeltaError(f"The minimum area must be 0 or more, not {self.min_area}.")

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> DetectJob:
        before, after = Image.from_json(values["before"]), Image.from_json(values["after"])
        return cls(**{**values, "before": before, "after": after, "area": values["area"] and Area(**values["area"])})


@dataclass(frozen=True)
class ExportJob:
    """Save a finished run as one GeoPackage."""

    run: str
    out: str
    overwrite: bool = False

    @property
    def scratch(self) -> Path:
        """Where the file is built, for whoever has to clean up after a killed engine."""
        return Path(self.out).with_name(f".{Path(self.out).name}.exporting")


def check_size(pixels: float) -> None:
    if not pixels <= MAX_PIXELS:
        raise TerraDeltaError(
            f"The area spans {pixels:.1e} pixels and the limit is {MAX_PIXELS:.0e}; choose a smaller area."
        )
