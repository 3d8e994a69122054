"""Whether the analyst's work is commercial, which the dock asks once and Processing follows."""

from __future__ import annotations

from qgis.core import QgsSettings

from ...engine.events import Preview
from ...models.card import Card
from ...models.catalog import all_models

SETTING = "terradelta/commercial"
DEMO = "terradelta/demo"
"""The property of the demo's layers, on which no work is commercial."""


def has_answered() -> bool:
    return bool(QgsSettings().contains(SETTING))


def is_commercial() -> bool:
    return bool(QgsSettings().value(SETTING, False, type=bool))


def set_commercial(commercial: bool) -> None:
    QgsSettings().setValue(SETTING, commercial)


def cards_in(seen: Preview) -> list[Card]:
    """Of the models that would run."""
    return [model.card for name in seen.models for model in all_models() if model.card.name == name]


def restrictions(seen: Preview) -> list[str]:
    """The terms of each of them that forbids commercial use."""
    return [f"{card.title}: {card.main_terms}" for card in cards_in(seen) if not card.commercial]
