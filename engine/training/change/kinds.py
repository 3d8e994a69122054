"""Teaching a building model only what stands on each date. It finds exactly the changes that it found before."""

from typing import Any

from torch import Tensor, nn

from ....errors import TerraDeltaError
from ....models.card import Card
from .losses import buildings_loss
from .sample import Sample
from .task import ChangeTask


class KindsTask(ChangeTask):
    def prepare(self, network: Any) -> None:
        if not network.buildings:
            raise TerraDeltaError("only_kinds needs kinds = true under [network].")
        network.requires_grad_(False).buildings.requires_grad_(True)

    def loss(self, network: Any, *batch: Tensor) -> Tensor:
        sample = Sample(*batch)
        levels = network.eval().encode(sample.before, sample.after)  # or batch norm would still learn
        return buildings_loss(network.buildings.train()(levels), sample)

    def finish(self, network: nn.Module) -> tuple[Card, dict[str, float]]:
        """Its threshold and int8 ranges stay as they are."""
        return self.card, self.validate(network)
