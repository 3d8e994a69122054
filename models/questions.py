"""What an analyst can look for, and the models that answer. Standard library only, for the plugin asks too."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import TerraDeltaError
from ..i18n import tr


@dataclass(frozen=True)
class Question:
    name: str
    models: list[str]
    """Best first."""
    kind: str = "change"
    """What the changes are called, where the model does not say."""


_STATED = json.loads((Path(__file__).parents[1] / "resources" / "questions.json").read_bytes())
QUESTIONS = {fields["name"]: Question(**fields) for fields in _STATED["questions"]}
UNASKED: dict[str, list[list[str]]] = _STATED["unasked"]
"""What optical imagery, radar and a ready-made vegetation index are searched for when nothing is asked.

The first list whose first question can be answered is taken, with those of its other questions that can.
"""
PREFERRED: list[str] = [name for question in QUESTIONS.values() for name in question.models] + _STATED["cover"]
"""The shipped models' names, best first."""
ANYTHING = "any"


def questions_in(find: str | Iterable[str] | None) -> list[str]:
    """The names in a list, or in text such as "burn,water", each once and in the questions' own order."""
    words = find.split(",") if isinstance(find, str) else find or ()
    names = {word.strip().lower() for word in words} - {""}
    if unknown := names - QUESTIONS.keys():
        raise TerraDeltaError(
            "TerraDelta cannot look for “{name}”; choose from: {names}.", name=min(unknown), names=", ".join(QUESTIONS)
        )
    return [name for name in QUESTIONS if name in names]


def question_of(model: str) -> Question | None:
    """The one that a shipped model answers."""
    return next((question for question in QUESTIONS.values() if model in question.models), None)


def question_title(name: str) -> str:
    """As a choice."""
    titles = {
        "buildings": tr("Buildings"),
        "land": tr("Land conversion"),
        "urban": tr("Urban growth"),
        "burn": tr("Burned area"),
        "water": tr("Water and floods"),
        "vegetation": tr("Vegetation"),
        "any": tr("Anything"),
    }
    return titles.get(name, name)


def sought_text(names: Iterable[str], either: bool = False) -> str:
    """As the object of "looked for", or with `either` of "found no"."""
    phrases = {
        "buildings": tr("new or demolished buildings"),
        "land": tr("land conversion"),
        "urban": tr("urban growth"),
        "burn": tr("burned area"),
        "water": tr("flooded or dried ground"),
        "vegetation": tr("lost or gained vegetation"),
        "any": tr("change of any kind"),
    }
    *others, last = (phrases.get(name, name) for name in sorted(names, key=lambda name: name == ANYTHING))
    if not others:
        return last
    parts = {"others": ", ".join(others), "last": last}
    return tr("{others}, or {last}", **parts) if either else tr("{others}, and {last}", **parts)
