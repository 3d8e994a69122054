"""Compiled OpenVINO graphs that run one after another, and the file that keeps them."""

import io
import zipfile
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .cores import CORES
from .openvino_import import openvino

MOST_STREAMS = 4
"""Tiles in flight at once. Each holds its own activations, so further cores share them."""
STREAMS = min(CORES, MOST_STREAMS)


@dataclass(frozen=True)
class Stages:
    precision: str
    """As users read it, such as "bf16 and int8"."""
    graphs: list[tuple[openvino.CompiledModel, str]]
    """Each with its floating-point type."""

    @classmethod
    def compile(cls, core: openvino.Core, precision: str, graphs: list[tuple[openvino.Model, str]]) -> Self:
        return cls(
            precision, [(core.compile_model(graph, "CPU", _settings(floats)), floats) for graph, floats in graphs]
        )

    @classmethod
    def from_bytes(cls, core: openvino.Core, stored: bytes) -> Self:
        """Raises BadZipFile if they are damaged."""
        graphs = []
        with zipfile.ZipFile(io.BytesIO(stored)) as archive:
            for name in archive.namelist()[1:]:
                floats = name.rpartition(".")[2]
                graphs.append((core.import_model(archive.read(name), "CPU", _settings(floats)), floats))
            return cls(archive.read("precision").decode(), graphs)

    def to_bytes(self) -> bytes:
        with zipfile.ZipFile(stored := io.BytesIO(), "w") as archive:
            archive.writestr("precision", self.precision)
            for index, (graph, floats) in enumerate(self.graphs):
                archive.writestr(f"{index}.{floats}", graph.export_model().getvalue())
        return stored.getvalue()

    @property
    def inputs(self) -> list[openvino.ConstOutput]:
        return list(self.graphs[0][0].inputs)

    @property
    def batch(self) -> int:
        return int(self.inputs[0].shape[0])


class Request:
    """One caller's way through the stages. Each reads the outputs of those before it where they lie."""

    def __init__(self, stages: Stages) -> None:
        self._requests = [graph.create_infer_request() for graph, _ in stages.graphs]
        made: dict[str, openvino.Tensor] = {}
        for index, ((graph, _), request) in enumerate(zip(stages.graphs, self._requests, strict=True)):
            for port in graph.inputs if index else ():
                request.set_tensor(port, made[port.node.friendly_name])
            made |= {name: request.get_tensor(port) for port in graph.outputs for name in port.names}

    def __call__(self, *dates: NDArray[Any]) -> NDArray[np.float32]:
        for index, request in enumerate(self._requests):
            request.start_async(None if index else dates, share_inputs=True)
            request.wait()
        return np.array(self._requests[-1].get_output_tensor().data)


def _settings(floats: str) -> dict[str, Any]:
    return {"INFERENCE_PRECISION_HINT": floats, "NUM_STREAMS": STREAMS, "ENABLE_CPU_PINNING": False}
