"""A job's plan: every decision, made before the first tile runs, as plain data.

It is at once the body of run.json, the key by which a run resumes, and all that a worker needs to compute a tile.
Standard library only, for the plugin reads plans too.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..redact import redact_all
from .job import OVERLAP, TILE, Area, Image, NoData, RunJob
from .kinds import COLOURS, OTHER

RGB = ("red", "green", "blue")
ATMOSPHERE = ("coastal", "nir09", "cirrus")
"""The bands that measure the air."""
PROBABILITY, KIND, SCORES = "probability", "kind", "scores"
"""The outputs from which polygons are made."""
DNBR, MAGNITUDE = "dnbr", "magnitude"
"""The measures of a burn, and of a change in vegetation."""
COMBINED_THRESHOLD = 0.5
"""Where each member's own threshold lies, in a run that answers several questions."""


@dataclass(frozen=True)
class Band:
    """A band's meaning is raw * scale + offset."""

    name: str
    file: str
    index: int
    scale: float = 1.0
    offset: float = 0.0
    decibels: float = 0.0
    """For radar that is stored as power (10) or amplitude (20): this times the logarithm of that is what is read."""


@dataclass(frozen=True)
class Mask:
    """A band of codes that say where the ground is hidden."""

    scheme: str
    """How to read the codes."""
    file: str
    index: int = 1
    crs: str | None = None
    """Overrules the file's."""
    snow: bool = False
    """Whether what it calls snow is hidden too."""


@dataclass(frozen=True)
class Screen:
    """The bands of a scene in which clouds show, whatever its detector reads."""

    bands: list[Band]
    crs: str | None = None
    nodata: list[NoData] = field(default_factory=list)
    is_rough: bool = False
    """Whether it lacks near-infrared, or its scale is a guess."""


@dataclass(frozen=True)
class Normalisation:
    """A linear map for each band: onto display bytes, or else from reflectance to reflectance."""

    gain: list[float]
    bias: list[float]
    display: bool = True
    knee: float = 255.0
    white: float = 255.0
    """For display, the levels from `knee` up to this one are compressed, so that it becomes 255."""


@dataclass(frozen=True)
class Field:
    """Values that vary smoothly over the working grid, given at the nodes of a lattice, each named "column,row"."""

    transform: list[float]
    """From a node's column and row to the map."""
    nodes: dict[str, list[float]]
    """Any other node's values are 0."""
    seams: dict[str, list[str]]
    """For a square that two sheets share, under its top left node: a digit for each of its 32 x 32 parts. 1 to 4 say
    which corner the part follows, in reading order, and 0 that it blends them, as all parts of other squares do."""


@dataclass(frozen=True)
class Scene:
    """One date. In a plan it has the bands that the detector reads, and the corrections that make it comparable."""

    name: str
    bands: list[Band]
    colours: list[Band] = field(default_factory=list)
    """Red, green and blue, if they are known."""
    reflectance: bool = False
    time: str | None = None
    """When it was taken, in ISO 8601, as exactly as is known: from "2019" to "2019-06-30T10:20:31"."""
    masks: list[Mask] = field(default_factory=list)
    hidden: Area | None = None
    crs: str | None = None
    nodata: list[NoData] = field(default_factory=list)
    """These two overrule the files."""
    notes: list[str] = field(default_factory=list)
    states: list[str] = field(default_factory=list)
    """What its files were like when the plan was made."""
    shift: list[float] = field(default_factory=lambda: [0.0, 0.0])
    rotation: list[float] | None = None
    """An affine transform of the working grid's map, which rotates and scales what the shifts have moved."""
    tone: Normalisation | None = None
    grey: bool = False
    shift_field: Field | None = None
    """Columns and rows that are added to the shift, place by place."""
    tone_field: Field | None = None
    """What follows the tone, place by place: a gain less 1, and then a bias for each band."""
    sensor: str | None = None
    """The name of one of `scenes.sensors`, if it is known."""
    answers: list[str] | None = None
    """If its bands are in doubt, what they might be: values for `Image.bands`."""
    borrowed_order: str | None = None
    """The value for `Image.bands` that another date lent it."""
    screens: list[Screen] = field(default_factory=list)
    """If clouds are to be looked for: its own, and then those of the dates beside it."""
    thick_clouds: bool = False
    """Whether it is a picture, in which clouds are looked for tile by tile."""

    def band(self, name: str) -> Band | None:
        if name in RGB and self.colours:
            return self.colours[RGB.index(name)]
        return next((band for band in self.bands if band.name == name), None)

    def moved_like(self, other: Scene) -> Scene:
        return replace(self, shift=other.shift, shift_field=other.shift_field, rotation=other.rotation)

    @property
    def files(self) -> list[str]:
        screened = [band for screen in self.screens[:1] for band in screen.bands]
        files = [band.file for band in self.bands + self.colours + screened] + [mask.file for mask in self.masks]
        return list(dict.fromkeys(files))

    def moved(self, find: Callable[[str], str]) -> Scene:
        def found(parts: list[Any]) -> list[Any]:
            return [replace(part, file=find(part.file)) for part in parts]

        moved = replace(self, bands=found(self.bands), colours=found(self.colours), masks=found(self.masks))
        return replace(moved, screens=[replace(screen, bands=found(screen.bands)) for screen in self.screens])


