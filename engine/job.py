"""What the engine is asked to do. Standard library only: the plugin builds these records too."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Union, get_args

from ..errors import TerraDeltaError
from ..models.questions import questions_in
from .formatting import UNITS
from .periods import Period, check_periods

DEVICES = ("auto", "cuda", "mps", "cpu")
MAX_PIXELS = 10**13
"""The largest job: 2.5 million km² at 0.5 m."""
MAX_WORKERS = 256
"""On one computer."""
MAX_DATES = 2000
"""In a series: every Sentinel-2 pass of over twenty years."""
TILE, OVERLAP = 544, 32
"""Side of the square that a network sees at once, and how much of it neighbours share, in pixels.

The stride of 512 falls on the block boundaries of most tiled files.
"""
MOST_OWN_CLASSES = 50
CLASS_FIELDS = ("class", "label", "name")
"""What the field that holds a feature's class is usually called."""
COVER_SCALE = 2
"""Pixels of the imagery along the side of one pixel of a land-cover map."""
NAMED_BY = "|layername="
"""One of several layers is named as QGIS names it: `office.gpkg|layername=parcels`."""


@dataclass(frozen=True)
class Area:
    """Polygons as WKT. Without a CRS they are in the imagery's own coordinates."""

    wkt: str
    crs: str | None = None


Labelled = dict[str, Area]
"""Polygons, or points, by the name of their class."""


@dataclass(frozen=True)
class Place:
    x: float
    y: float
    crs: str | None = None


@dataclass(frozen=True)
class Blank:
    """No data, where each of some bands lies from its `least` to its `most`. Without `bands`, one range is for all."""

    least: list[float]
    most: list[float]
    bands: list[int] = field(default_factory=list)


NoData = Union[float, Blank]


@dataclass(frozen=True)
class Image:
    """One date, and what the analyst knows about it that its file does not say."""

    path: str
    """Anything GDAL opens, or a product: its folder, archive or metadata file, or any one of its band files."""
    name: str = ""
    crs: str | None = None
    rgb: list[int] | None = None
    """Numbers of the red, green and blue bands. Overrules everything else."""
    rendered: list[int] | None = None
    """The bands that QGIS shows as red, green and blue. Only a hint: they may be false colour."""
    nodata: list[NoData] = field(default_factory=list)
    mask: str | None = None
    """A product's cloud mask, any raster that is not zero where the ground is hidden, or a file of polygons."""
    hidden: Area | None = None
    sentinel2_offset: bool | None = None
    """Whether 1000 was added to Sentinel-2 values; None works it out."""
    bands: str | list[str] | None = None
    """Its sensor, as in "landsat-8"; a name for each band, as in "blue,green,red,nir"; or both, in that order."""
    clouds: bool = True
    """Whether clouds, their shadows and fresh snow are hidden without being asked for."""
    date: str | None = None
    """The day on which it was taken, as in "2021-06-30"."""


@dataclass(frozen=True)
class DetectJob:
    """Find what changed between two dates. Settings left at None come from the imagery and the model's card."""

    task: ClassVar[str] = "change"

    before: Image
    after: Image
    out: str
    model: str | None = None
    area: Area | None = None
    threshold: float | None = None
    min_area: float | None = None
    align: bool = True
    match: bool = True
    labels: bool = True
    """Whether to label both dates' land cover too, where a classifier fits."""
    device: str = "auto"
    full_precision: bool = False
    overwrite: bool = False
    pixel_outlines: bool = False
    """Whether buildings are outlined along the edges of their pixels, as all other changes are."""
    find: list[str] = field(default_factory=list)
    """What to look for, by the questions' names. If it is empty, the model or else the imagery decides."""
    labeller: str | None = None
    """The classifier for `labels`; by default, the shipped one if it fits."""
    label_all: bool = False
    """Whether to label all of the area, and not only the ground around the changes."""
    commercial: bool = False
    """Whether only models that allow commercial use may serve."""
    workers: int | None = None
    scheduler: str | None = None
    """Dask workers to start, or the address of a cluster to join."""

    def __post_init__(self) -> None:
        _check_limits(self.threshold, self.min_area)
        _check_cluster(self.workers, self.scheduler)
        object.__setattr__(self, "find", questions_in(self.find))

    @property
    def images(self) -> dict[str, Image]:
        return {"before": self.before, "after": self.after}

    def with_images(self, images: dict[str, Image]) -> DetectJob:
        return replace(self, before=images["before"], after=images["after"])


