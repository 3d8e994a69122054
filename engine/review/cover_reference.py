"""A reference of true classes, laid on a land-cover map's pixels, and which of its classes are which of the map's."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from ...errors import TerraDeltaError
from ...i18n import tr
from ...models.card import MOST_CLASSES
from ...models.legends import class_name
from ..geo.grid import Grid
from ..geo.labelled import LabelledShapes
from ..job import Labelled
from ..runs.files import LABELS
from ..runs.run import Run, intact_runs
from .reference import open_reference

ALIKE = 32
"""Side of the squares of a raster that each count as one observation, since neighbouring pixels err together."""
BLANK_CODES = ("0", "255")
"""Unless they are paired, these stand for ground that nobody labelled."""
Codes = NDArray[np.int64]


class ClassReference:
    """`names` grows as a raster's values are met."""

    def __init__(self, reference: Labelled | str, grid: Grid, files: ExitStack) -> None:
        self._grid, self._shapes = grid, None
        if isinstance(reference, dict):
            self._shapes = LabelledShapes(reference, grid)
            self.names = self._shapes.names
            _check_count(len(self.names))
            return
        self.names = []
        self._raster = files.enter_context(open_reference(reference, grid))
        if len(self._raster.indexes) > 1:
            raise TerraDeltaError("{reference} has several bands; give one band of class codes.", reference=reference)
        runs = intact_runs([Path(reference).parent]) if Path(reference).name == LABELS else []
        self._legend = {str(code): name for run in runs for code, name in enumerate(run.classes, 1)}

    def read(self, window: Window) -> tuple[Codes, Codes]:
        """Each pixel's place among the names, or -1; and the observation that it is part of."""
        if self._shapes:
            shapes = self._shapes.rasterize(window).astype(np.int64)
            return np.append(self._shapes.classes, -1)[shapes], shapes
        pixels = self._raster.read([1], self._grid.crop(window))
        values, places = np.unique(pixels.values[0][pixels.valid], return_inverse=True)
        _check_count(len(values))
        met = [self._legend.get(name, name) for name in map(class_name, values.tolist())]
        self.names += [name for name in met if name not in self.names]
        _check_count(len(self.names))
        classes = np.full(pixels.valid.shape, -1)
        classes[pixels.valid] = np.array([self.names.index(name) for name in met], int)[places]
        rows, columns = np.indices(classes.shape) + np.reshape((window.row_off, window.col_off), (2, 1, 1))
        return classes, rows // ALIKE * self._grid.width + columns // ALIKE


def shared_legend(run: Run, theirs: list[str], same: dict[str, list[str]]) -> tuple[dict[str, str], dict[str, str]]:
    """The name under which each of the map's classes is compared, and each of the reference's that is.

    Classes are the same if their names are, or if `same` says so. If `same` leaves some of the reference's classes
    unpaired, nothing is known of how they match the map's other classes, so all those count as one.
    """
    ours = {name.casefold(): name for name in run.classes}
    said = {class_name(name).casefold(): [class_name(own).casefold() for own in owns] for name, owns in same.items()}
    if unknown := [own for owns in same.values() for own in owns if class_name(own).casefold() not in ours]:
        raise TerraDeltaError(
            "This run has no class {wanted}; choose one of: {names}.", wanted=unknown[0], names="; ".join(run.classes)
        )
    stands_for = {name: said.get(name.casefold()) or [name.casefold()] for name in theirs}
    matched = {name: owns for name, owns in stands_for.items() if owns[0] in ours}
    if not matched:
        raise TerraDeltaError(
            "None of the reference's classes ({theirs}) is named like the map's ({ours}); say which are the same.",
            theirs="; ".join(theirs[:12]),
            ours="; ".join(run.classes),
        )
    groups = {own: {own} for own in ours}
    for owns in matched.values():
        merged = set().union(*(groups[own] for own in owns))
        groups |= dict.fromkeys(merged, merged)
    titles = {own: " + ".join(ours[other] for other in ours if other in group) for own, group in groups.items()}
    unmatched = {name: name for name in theirs if name not in matched}
    if same:
        rest, paired = tr("All other classes"), {own for owns in (*matched.values(), *said.values()) for own in owns}
        unmatched = {name: rest for name in unmatched if name not in BLANK_CODES}
        if unmatched:
            titles |= {own: rest for own in ours if own not in paired}
    of_reference = unmatched | {name: titles[owns[0]] for name, owns in matched.items()}
    return {name: titles[name.casefold()] for name in run.classes}, of_reference


def _check_count(count: int) -> None:
    if count > MOST_CLASSES:
        raise TerraDeltaError(
            "The reference has over {most} different values; give its classes, not its ids.",
            most=MOST_CLASSES,
        )