@dataclass(frozen=True)
class WorkingGrid:
    crs: str | None
    transform: list[float]
    width: int
    height: int
    pixel_size: float | None
    """Metres; None for plain pictures."""


@dataclass(frozen=True)
class TileSize:
    size: int = TILE
    overlap: int = OVERLAP


@dataclass(frozen=True)
class ModelRecord:
    """As much of a card as a run needs once its model has gone."""

    name: str
    sha256: str
    """Of the weights; empty for a method that has none."""
    terms: str
    credit: str = ""
    change: str = ""
    classes: dict[str, str] = field(default_factory=dict)
    multi_label: bool = False
    min_area: float = 0.0


@dataclass(frozen=True)
class Output:
    """A layer that a detector gives: a value from 0 to 1 in each of these bands."""

    name: str
    bands: list[str]
    span: list[float] | None = None
    """For a measure, such as a change in NDVI: the values that 0 and 1 stand for. Each change gets its mean."""

    def encoded(self, values: Any) -> Any:
        """An array of the measure, as the detector gives it."""
        low, high = self.span or (0, 1)
        return ((values - low) / (high - low)).clip(0.005, 1)  # the lowest step may be the raster's nodata

    def decoded(self, values: Any) -> Any:
        low, high = self.span or (0, 1)
        return (low + values * (high - low)).round(3)


def kinds_of(outputs: list[Output]) -> list[str]:
    """The kinds of change that a detector with these outputs can find."""
    bands = {output.name: output.bands for output in outputs}
    # A detector of a single kind names its probability after it.
    return bands.get(KIND) or [band if band in COLOURS else OTHER for band in bands.get(PROBABILITY, [])]


@dataclass(frozen=True)
class Reading:
    """How one of several detectors sees a scene: some of its bands, by position, in its own units."""

    bands: list[int]
    tone: Normalisation | None = None
    grey: bool = False

    def of(self, scene: Scene) -> Scene:
        return replace(scene, bands=[scene.bands[index] for index in self.bands], tone=self.tone, grey=self.grey)


@dataclass(frozen=True)
class Member:
    """The detector that answers one of a plan's several questions."""

    question: str
    model: ModelRecord
    detector: str
    threshold: float
    readings: list[Reading]
    outputs: list[Output]
    named: bool = False
    """Whether its model is the one that the job names."""


@dataclass(frozen=True)
class SeriesDate:
    image: Image
    scene: Scene
    """With all its bands, uncorrected."""
    ground: Area
    """What its files cover around the area."""
    shown: float
    """About how much of the area it shows clear."""
    is_index: bool = False
    """Whether its one band is a ready-made vegetation index."""
    greenness: float | None = field(default=None, compare=False)
    """The median NDVI of the whole scene's land, if its bands give one."""
    canopy: float | None = field(default=None, compare=False)
    """That of its greenest part."""

    @property
    def day(self) -> str:
        """A bare year or month counts as its first day."""
        return f"{self.scene.time}-01-01"[:10]


@dataclass(frozen=True)
class Step:
    """A date compared with an earlier one or, without a reference, its indices. Both are places in the series."""

    folder: str
    reference: int | None
    date: int
    kinds: list[str] = field(default_factory=list)
    shift: list[float] = field(default_factory=lambda: [0.0, 0.0])
    """From the date's ground to the reference's, in pixels."""


@dataclass(frozen=True)
class Series:
    dates: list[SeriesDate]
    """Oldest first."""
    steps: list[Step] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    """The periods that it has gained since it was last reviewed. Changes that were first seen in them are new."""
    ends: dict[str, list[int]] = field(default_factory=dict)
    """The plan's before and its after, each followed by the dates that stand in where it lacks ground."""

    @property
    def periods(self) -> list[str]:
        return sorted({date.day for date in self.dates})[1:]

    @property
    def references(self) -> list[int]:
        return sorted({step.reference for step in self.steps if step.reference is not None})

    def moved(self, find: Callable[[str], str]) -> Series:
        dates = [replace(date, image=_moved(date.image, find), scene=date.scene.moved(find)) for date in self.dates]
        return replace(self, dates=dates)


