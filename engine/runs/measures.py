"""What a detector measured under each change, such as dNBR, and the burn severity that follows from it."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..blocks.tracing import Change
from ..geo.grid import Grid
from ..plan import DNBR, Plan
from .rasters import GRADES, BlockRaster
from .severity import BOUNDS, BURNED, COLOURS, RASTER, SEVERITY, severity_text, share_field

Planes = Mapping[str, NDArray[Any]]
"""A block's values by name."""


class Measures:
    """Gives each change the mean of every measure, and each burn its classes, which also become a raster."""

    def __init__(self, folder: Path, grid: Grid, block: int, plan: Plan, files: ExitStack) -> None:
        self._names = [output.name for output in plan.measures]
        self.severity: BlockRaster | None = None
        self._areas: dict[str, float] = {}
        if DNBR in self._names:
            classes = {severity_text(name): colour for name, colour in COLOURS.items()}
            self.severity = BlockRaster(folder / RASTER, grid, block, *GRADES, files, classes=classes)
            self._areas = dict.fromkeys(COLOURS, 0.0)

    def fields(self, changes: list[Change]) -> dict[str, NDArray[Any]]:
        """The attributes of changes that are about to be written, which join the totals."""

        def means(name: str) -> NDArray[np.float64]:
            return np.array([change.sums.get(name, np.nan) / change.pixels for change in changes], np.float64)

        fields: dict[str, NDArray[Any]] = {name: means(name).round(3) for name in self._names}
        if self.severity:
            classes = np.array(list(COLOURS), object)[severity_of(fields[DNBR])]
            classes[[change.kind != BURNED for change in changes]] = None
            fields[SEVERITY] = classes
            for name in COLOURS:
                fields[share_field(name)] = (shares := means(name)).round(4)
                self._areas[name] += float(np.nansum(shares * [change.area for change in changes]))
        return fields

    def finish(self) -> dict[str, float]:
        """The burned area in each class."""
        if self.severity:
            self.severity.finish()
        return {name: round(area, 2) for name, area in self._areas.items()}


def severity_of(dnbr: NDArray[Any]) -> NDArray[np.uint8]:
    """The classes, counted from 0."""
    nudged = dnbr + 1e-6  # a stored 0.27 can be a hair under it
    return np.add.reduce([nudged >= np.float64(bound) for bound in BOUNDS], dtype=np.uint8)
