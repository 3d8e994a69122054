"""Making sure that a finished run's imagery is still what it was made from."""

import os

from ...errors import TerraDeltaError
from ..geo.grid import Grid
from ..geo.shapes import reproject
from ..plan import Scene
from ..scenes.reader import OpenFiles, SceneReader
from ..scenes.states import changed_files, local_files
from .files import ESSENTIAL
from .run import Run


def check_imagery(run: Run, files: OpenFiles) -> None:
    for scene in run.plan.scenes.values():
        refuse_changed(changed_files(scene, files) if scene.states else _seemingly_changed(run, scene, files))


def refuse_changed(changed: list[str]) -> None:
    if changed:
        raise TerraDeltaError(
            "{path} has changed since this run was made; put back the original, or make the run again.", path=changed[0]
        )


def _seemingly_changed(run: Run, scene: Scene, files: OpenFiles) -> list[str]:
    """Runs before format 3 have no states. A file has changed if it no longer fits the run, or is newer.

    Copying renews times, so they count only while the run's results and some of its imagery keep theirs.
    """
    reader, grid = SceneReader(scene, files), Grid.planned(run.plan.grid)
    if lacking := [band.file for band in scene.bands if band.index not in reader.rasters[band.file].indexes]:
        return lacking
    same_space = (reader.grid.crs is None) == (grid.crs is None)
    if not same_space or not reproject(grid.footprint, grid.crs, reader.grid.crs).intersects(reader.grid.footprint):
        return scene.files
    imagery = local_files(file for each in run.plan.scenes.values() for file in each.files)
    newer = {file for file in imagery if os.path.getmtime(file) > run.finished}
    in_place = run.plan.scenes == run.record.plan.scenes
    untouched = os.path.getmtime(run.folder / ESSENTIAL[run.kind][-1]) <= run.finished
    return sorted(newer & local_files(scene.files)) if in_place and untouched and newer != imagery else []
