"""All the work on a block that needs no file and no other block."""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np

from ..blocks.frame import Coverage, Frame
from ..blocks.levels import blend_levels
from ..plan import KIND, PROBABILITY, SCORES, Plan
from ..tiles.layout import Layout, window_of
from ..tiles.packing import Part, values_of
from ..tiles.tiling import Key
from .classes import LabelledBlock, Labeller
from .encoding import EncodedBlock, Encoding
from .rasters import CODES, VALUES, top_codes
from .thresholding import Thresholder, TracedBlock


@dataclass(frozen=True)
class FinishedBlock:
    coverage: Coverage
    rasters: dict[str, EncodedBlock] = field(default_factory=dict)
    traced: TracedBlock | None = None
    labelled: LabelledBlock | None = None


class BlockFinisher:
    """Each output becomes a raster of its name. A probability is also `outlined`, and class scores become labels.

    A block depends on nothing but the plan and its parts, so any thread of any process gives the same one.
    """

    def __init__(self, plan: Plan, outlined: bool = True) -> None:
        self.plan, self._outlined, self.layout = plan, outlined, Layout(plan)
        self.frame, self.tiling = Frame(self.layout, plan.on_imagery), self.layout.tiling.coarser(plan.scale)
        self._names = [output.name for output in plan.outputs]
        self._starts = list(accumulate(len(output.bands) for output in plan.outputs))[:-1]
        grid, side = self.frame.grid, self.frame.stride
        self.thresholder = Thresholder(plan, grid, side) if outlined and PROBABILITY in self._names else None
        self.labeller = Labeller(plan, grid, side) if SCORES in self._names else None
        self.encodings = {
            name: Encoding(side, *(CODES if name == KIND else VALUES)) for name in self._names if name != SCORES
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker builds its own from the plan."""
        return BlockFinisher, (self.plan, self._outlined)

    def __call__(self, gathered: tuple[Key, dict[Key, Part]]) -> FinishedBlock:
        key, parts = gathered
        blended = blend_levels(key, {tile: part.levels for tile, part in parts.items()}, self.tiling)
        cropped, coverage = self.frame.cropped(window_of(self.tiling.block(key)), blended)
        if not cropped:
            return FinishedBlock(coverage)
        block, levels = cropped
        layers = dict(zip(self._names, np.split(levels, self._starts), strict=True))
        labelled = self.labeller(block, layers.pop(SCORES)) if self.labeller else None
        stored = {name: top_codes(own) if name == KIND else values_of(own) for name, own in layers.items()}
        stored |= {output.name: output.decoded(stored[output.name]) for output in self.plan.measures}
        measured = {output.name: stored[output.name][0] for output in self.plan.measures}
        thresholder = self.thresholder
        traced = thresholder(block, stored[PROBABILITY][0], stored.get(KIND), measured) if thresholder else None
        encoded = {name: self.encodings[name](block, own) for name, own in stored.items()}
        return FinishedBlock(coverage, encoded, traced, labelled)
