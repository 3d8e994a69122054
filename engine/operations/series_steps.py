"""The steps of a series: one comparison, or one date's indices. Each has a folder, so that none is computed twice."""

import json
import math
import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely

from ...codec import from_json
from ...i18n import tr
from ..detectors.burn import Burn
from ..events import Event, Progress, ProgressCallback
from ..geo.grid import Grid
from ..geo.shapes import as_area
from ..job import Area, MonitorJob
from ..plan import Plan, SeriesDate, Step, digest
from ..planning.planner import make_plan, planned_area
from ..runs.files import KINDS, PROBABILITY, SERIES, TILES
from ..runs.imagery import refuse_changed
from ..runs.rasters import BlockRaster
from ..scenes.discovery import discover_scenes
from ..scenes.reader import OpenFiles, SceneReader
from ..scenes.sampling import NothingObservedError
from ..scenes.states import changed_files
from ..series.dates import half_a_year_on, image_for, references_of
from ..series.indices import bands_for, index_of
from ..series.onsets import Values
from ..series.spectra import spectrum_of
from ..series.stack import HIDDEN, INDEX, SPECTRUM
from ..tiles.layout import Layout, window_of
from ..tiles.packing import STEPS
from ..tiles.store import TileStore
from .inference import TiledInference

DONE = "step.json"
MARGIN = 32
"""Pixels around an area that are compared too, for its dates are moved to line up, and neighbours vote on a date."""


class StepMaker:
    """Finds each step in the run that is being extended or in the scratch folder, or else computes it there."""

    def __init__(self, plan: Plan, dates: list[SeriesDate], scratch: Path, progress: ProgressCallback) -> None:
        self._plan, self._dates, self._scratch, self._progress = plan, dates, scratch, progress
        self.computed = self.reused = self.tiles = 0
        self.device = "CPU (NumPy)"
        self._checked: set[int] = set()

    def all_steps(self, seasonal: bool, earlier: list[Step]) -> list[Step]:
        """`earlier` are those of the run that is being extended."""
        shown = [index for index, date in enumerate(self._dates) if date.shown]
        references = [None] if seasonal else references_of(self._dates, self._plan.kinds)
        days = [date.day for date in self._dates]
        wanted = [(first, date) for first in references for date in shown if first is None or days[date] > days[first]]
        known, steps = {step.folder: step for step in earlier}, []
        for done, (reference, date) in enumerate(wanted):
            self._share = done / len(wanted), 1 / len(wanted)
            folder = self._folder_for([index for index in (reference, date) if index is not None])
            step = known.get(folder) or self._finished(folder)
            self.reused += step is not None
            if step := step or self._compute(Step(folder, reference, date)):
                steps.append(replace(step, reference=reference, date=date))
        return steps

    def _folder_for(self, dates: list[int]) -> str:
        """Named after all that the step depends on, wherever the files have gone."""
        scenes = [asdict(self._dates[index].scene.moved(lambda _: "")) for index in dates]
        models = sorted([model.name, model.sha256] for model in self._plan.models)
        kept = [SPECTRUM] if len(dates) == 1 and "burn" in self._plan.questions else []
        return f"{SERIES}/{digest([scenes, models, sorted(self._plan.questions), *kept])[:16]}"

    def _check_unchanged(self, date: int | None) -> None:
        if date is not None and date not in self._checked:
            with OpenFiles() as files:
                refuse_changed(changed_files(self._dates[date].scene, files))
            self._checked.add(date)

    def _finished(self, folder: str) -> Step | None:
        done = self._scratch / folder / DONE
        return from_json(Step, json.loads(done.read_bytes())) if done.is_file() else None

    def _compute(self, step: Step) -> Step | None:
        """None if the two dates share no ground that both show."""
        for date in (step.reference, step.date):
            self._check_unchanged(date)
        folder = self._scratch / step.folder
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self._doing = tr("Looking at {day}", day=self._dates[step.date].day)
        self._relay(Progress(""))
        try:
            step = self._index(step, folder) if step.reference is None else self._compare(step, step.reference, folder)
        except NothingObservedError:
            return None
        folder.joinpath(DONE).write_text(json.dumps(asdict(step)), encoding="utf-8")
        self.computed += 1
        return step

    def _compare(self, step: Step, reference: int, folder: Path) -> Step:
        before, after = (image_for(self._dates[date], self._plan.questions) for date in (reference, step.date))
        job = replace(MonitorJob.like(self._plan.job, [before, after]), find=self._plan.questions, area=self._area)
        tiles = self._scratch.with_name(f"step-{TILES}")
        tiles.unlink(missing_ok=True)
        with OpenFiles() as files, closing(TileStore(tiles)) as store:
            plan = make_plan(job, files)
            inference = TiledInference(plan, files, self._doing, self._relay)
            inference.run(folder, store, outlined=False)
        for unused in (path for path in folder.iterdir() if path.name not in (PROBABILITY, KINDS)):
            unused.unlink()
        self.tiles += inference.computer.inferred
        self.device = inference.computer.detector.description
        return replace(step, kinds=plan.kinds, shift=plan.scenes["before"].shift)

    @cached_property
    def _area(self) -> Area | None:
        """The job's, with a margin."""
        if not self._plan.job.area:
            return None
        grid = Grid.planned(self._plan.grid)
        margin = MARGIN * math.sqrt(abs(grid.transform.determinant))
        parts = shapely.get_parts(planned_area(self._plan, grid))  # one by one is many times as quick
        return as_area(shapely.union_all(shapely.buffer(parts, margin, quad_segs=2)), grid.crs)

    def _index(self, step: Step, folder: Path) -> Step:
        date, questions = self._dates[step.date], self._plan.questions
        with OpenFiles() as files:
            # Other dates show what is cloud or snow, and settle what is in doubt, such as Sentinel-2's offset.
            first = self._plan.job.images["before"]
            later = half_a_year_on(self._dates, first)
            # Against itself, a date would show no shadows.
            scene = discover_scenes([first, date.image, first if later == date.image else later], files)[1]
            readers = [
                SceneReader(replace(scene, bands=bands_for(name, scene, date.is_index)), files) for name in questions
            ]

            def indices(grid: Grid) -> Values:
                self.tiles += 1
                return np.array([(index_of(reader.read(grid), scene) + 1) / 2 for reader in readers])

            self._write(folder / INDEX, questions, indices)
            if "burn" in questions:
                cast = Burn.cast([scene])
                reader = SceneReader(replace(scene, bands=list(filter(None, map(scene.band, cast.values())))), files)
                self._write(
                    folder / SPECTRUM, list(Burn.roles), lambda grid: spectrum_of(reader.read(grid), list(cast))
                )
        return step

    def _write(self, path: Path, names: list[str], planes_on: Callable[[Grid], Values]) -> None:
        """The planes run from 0 to 1."""
        layout = Layout(self._plan)
        with ExitStack() as written:
            raster = BlockRaster(path, layout.grid, layout.tiling.stride, "uint8", HIDDEN, written, names)
            for window in (window_of(layout.tiling.block(key)) for key in layout.blocks()):
                raster.write(window, np.rint(planes_on(layout.grid.crop(window)) * STEPS))
                self._relay(Progress(""))
            raster.finish()

    def _relay(self, event: Event) -> None:
        if isinstance(event, Progress):
            done, share = self._share
            self._progress(Progress(self._doing, done + share * event.fraction))
