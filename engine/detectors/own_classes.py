"""Land cover in the classes that an analyst taught from polygons."""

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
from ..plan import SCORES, Band, Normalisation, Output, Plan, Scene
from ..runtimes.devices import FallbackRuntime
from ..scenes.pixels import Samples
from ..scenes.radiometry import differs_by_haze, haze_correction, measure_levels
from .base import Detector, Maps, Tiles
from .needs import MisfitError
from .regions import inside

SMOOTHING = 3
"""Side of the square over which logits are averaged, for a lone pixel of a class is mostly noise."""
THICKEST_HAZE = 0.2
"""In reflectance. A model that was taught on L2A needs all of an L1C image's haze taken off."""
OTHER_UNITS = 6.0
"""Imagery this many times brighter or darker than the taught one is taken to be stored on another scale."""


def bright_level(samples: Samples) -> float:
    """What all but the brightest twentieth of a scene stays under."""
    values = np.concatenate([pixels.values[:, pixels.valid][:, ::7].ravel() for (pixels,) in samples])
    return float(np.percentile(np.abs(values.astype(np.float32)), 95)) or 1.0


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
    margin = STRIDE

    def needs(self, scenes: list[Scene]) -> list[list[Band]]:
        """Bands that are known only by their numbers mean nothing in a file with more of them."""
        numbered = all(name.startswith("band ") for name in self.card.bands)
        if numbered and any(len(scene.bands) != len(self.card.bands) for scene in scenes):
            raise MisfitError(
                "{model} needs bands like the {count} that it was taught on",
                model=self.card.name,
                count=len(self.card.bands),
            )
        return super().needs(scenes)

    def normalise(self, scenes: list[Scene], samples: Samples, match: bool) -> tuple[list[Scene], list[str]]:
        (scene,), card = scenes, self.card
        if card.units == "reflectance":
            own = measure_levels([pixels for (pixels,) in samples])
            tone = haze_correction(own, card.dark, THICKEST_HAZE) if differs_by_haze(own, card.dark) else None
            return [replace(scene, tone=tone)], []
        level, are_bytes = bright_level(samples), samples[0][0].values.dtype == np.uint8
        gain, was_taught_on_bytes = card.white / level, card.white <= 255
        has_other_depth = not was_taught_on_bytes if are_bytes else was_taught_on_bytes and level / 1.5 > 255
        if 1 / OTHER_UNITS < gain < OTHER_UNITS and not has_other_depth:
            return scenes, []
        tone = Normalisation([gain] * len(card.bands), [0.0] * len(card.bands), display=False)
        return [replace(scene, tone=tone)], [tr("Values are scaled to those that the model was taught on.")]

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        return [Output(SCORES, list(self.card.classes))]

    def load(self, plan: Plan) -> None:
        self._runtime = FallbackRuntime(plan.job.device, partial(OwnClassesRuntime, self.model))
        self.description, self.threads = self._runtime.description, self._runtime.threads

    def predict(self, tiles: Tiles) -> Maps:
        scores = self._runtime(*tiles.dates)
        self.description = self._runtime.description
        return inside(scores, self.margin)


DETECTOR = OwnClassesDetector
