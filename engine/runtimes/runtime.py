"""The choice of the fastest runtime for this computer."""

import os
import sys
import threading
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path

from ...errors import TerraDeltaError
from ...models.catalog import Model
from ..job import TILE
from .protocol import Runtime

_loading = threading.Lock()
_loaded: dict[tuple[str, str, bool, int], Runtime] = {}
_loaded_in: set[int] = set()


def load_runtime(model: Model, device: str = "auto", full_precision: bool = False, side: int = TILE) -> Runtime:
    """The runtime for a network, on tiles of that side. The last four stay loaded."""
    if _loaded_in - {os.getpid()}:
        raise TerraDeltaError("A network's threads do not survive a fork; start processes with the method “spawn”.")
    _loaded_in.add(os.getpid())
    device = resolve_device(device)
    key = (model.card.computation, device, full_precision, side)
    with _loading:
        runtime = _loaded.pop(key, None) or _build(model, device, full_precision, side)
        _loaded[key] = runtime
        for stale in list(_loaded)[:-4]:
            del _loaded[stale]
        return runtime


@lru_cache
def resolve_device(device: str) -> str:
    """One of cuda, mps and cpu. PyTorch takes seconds to import, so it is asked only if there may be a GPU."""
    gpu_driver = any(Path("/dev", node).exists() for node in ("nvidiactl", "kfd", "dxg"))  # NVIDIA, AMD, WSL
    if device == "cpu" or (device == "auto" and sys.platform == "linux" and not gpu_driver):
        return "cpu"
    from .devices import pick_device

    return pick_device(device).type


def suits_openvino(device: str) -> bool:
    return resolve_device(device) == "cpu" and find_spec("openvino") is not None


def _build(model: Model, device: str, full_precision: bool, side: int) -> Runtime:
    if device == "cpu":
        return _build_on(model, full_precision, side, "cpu")
    from .devices import FallbackRuntime

    return FallbackRuntime(device, partial(_build_on, model, full_precision, side))


def _build_on(model: Model, full_precision: bool, side: int, device: str) -> Runtime:
    if suits_openvino(device):
        from .openvino_runtime import OpenVinoRuntime

        return OpenVinoRuntime(model, full_precision, side=side)
    from .torch_runtime import TorchRuntime

    return TorchRuntime(model, device, full_precision, side)
