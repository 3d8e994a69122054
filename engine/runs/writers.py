"""From a plan's finished blocks to the files of its outputs."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ..blocks.tracing import Change
from ..kinds import COLOURS
from ..plan import KIND, PROBABILITY
from ..tiles.executor import Stage
from .changes import ChangeWriter
from .finishing import BlockFinisher, FinishedBlock
from .labels import LabelWriter
from .rasters import BlockRaster
from .record import Result


class OutputWriter:
    """One thread adds the blocks that `finisher` gives, in reading order. Files close with `files`."""

    def __init__(self, finisher: BlockFinisher, folder: Path, files: ExitStack, stage: Stage) -> None:
        plan, self._frame = finisher.plan, finisher.frame
        grid, side = self._frame.grid, self._frame.stride
        self._changes = ChangeWriter(folder, grid, side, plan, files, stage=stage) if finisher.thresholder else None
        self._labels = LabelWriter(folder, grid, side, plan, files) if finisher.labeller else None
        self._rasters: dict[str, BlockRaster] = {}
        bands = {output.name: output.bands for output in plan.outputs if output.name not in (KIND, PROBABILITY)}
        for name, encoding in finisher.encodings.items():
            classes = {kind: COLOURS[kind] for kind in plan.kinds} if name == KIND else None
            self._rasters[name] = BlockRaster(
                folder / f"{name}.tif", grid, side, encoding.dtype, encoding.nodata, files, bands.get(name, ()), classes
            )

    def add(self, block: FinishedBlock) -> list[Change]:
        """Returns the changes that this block completed."""
        self._frame.count(block.coverage)
        for name, encoded in block.rasters.items():
            self._rasters[name].add(encoded)
        if self._labels and block.labelled:
            self._labels.add(block.labelled)
        return self._changes.add(block.traced) if self._changes and block.traced else []

    def finish(self) -> Result:
        outliner = self._changes or self._labels
        for raster in self._rasters.values():
            raster.finish()
        return replace(outliner.finish() if outliner else Result(), unobserved=self._frame.unobserved)
