"""Reading a delivery's sharper copy, often panchromatic, when a network that reads pictures gains by it."""

from contextlib import suppress
from dataclasses import replace

from ...errors import TerraDeltaError
from ...i18n import tr
from ..job import DetectJob
from ..plan import Scene
from ..scenes.discovery import discover_scenes
from ..scenes.listing import name_of
from ..scenes.products import sharper_copy
from ..scenes.reader import OpenFiles, coarsest_pixels
from .selection import FINE, LEEWAY, select_detector

WORTH_IT = 1.5
"""The times that the coarser date's pixels must become finer."""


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
        pairs = zip(images, copies, strict=True)
        sharper = discover_scenes((replace(own, path=copy, bands=None) if copy else own for own, copy in pairs), files)
        coarse, fine = coarsest_pixels(scenes, files), coarsest_pixels(sharper, files)
        card = select_detector(job, sharper, fine)[0].card
        in_colour = all(len(set(scene.colours)) > 1 for scene in sharper)
        # Where colour is fine enough, a network does as well in it as on a sharper copy in grey.
        is_better = fine * WORTH_IT < coarse and (in_colour or coarse > FINE * LEEWAY)
        if card.learned and card.units == "display" and is_better:
            return [_standing_in(*date) for date in zip(sharper, scenes, copies, strict=True)]
    return None


def _standing_in(sharper: Scene, scene: Scene, copy: str | None) -> Scene:
    """With all that the richer copy knows of the date and its clouds."""
    if not copy:
        return scene
    notes = [*scene.notes, tr("Its sharper copy {name} is read.", name=name_of(copy))]
    masks = scene.masks or sharper.masks
    return replace(sharper, name=scene.name, time=scene.time, masks=masks, screens=scene.screens, notes=notes)
