"""Teaching a change network, and settling its threshold and rounding afterwards."""

from dataclasses import replace
from typing import Any

from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset

from ....models import int8
from ....models.card import Card
from ....models.ldgnet.heads import Levels
from ..recipe import Recipe
from ..trainer import Batch, device_of
from .examples import Example
from .losses import buildings_loss, change_loss
from .sample import Sample
from .validation import validate

BUILDINGS_WEIGHT = 0.6
THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)
LEAST_GAIN = 0.1
"""Points of F1 that a threshold must win by to replace one nearer to a half."""


class ChangeTask:
    guarded = "f1"
    """The score that rounding to int8 must not harm."""

    def __init__(self, batches: Dataset[Batch], validation: list[Example], card: Card, recipe: Recipe) -> None:
        self.batches, self.validation, self.card, self.recipe = batches, validation, card, recipe
        self._stride = 2 if card.network.get("scale", 1) < 1 else 1
        """A network that halves its input gains nothing from a loss on every pixel."""

    def prepare(self, network: Any) -> None:
        if self.recipe.freeze_first_stage:
            network.freeze_first_stage()

    def loss(self, network: Any, *batch: Tensor) -> Tensor:
        sample = Sample(*batch)
        levels = network.encode(sample.before, sample.after)
        truth, known = (functional.avg_pool2d(mask.float(), self._stride) >= 0.5 for mask in sample[2:4])
        logits = functional.interpolate(network.head(network.decode(levels)), truth.shape[2:], mode="bilinear")
        loss = change_loss(logits, truth, known, self.recipe.gap_weight)
        if network.buildings:
            loss = loss + BUILDINGS_WEIGHT * buildings_loss(self.buildings(network, levels), sample)
        return loss

    def buildings(self, network: Any, levels: Levels) -> Tensor:
        return network.buildings(levels)

    def validate(self, network: nn.Module) -> dict[str, float]:
        return validate(network, self.validation, [self.card.threshold])[0]

    def finish(self, network: nn.Module) -> tuple[Card, dict[str, float]]:
        """The card, with the best threshold unless the recipe states one, and the scores at that threshold.

        There are no scores if the validation split was trained on.
        """
        choices = [self.card.threshold] if "threshold" in self.recipe.card else list(THRESHOLDS)
        (threshold, best), *others = zip(choices, validate(network, self.validation, choices), strict=True)
        for other, scores in others:
            if scores["f1"] > best["f1"] + LEAST_GAIN:
                threshold, best = other, scores

        steps = range(min(self.recipe.steps, 24))
        dates = ([date.to(device_of(network)) for date in self.batches[step][:2]] for step in steps)
        self.card = replace(self.card, threshold=threshold)
        int8.calibrate_if_harmless(
            network, dates, best[self.guarded], lambda rounded: self.validate(rounded)[self.guarded]
        )
        return self.card, {} if self.recipe.with_validation else best
