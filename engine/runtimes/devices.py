"""Which device PyTorch computes on, and moving to the CPU when a GPU fails."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from ...errors import TerraDeltaError
from .protocol import Runtime

Result = TypeVar("Result")
_switching_tf32 = threading.RLock()


def pick_device(name: str = "auto") -> torch.device:
    """The device asked for; for "auto", CUDA, then MPS, then the CPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(device for device in present if present[device])
    if not present.get(name):
        raise TerraDeltaError(
            "This computer has no usable {device} device; choose the CPU or Automatic.", device=name.upper()
        )
    return torch.device(name)


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type to train in on a CUDA GPU. Other devices train in f32."""
    if device.type != "cuda":
        return None
    return torch.bfloat16 if has_bf16(device) else torch.float16


def has_bf16(device: torch.device) -> bool:
    """Whether it multiplies in bf16 itself. Elsewhere PyTorch imitates that, slowly."""
    if device.type == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def with_cpu_fallback(name: str, work: Callable[[torch.device], Result]) -> Result:
    """Do `work` on the device of that name; if that is a GPU and it fails, do it again on the CPU.

    PyTorch raises RuntimeError for a GPU that is full, too old for its kernels, or lacks an operation.
    A fault that is not the GPU's comes up again on the CPU.
    """
    device = pick_device(name)
    if device.type != "cpu":
        try:
            return work(device)
        except RuntimeError as error:
            logging.getLogger(__name__).warning("The GPU failed, so the CPU takes over: %s", str(error))
        release_memory(device.type)  # outside the handler, whose traceback holds the failed call's tensors
    return work(torch.device("cpu"))


def release_memory(device: str) -> None:
    with suppress(RuntimeError):  # after some faults a GPU refuses everything
        (torch.mps if device == "mps" else torch.cuda).empty_cache()


class FallbackRuntime:
    """The runtime that `build` makes for a device, or its runtime for the CPU from the moment that the GPU fails."""

    def __init__(self, name: str, build: Callable[[str], Runtime]) -> None:
        self._build, self._switching = build, threading.Lock()
        self._device = ""
        self._runtime: Runtime | None = None
        with_cpu_fallback(name, self._on)

    def __call__(self, *dates: NDArray[Any]) -> NDArray[np.float32]:
        return with_cpu_fallback(self._device, lambda device: self._on(device)(*dates))

    def _on(self, device: torch.device) -> Runtime:
        with self._switching:
            if self._runtime is None or (device.type == "cpu" and self._device != "cpu"):
                left, self._device, self._runtime = self._device, device.type, None
                release_memory(left)
                self._runtime = self._build(self._device)
            runtime = self._runtime
            self.description, self.batch, self.threads = runtime.description, runtime.batch, runtime.threads
            return runtime


@contextmanager
def without_tf32() -> Iterator[None]:
    """Make f32 mean f32: by default, NVIDIA GPUs round the inputs of convolutions to 10 bits.

    The switches are the whole process's, so callers take turns, and put them back.
    """
    switches: list[Any] = [torch.backends.cudnn.conv, torch.backends.cuda.matmul]  # type: ignore[attr-defined]
    with _switching_tf32:
        earlier = [switch.fp32_precision for switch in switches]
        for switch in switches:
            switch.fp32_precision = "ieee"
        try:
            yield
        finally:
            for switch, precision in zip(switches, earlier, strict=True):
                switch.fp32_precision = precision