@dataclass(frozen=True)
class MonitorJob(DetectJob):
    """Date each lasting change. `before` and `after` are any two images, until they are planned."""

    others: list[Image] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.others) + 2 > MAX_DATES:
            raise TerraDeltaError("A series may have at most {most:,} dates; choose fewer.", most=MAX_DATES)

    @classmethod
    def of(cls, images: list[Image], **settings: Any) -> MonitorJob:
        """One image will do, to add to the series in `out`."""
        if not images:
            raise TerraDeltaError("Dating changes needs images; give three or more.")
        return cls(**{**settings, "before": images[0], "after": images[-1], "others": images[1:-1]})

    @classmethod
    def like(cls, job: RunJob, images: list[Image]) -> MonitorJob:
        return cls.of(images, **vars(job))

    @property
    def all_images(self) -> list[Image]:
        return [self.before, *self.others, self.after]


@dataclass(frozen=True)
class ClassifyJob:
    """Label one date's land cover. The threshold is for models that give a place several classes."""

    task: ClassVar[str] = "cover"
    min_area: ClassVar[None] = None
    align: ClassVar[bool] = False
    match: ClassVar[bool] = False
    labels: ClassVar[bool] = False
    labeller: ClassVar[None] = None
    find: ClassVar[tuple[str, ...]] = ()
    pixel_outlines: ClassVar[bool] = True

    image: Image
    out: str
    model: str | None = None
    area: Area | None = None
    threshold: float | None = None
    device: str = "auto"
    full_precision: bool = False
    overwrite: bool = False
    commercial: bool = False
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        _check_limits(self.threshold)
        _check_cluster(self.workers, self.scheduler)

    @property
    def images(self) -> dict[str, Image]:
        return {"image": self.image}

    def with_images(self, images: dict[str, Image]) -> ClassifyJob:
        return replace(self, image=images["image"])


RunJob = Union[DetectJob, MonitorJob, ClassifyJob]
"""The jobs that make a run."""


@dataclass(frozen=True)
class ExplainJob:
    """Draw a run's Grad-CAM: over all of it, over an area, or around a place."""

    run: str
    class_name: str | None = None
    area: Area | None = None
    place: Place | None = None
    device: str = "auto"


@dataclass(frozen=True)
class HistoryJob:
    """Picture a place on each date of a series, in a PNG file."""

    run: str
    place: Place
    out: str


@dataclass(frozen=True)
class WarmJob:
    """Load what explaining a run needs; without a run, what learning one's own classes does."""

    run: str | None = None
    device: str = "auto"


@dataclass(frozen=True)
class TuneJob:
    """Outline a run's changes again. A setting left at None stays as it is."""

    run: str
    threshold: float | None = None
    min_area: float | None = None
    pixel_outlines: bool | None = None
    workers: int | None = None
    scheduler: str | None = None
    """Dask serves only if the threshold calls for a second look at the ground."""

    def __post_init__(self) -> None:
        _check_limits(self.threshold, self.min_area)
        _check_cluster(self.workers, self.scheduler)


@dataclass(frozen=True)
class AssessJob:
    """Measure a run against true changes: polygons, or the path of a raster. They are complete within `area`.

    For land cover, the reference gives classes; without one, the run's labelled sample is used.
    """

    run: str
    reference: Area | str | Labelled | None
    area: Area | None = None
    same: dict[str, list[str]] = field(default_factory=dict)
    """The map's classes that each of the reference's stands for, where their names differ."""


@dataclass(frozen=True)
class SampleJob:
    """Draw points to label, for an estimate of the changed area, or of each class's."""

    run: str
    size: int = 200
    seed: int | None = None

    def __post_init__(self) -> None:
        if not 10 <= self.size <= 100_000:
            raise TerraDeltaError("A sample must have from 10 to 100,000 points, not {size}.", size=self.size)
        if (self.seed or 0) < 0:
            raise TerraDeltaError("The seed must be 0 or more.")


@dataclass(frozen=True)
class TeachJob:
    """Fine-tune a run's model on its verdicts or, if there is one, on a reference that is complete within `area`."""

    run: str
    name: str
    reference: Area | str | None = None
    area: Area | None = None
    seconds: float = 300.0
    out: str | None = None
    """The new model's folder; by default it joins the analyst's own."""
    device: str = "auto"

    def __post_init__(self) -> None:
        if not 0 < self.seconds < math.inf:
            raise TerraDeltaError("The time for teaching must be more than 0.")


@dataclass(frozen=True)
class LayerFile:
    """A layer of polygons. A file that has only one need not name it."""

    path: str
    layer: str | None = None
    encoding: str | None = None
    """Of its text, where the file does not say."""
    name: str = ""

    @classmethod
    def at(cls, source: str) -> LayerFile:
        """From a path that may name one of the file's layers."""
        path, _, layer = source.partition(NAMED_BY)
        return cls(path, layer or None)


