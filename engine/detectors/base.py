"""What every detector has in common: what it needs, fits, predicts and gives."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...i18n import tr
from ...models.catalog import Model
from ...models.questions import Question
from ..plan import PROBABILITY, Band, Member, ModelRecord, Output, Plan, Scene
from ..runtimes.cores import CORES
from ..runtimes.protocol import Runtime
from ..runtimes.runtime import load_runtime
from ..scenes.pixels import Pixels, Samples
from ..scenes.radiometry import display_normalisations
from .needs import named_bands, shared_bands

Maps = NDArray[np.float32]
WIDER = 4


@dataclass(frozen=True)
class Tiles:
    dates: list[NDArray[Any]]
    """(tiles, bands, side, side) for each scene. Gaps are filled with what looks like ordinary, unchanged ground."""
    observed: NDArray[np.bool_]
    """(tiles, side, side)"""
    views: Sequence["View"] = ()
    """One for each tile, unless there is nothing around them."""


@dataclass(frozen=True)
class View:
    """The ground around a tile, in as many pixels as the tile has, which are WIDER times as wide."""

    corner: tuple[int, int]
    """Views with the same one show the same ground."""
    tile: tuple[slice, slice] = field(compare=False)
    """Where in it the tile lies."""
    read: Callable[[], Tiles | None] = field(compare=False)
    """None if nothing in it is observed."""


class Detector(ABC):
    """A subclass overrides `predict`, and whatever else it does differently. It knows nothing of files or tiling.

    Planning calls `needs`, `normalise`, `fit` and `outputs`, and keeps their answers in the plan. Whoever computes
    tiles, perhaps on another machine, calls `load` with that plan and then `predict` from several threads.
    """

    description = "CPU (NumPy)"
    """The device first, then how it is used."""
    batch, threads = 1, min(CORES, 8)
    """Tiles that it likes to get in one call, and the callers needed to keep it busy."""
    explainer: str | None = None
    """The detector that draws its evidence."""
    teachable = False
    margin = 0
    """Pixels that it is shown beyond each side of a tile. If it looks no further, tiles agree exactly."""
    least_pixels = 0
    """The smallest change that it reports by default, whatever the pixel size."""

    def __init__(self, model: Model) -> None:
        self.model, self.card = model, model.card
        self.question: Question | None = None
        """The one that it was chosen to answer."""
        self.members: list[Member] = []
        """What it is made of, if it answers several."""

    @property
    def name(self) -> str:
        """That of its module."""
        return type(self).__module__.rpartition(".")[2]

    @property
    def questions(self) -> list[str]:
        return [self.question.name] if self.question else []

    @property
    def record(self) -> ModelRecord:
        return ModelRecord(**{own.name: getattr(self.card, own.name) for own in fields(ModelRecord)})

    def needs(self, scenes: list[Scene]) -> list[list[Band]]:
        """The bands to read from each scene. Raises MisfitError if a scene lacks them."""
        return (
            [named_bands(self.card, scene) for scene in scenes] if self.card.bands else shared_bands(self.card, scenes)
        )

    def resolution(self, coarsest: float) -> tuple[float | None, int]:
        """For imagery of that pixel size: the one to work at, None for the imagery's own; and the scale.

        That is the pixels of a tile along the side of one pixel of its prediction.
        """
        return self.card.pixel_size, 1

    def normalise(self, scenes: list[Scene], samples: Samples, match: bool) -> tuple[list[Scene], list[str]]:
        """The scenes in the units that it works in, and what to tell the analyst about that."""
        if self.card.units != "display":
            return scenes, []
        tones, matched = display_normalisations(samples, self.card.tolerance if match else math.inf)
        grey = any(len(set(scene.bands)) == 1 for scene in scenes)  # colour against grey would be change everywhere
        scenes = [replace(scene, tone=tone, grey=grey) for scene, tone in zip(scenes, tones, strict=True)]
        if not matched or len(scenes) > 2:
            return scenes, [tr("The brightness of {scene} is matched.", scene=scenes[index].name) for index in matched]
        if matched == [0]:
            return scenes, [tr("The earlier date's brightness is matched to the other's.")]
        return scenes, [tr("The later date's brightness is matched to the other's.")]

    def fit(self, scenes: list[Scene], samples: Iterable[list[Pixels]]) -> dict[str, Any]:
        """What it learns from patches of the corrected scenes, as JSON values. They are read only if it asks."""
        return {}

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        """The layers that its prediction holds, in order.

        For change, the first is the probability, whose band is named after the kind that it finds. A detector
        of several kinds adds an output KIND with a score for each. Any other output becomes a raster of its name.
        """
        return [Output(PROBABILITY, [self.question.kind if self.question else "change"])]

    def warm_up(self, device: str, full_precision: bool) -> None:  # noqa: B027
        """Do whatever is slow in `load` and needs no plan, while the analyst is still choosing."""

    def load(self, plan: Plan) -> None:  # noqa: B027
        """Get ready to predict."""

    @abstractmethod
    def predict(self, tiles: Tiles) -> Maps:
        """Values from 0 to 1 (tiles, the bands of all its outputs, side / scale, side / scale), less the margin."""


class NetworkDetector(Detector):
    """A detector whose model is a network, run in the fastest way that this computer has."""

    explainer = "gradcam"
    network: Runtime

    def warm_up(self, device: str, full_precision: bool) -> None:
        self.network = load_runtime(self.model, device, full_precision)

    def load(self, plan: Plan) -> None:
        self.warm_up(plan.job.device, plan.job.full_precision)
        self.description, self.threads = self.network.description, self.network.threads
