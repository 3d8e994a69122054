"""Making scenes comparable: lined up, and alike in brightness."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import shapely
from rasterio.windows import Window

from ...i18n import tr
from ..detectors.base import Detector
from ..geo.grid import Grid
from ..plan import Scene
from ..scenes.pixels import Pixels, Samples, shared_ground
from ..scenes.reader import OpenFiles, SceneReader, cache_strips
from ..scenes.sampling import find_samples, read_patches
from .balancing import Balance
from .coregistration import coregister
from .lattice import Lattice

OTHER_GROUND = 8
"""Pixels of shift from which samples are read again, as they no longer show the same ground."""


@dataclass(frozen=True)
class Corrector:
    """Corrects scenes for a detector that works on an area of a grid."""

    detector: Detector
    grid: Grid
    area: shapely.Geometry
    files: OpenFiles
    align: bool = True
    match: bool = True

    def correct(self, scenes: list[Scene], around: shapely.Geometry | None) -> tuple[list[Scene], list[str]]:
        """The scenes in the detector's units, and sentences on what was done.

        The overall corrections come from the whole grid. Those that vary are measured `around` some ground, if at all.
        """
        card = self.detector.card
        windows, samples = find_samples(self._readers(scenes), self.grid, self.area)
        lattice, notes = Lattice(self.grid, windows), [tr("Alignment is off.")] * (len(scenes) > 1)
        if self.align:
            scenes, notes = coregister(scenes, self._reader, lattice, around)
        if any(scene.rotation or math.hypot(*scene.shift) > OTHER_GROUND for scene in scenes):
            samples = self._read(_overall(scenes), windows) or samples
        scenes, matched = self.detector.normalise(scenes, samples, self.match)
        if around is not None and self.match and len(scenes) > 1 and self._reads_display_bytes(scenes, samples):
            scenes = Balance(scenes, self._reader, lattice, card.tolerance).balanced(around)
        if any(scene.tone_field for scene in scenes):
            matched = [*matched, tr("Brightness is matched place by place.")]
        return scenes, notes + matched

    def samples(self, scenes: list[Scene], whole: bool) -> Iterator[list[Pixels]]:
        """Patches of corrected scenes from all over the grid. `whole` says that their fields cover all of it."""
        windows, samples = find_samples(self._readers(_overall(scenes)), self.grid, self.area)
        if not whole:
            ground = shapely.union_all([self.grid.crop(window).footprint for window in windows])
            unmoved = (replace(scene, shift=[0.0, 0.0], rotation=None) for scene in _overall(scenes))
            scenes, _ = self.correct([replace(scene, tone=None, grey=False) for scene in unmoved], ground)
        if any(scene.shift_field or scene.tone_field for scene in scenes):
            samples = self._read(scenes, windows) or samples
        yield from samples

    def _reads_display_bytes(self, scenes: list[Scene], samples: Samples) -> bool:
        """Whether the scenes are display images as they are read, and no member of the detector tones them again."""
        are_bytes = (scene.tone or own.values.dtype == np.uint8 for scene, own in zip(scenes, samples[0], strict=True))
        toned_later = (reading.tone for member in self.detector.members for reading in member.readings)
        return self.detector.card.units == "display" and all(are_bytes) and not any(toned_later)

    def _read(self, scenes: list[Scene], windows: list[Window]) -> Samples:
        return [
            patch for patch in read_patches(self._readers(scenes), self.grid, windows) if shared_ground(patch).any()
        ]

    def _reader(self, scene: Scene) -> SceneReader:
        return SceneReader(scene, self.files, self.detector.card.nearest, self.grid, shadows=False)

    def _readers(self, scenes: list[Scene]) -> list[SceneReader]:
        readers = [self._reader(scene) for scene in scenes]
        cache_strips(readers, self.grid)
        return readers


def _overall(scenes: list[Scene]) -> list[Scene]:
    return [replace(scene, shift_field=None, tone_field=None) for scene in scenes]