@dataclass(frozen=True)
class Handover:
    """What the analyst adds to a run in handing it over."""

    zones: LayerFile | None = None
    zone_id: str | None = None
    """The field that identifies a zone; by default, the one that looks most like it."""
    register: LayerFile | None = None
    """The footprints of known buildings."""
    unit: str | None = None
    """Of area; by default, square metres in a table, and what suits a page."""
    title: str | None = None

    def __post_init__(self) -> None:
        if self.unit not in (None, *UNITS):
            raise TerraDeltaError(
                "{unit} is no unit of area; choose from {units}.", unit=self.unit, units=", ".join(UNITS)
            )


@dataclass(frozen=True)
class LearnJob:
    """Make a classifier for the analyst's own classes, from examples of each on one image."""

    image: Image
    examples: Labelled
    name: str
    colours: dict[str, str] = field(default_factory=dict)
    out: str | None = None
    """The new model's folder; by default it joins the analyst's own."""
    coarser: int = 1
    """The model's pixels are this many times as wide as the image's, for a draft of a large view."""

    def __post_init__(self) -> None:
        if not 2 <= len(self.examples) <= MOST_OWN_CLASSES:
            raise TerraDeltaError(
                "Give polygons of 2 to {most} classes; these have {count}.",
                most=MOST_OWN_CLASSES,
                count=len(self.examples),
            )


@dataclass(frozen=True)
class ExportJob:
    """Save a run in the format that `out` ends in. In a GeoPackage, `overwrite` replaces only an earlier export."""

    run: str
    out: str
    overwrite: bool = False
    handover: Handover = Handover()


@dataclass(frozen=True)
class SummarizeJob:
    """Write a table with a row for each zone, or only for those in which something changed."""

    run: str
    out: str
    overwrite: bool = False
    handover: Handover = Handover()
    changed_only: bool = False


@dataclass(frozen=True)
class BriefJob:
    """Gather the layers and words of a briefing."""

    run: str
    handover: Handover = Handover()


@dataclass(frozen=True)
class ReportJob:
    """Sum a run up on one HTML page."""

    run: str
    out: str
    overwrite: bool = False
    handover: Handover = Handover()


@dataclass(frozen=True)
class AdoptJob:
    """Add a model to the analyst's own: a card, an exported ZIP, or a BIFOLD model's folder or name."""

    source: str


@dataclass(frozen=True)
class SearchJob:
    """List a catalogue's scenes of an area, and choose the best of one period, or the best pair of two."""

    area: Area
    periods: list[Period]
    catalog: str | None = None
    """A well-known catalogue's name, or any address; by default, one that gives the imagery freely."""
    collection: str | None = None
    dates: int | None = None
    """How many scenes to choose across the periods instead, for a series."""
    out: str | None = None
    """A folder into which the chosen scenes are fetched."""
    thumbnails: bool = False

    def __post_init__(self) -> None:
        check_periods(self.periods)
        if self.dates is not None and not 2 <= self.dates <= MAX_DATES:
            raise TerraDeltaError("A series has from 2 to {most:,} dates.", most=MAX_DATES)


@dataclass(frozen=True)
class FetchJob:
    """Save the area of each date in the folder `out`. A date is the addresses of items, of which the first leads."""

    dates: list[list[str]]
    area: Area
    out: str
    catalog: str | None = None


@dataclass(frozen=True)
class PictureJob:
    """Save a VRT that shows a product in natural colour."""

    image: Image
    out: str


Job = Union[
    SearchJob,
    FetchJob,
    DetectJob,
    MonitorJob,
    HistoryJob,
    ClassifyJob,
    ExplainJob,
    WarmJob,
    PictureJob,
    TuneJob,
    AssessJob,
    SampleJob,
    TeachJob,
    LearnJob,
    ExportJob,
    ReportJob,
    SummarizeJob,
    BriefJob,
    AdoptJob,
]
REQUESTS: dict[str, type] = {kind.__name__.removesuffix("Job").lower(): kind for kind in get_args(Job)}
"""Each kind of job by the name of its operation."""


def request_of(job: Job) -> str:
    return next(name for name, kind in REQUESTS.items() if type(job) is kind)


def _check_limits(threshold: float | None, min_area: float | None = None) -> None:
    if threshold is not None and not 0 < threshold <= 1:
        raise TerraDeltaError("The threshold must be above 0 and at most 1, not {threshold}.", threshold=threshold)
    if min_area is not None and not 0 <= min_area < math.inf:
        raise TerraDeltaError("The minimum area must be 0 or more, not {min_area}.", min_area=min_area)


def _check_cluster(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise TerraDeltaError("The number of workers must be from 1 to {most}.", most=MAX_WORKERS)
    if workers and scheduler:
        raise TerraDeltaError("Either start workers here or join a scheduler, not both.")


def check_size(pixels: float) -> None:
    if not pixels <= MAX_PIXELS:
        raise TerraDeltaError(
            "The area spans {pixels:.1e} pixels and the limit is {max_pixels:.0e}; choose a smaller area.",
            pixels=pixels,
            max_pixels=MAX_PIXELS,
        )
