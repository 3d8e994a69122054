"""Finding models by name or path. Standard library only, for the plugin lists them too."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

from ..errors import TerraDeltaError
from .card import Card

SHIPPED = Path(__file__).parents[1] / "resources" / "models"


@dataclass(frozen=True)
class Model:
    card: Card
    weights: Path

    @classmethod
    def at(cls, path: Path) -> Model:
        """The model whose card or weights are at `path`."""
        return cls(Card.load(path.with_suffix(".json")), path.with_suffix(".safetensors"))

    def verify(self) -> None:
        if self.card.learned and not (self.weights.is_file() and checksum(self.weights) == self.card.sha256):
            raise TerraDeltaError(
                f"The weights of {self.card.name} are missing or damaged; put a fresh copy at {self.weights}."
            )


def checksum(weights: Path) -> str:
    return hashlib.sha256(weights.read_bytes()).hexdigest()


def shipped_models() -> list[Model]:
    """Those that are ready to run, in order of preference: networks before statistical methods."""
    models = [Model.at(path) for path in sorted(SHIPPED.glob("*.json"))]
    ready = [model for model in models if not model.card.learned or model.weights.is_file()]
    return sorted(ready, key=lambda model: not model.card.learned)


def find_model(name: str) -> Model:
    """A shipped model by name, or any model by the path of its card or weights."""
    if Path(name).is_file():
        return Model.at(Path(name))
    shipped = {model.card.name: model for model in shipped_models()}
    if name not in shipped:
        raise TerraDeltaError(f"There is no model {name}; give the path of a card, or one of: {', '.join(shipped)}.")
    return shipped[name]
