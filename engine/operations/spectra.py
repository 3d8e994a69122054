"""Explaining a place where no network decided: the two dates' spectra there."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from rasterio.windows import Window

from ...errors import TerraDeltaError
from ...i18n import tr
from ..charts import chart
from ..events import Spectra
from ..geo.grid import Grid
from ..geo.shapes import point_on
from ..job import Place
from ..kinds import kind_text
from ..plan import DNBR, Scene, kinds_of
from ..planning.planner import planned_area
from ..runs.files import KINDS, MASK
from ..runs.imagery import check_imagery
from ..runs.rasters import NOT_OBSERVED, StoredRaster
from ..runs.run import Run
from ..scenes.discovery import discover_scenes
from ..scenes.labels import RADAR
from ..scenes.reader import OpenFiles, SceneReader
from .series_places import plan_at

BY_WAVELENGTH = (
    "coastal", "blue", "green", "yellow", "red", "rededge1", "rededge2", "rededge3", "nir", "nir08", "swir16", "swir22",
)  # fmt: skip
DATE_COLOURS = ("#1f78b4", "#e6550d")


def shows_spectra(run: Run, place: Place) -> bool:
    """Whether the run has no network, or another member than its network found the change at the place."""
    if run.kind != "change":
        return False
    return not run.model.sha256 or _kind_at(run, place) not in (None, *kinds_of(run.plan.alone().outputs))


def draw_spectra(run: Run, place: Place, target: Path) -> Spectra:
    """The mean of the nine pixels around a place, in every band that two dates share."""
    plan = plan_at(run, place)
    grid = Grid.planned(plan.grid)
    point = point_on(place, grid.crs, grid.middle[0])
    if not shapely.intersects_xy(planned_area(plan, grid), *point):
        raise TerraDeltaError("That place is outside the run's area; choose one on its results.")
    column, row = map(int, ~grid.transform @ point)
    around = grid.crop(Window(column - 1, row - 1, 3, 3))
    names, planned = list(plan.scenes), list(plan.scenes.values())
    with OpenFiles() as files:
        check_imagery(run, files)
        scenes = discover_scenes([plan.job.images[names[end]] for end in (0, -1)], files)
        bands, values = _shared_bands(scenes), []
        for scene, moved in zip(scenes, (planned[0], planned[-1]), strict=True):
            own = [band for name in bands for band in scene.bands if band.name == name]
            lined_up = replace(scene, bands=own).moved_like(moved)
            pixels = SceneReader(lined_up, files, working=grid).read(around)
            if not pixels.valid[1, 1]:
                raise TerraDeltaError("That place was not observed; choose another.")
            values.append(pixels.values[:, pixels.valid].mean(axis=1, dtype=np.float64).round(4).tolist())
    spectra = Spectra(str(run.folder), str(target), bands, values[0], values[1], _finding(run, place))
    _draw(spectra, scenes, target)
    return spectra


def _shared_bands(scenes: list[Scene]) -> list[str]:
    shared = [band.name for band in scenes[0].bands if band.name in {band.name for band in scenes[1].bands}]
    if known := [name for name in (*BY_WAVELENGTH, *RADAR) if name in shared]:
        return [name for name in known if name not in RADAR] or known
    if not shared:
        raise TerraDeltaError("The dates have no band of the same name, so their spectra cannot be compared.")
    return shared


def _draw(spectra: Spectra, scenes: list[Scene], target: Path) -> None:
    unit = tr("Reflectance") if all(scene.reflectance for scene in scenes) else tr("Pixel value")
    with chart(target, 5.6, 3.2) as figure:
        axes = figure.subplots()
        for scene, values, colour in zip(scenes, (spectra.before, spectra.after), DATE_COLOURS, strict=True):
            axes.plot(spectra.bands, values, "o-", color=colour, label=(scene.time or "")[:10] or scene.name[:40])
        axes.set_ylabel(tr("Backscatter") if spectra.bands[0] in RADAR else unit)
        axes.tick_params(axis="x", labelrotation=35 * (len(spectra.bands) > 6))
        axes.legend(frameon=False)


def _finding(run: Run, place: Place) -> str:
    if (kind := _kind_at(run, place)) is None:
        return tr("Nothing is marked here.")
    sentences = [tr("Marked as: {kind}.", kind=kind_text(kind))]
    for output in run.plan.measures:
        if value := value_at(run, f"{output.name}.tif", place):
            name = tr("dNBR") if output.name == DNBR else tr("Change in NDVI")
            sentences.append(f"{name}: {value:.2f}.")
    return " ".join(sentences)


def _kind_at(run: Run, place: Place) -> str | None:
    if value_at(run, MASK, place) in (0, NOT_OBSERVED):
        return None
    return run.plan.kinds[int(value_at(run, KINDS, place)) - 1 if len(run.plan.kinds) > 1 else 0]


def value_at(run: Run, file: str, place: Place) -> float:
    with ExitStack() as files:
        raster = StoredRaster(run.folder / file, files)
        return float(next(raster.dataset.sample([point_on(place, raster.grid.crs, raster.grid.middle[0])]))[0])
