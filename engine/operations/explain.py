"""Grad-CAM for a finished run, over its area or around one place; or, without a network, a place's spectra."""

import time
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import shapely
from rasterio.windows import Window

from ...errors import TerraDeltaError
from ...i18n import tr
from ..detectors.large_roofs import FAINT
from ..detectors.registry import planned_detector
from ..events import Explained, Progress, ProgressCallback, Spectra, ignore
from ..geo.grid import Grid
from ..geo.shapes import as_area, clip_area, point_on
from ..job import OVERLAP, ExplainJob, Place
from ..plan import Output, Plan, TileSize
from ..planning.planner import planned_area
from ..runs.access import changes_run
from ..runs.evidence import EVIDENCE, EVIDENCE_AT_A_PLACE
from ..runs.files import EXPLAINED_PLACES, GRADCAM, LABELS, MASK, PROBABILITY, TILES
from ..runs.folder import amending
from ..runs.imagery import check_imagery
from ..runs.rasters import NOT_OBSERVED, StoredRaster, join_values
from ..runs.run import Run
from ..scenes.reader import OpenFiles
from ..tiles.store import TileStore
from .cold_tiles import ColdTiles
from .inference import TiledInference
from .series_places import plan_at, plans_over
from .spectra import draw_spectra, shows_spectra, value_at

AROUND = 288
"""Side of the square that is explained around a place, in pixels."""
AREA_TILE, ENLARGED_TILE = 416, 224
"""Over an area, tiles are smaller than a run's, to spare memory; more so if the network enlarges or mirrors them."""
CACHE_BYTES = 8 * 2**20
"""GDAL's. The libraries take 600 MB, and decoding a block twice is nothing beside the network."""
CHANGE = "change"
SPECTRA = f"{EXPLAINED_PLACES}/spectra.png"


@changes_run
def explain(job: ExplainJob, progress: ProgressCallback = ignore) -> Explained | Spectra:
    started, run = time.perf_counter(), Run.open(job.run)
    if job.place and not job.class_name and shows_spectra(run, job.place):
        return _spectra(run, job.place)
    covers = run.labelled_dates()
    subject = covers["after"] if covers and job.class_name and job.class_name.casefold() != CHANGE else run
    names = list(subject.classes) or [CHANGE]
    index = _class_index(names, job.class_name) if job.class_name else _default_class(subject, job.place)
    progress(Progress(tr("Reading the imagery")))
    plans = [plan_at(subject, job.place)] if job.place else plans_over(subject)
    plans = [explaining(_narrowed(plan.alone(), job), index, job.device, job.place) for plan in plans]
    marked = bool(job.place and not subject.classes and _code_at(run, MASK, job.place) == 1)
    name = _unused_name(run) if job.place else GRADCAM
    with OpenFiles(CACHE_BYTES) as files, amending(run.folder) as scratch:
        check_imagery(subject, files)
        cold = None if job.place or subject.classes else files.enter_context(closing(ColdTiles(run, plans[0])))
        parts = [scratch.with_name(f"pair-{number}") for number in range(len(plans))]
        for plan, part in zip(plans, parts, strict=True):
            part.mkdir()
            with closing(TileStore(part / TILES)) as store:
                inference = TiledInference(plan, files, tr("Explaining {name}", name=names[index]), progress)
                inference.run(part, store, known=cold)
        (scratch / name).parent.mkdir(exist_ok=True)
        join_values([part / GRADCAM for part in parts], scratch / name)
    notes = [_verdict(run, job.place, marked, name)] if job.place and not subject.classes else []
    return Explained(str(run.folder), str(run.folder / name), names[index], time.perf_counter() - started, notes)


def _verdict(run: Run, place: Place, marked: bool, heatmap: str) -> str:
    """Which date decided for change at a place, or against it."""
    with ExitStack() as files:
        _, *parts = np.maximum(StoredRaster(run.folder / heatmap, files).dataset.read(), 0).sum((1, 2))
    favouring, against = parts[:2], parts[2:]
    deciding = favouring if marked else against
    is_probable = marked and not run.plan.members and value_at(run, PROBABILITY, place) > FAINT
    if is_probable and not (sum(deciding) and value_at(run, heatmap, place)):
        return tr("This was found from further off, as part of a very large roof. From close by it shows no change.")
    if not sum(deciding):
        return tr("Neither date shows anything that counts for change here, or against it.")
    main = int(np.argmax(deciding))
    figures = {"share": deciding[main] / sum(deciding), "image": (tr("the earlier image"), tr("the later image"))[main]}
    if marked:
        return tr("{share:.0%} of the evidence for this change is in {image}.", **figures)
    text = tr("No change is marked here, and {share:.0%} of what counts against it is in {image}.", **figures)
    alike = favouring[1 - main] > against[main] / 2
    return f"{text} {tr('It cancels what the other one shows: the two look alike.')}" if alike else text


