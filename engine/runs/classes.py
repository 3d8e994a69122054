"""From a block's class scores to its labels and their patches, without any file."""

from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from ..blocks.tracing import Change, trace
from ..geo.grid import Grid
from ..plan import Plan
from ..tiles.packing import Levels, values_of
from .encoding import EncodedBlock, Encoding
from .rasters import CODES, top_codes

PERCENT = 100


@dataclass(frozen=True)
class LabelledBlock:
    labels: EncodedBlock
    scores: EncodedBlock
    patches: list[Change]
    """The kind of each is its class."""


class Labeller:
    """Takes blocks of `grid`, in any thread. Patches end at a block's border, or one sea would fill the memory."""

    def __init__(self, plan: Plan, grid: Grid, block: int) -> None:
        self._grid, self._names, self._encode = grid, list(plan.model.classes), Encoding(block, *CODES)
        self._threshold = plan.threshold if plan.model.multi_label else None

    def __call__(self, block: Window, scores: Levels) -> LabelledBlock:
        labels, percent = top_codes(scores), np.rint(values_of(scores) * PERCENT)
        patches, pixel_area = [], self._grid.crop(block).pixel_area()
        for code, (name, score) in enumerate(zip(self._names, percent / np.float32(PERCENT), strict=True), 1):
            present = labels == code if self._threshold is None else score >= self._threshold
            traced = trace(block, present, score, pixel_area, name)
            patches += [*traced.inside, *traced.on_border.values()]
        return LabelledBlock(self._encode(block, labels), self._encode(block, percent), patches)
