"""Reading what each step of a series found, a block at a time, in memory that does not grow with the dates."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from ..geo.grid import Grid
from ..plan import Plan, Series, Step
from ..runs.files import KINDS, PROBABILITY
from ..scenes.raster import Raster
from ..tiles.packing import STEPS, Levels, values_of
from .onsets import Values

INDEX, SPECTRUM = "index.tif", "spectrum.tif"
HIDDEN = 255
MOST_VALUES = 2**21
"""In one strip of all the steps."""
Locate = Callable[[Step], Path]
"""Gives a step's folder."""


def read_step(step: Step, folder: Path, grid: Grid, kinds: list[str]) -> Levels:
    """(planes, rows, columns) in STEPS, or HIDDEN: its indices, or its probability and its kind's place in `kinds`."""
    if step.reference is None:
        return _read(folder / INDEX, grid, 1)
    codes = np.zeros(HIDDEN + 1, np.uint8)
    codes[1 : len(step.kinds) + 1] = [kinds.index(kind) + 1 for kind in step.kinds]
    own = _read(folder / KINDS, grid, 1) if len(step.kinds) > 1 else np.ones((1, *grid.shape), np.uint8)
    return np.concatenate([_read(folder / PROBABILITY, grid, STEPS), codes[own]])


def read_spectrum(folder: Path, grid: Grid) -> Values:
    """What the step of one date keeps beside its indices, if burns are looked for."""
    return values_of(_read(folder / SPECTRUM, grid, 1))


def strips(plan: Plan, series: Series, locate: Locate, grid: Grid, scratch: Path) -> Iterator[Levels]:
    """(planes, steps, pixels) for one run of the grid's pixels after another. The rest waits on disk."""
    pixels = grid.width * grid.height
    shifts = {step.date: np.array(step.shift) for step in reversed(series.steps)}  # against the first reference
    latest = shifts[max(shifts)]
    with TemporaryFile(dir=scratch) as spilled:
        for step in series.steps:
            on_its_ground = grid.shifted(*(latest - shifts.get(step.date, latest)))
            spilled.write(read_step(step, locate(step), on_its_ground, plan.kinds).tobytes())
        planes = spilled.tell() // pixels
        count = -(-planes * pixels // MOST_VALUES)
        for part in np.array_split(np.arange(pixels), min(count, pixels)):
            strip = np.empty((planes, len(part)), np.uint8)
            for place, plane in enumerate(strip):
                spilled.seek(place * pixels + int(part[0]))
                spilled.readinto(plane.data)
            yield strip.reshape(len(series.steps), -1, len(part)).swapaxes(0, 1)


def _read(path: Path, grid: Grid, factor: int) -> Levels:
    with closing(Raster(str(path), classes=True)) as raster:
        pixels = raster.read(raster.indexes, grid)
    return np.where(pixels.valid, np.rint(pixels.values * factor), HIDDEN).astype(np.uint8)
