"""Which detector runs a model. A module in this folder offers its own as `DETECTOR`."""

from importlib import import_module
from importlib.util import find_spec

from ...errors import TerraDeltaError
from ...models.card import Card
from ...models.catalog import Model, find_model
from ...models.questions import QUESTIONS
from ..plan import Plan
from .base import Detector
from .combined import Combined


def detector_name(card: Card) -> str:
    """The module named by the card's architecture; the zoo's many architectures share one."""
    own = card.architecture.isidentifier() and find_spec(f"{__package__}.{card.architecture}")
    return card.architecture if own else "classifier"


def make_detector(model: Model, name: str | None = None) -> Detector:
    module = import_module(f"{__package__}.{name or detector_name(model.card)}")
    if not hasattr(module, "DETECTOR"):
        raise TerraDeltaError("{model} has an unknown architecture; correct its card.", model=model.card.name)
    detector: Detector = module.DETECTOR(model)
    return detector


def planned_detector(plan: Plan, same_weights: bool = True) -> Detector:
    """A plan's detector, not yet loaded."""
    if plan.series and not plan.series.references:
        raise TerraDeltaError(
            "This series was judged against its own seasons, so it has no network; see a place's history instead."
        )
    if plan.members:
        combined = Combined([planned_detector(plan.alone(member), same_weights) for member in plan.members])
        combined.members = plan.members
        return combined
    model = find_model(plan.job.model or plan.model.name)
    if same_weights and model.card.sha256 != plan.model.sha256:
        raise TerraDeltaError(
            "{model} has changed since this run was made; repeat the run first.", model=model.card.name
        )
    model.verify()
    detector = make_detector(model, plan.detector)
    detector.question = QUESTIONS[plan.questions[0]] if plan.questions else None
    return detector
