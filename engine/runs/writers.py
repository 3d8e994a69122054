"""From a plan's blocks to the files of its outputs."""

from contextlib import ExitStack
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ..blocks.frame import Frame
from ..blocks.tracing import Change
from ..kinds import COLOURS
from ..plan import KIND, PROBABILITY, SCORES, Plan
from ..tiles.packing import Levels, values_of
from .changes import ChangeWriter, TracedBlock
from .labels import LabelWriter
from .rasters import NO_VALUE, NOT_OBSERVED, BlockRaster, EncodedBlock, top_codes
from .record import Result


@dataclass(frozen=True)
class FinishedBlock:
    window: Window
    rasters: dict[str, EncodedBlock]
    traced: TracedBlock | None
    scores: Levels | None


class OutputWriter:
    """Each output becomes a raster of its name. A probability is also outlined, and class scores become labels.

    Any thread may `prepare` a block; one thread `add`s them in reading order.
    """

    def __init__(self, plan: Plan, frame: Frame, folder: Path, files: ExitStack, outlined: bool = True) -> None:
        self._names = [output.name for output in plan.outputs]
        self._measures = plan.measures
        self._starts = list(accumulate(len(output.bands) for output in plan.outputs))[:-1]
        where = folder, frame.grid, frame.stride
        self._changes = ChangeWriter(*where, plan, files) if outlined and PROBABILITY in self._names else None
        self._labels = LabelWriter(*where, plan, files) if SCORES in self._names else None
        self._rasters: dict[str, BlockRaster] = {}
        for output in (output for output in plan.outputs if output.name != SCORES):
            path = folder / f"{output.name}.tif"
            if output.name == KIND:
                kinds = {kind: COLOURS[kind] for kind in plan.kinds}
                self._rasters[KIND] = BlockRaster(
                    path, frame.grid, frame.stride, "uint8", NOT_OBSERVED, files, classes=kinds
                )
            else:
                bands = [] if output.name == PROBABILITY else output.bands
                self._rasters[output.name] = BlockRaster(
                    path, frame.grid, frame.stride, "float32", NO_VALUE, files, bands
                )

    def prepare(self, block: Window, levels: Levels) -> FinishedBlock:
        """All the work on a block that needs no file and no other block."""
        layers = dict(zip(self._names, np.split(levels, self._starts), strict=True))
        scores = layers.pop(SCORES, None)
        stored = {name: top_codes(own) if name == KIND else values_of(own) for name, own in layers.items()}
        stored |= {output.name: output.decoded(stored[output.name]) for output in self._measures}
        measured = {output.name: stored[output.name][0] for output in self._measures}
        changes = self._changes
        traced = changes.trace(block, stored[PROBABILITY][0], stored.get(KIND), measured) if changes else None
        encoded = {name: self._rasters[name].encode(block, own) for name, own in stored.items()}
        return FinishedBlock(block, encoded, traced, scores)

    def add(self, block: FinishedBlock) -> list[Change]:
        """Returns the changes that this block completed."""
        for name, encoded in block.rasters.items():
            self._rasters[name].add(encoded)
        if self._labels and block.scores is not None:
            self._labels.add(block.window, block.scores)
        return self._changes.add(block.traced) if self._changes and block.traced else []

    def finish(self) -> Result:
        outliner = self._changes or self._labels
        for raster in self._rasters.values():
            raster.finish()
        return outliner.finish() if outliner else Result()
