"""Whether the analyst's work is commercial, which the dock asks once and Processing follows."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsProject, QgsSettings

from ...engine.events import Preview
from ...engine.job import Image
from ...engine.runs.run import Run
from ...errors import TerraDeltaError
from ...models.card import Card
from ...models.catalog import Model, all_models, find_model

SETTING = "terradelta/commercial"
DEMO = "terradelta/demo"
"""The property of the demo's layers, on which no work is commercial."""


def has_answered() -> bool:
    return bool(QgsSettings().contains(SETTING))


def is_commercial() -> bool:
    return bool(QgsSettings().value(SETTING, False, type=bool))


def set_commercial(commercial: bool) -> None:
    QgsSettings().setValue(SETTING, commercial)


def must_ask(images: Iterable[Image]) -> bool:
    """Before a restricted model is run on these."""
    demo = {layer.source() for layer in QgsProject.instance().mapLayers().values() if layer.customProperty(DEMO)}
    return not (has_answered() or all(image.path in demo for image in images))


def allowed_models() -> list[Model]:
    return [model for model in all_models() if model.card.commercial or not is_commercial()]


def cards_in(seen: Preview) -> list[Card]:
    """Of the models that would run."""
    return _cards(seen.models)


def cards_of(run: Run) -> list[Card]:
    """Of the models that made it. The job has the path of one from outside the library."""
    return _cards([run.plan.job.model or run.model.name, *(model.name for model in run.plan.models[1:])])


def restrictions(cards: Iterable[Card]) -> list[str]:
    """The terms of each that forbids commercial use."""
    return [f"{card.title}: {card.main_terms}" for card in cards if not card.commercial]


def check_allowed(folder: Path | str) -> None:
    """Before the models of a finished run are used again."""
    for card in cards_of(Run.open(folder)) if is_commercial() else []:
        if not card.commercial:
            raise TerraDeltaError(
                "This run was made with {model}, which does not allow commercial use; make a new run.", model=card.name
            )


def _cards(names: Iterable[str]) -> list[Card]:
    cards = []
    for name in names:
        with suppress(TerraDeltaError):  # the engine says so if it needs one that has gone
            cards.append(find_model(name).card)
    return cards
