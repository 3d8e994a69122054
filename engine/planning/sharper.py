"""Reading a delivery's sharper copy, often panchromatic, when a network that reads pictures gains by it."""

from contextlib import suppress
from dataclasses import replace

from ...errors import TerraDeltaError
from ...i18n import tr
from ...models.card import Card
from ..job import DetectJob
from ..plan import Scene
from ..scenes.discovery import discover_scenes
from ..scenes.listing import name_of
from ..scenes.products import sharper_copy
from ..scenes.reader import OpenFiles, SceneReader
from .selection import select_detector

WORTH_COLOUR = 3
"""Colour is worth more than sharpness until its pixels are this many times as wide as the model's."""


def sharper_scenes(job: DetectJob, scenes: list[Scene], files: OpenFiles) -> list[Scene] | None:
    """None if the scenes are best as they are."""
    images = list(job.images.values())
    copies = [
        None if image.rgb or len({band.file for band in scene.bands}) > 1 else sharper_copy(image.path)
        for image, scene in zip(images, scenes, strict=True)
    ]
    if not any(copies):
        return None
    with suppress(TerraDeltaError):
        chosen = (
            replace(own, path=copy, bands=None) if copy else own for own, copy in zip(images, copies, strict=True)
        )
        sharper = discover_scenes(chosen, files)
        card = select_detector(job, sharper, _coarsest(sharper, files))[0].card
        in_colour = all(len(set(scene.colours)) > 1 for scene in sharper)
        if card.learned and card.units == "display" and (in_colour or _is_too_coarse(scenes, card, files)):
            return [_noted(own, scene, copy) for own, scene, copy in zip(sharper, scenes, copies, strict=True)]
    return None


def _coarsest(scenes: list[Scene], files: OpenFiles) -> float:
    return max(SceneReader(scene, files).grid.pixel_size() or 0 for scene in scenes)


def _is_too_coarse(scenes: list[Scene], card: Card, files: OpenFiles) -> bool:
    return _coarsest(scenes, files) > min([WORTH_COLOUR * (card.pixel_size or 0), *(card.pixel_range or [])[1:]])


def _noted(sharper: Scene, scene: Scene, copy: str | None) -> Scene:
    notes = [tr("Its sharper copy {name} is read.", name=name_of(copy))] if copy else []
    return replace(sharper, name=scene.name, time=scene.time or sharper.time, notes=[*sharper.notes, *notes])
