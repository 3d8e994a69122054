"""Training a model: from a data set and a recipe to a card and weights."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import distributed, nn

from ...errors import TerraDeltaError
from ...models.card import FIRST_PASS, Card
from ...models.catalog import Model
from ...models.storage import pack, unpack
from ...models.weights import build_network, inherit_weights, save_model
from ..runtimes.devices import pick_device
from .change.datasets import region_folders
from .change.mixing import change_task
from .change.task import ChangeTask
from .cover.task import CoverTask
from .curves import write_curves
from .fingerprint import fingerprint
from .recipe import Recipe, read_recipe
from .trainer import Trainer

INHERITED = ("bands", "units", "pixel_size", "pixel_range", "nearest", "tolerance", "min_area", "kind", "network")


def train(
    dataset: Path,
    recipe: Recipe,
    out: Path,
    device: str = "auto",
    start: Model | None = None,
    footprints: Path | None = None,
) -> Path:
    """Train a model in `out`, resuming the run that is there, and return the path of its card.

    With `footprints`, the dataset is one image.
    """
    checkpoint = out / "checkpoint.pt"
    if not checkpoint.exists():
        check_unused(recipe, out)
    task = task_for(dataset, recipe, footprints)
    inputs = fingerprint(dataset, footprints, start, out)

    torch.manual_seed(recipe.seed)
    network = build_network(task.card, recipe.imagenet and not start and not checkpoint.exists())
    task.prepare(network)
    if start:
        inherit_weights(network, task.card, start)
        task.card = _under_terms_of(start.card, task.card, recipe)
    out.mkdir(parents=True, exist_ok=True)
    with _own_device(device) as own:
        trainer = Trainer(network, task, recipe, own)
        if checkpoint.exists():
            trainer.restore(checkpoint, inputs)
        for _ in trainer.rounds():
            trainer.save(checkpoint, inputs)
            write_curves(trainer.history, out)
        first, history = trainer.rank == 0, trainer.history
        del trainer  # its threads must end before the group does
    card = out / f"{task.card.name}.json"
    if first:
        write_curves(history, out)  # a finished run may have come from a machine that could not draw them
        if not (card.exists() and card.stat().st_mtime >= checkpoint.stat().st_mtime):  # runs know it by its checksum
            finish(network, task, dataset, out)
    return card


def _under_terms_of(parent: Card, card: Card, recipe: Recipe) -> Card:
    """A model is never freer than the one that it starts from, and keeps that one's terms and credit."""
    allows_it = recipe.card.get("commercial", not card.terms)
    terms = parent.terms if card.commercial and not parent.commercial else _with(card.terms, parent.terms, parent)
    credit = _with(card.credit, parent.credit, parent)
    return replace(card, terms=terms, commercial=parent.commercial and allows_it, credit=credit)


def _with(own: str, inherited: str, parent: Card) -> str:
    return own if inherited in own else f"{own} From {parent.name}: {inherited}" if own else inherited


def default_recipe(dataset: Path, footprints: Path | None, start: Model | None, **overrides: Any) -> Recipe:
    """On labelled pairs, a change network stays as it is built, and reads the imagery that it read before."""
    if footprints or region_folders(dataset):
        return read_recipe("ldgnet-footprints", **overrides)
    recipe = read_recipe("ldgnet-pairs", **overrides)
    if not (start and start.card.architecture == recipe.card["architecture"]):
        return recipe
    return replace(recipe, card=recipe.card | {name: getattr(start.card, name) for name in INHERITED})


def check_unused(recipe: Recipe, out: Path) -> None:
    if any(out.glob(f"{(name := recipe.make_card().name)}.*")):
        raise TerraDeltaError(f"{out} already holds a model called {name}; choose another --out folder.")


def task_for(dataset: Path, recipe: Recipe, footprints: Path | None = None) -> ChangeTask | CoverTask:
    card = recipe.make_card()
    if card.architecture in ("ldgnet", FIRST_PASS):
        return change_task(dataset, card, recipe, footprints)
    if footprints:
        raise TerraDeltaError("Footprints train a change model; choose a recipe such as ldgnet-footprints.")
    return CoverTask(dataset, card, recipe)


def finish(network: nn.Module, task: ChangeTask | CoverTask, dataset: Path, out: Path) -> Path:
    if task.recipe.eight_bit:  # first, so that the scores are those of the stored weights
        network.load_state_dict(unpack(pack(network, eight_bit=True)))
    card, scores = task.finish(network.eval())
    name = task.recipe.validate_on or dataset.resolve().name
    return save_model(
        network, replace(card, scores={f"{name}/val": scores} if scores else {}), out, task.recipe.eight_bit
    )


@contextmanager
def _own_device(name: str) -> Iterator[torch.device]:
    """This process's device. Under torchrun, the process is in its group meanwhile."""
    device = pick_device(name)
    if not distributed.is_torchelastic_launched():
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    torch.manual_seed(torch.initial_seed() + distributed.get_rank())  # or dropout would be the same in each
    try:
        yield device
        distributed.barrier()
    finally:
        distributed.destroy_process_group()
