"""Fine-tuning a run's model on the ground that the analyst has checked."""

from copy import deepcopy
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from time import perf_counter
from typing import Any

import numpy as np
import torch
from rasterio.windows import Window

from ...errors import TerraDeltaError
from ...i18n import tr
from ...models import int8
from ...models.card import Card
from ...models.catalog import claim_name
from ...models.weights import load_network, save_model
from ..blocks.frame import box_of
from ..detectors.registry import planned_detector
from ..events import Progress, ProgressCallback, Taught, ignore, with_progress
from ..job import TeachJob
from ..planning.planner import open_readers, planned_area
from ..review.advice import what_teaching_lacks
from ..review.reference import Reference, Shapes, blocks
from ..review.reviewed import Verdicts
from ..runs.access import reads_run
from ..runs.changes import read_changes
from ..runs.files import MASK
from ..runs.imagery import check_imagery
from ..runs.rasters import StoredRaster
from ..runs.run import Run
from ..runs.verdicts import UNREVIEWED
from ..runs.write_errors import writing_to
from ..runtimes.devices import with_cpu_fallback
from ..scenes.dates import read_dates
from ..scenes.reader import OpenFiles
from ..tiles.layout import Layout
from ..training.change.examples import Example, as_tensor
from ..training.change.teaching import TeachingTask
from ..training.pictures import HOLD_OUT_EVERY
from ..training.recipe import seeded
from ..training.trainer import Trainer

BLOCK = 256
"""Side of the squares into which checked ground is divided, in the network's pixels."""
MOST_BLOCKS = 600


@reads_run
def teach(job: TeachJob, progress: ProgressCallback = ignore) -> Taught:
    run = Run.open(job.run, "change")
    folder = claim_name(job.name, Path(job.out) if job.out else None)
    plan = run.plan.alone()
    detector = planned_detector(plan, same_weights=False)
    model, parent = detector.model, detector.card
    if not detector.teachable:
        raise TerraDeltaError("{model} has nothing to train; detect with a network first.", model=parent.name)
    with OpenFiles() as files:
        progress(Progress(tr("Reading the imagery")))
        check_imagery(run, files)
        training, held_out = _split(_checked_examples(job, run, parent, files, progress), job, run)

    with writing_to(folder):  # known before the time is spent
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()

    card = replace(parent, name=job.name, title=job.name, threshold=plan.threshold)
    task = TeachingTask(training, held_out, card)

    def fine_tune(device: torch.device) -> tuple[torch.nn.Module, dict[str, float], dict[str, float]]:
        """The network, and its scores before and after."""
        torch.manual_seed(task.recipe.seed)
        trainer = Trainer(load_network(model), task, task.recipe, device)
        before, inherited = task.validate(trainer.network), deepcopy(trainer.network.state_dict())
        task.prepare(trainer.network)
        _train_for(trainer, job.seconds, progress)
        progress(Progress(tr("Scoring"), 1.0))
        return trainer.network, before, task.settle(trainer.network, inherited, before["f1"])

    network, before, after = with_cpu_fallback(job.device, fine_tune)
    int8.calibrate(network, [])  # the parent's ranges no longer hold, and so little ground cannot prove new ones
    with writing_to(folder):
        path = save_model(network, _described(card, parent, run, after), claim_name(job.name, folder))
    return Taught(str(path), job.name, before, after, len(training), len(held_out))


def _checked_examples(
    job: TeachJob, run: Run, card: Card, files: OpenFiles, progress: ProgressCallback
) -> list[Example]:
    layout = Layout(run.plan)
    grid = layout.grid.crop(layout.extent)
    readers = open_readers(list(run.plan.alone().scenes.values()), card, grid, files)
    unknown, area = Shapes([]), Shapes.on_map([planned_area(run.plan, grid)], grid)
    within = Shapes.of_area(job.area, grid) if job.area else area
    if job.reference is None:
        changed, checked = (Shapes.on_map(shapes, grid) for shapes in Verdicts(run).truth())
        unknown = Shapes.on_map(_other_members_changes(run), grid)
    else:
        reference = Reference(job.reference, grid)
        reference.refuse_doubtful_codes(StoredRaster(run.folder / MASK, files))
        changed, unknown = reference.changed, reference.unknown
        checked = within
    side = round(BLOCK / card.network.get("scale", 1))
    windows = [
        window for window in blocks(grid, side) if all(len(own.near(box_of(window))) for own in (checked, within))
    ]
    seeded(0).shuffle(windows)

    examples: list[Example] = []
    for window in with_progress(windows[:MOST_BLOCKS], tr("Reading the checked ground"), progress):
        whole = Window(window.col_off, window.row_off, side, side)
        before, after = read_dates(readers, grid.crop(whole))
        known = np.logical_and.reduce([own.rasterize(whole) for own in (checked, within, area)])
        known &= ~unknown.rasterize(whole) & before.valid & after.valid
        if known[::8, ::8].any():
            masks = map(torch.from_numpy, (changed.rasterize(whole), known))
            examples.append(Example(as_tensor(before.values), as_tensor(after.values), *masks))
    return examples


def _other_members_changes(run: Run) -> list[Any]:
    """A verdict on a burn or a flood says nothing of what the network looks for."""
    others = list(set(run.plan.kinds) - set(run.plan.alone().kinds))
    if not others:
        return []
    return [shape for rows in read_changes(run.folder) for shape in rows.shapes[np.isin(rows.fields["kind"], others)]]


def _split(examples: list[Example], job: TeachJob, run: Run) -> tuple[list[Example], list[Example]]:
    """Whole blocks are held out, evenly from those with much change to those with none."""
    changed = np.array([int((example.truth & example.known).sum()) for example in examples])
    has_changes = int(np.count_nonzero(changed)) >= 2
    if not has_changes or all(example.truth[example.known].all() for example in examples):
        unreviewed = any(UNREVIEWED in rows.fields["verdict"] for rows in Verdicts(run).changes())
        raise TerraDeltaError(
            "Too little is checked: teaching needs real changes in two places well apart, and some unchanged "
            "ground. {advice}",
            advice=what_teaching_lacks(job.reference is not None, unreviewed, has_changes),
        )
    ranked = [examples[index] for index in np.argsort(-changed, kind="stable")]
    return [example for rank, example in enumerate(ranked) if rank % HOLD_OUT_EVERY != 1], ranked[1::HOLD_OUT_EVERY]


def _train_for(trainer: Trainer, seconds: float, progress: ProgressCallback) -> None:
    """The schedule follows the clock, so it ends on time on any computer."""
    started = perf_counter()
    for step in count():
        done = (perf_counter() - started) / seconds
        if done >= 1 and step:
            return
        progress(Progress(tr("Teaching"), done, seconds * (1 - done)))
        trainer.learn(trainer.task.batches[step], done, done)


def _described(card: Card, parent: Card, run: Run, scores: dict[str, float]) -> Card:
    return replace(
        card,
        change=f"What was marked as change on {' and '.join(run.names)}.",
        trained_on=f"Checked ground of that pair, starting from {parent.name}: {parent.trained_on}",
        limits="It was taught on one pair, and may have lost some skill elsewhere.",
        scores={"held-out checked ground": scores},
    )
