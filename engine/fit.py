"""Whether a model can work on two sources, and on which of their bands."""

from dataclasses import dataclass

from ..errors import TerraDeltaError
from ..models.card import Card
from ..models.catalog import Model, find_model, shipped_models
from .imagery.bands import RGB, Band
from .imagery.sentinel2 import ATMOSPHERE
from .imagery.source import Source

LEEWAY = 1.1
"""Pixels may be this much coarser than a card says: "1 m" imagery is rarely exactly that."""


class MisfitError(TerraDeltaError):
    """Why a model does not fit."""


@dataclass(frozen=True)
class Fit:
    model: Model
    before: list[Band]
    after: list[Band]


def fit_model(name: str | None, before: Source, after: Source, pixel_size: float | None) -> Fit:
    """The model named, or else the first shipped one that fits. `pixel_size` is the coarser date's."""
    reasons = []
    for model in ([find_model(name)] if name else []) + shipped_models():
        try:
            fit = Fit(model, *_bands(model.card, before, after, pixel_size))
            break
        except MisfitError as misfit:
            reasons.append(str(misfit))
    else:
        raise TerraDeltaError(f"No model fits this imagery: {'; '.join(dict.fromkeys(reasons))}.")
    if name and reasons:
        raise TerraDeltaError(f"{reasons[0]}; use {model.card.name}, which fits this imagery.")
    return fit


def _bands(card: Card, before: Source, after: Source, pixel_size: float | None) -> tuple[list[Band], list[Band]]:
    if card.pixel_range and pixel_size and pixel_size > card.pixel_range[1] * LEEWAY:
        raise MisfitError(
            f"{card.name} needs pixels of {card.pixel_range[1]:g} m or finer, and these are {pixel_size:.3g} m"
        )
    if card.bands:
        return named_bands(card, before), named_bands(card, after)

    names = dict.fromkeys([*RGB, *(band.name for band in after.bands if band.name not in ATMOSPHERE)])
    pairs = [(first, second) for name in names if (first := before.band(name)) and (second := after.band(name))]
    if pairs := list(dict.fromkeys(pairs)):
        return [first for first, _ in pairs], [second for _, second in pairs]
    if len(before.bands) == len(after.bands):
        return before.bands, after.bands
    raise MisfitError(f"{card.name} needs bands that both dates have, so choose red, green and blue for each")


def named_bands(card: Card, source: Source) -> list[Band]:
    if missing := [name for name in card.bands if not source.band(name)]:
        raise MisfitError(f"{card.name} needs bands that {source.name} lacks or does not label ({', '.join(missing)})")
    if card.units == "reflectance" and not source.reflectance:
        raise MisfitError(f"{card.name} needs Sentinel-2 reflectance, which {source.name} is not")
    return [band for name in card.bands if (band := source.band(name))]
