"""A mask and polygons from probabilities that are already stored."""

import operator
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from rasterio.windows import Window

from ...i18n import tr
from ..events import ProgressCallback, with_progress
from ..plan import Plan
from ..tiles.executor import InOrder, threaded_stage
from .changes import ChangeWriter
from .files import KINDS, PROBABILITY
from .rasters import StoredRaster, small_cache
from .record import Result
from .thresholding import Thresholder, TracedBlock
from .when import Dating


def outline_stored(plan: Plan, source: Path, target: Path, progress: ProgressCallback) -> Result:
    """From the rasters in `source`, into `target`."""
    with small_cache(), ExitStack() as files:
        stored = StoredRaster(source / PROBABILITY, files)
        kinds = StoredRaster(source / KINDS, files) if len(plan.kinds) > 1 else None
        measures = {output.name: StoredRaster(source / f"{output.name}.tif", files) for output in plan.measures}
        dating = Dating(source, plan.series, files) if plan.series else None
        writer = ChangeWriter(target, stored.grid, stored.block, plan, files, dating)
        thresholder = Thresholder(plan, stored.grid, stored.block)

        def read(window: Window) -> Callable[[], TracedBlock]:
            """This thread reads, for a file serves one at a time, and others trace."""
            measured = {name: raster.read(window) for name, raster in measures.items()}
            codes = kinds.read(window) if kinds else None
            first_seen = dating.first_seen(window) if dating else None
            return partial(thresholder, window, stored.read(window), codes, measured, first_seen)

        windows = with_progress(list(stored.windows()), tr("Outlining the changes"), progress)
        tracing: InOrder[Callable[[], TracedBlock], TracedBlock] = threaded_stage(operator.call, "blocks")
        for block in files.enter_context(closing(tracing)).map(map(read, windows)):
            writer.add(block)
        result = writer.finish()
        if dating:
            dating.write_when(target)
            result = replace(result, unconfirmed=dating.unconfirmed, new=dating.new)
    return result
