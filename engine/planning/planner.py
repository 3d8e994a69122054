"""Making a job's plan."""

import math
from dataclasses import fields, replace

import shapely

from ...errors import TerraDeltaError
from ...i18n import tr
from ...models.card import Card
from ..detectors.base import Detector
from ..detectors.needs import is_index
from ..detectors.registry import planned_detector
from ..formatting import two_figures
from ..geo.grid import Grid
from ..geo.shapes import as_area, clip_area, reproject, share_of
from ..geo.wrapping import nearest_turn
from ..job import DetectJob, MonitorJob, RunJob, check_size
from ..plan import Plan, Scene
from ..scenes.declared import refuse_doubt
from ..scenes.discovery import discover_scenes, refuse_thousandths
from ..scenes.masking import with_thick_clouds
from ..scenes.reader import OpenFiles, SceneReader, cache_blocks, cache_strips
from ..scenes.sampling import check_area_is_shown
from ..scenes.states import with_states
from .comparable import Corrector
from .overlap import area_on, find_overlap, local_grids, working_grid
from .selection import select_detector, select_labeller
from .sharper import sharper_scenes


def make_plan(job: RunJob, files: OpenFiles) -> Plan:
    plan = draft_plan(job, discover_scenes(job.images.values(), files), files, with_fields=True)
    detector, scenes, grid = planned_detector(plan), list(plan.scenes.values()), Grid.planned(plan.grid)
    corrector = Corrector(detector, grid, planned_area(plan, grid), files, job.align, job.match)
    known = {name: with_states(scene, files) for name, scene in plan.scenes.items()}
    return replace(plan, scenes=known, fitted=detector.fit(scenes, corrector.samples(scenes, whole=job.area is None)))


def draft_plan(job: RunJob, scenes: list[Scene], files: OpenFiles, with_fields: bool = False) -> Plan:
    """The plan without what the detector fits or, unless asked, the corrections that vary. A preview needs neither."""
    refuse_doubt(job, scenes)
    if all(map(is_index, scenes)) and not isinstance(job, MonitorJob):  # a series judges that by all its dates
        refuse_thousandths(list(job.images.values()), files)
    if isinstance(job, DetectJob):
        scenes = sharper_scenes(job, scenes, files) or scenes
    readers = [SceneReader(scene, files) for scene in scenes]
    overlap, crs = find_overlap(readers, job.area), readers[-1].grid.crs
    own_grids = local_grids(readers, overlap)
    coarsest = max(grid.pixel_size() or 0 for grid in own_grids)
    detector, bands = select_detector(job, scenes, coarsest)
    labeller = select_labeller(job, scenes, coarsest) if job.labels else None
    detector.model.verify()

    area = area_on(job.area, overlap, crs)
    on_imagery = share_of(job.area, area, crs)
    pixel_size, scale = detector.resolution(coarsest)
    if size := own_grids[0].pixel_size():  # before a grid is laid, for none fits the whole world
        check_size(math.prod(own_grids[0].covering(area).shape) * (size / (pixel_size or size)) ** 2)
    grid = working_grid(own_grids, overlap, pixel_size)
    area = nearest_turn(reproject(area, crs, grid.crs), grid.middle[0], grid.crs)

    scenes = [replace(scene, bands=own) for scene, own in zip(scenes, bands, strict=True)]
    corrector = Corrector(detector, grid, area, files, job.align, job.match)
    scenes, notes = corrector.correct(scenes, area if with_fields else None)
    if detector.card.learned and len(scenes) == 2:
        scenes = list(map(with_thick_clouds, scenes, job.images.values()))
    if area.area < 0.999 * abs(grid.transform.determinant):
        raise TerraDeltaError("The area is smaller than a pixel; choose a larger one.")
    if job.area:
        check_area_is_shown(open_readers(scenes, detector.card, grid, files), grid, area)
    return Plan(
        kind=job.task,
        job=_with_defaults(job, detector, grid),
        model=detector.record,
        detector=detector.name,
        scenes=dict(zip(job.images, scenes, strict=True)),
        grid=grid.for_plan(),
        area=as_area(area, grid.crs),
        outputs=detector.outputs(scenes),
        scale=scale,
        labeller=labeller,
        notes=notes + _idle_settings(job, detector.card, labeller),
        questions=detector.questions,
        members=detector.members,
        on_imagery=on_imagery,
    )


def open_readers(scenes: list[Scene], card: Card, grid: Grid, files: OpenFiles) -> list[SceneReader]:
    """Readers that give a model its scenes on a working grid."""
    readers = [SceneReader(scene, files, card.nearest, grid) for scene in scenes]
    cache_strips(readers, grid, files.cache_bytes)
    if not card.learned:
        cache_blocks(readers)
    return readers


def planned_area(plan: Plan, grid: Grid) -> shapely.Geometry:
    """The plan's area on its grid, in map coordinates."""
    return clip_area(plan.area, grid.footprint, grid.crs) if plan.area else grid.footprint


def _idle_settings(job: RunJob, card: Card, labeller: str | None) -> list[str]:
    """Notes on what was asked for, and can have no effect."""
    if isinstance(job, DetectJob):
        unlabelled = job.labels and job.label_all and not labeller
        return [tr("Land cover is not labelled, since no classifier fits this imagery.")] if unlabelled else []
    if job.threshold not in (None, card.threshold) and not card.multi_label:
        return [tr("The threshold has no effect, since {model} gives each place one class.", model=card.name)]
    return []


def _with_defaults(job: RunJob, detector: Detector, grid: Grid) -> RunJob:
    """The job, with the card's value for each of its settings that was left open."""
    card = detector.card
    min_area = card.min_area if grid.crs else card.min_area / (card.pixel_size or 1) ** 2
    # Half a pixel short, for a pixel's area varies a little over a grid.
    min_area = max(min_area, two_figures((detector.least_pixels - 0.5) * grid.pixel_area()))
    defaults = {"threshold": card.threshold, "min_area": min_area}
    left_open = (field.name for field in fields(job) if field.name in defaults and getattr(job, field.name) is None)
    return replace(job, **{name: defaults[name] for name in left_open})  # type: ignore[arg-type]