def _spectra(run: Run, place: Place) -> Spectra:
    with amending(run.folder) as scratch:
        (scratch / SPECTRA).parent.mkdir(exist_ok=True)
        return replace(draw_spectra(run, place, scratch / SPECTRA), path=str(run.folder / SPECTRA))


def explaining(plan: Plan, index: int, device: str, place: Place | None = None) -> Plan:
    """A run's plan, changed to draw the evidence for one of its classes. Nothing is decided again."""
    detector = planned_detector(plan)
    if not (explainer := detector.explainer):
        raise TerraDeltaError(
            "{model} has no network that Grad-CAM can explain; see its scores.", model=plan.model.name
        )
    name, card = (list(plan.model.classes) or [CHANGE])[index], detector.card
    if card.classes and name not in card.classes:
        raise TerraDeltaError(
            "“{name}” is told by the pixel's spectrum, not by the network; choose another class to explain.",
            name=name,
        )
    heat = Output(Path(GRADCAM).stem, [name] if card.classes else [name, *(EVIDENCE_AT_A_PLACE if place else EVIDENCE)])
    fitted = plan.fitted | {"class": index}
    if place and not card.classes:
        grid = Grid.planned(plan.grid)
        column, row = ~grid.transform @ point_on(place, grid.crs, grid.middle[0])
        fitted["place"] = [int(row), int(column)]
    return replace(plan, job=replace(plan.job, device=device), detector=explainer, outputs=[heat], fitted=fitted)


def _narrowed(plan: Plan, job: ExplainJob) -> Plan:
    """The plan for the job's area. Around a place, that is one small tile, which is quick."""
    grid = Grid.planned(plan.grid)
    area = planned_area(plan, grid)
    if job.area:
        area = clip_area(job.area, area, grid.crs)
    plan = replace(plan, area=as_area(area, grid.crs))
    if not job.place:
        if area.area < abs(grid.transform.determinant):
            raise TerraDeltaError("The area lies outside the run; choose one on its results.")
        return plan if plan.model.classes else replace(plan, tiling=TileSize(_tile_side(plan)))
    place = point_on(job.place, grid.crs, grid.middle[0])
    if not shapely.intersects_xy(area, *place):
        raise TerraDeltaError("That place is outside the run's area; choose one on its results.")
    side = max(AROUND, -(-planned_detector(plan).card.patch // OVERLAP) * OVERLAP)
    left, top = (max(round((centre - side / 2) / OVERLAP) * OVERLAP, 0) for centre in ~grid.transform @ place)
    window = Window(left, top, min(side, grid.width - left), min(side, grid.height - top))
    return replace(plan, grid=grid.crop(window).for_plan(), tiling=TileSize(side))


def _tile_side(plan: Plan) -> int:
    options = planned_detector(plan).card.network
    return ENLARGED_TILE if options.get("views", 1) * options.get("scale", 1) ** 2 > 1 else AREA_TILE


def _class_index(names: list[str], wanted: str) -> int:
    """By its name, or by a beginning that only one has."""
    folded = [name.casefold() for name in names]
    matches = [name for name in folded if name.startswith(wanted.casefold())]
    if wanted.casefold() not in folded and len(matches) != 1:
        raise TerraDeltaError(
            "This run has no class {wanted}; choose one of: {names}.", wanted=wanted, names="; ".join(names)
        )
    return folded.index(wanted.casefold() if wanted.casefold() in folded else matches[0])


def _default_class(run: Run, place: Place | None) -> int:
    """Change; or the label at the place; or else the most widespread one."""
    if not run.classes:
        return 0
    if place is None:
        known = planned_detector(run.plan).card.classes
        areas = [area for name, area in run.record.result.areas.items() if name in known]
        return areas.index(max(areas))
    return _code_at(run, LABELS, place) - 1


def _code_at(run: Run, file: str, place: Place) -> int:
    if (code := value_at(run, file, place)) == NOT_OBSERVED:
        raise TerraDeltaError("That place was not observed; choose another.")
    return int(code)


def _unused_name(run: Run) -> str:
    """A new file each time, as QGIS may still have the last one open."""
    names = (f"{EXPLAINED_PLACES}/{number}.tif" for number in count(1))
    return next(name for name in names if not (run.folder / name).exists())
