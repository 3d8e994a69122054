"""Finding models by name or path. Standard library only, for the plugin lists them too."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import TerraDeltaError
from .card import Card
from .questions import PREFERRED, Question

SHIPPED = Path(__file__).parents[1] / "resources" / "models"


@dataclass(frozen=True)
class Model:
    card: Card
    weights: Path

    def __hash__(self) -> int:
        return hash(self.card.computation)

    @classmethod
    def at(cls, path: Path) -> Model:
        """The model whose card or weights are at `path`."""
        return cls(Card.load(path.with_suffix(".json")), path.with_suffix(".safetensors"))

    @property
    def shipped(self) -> bool:
        return self.weights.parent == SHIPPED

    def verify(self) -> None:
        if self.card.learned and not (self.weights.is_file() and checksum(self.weights) == self.card.sha256):
            raise TerraDeltaError(
                "The weights of {model} are missing or damaged; put a fresh copy at {weights}.",
                model=self.card.name,
                weights=self.weights,
            )


def checksum(weights: Path) -> str:
    return hashlib.sha256(weights.read_bytes()).hexdigest()


def home() -> Path:
    """The analyst's own folder, which QGIS and the command line share, and which upgrades leave alone."""
    try:
        return Path(os.environ.get("TERRADELTA_HOME") or Path.home() / ".terradelta")
    except RuntimeError as error:
        raise TerraDeltaError("There is no home folder for your own models; set TERRADELTA_HOME.") from error


def shipped_models() -> list[Model]:
    """In the order of preference that resources/questions.json states; any that it does not name come last."""
    places = {name: place for place, name in enumerate(PREFERRED)}
    return sorted(_ready_in(SHIPPED), key=lambda model: places.get(model.card.name, len(places)))


def candidates(task: str, name: str | None = None, question: Question | None = None) -> list[Model]:
    """The models that may serve a job, best first: the one named, and then the shipped ones that answer `question`."""
    named = [find_model(name)] if name else []
    if named and named[0].card.task != task:
        if task == "change":
            raise TerraDeltaError("{name} does not find changes; choose another.", name=name)
        raise TerraDeltaError("{name} does not label land cover; choose another.", name=name)
    shipped = [model for model in shipped_models() if model.card.task == task]
    return named + [model for model in shipped if question is None or model.card.name in question.models]


def all_models() -> list[Model]:
    """The shipped models, and then the analyst's."""
    with suppress(TerraDeltaError):
        return shipped_models() + _ready_in(home() / "models")
    return shipped_models()


def find_model(name: str) -> Model:
    """A shipped model or one of the analyst's by name, or any model by the path of its card or weights."""
    if Path(name).is_file():
        return Model.at(Path(name))
    known = {model.card.name: model for model in all_models()}
    if name not in known:
        raise TerraDeltaError(
            "There is no model {name}; give the path of a card, or one of: {names}.", name=name, names=", ".join(known)
        )
    return known[name]


def claim_name(name: str, folder: Path | None = None) -> Path:
    """The folder for a new model, by default the analyst's, once it is sure that the name is good and free."""
    try:
        replace(shipped_models()[0].card, name=name)
    except ValueError as error:
        raise TerraDeltaError("“{name}” cannot name a model; use letters, digits and hyphens.", name=name) from error
    library = home() / "models"
    folder = folder or library
    files = [place / f"{name}.json" for place in (SHIPPED, folder)]
    if folder != library:  # there, weights without a card are only what a cut-off add left
        files.append(folder / f"{name}.safetensors")
    if any(file.exists() and file.stat().st_size for file in files):
        raise TerraDeltaError(
            "There is already a model called {name}; choose another name, or delete that one.", name=name
        )
    return folder


def _ready_in(folder: Path) -> list[Model]:
    models = []
    for path in sorted(folder.glob("*.json")):
        with suppress(TerraDeltaError):  # one damaged card must not hide the rest
            models.append(Model.at(path))
    return [model for model in models if not model.card.learned or model.weights.is_file()]
