"""Comparing a land-cover map with a reference, pixel by pixel."""

import math
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from ...errors import TerraDeltaError
from ...i18n import tr
from ...models.legends import class_name
from ..events import CoverAssessed, ProgressCallback, with_progress
from ..job import Area, Labelled
from ..runs.files import LABELS
from ..runs.rasters import NOT_OBSERVED, StoredRaster, small_cache
from ..runs.run import Run
from .cover_accuracy import measure
from .cover_reference import ClassReference, shared_legend
from .reference import Shapes


def compare_cover(
    run: Run, reference: Labelled | str, area: Area | None, same: dict[str, list[str]], progress: ProgressCallback
) -> CoverAssessed:
    """Areas are those of the observed ground within `area`."""
    names = list(run.classes)
    pairs: Counter[tuple[int, int]] = Counter()
    observations: dict[tuple[int, int], set[int]] = defaultdict(set)
    pixels, areas = np.zeros(len(names), int), np.zeros(len(names))
    with small_cache(), ExitStack() as files:
        labels = StoredRaster(run.folder / LABELS, files)
        truth = ClassReference(reference, labels.grid, files)
        within = Shapes.of_area(area, labels.grid) if area else None
        for window in with_progress(list(labels.windows()), tr("Comparing with the reference"), progress):
            codes, (true, units) = labels.read(window), truth.read(window)
            counts = (codes != NOT_OBSERVED) & (within is None or within.rasterize(window))
            here = np.bincount(codes[counts] - 1, minlength=len(names))
            pixels, areas = pixels + here, areas + here * labels.grid.crop(window).pixel_area()
            known = counts & (true >= 0)
            packed, sizes = np.unique(units[known] << 16 | true[known] << 8 | codes[known] - 1, return_counts=True)
            for key, size in zip(packed.tolist(), sizes.tolist(), strict=True):
                pair = key & 255, key >> 8 & 255
                pairs[pair] += size
                observations[pair].add(key >> 16)
    if not pairs:
        raise TerraDeltaError("The reference and the area share no observed ground with the run; check them.")

    theirs = [truth.names[index] for index in sorted({true for _, true in pairs})]
    of_map, of_reference = shared_legend(run, theirs, same)
    on_map = [of_map[name] for name, count in zip(names, pixels, strict=True) if count]
    titles = list(dict.fromkeys([*on_map, *of_reference.values()]))
    matrix, seen = np.zeros((len(titles), len(titles)), int), [set[int]() for _ in titles]
    for (ours, actual), count in pairs.items():
        if title := of_reference.get(truth.names[actual]):
            row = titles.index(of_map[names[ours]])
            matrix[row, titles.index(title)] += count
            seen[row] |= observations[ours, actual]
    members = np.array([[of_map[name] == title for name in names] for title in titles])
    unchecked = 1 - matrix.sum(1) / np.maximum(members @ pixels, 1)
    # The finite-population correction: a class that is checked everywhere has no sampling error.
    worth = [len(own) / share if share else math.inf for own, share in zip(seen, unchecked.tolist(), strict=True)]
    result = measure(run, dict(zip(titles, (members @ areas).tolist(), strict=True)), matrix.tolist(), worth)
    notes = _notes(theirs, of_map, of_reference, partial=matrix.sum() < 0.9 * pixels.sum())
    if absent := [name for name in same if class_name(name).casefold() not in map(str.casefold, theirs)]:
        notes.insert(0, tr("Here the reference has no class called: {names}.", names="; ".join(absent)))
    return replace(result, notes=notes)


def _notes(theirs: list[str], of_map: dict[str, str], of_reference: dict[str, str], partial: bool) -> list[str]:
    notes = []
    if left_out := [name for name in theirs if name not in of_reference]:
        notes.append(tr("Left out of the reference: {names}.", names="; ".join(left_out)))
    if lacking := [title for title in of_reference.values() if title not in of_map.values()]:
        notes.append(tr("The map has no class called: {names}.", names="; ".join(lacking)))
    if partial:
        notes.append(tr("The reference covers part of the map, so the areas hold only if it was placed at random."))
    return notes
