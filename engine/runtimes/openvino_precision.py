"""Compiling a network in the fewest bits that leave its answer as it is."""

from functools import cache, partial

from ...models.catalog import Model
from ...models.int8 import RANGE, marked
from .batches import in_batches
from .deployed import Deployed
from .openvino_graph import split_for_bf16, trace
from .openvino_import import openvino
from .openvino_stages import Request, Stages
from .probe import Probe


def compile_checked(core: openvino.Core, model: Model, full_precision: bool, side: int) -> Stages:
    """The fastest precision that passes the probe; f32 if none does."""
    network = Deployed(model, side)
    traced = cache(partial(trace, network))
    if not full_precision and (candidates := _reduced_precisions(core, network)):
        probe = Probe(network)
        for bf16, integers in candidates:
            stages = compile_in(core, traced(integers), bf16, integers)
            if probe.accepts(in_batches(Request(stages), probe.inputs, stages.batch)):
                return stages
    return compile_in(core, traced(False), bf16=False, integers=False)


def compile_in(core: openvino.Core, graph: openvino.Model, bf16: bool, integers: bool) -> Stages:
    precision = ("bf16" if bf16 else "f32") + (" and int8" if integers else "")
    return Stages.compile(core, precision, split_for_bf16(graph) if bf16 else [(graph, "f32")])


def _reduced_precisions(core: openvino.Core, network: Deployed) -> list[tuple[bool, bool]]:
    """Whether each uses bf16, and whether int8, from the fastest to the safest."""
    calibrated = any(layer.get_buffer(RANGE).any() for layer in marked(network).values())
    if "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        return [(False, True)] if calibrated else []
    # Beside bf16, int8 saves a change network a twentieth of its time at most, and triples its error.
    return [(True, True), (True, False)] if calibrated and not network.card.finds_change else [(True, False)]
