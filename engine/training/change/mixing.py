"""Gathering what a recipe trains a change network on: labelled pairs, other sets beside them, and footprints."""

from pathlib import Path
from typing import TYPE_CHECKING

from ....errors import TerraDeltaError
from ....models.card import FIRST_PASS, Card
from ....models.weights import build_network
from ..recipe import Recipe, seeded
from .crops import Batches, Pool
from .datasets import find_pairs, region_folders
from .examples import Example, load_examples
from .first_pass import FirstPassTask
from .kinds import KindsTask
from .task import ChangeTask

if TYPE_CHECKING:
    from ..composed.regions import Region

COMPOSED_EXAMPLES = 100
"""Pairs to validate on, where there are no real ones."""


def change_task(dataset: Path, card: Card, recipe: Recipe, footprints: Path | None = None) -> ChangeTask:
    """`dataset` holds labelled pairs or regions of footprints, or is one image whose buildings are in `footprints`."""
    build_network(card)  # which refuses its options before any data is read
    if recipe.batch == 1 and recipe.crop * card.network.get("scale", 1) <= 32:
        raise TerraDeltaError("One crop this small leaves batch norm nothing to average; raise batch or crop.")
    if footprints or region_folders(dataset):
        batches, validation = _on_footprints(dataset, card, recipe, footprints)
    else:
        batches, validation = _on_pairs(dataset, card, recipe), _validation(dataset, card, recipe)
    task = FirstPassTask if card.architecture == FIRST_PASS else KindsTask if recipe.only_kinds else ChangeTask
    return task(batches, validation, card, recipe)


def _on_pairs(dataset: Path, card: Card, recipe: Recipe) -> Batches:
    composed = None
    if recipe.composed_from:
        from ..composed.pool import ComposedPool  # only these need OpenCV

        regions = _regions([_beside(dataset, name) for name in recipe.composed_from], recipe)
        composed = ComposedPool(regions, sum(recipe.composed_from.values()), card, recipe)
    return Batches(_pools(dataset, card, recipe), card, recipe, composed)


def _on_footprints(dataset: Path, card: Card, recipe: Recipe, footprints: Path | None) -> tuple[Batches, list[Example]]:
    from ..composed.footprints import hold_out
    from ..composed.pool import ComposedPool, can_compose

    if recipe.fraction < 1 or recipe.pairs_from or recipe.unchanged_from or recipe.sites_from:
        raise TerraDeltaError("fraction, pairs_from, unchanged_from and sites_from need a set of labelled pairs.")
    others = [_beside(dataset, name) for name in recipe.composed_from]
    if footprints:
        from ..composed.layer import read_layer

        regions = [read_layer(dataset, footprints, card), *_regions(others, recipe)]
    else:
        regions = _regions([dataset, *others], recipe)
    if recipe.validate_on:
        validation = _validation(dataset, card, recipe)
    else:
        training, held_out = hold_out(regions)
        if can_compose(training) and can_compose(held_out):
            regions = training
        else:  # too small to spare any ground
            held_out = regions
        validation = ComposedPool(held_out, 1, card, recipe).examples(COMPOSED_EXAMPLES)
    return Batches([], card, recipe, ComposedPool(regions, 1, card, recipe)), validation


def _regions(sets: list[Path], recipe: Recipe) -> list["Region"]:
    from ..composed.footprints import read_folders

    names = {folder.name for own in sets for folder in region_folders(own)}
    if misspelt := [name for name, times in recipe.regions.items() if sets and not times and name not in names]:
        raise TerraDeltaError(f"There is no region {misspelt[0]} to leave out; there are: {', '.join(sorted(names))}.")
    return [region for folder in sets for region in read_folders(folder, recipe.regions)]


def _pools(dataset: Path, card: Card, recipe: Recipe) -> list[Pool]:
    pairs = find_pairs(dataset, "train") + (find_pairs(dataset, "val") if recipe.with_validation else [])
    if recipe.fraction < 1:
        pairs = seeded(recipe.seed).sample(pairs, max(round(recipe.fraction * len(pairs)), 1))
    pools = [Pool(load_examples(pairs, card), 1 - recipe.share_from_others)]
    if not any((own.truth & own.known).any() for own in pools[0].examples):
        raise TerraDeltaError(f"The masks of {dataset} mark no change; make it white or 1, and the rest 0.")
    if all(own.truth[own.known].all() for own in pools[0].examples):
        raise TerraDeltaError(f"The masks of {dataset} mark everything as change; make the unchanged ground 0.")

    def examples_of(name: str) -> list[Example]:
        return load_examples(find_pairs(_beside(dataset, name), "train"), card)

    for name, share in recipe.pairs_from.items():
        pools.append(Pool([example.without_rims() for example in examples_of(name)], share))
    for name, share in recipe.unchanged_from.items():
        pools.append(Pool([example.without_changes() for example in examples_of(name)], share))
    for name, share in recipe.sites_from.items():
        from .sites import as_sites, halved

        pools.append(Pool([as_sites(halved(example)) for example in examples_of(name)], share))
    return pools


def _validation(dataset: Path, card: Card, recipe: Recipe) -> list[Example]:
    folder = _beside(dataset, recipe.validate_on) if recipe.validate_on else dataset
    return load_examples(find_pairs(folder, "val"), card)


def _beside(dataset: Path, name: str) -> Path:
    return dataset.resolve().parent / name
