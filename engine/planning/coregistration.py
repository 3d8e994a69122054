"""Moving every scene onto the last, so that results lie on the latest image, where new things are seen."""

import math
from collections.abc import Callable
from dataclasses import replace

import shapely
from affine import Affine

from ...i18n import tr
from ..plan import Scene
from ..scenes.reader import SceneReader
from .displacement import Displacement
from .lattice import Lattice
from .rotation import about

Opener = Callable[[Scene], SceneReader]
STEPPING_STONES = 2
"""Later scenes against which one is tried if it does not match the last, which may be cloudy or decades away."""


def coregister(
    scenes: list[Scene], open_reader: Opener, lattice: Lattice, area: shapely.Geometry | None
) -> tuple[list[Scene], list[str]]:
    """The scenes with their shifts, and sentences on them. Shifts vary from place to place only around an `area`."""
    moved = list(scenes)
    placed: list[int] = []
    for index in reversed(range(len(scenes) - 1)):
        for fixed in [len(scenes) - 1, *placed[::-1][:STEPPING_STONES]]:
            moved[index], displacement = _measure(scenes[index], moved[fixed], open_reader, lattice)
            if displacement.overall is not None:
                moved[index] = replace(moved[index], shift=displacement.overall.tolist())
                placed.append(index)
                break
        if area is not None:
            moved[index] = replace(moved[index], shift_field=displacement.field(area))
    subjects = [tr("The earlier date")] if len(scenes) == 2 else [scene.name for scene in scenes[:-1]]
    notes = [_note(moved[index], subject, index in placed) for index, subject in enumerate(subjects)]
    return moved, [note for note in notes if note] or [tr("The dates line up.")] * (len(scenes) > 1)


def _measure(scene: Scene, fixed: Scene, open_reader: Opener, lattice: Lattice) -> tuple[Scene, Displacement]:
    """The scene, rotated and scaled if all its sites together match better so, and the displacement that is left."""
    target, grid = open_reader(_for_matching(fixed)), lattice.grid
    plain = Displacement(open_reader(_for_matching(scene)), target, lattice)
    if similarity := plain.similarity():
        on_map = grid.transform @ about((grid.width / 2, grid.height / 2), similarity) @ ~grid.transform
        turned = replace(scene, rotation=list(on_map[:6]))
        left = Displacement(open_reader(_for_matching(turned)), target, lattice)
        if left.overall is not None and left.match() > plain.match():
            return turned, left
    return scene, plain


def _for_matching(scene: Scene) -> Scene:
    """With only the bands worth decoding: of a satellite's many, the two that are sharpest and least hazy.

    Its field is left out, for that ends with the area.
    """
    sharpest = [band for band in scene.bands if scene.reflectance and band.name in ("red", "nir")]
    return replace(scene, bands=sharpest or scene.bands[:4], shift_field=None)


def _note(scene: Scene, subject: str, placed: bool) -> str | None:
    if scene.rotation:
        turn = Affine(*scene.rotation)
        scale = math.sqrt(turn.determinant)
        return tr(
            "{scene} is rotated by {angle:.1f}° and scaled by {scale:.1f} % onto the later.",
            scene=subject,
            angle=math.degrees(math.acos(min((turn.a + turn.e) / 2 / scale, 1))),
            scale=100 * abs(scale - 1),
        )
    if scene.shift_field:
        shifts = [(0, 0), *scene.shift_field.nodes.values()]
        distance = max(math.hypot(scene.shift[0] + across, scene.shift[1] + down) for across, down in shifts)
        return tr(
            "{scene} is moved onto the later by up to {distance:.1f} px, place by place.",
            scene=subject,
            distance=distance,
        )
    if distance := math.hypot(*scene.shift):
        return tr("{scene} is moved {distance:.1f} px onto the later.", scene=subject, distance=distance)
    return None if placed else tr("{scene} is not moved: too little unchanged ground agrees.", scene=subject)
