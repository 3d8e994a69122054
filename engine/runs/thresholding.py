"""From a block's probabilities to its mask and its changes, without any file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from ..blocks.outliner import Outliner
from ..blocks.tracing import Traced, trace
from ..geo.grid import Grid
from ..kinds import BUILDINGS
from ..plan import DNBR, Plan
from .encoding import EncodedBlock, Encoding
from .measures import Planes, severity_of
from .rasters import CODES, GRADES, NOT_OBSERVED
from .severity import BURNED, COLOURS

FEW = 40
"""Fewer changes than this inside a block wait for a lot, since each round of squaring has a fixed cost."""


@dataclass(frozen=True)
class TracedBlock:
    window: Window
    mask: EncodedBlock
    severity: EncodedBlock | None
    traced: dict[tuple[str, int], Traced]
    """By kind, and by the date on which the changes were first seen."""


class Thresholder:
    """Takes the blocks of `grid`, in any order and in any thread."""

    def __init__(self, plan: Plan, grid: Grid, block: int) -> None:
        self._grid, self._threshold, self._min_area, self._kinds = grid, plan.threshold, plan.min_area, plan.kinds
        self._mask, self._severity = Encoding(block, *CODES), Encoding(block, *GRADES)
        self._outliner = Outliner(plan, grid)

    def __call__(
        self,
        block: Window,
        probability: NDArray[np.float32],
        kinds: NDArray[Any] | None,
        measured: Planes,
        first_seen: NDArray[Any] | None = None,
    ) -> TracedBlock:
        """Neighbours of different kinds or dates stay apart, but a building is not cut up by dates.

        NaN is not observed. `kinds` counts the plan's from 1, if it has several. `measured` holds its measures.
        """
        changed, mask = probability >= self._threshold, np.isnan(probability) * np.uint8(NOT_OBSERVED)
        if not changed.any():
            return TracedBlock(block, self._mask(block, mask), None, {})
        traced, severity, pixel_area = {}, None, self._grid.crop(block).pixel_area()
        for code, kind in enumerate(self._kinds, 1):
            of_kind = changed if kinds is None else changed & (kinds == code)
            classes, summed, parts = None, measured, {0: of_kind}
            if kind == BURNED and DNBR in measured and of_kind.any():
                classes = severity_of(measured[DNBR]) + 1
                summed = {**measured, **{name: classes == number for number, name in enumerate(COLOURS, 1)}}
            if first_seen is not None and kind not in BUILDINGS:
                parts = {date: of_kind & (first_seen == date) for date in np.unique(first_seen[of_kind]).tolist()}
            for date, part in parts.items():
                traced[kind, date] = trace(block, part, probability, pixel_area, kind, summed, self._min_area)
                mask |= part
            if classes is not None and (burned := of_kind & (mask == 1)).any():
                severity = self._severity(block, classes * burned)
        if len(inside := [change for own in traced.values() for change in own.inside]) >= FEW:
            self._outliner(inside)
        return TracedBlock(block, self._mask(block, mask), severity, traced)
