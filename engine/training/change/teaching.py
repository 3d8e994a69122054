"""Fine-tuning on a little ground without forgetting the rest, though the parent's training data is not at hand."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from ....models.card import Card
from ....models.ldgnet.heads import Levels
from ..composed.pool import ComposedPool
from ..recipe import Recipe
from .crops import Batches, Pool
from .examples import Example
from .task import ChangeTask

BLENDS = (0.35, 0.45, 0.6, 0.75, 1.0)
"""Shares of the way from the parent's weights to the fine-tuned ones."""
GAIN_KEPT = 0.6


class TeachingTask(ChangeTask):
    """A building model also rehearses on buildings drawn over the analyst's imagery, which keeps its kinds."""

    def __init__(self, training: list[Example], held_out: list[Example], card: Card) -> None:
        rehearses = card.network.get("kinds") and card.bands == ["red", "green", "blue"] and card.units == "display"
        recipe = Recipe(
            {},
            crop=round(160 / card.network.get("scale", 1) / 32) * 32,
            batch=6,
            muon=True,
            learning_rate=5e-4,
            warmup=0.08,
            zoom=(0.8, 1.25),
            jitter=0.7,
            overbuild=0.35,
            drawn={"houses": 0.5, "cottages": 0.1, "sheds": 0.25, "blocks": 0.15},
        )
        drawn = ComposedPool([], 0, card, recipe) if rehearses else None
        super().__init__(Batches([Pool(training)], card, recipe, drawn), held_out, card, recipe)

    def prepare(self, network: Any) -> None:
        """Batch norm keeps the parent's statistics: those of one place would not fit any other."""
        network.freeze_first_stage()
        for layer in network.train().modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()

    def buildings(self, network: Any, levels: Levels) -> Tensor:
        """Their head follows the encoder, and does not hold it back from the new kind of place."""
        return super().buildings(network, [[date.detach() for date in level] for level in levels])

    def settle(self, network: nn.Module, parent: dict[str, Tensor], parents_f1: float) -> dict[str, float]:
        """Move the network back towards its parent (Wortsman et al., 2022), and return its scores there.

        Forgetting grows faster along the way than the gain does, so it stops at the first blend with most of the gain.
        """
        tuned = deepcopy(network.eval().state_dict())

        def blend(share: float) -> nn.Module:
            network.load_state_dict(
                {name: torch.lerp(parent[name].float(), tuned[name].float(), share) for name in tuned}
            )
            return network

        scores = {share: self.validate(blend(share)) for share in BLENDS}
        best = max(own["f1"] for own in scores.values())
        enough = min(best, parents_f1 + GAIN_KEPT * (best - parents_f1))
        share = next(share for share in BLENDS if scores[share]["f1"] >= enough)
        blend(share)
        return scores[share]
