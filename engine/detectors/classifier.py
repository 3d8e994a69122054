"""Land cover from a classifier of small patches."""

from dataclasses import replace

import numpy as np
from scipy import special

from ...i18n import tr
from ...models.card import Card
from ..job import COVER_SCALE
from ..plan import SCORES, Band, ModelRecord, Output, Plan, Scene
from ..runtimes.patches import STEP, Maps, over_patches
from ..scenes.pixels import Samples
from ..scenes.radiometry import haze_correction, measure_levels
from .base import NetworkDetector, Tiles
from .enlarging import ENLARGED_STEP, enlarged
from .filters import gaussian_blur
from .fusion import Fusion, pooled
from .guided_filter import guided_filter
from .needs import named_bands
from .surfaces import INFRARED, Surfaces

SMOOTHING = 0.15
"""The spread over which logits are averaged, as a share of a patch's side. One cell alone is noisy."""
REACH = 0.25
"""How far a class's edge may move to meet one in the image, as a share of a patch's side."""
FAINTEST_EDGE = 0.03
"""The difference in the logarithm of brightness below which an edge has little pull."""
MOST_ENLARGED = 1.65
"""Imagery enlarged more than this looks like fields everywhere, so coarser pixels are read as they are."""


class Classifier(NetworkDetector):
    @property
    def record(self) -> ModelRecord:
        return replace(super().record, classes=self.card.legend)

    def needs(self, scenes: list[Scene]) -> list[list[Band]]:
        return [named_bands(self.card, scene) + self._infrared(scene) for scene in scenes]

    def resolution(self, coarsest: float) -> tuple[float | None, int]:
        own = self.card.pixel_size
        return (None, 1) if own and coarsest > MOST_ENLARGED * own else (own, COVER_SCALE)

    def normalise(self, scenes: list[Scene], samples: Samples, match: bool) -> tuple[list[Scene], list[str]]:
        if not (self.card.dark and self.card.units == "reflectance"):
            return super().normalise(scenes, samples, match)
        levels = measure_levels([pixels for (pixels,) in samples])
        blind = self.card.spectral and "nir" not in (band.name for band in scenes[0].bands)
        note = tr("There is no near-infrared band, so water and woods can pass for each other; add it if you can.")
        return [replace(scenes[0], tone=haze_correction(levels, self.card.dark))], [note] if blind else []

    def outputs(self, scenes: list[Scene]) -> list[Output]:
        return [Output(SCORES, list(self.card.legend))]

    def load(self, plan: Plan) -> None:
        super().load(plan)
        (scene,) = plan.scenes.values()
        self._names = self.card.bands + [band.name for band in scene.bands[len(self.card.bands) :]]
        self._coarse = plan.scale == 1

    def predict(self, tiles: Tiles) -> Maps:
        scores = np.stack([self._scores(tile) for tile in tiles.dates[0]])
        self.description = self.network.description
        return scores

    def _infrared(self, scene: Scene) -> list[Band]:
        """Read after the network's own bands, as far as the scene has them."""
        wanted = [name for name in INFRARED if self.card.spectral and name not in self.card.bands]
        narrow = {"nir": scene.band("nir08")}
        return [replace(band, name=name) for name in wanted if (band := scene.band(name) or narrow.get(name))]

    def _scores(self, tile: Maps) -> Maps:
        image = tile[: len(self.card.bands)]
        image, step = (enlarged(image), ENLARGED_STEP) if self._coarse else (image, STEP)
        logits = over_patches(image, self.card.patch, self.network.batch, self.network, step)
        return cover_scores(logits, dict(zip(self._names, tile, strict=True)), self.card, self._coarse)


def cover_scores(logits: Maps, bands: dict[str, Maps], card: Card, coarse: bool) -> Maps:
    """Scores for the card's legend, from the network's logits and the tile. Coarse pixels each get their own."""
    patch = card.patch / COVER_SCALE
    logits = gaussian_blur(logits, SMOOTHING * patch, radius=round(2.5 * SMOOTHING * patch))
    scores = special.expit(logits) if card.multi_label else special.softmax(logits, axis=0)
    guide = _guide(pooled(np.stack([bands[name] for name in card.bands]), 1 if coarse else COVER_SCALE), card)
    scores = guided_filter(scores, guide, round(REACH * patch), FAINTEST_EDGE).clip(0, 1)
    if not card.multi_label:
        scores /= scores.sum(0)
    return Fusion(scores, Surfaces(bands), card, coarse).scores() if card.spectral else scores


def _guide(bands: Maps, card: Card) -> Maps:
    """Up to three bands, as logarithms, so that dark coasts count as edges too."""
    names = [name for name in ("red", "green", "nir", "blue") if name in card.bands][:3] or card.bands[:3]
    bands = bands[[card.bands.index(name) for name in names]]
    if card.units == "any":
        return np.asarray(bands / (4 * bands.std() + 1e-9))
    return np.asarray(np.log(np.maximum(bands / (255 if card.units == "display" else 0.3), 0) + 0.1))


DETECTOR = Classifier