@dataclass(frozen=True)
class Plan:
    kind: str
    """The job's task: change or cover."""
    job: RunJob
    """With the threshold and minimum area filled in."""
    model: ModelRecord
    detector: str
    """A module of `detectors`."""
    scenes: dict[str, Scene]
    """Oldest first, under the names of the job's images."""
    grid: WorkingGrid
    area: Area | None
    """The ground to work on; None for all of the grid."""
    outputs: list[Output]
    scale: int = 1
    """Pixels of the working grid along the side of one pixel of the outputs."""
    tiling: TileSize = TileSize()
    fitted: dict[str, Any] = field(default_factory=dict)
    """What the detector learned from samples."""
    labeller: str | None = None
    """The classifier that labels each date too."""
    notes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """What is looked for, whether asked or by default. Empty for an analyst's own model, and in earlier formats."""
    members: list[Member] = field(default_factory=list)
    """Where there are several questions. `model` is then the first member's, which is the network if there is one."""
    series: Series | None = None
    """Where there are more than two dates. `scenes` are then the first and the last that are clear."""
    first_pass_from: float | None = None
    """If a first pass picks the tiles that the network sees: the lowest threshold for which that may be trusted."""
    on_imagery: float = 1.0
    """The share of the job's area that `area` is. The rest lies outside one of the dates."""

    @property
    def periods(self) -> list[str]:
        """The days on which a change can be first seen, if it is dated."""
        return self.series.periods if self.series else []

    @property
    def models(self) -> list[ModelRecord]:
        return [member.model for member in self.members] or [self.model]

    def alone(self, member: Member | None = None) -> Plan:
        """The plan of one member by itself, by default the first. A plan without members is that already."""
        if not self.members:
            return self
        member = member or self.members[0]
        threshold = _own_threshold(member, self.threshold)
        job = replace(self.job, model=self.job.model if member.named else None, threshold=threshold)
        scenes = {name: reading.of(self.scenes[name]) for name, reading in zip(self.scenes, member.readings)}
        own = replace(self, job=job, model=member.model, detector=member.detector, outputs=member.outputs)
        fitted = self.fitted.get(member.question, {})
        return replace(own, scenes=scenes, fitted=fitted, questions=[member.question], members=[])

    @property
    def threshold(self) -> float:
        return self.job.threshold or 0.5

    @property
    def min_area(self) -> float:
        """Square metres, or pixels for plain pictures."""
        return self.job.min_area or 0.0

    @property
    def kinds(self) -> list[str]:
        """The kinds of change that it can find."""
        return kinds_of(self.outputs)

    @property
    def measures(self) -> list[Output]:
        return [output for output in self.outputs if output.span]

    @property
    def channels(self) -> int:
        return sum(len(output.bands) for output in self.outputs)

    @property
    def paths(self) -> list[str]:
        """All that it names of the outside world."""
        dates = self.series.dates if self.series else []
        images = [*self.job.images.values(), *(date.image for date in dates)]
        given = [path for image in images for path in (image.path, image.mask)]
        read = [file for scene in (*self.scenes.values(), *(date.scene for date in dates)) for file in scene.files]
        return [path for path in (self.job.model, *given, *read) if path]

    def moved(self, find: Callable[[str], str]) -> Plan:
        """The plan with each of its paths replaced."""
        images = {name: _moved(image, find) for name, image in self.job.images.items()}
        job = replace(self.job.with_images(images), model=self.job.model and find(self.job.model))
        return replace(
            self,
            job=job,
            scenes={name: scene.moved(find) for name, scene in self.scenes.items()},
            series=self.series and self.series.moved(find),
        )

    def keys(self) -> tuple[str, str]:
        """Digests of what was asked for, and of all that a tile's value depends on.

        Secrets are left out, so a run on a signed address resumes under a fresh signature.
        """
        plan = asdict(self)
        asked = [[image.path for image in self.job.images.values()], self.model.name, plan["area"]]
        return digest(asked), digest([plan | {"job": None}, self.job.full_precision])


def _own_threshold(member: Member, common: float) -> float:
    """What a threshold on the members' common scale comes to on this one's."""
    room = member.threshold if common < COMBINED_THRESHOLD else 1 - member.threshold
    return member.threshold + room * (common / COMBINED_THRESHOLD - 1)


def _moved(image: Image, find: Callable[[str], str]) -> Image:
    return replace(image, path=find(image.path), mask=image.mask and find(image.mask))


def digest(values: list[Any]) -> str:
    return hashlib.sha256(json.dumps(redact_all(values)).encode()).hexdigest()
