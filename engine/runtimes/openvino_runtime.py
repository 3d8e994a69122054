"""The CPU runtime: a network that OpenVINO compiles once, in a precision that has been checked, and that is cached."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from ...models.catalog import Model
from ..job import TILE
from .batches import in_batches
from .cache import cache_folder
from .openvino_import import openvino
from .openvino_stages import STREAMS, Request, Stages

MOST_GRAPHS = 16
"""Kept in the cache, at 14 MB each."""


class OpenVinoRuntime:
    def __init__(self, model: Model, full_precision: bool = False, side: int = TILE) -> None:
        stages = _cached_stages(openvino.Core(), model, full_precision, side)
        self.batch, self.threads = stages.batch, STREAMS + 1
        self.description = f"CPU (OpenVINO, {stages.precision})"
        self._idle: SimpleQueue[Request] = SimpleQueue()
        for _ in range(self.threads):
            self._idle.put(Request(stages))
        # OpenVINO's bindings set themselves up on first use, and deadlock if two threads get there together.
        self(*(np.zeros(date.shape, date.element_type.to_dtype()) for date in stages.inputs))

    def __call__(self, *dates: NDArray[Any]) -> NDArray[np.float32]:
        request = self._idle.get()
        try:
            return in_batches(request, dates, self.batch)
        finally:
            self._idle.put(request)


def _cached_stages(core: openvino.Core, model: Model, full_precision: bool, side: int) -> Stages:
    """The cache spares the probe and importing PyTorch. An entry that is missing or damaged is made anew."""
    processor = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    cached = cache_folder() / f"{_fingerprint(model, full_precision, side, processor)}.blob"
    with suppress(OSError, RuntimeError, BadZipFile, KeyError, ValueError):
        return Stages.from_bytes(core, cached.read_bytes())
    from .openvino_precision import compile_checked

    stages = compile_checked(core, model, full_precision, side)
    with suppress(OSError):  # a cache that cannot be written only costs time
        cached.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cached.parent) as scratch:
            Path(scratch, cached.name).write_bytes(stages.to_bytes())
            Path(scratch, cached.name).replace(cached)
        for stale in sorted(cached.parent.glob("*.blob"), key=os.path.getmtime)[:-MOST_GRAPHS]:
            stale.unlink()
    return stages


def _fingerprint(model: Model, *conditions: object) -> str:
    """Everything that the graphs and the probe's verdict depend on, the source code included."""
    card, here = model.card, Path(__file__)
    digest = hashlib.sha256(repr((card.computation, openvino.__version__, conditions)).encode())
    for source in (
        *sorted(here.parents[2].glob("models/*/*.py")),
        here.parents[2] / "models/int8.py",
        *map(here.with_name, ("deployed.py", "patches.py", "probe.py")),
        *sorted(here.parent.glob("openvino_*.py")),
    ):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]
