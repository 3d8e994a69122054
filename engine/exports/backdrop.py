"""The imagery under a page's maps. An image that is no longer what the run saw is left out, with a note."""

from dataclasses import replace
from functools import reduce

from PIL import Image

from ...errors import TerraDeltaError
from ...i18n import tr
from ..geo.grid import Grid
from ..plan import Scene
from ..runs.imagery import refuse_changed
from ..scenes.colour import true_colour
from ..scenes.reader import OpenFiles, SceneReader
from ..scenes.states import changed_files


def ground_picture(scenes: list[Scene], grid: Grid, notes: list[str]) -> Image.Image:
    """The first scene on top."""
    pictures = [picture for scene in reversed(scenes) if (picture := scene_picture(scene, grid, notes))]
    return reduce(Image.alpha_composite, pictures or [Image.new("RGBA", (grid.width, grid.height), "#e1e1e1")])


def scene_picture(scene: Scene, grid: Grid, notes: list[str]) -> Image.Image | None:
    picture = replace(scene, bands=scene.colours or scene.bands[:1], tone=None, grey=False, screens=[])
    try:
        with OpenFiles() as files:
            refuse_changed(changed_files(scene, files))
            return true_colour(picture, SceneReader(picture, files).read(grid))
    except TerraDeltaError:
        notes.append(tr("{image} is not pictured: it has changed since the run, or is out of reach.", image=scene.name))
    return None
