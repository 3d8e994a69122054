"""Land cover in the classes that an analyst taught from polygons."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch.nn import functional

from ...errors import TerraDeltaError
from ...i18n import tr
from ...models.catalog import Model
from ...models.own_classes import STRIDE, OwnClasses
from ..geo.grid import Grid
from ..plan import SCORES, Band, Normalisation, Output, Plan, Scene
from ..runtimes.devices import FallbackRuntime
from ..scenes.pixels import Samples
from ..scenes.radiometry import differs_by_haze, haze_correction, measure_levels
from .base import Detector, Maps, Tiles
from .needs import MisfitError
from .value_range import ValueRange

SMOOTHING = 3
"""Side of the square over which logits are averaged, for a lone pixel of a class is mostly noise."""
THICKEST_HAZE = 0.2
"""In reflectance. A model that was taught on L2A needs all of an L1C image's haze taken off."""
BRIGHTEST_REFLECTANCE = 2.0


def stride_phase(grid: Grid) -> tuple[int, int]:
    """The rows and columns by which a grid starts past a multiple of STRIDE pixels from its CRS's origin.

    The network's answer varies with where its coarse cells fall. Laid from that origin, they fall alike in any clip.
    """
    place = grid.transform
    nudge = 0.27  # corners often lie on whole or half pixels, where rounding could go either way
    return math.floor(place.f / place.e + nudge) % STRIDE, math.floor(place.c / place.a + nudge) % STRIDE


class OwnClassesRuntime:
    batch, threads = 1, 1  # PyTorch spreads one call over all cores

    def __init__(self, model: Model, device: str) -> None:
        network = OwnClasses(len(model.card.bands), len(model.card.classes))
        try:
            network.load_state_dict(load_file(model.weights))
        except (SafetensorError, RuntimeError) as error:
            raise TerraDeltaError(
                "{weights} does not match its card; copy both files again.", weights=model.weights
            ) from error
        self._network, self._device = network.to(device), device
        self.description = f"{device.upper()} (PyTorch, f32)"

    def __call__(self, *dates: NDArray[Any]) -> Maps:
        logits = self._network(torch.from_numpy(dates[0].astype(np.float32)).to(self._device))
        scores: Maps = functional.avg_pool2d(logits, SMOOTHING, 1, SMOOTHING // 2).softmax(1).cpu().numpy()
        return scores


class OwnClassesDetector(Detector):
    margin = 2 * STRIDE
    """One of context, and one within which the network's window moves to its phase."""

    def needs(self, scenes: list[Scene]) -> list[list[Band]]:
        """Bands that are known only by their numbers mean nothing in a file with more of them."""
        numbered = all(name.startswith("band ") for name in self.card.bands)
        if numbered and any(len(scene.bands) != len(self.card.bands) for scene in scenes):
            raise MisfitError(
                "{model} needs bands like the {count} that it was taught on",
                model=self.card.name,
                count=len(self.card.bands),
            )
        needed = super().needs(scenes)
        if self.card.units != "any" or self.card.white <= BRIGHTEST_REFLECTANCE:
            return needed
        return [  # it learned numbers as they are stored, whatever sensor these may pass for
            [replace(band, scale=1.0, offset=0.0) for band in bands] if scene.reflectance else bands
            for scene, bands in zip(scenes, needed, strict=True)
        ]

    def normalise(self, scenes: list[Scene], samples: Samples, match: bool) -> tuple[list[Scene], list[str]]:
        (scene,), card = scenes, self.card
        if card.units == "reflectance":
            own = measure_levels([pixels for (pixels,) in samples])
            tone = haze_correction(own, card.dark, THICKEST_HAZE) if differs_by_haze(own, card.dark) else None
            return [replace(scene, tone=tone)], []
        gain = ValueRange.measure(samples).gain_onto(ValueRange.taught(card))
        if math.isclose(gain, 1, rel_tol=1e-3):
            return scenes, []
        tone = Normalisation([gain] * len(card.bands), [0.0] * len(card.bands), display=False)
        return [replace(scene, tone=tone)], [tr("Values are scaled to those that the model was taught on.")]

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        return [Output(SCORES, list(self.card.classes))]

    def load(self, plan: Plan) -> None:
        self._runtime = FallbackRuntime(plan.job.device, partial(OwnClassesRuntime, self.model))
        self.description, self.threads = self._runtime.description, self._runtime.threads
        self._starts = [-phase % STRIDE for phase in stride_phase(Grid.planned(plan.grid))]

    def predict(self, tiles: Tiles) -> Maps:
        (images,), (top, left) = tiles.dates, self._starts
        side = images.shape[-1]
        scores = self._runtime(images[..., top : top + side - STRIDE, left : left + side - STRIDE])
        self.description = self._runtime.description
        end = side - self.margin
        return scores[..., self.margin - top : end - top, self.margin - left : end - left]


DETECTOR = OwnClassesDetector
