"""From a PyTorch network to OpenVINO graphs, each of which runs in one precision."""

import warnings
from copy import deepcopy

import torch

from ...models.int8 import quantize
from .deployed import Deployed, blank_inputs
from .openvino_import import openvino

SCALING, ENCODER, DECODER = range(3)
STAGE_PRECISIONS = ("f32", "bf16", "f32")
SCALING_OPERATIONS = ("Parameter", "Convert", "Minimum", "Add", "Subtract", "Multiply", "Divide")
SCAN = ".scan/"
"""In the name of each operation of a selective scan."""


def trace(network: Deployed, integers: bool) -> openvino.Model:
    """Through the frontend itself, since `convert_model` reports usage if the program around us lets it."""
    from openvino.frontend import FrontEndManager
    from openvino.frontend.pytorch.ts_decoder import TorchScriptPythonDecoder

    if integers:
        quantize(network := deepcopy(network))
    dates = blank_inputs(network.card, network.side)
    with warnings.catch_warnings(action="ignore"):  # tracing fixes the tile size, as intended
        traced = torch.jit.trace(network, dates, check_trace=False)
        if not integers:  # freezing would fold the rounding away, but without it ViT's layer named "code" is lost
            traced = torch.jit.freeze(traced, optimize_numerics=False)
        frontend = FrontEndManager().load_by_framework("pytorch")
        decoder = TorchScriptPythonDecoder(traced, example_input=dates, shared_memory=False)
        source = frontend.load(decoder)  # which does not keep the decoder alive
        for place, date in zip(source.get_inputs(), dates, strict=True):
            source.set_partial_shape(place, openvino.PartialShape(list(date.shape)))
            source.set_element_type(place, openvino.Type(date.numpy().dtype))
        graph = frontend.convert(source)
    if integers:
        _expose_rounding(graph)
    return graph


def _expose_rounding(graph: openvino.Model) -> None:
    """OpenVINO computes in integers only where the weights and limits of a rounding are constants of its own.

    Otherwise it silently rounds in floats, which is slower than not rounding. Both dates share an encoder's constants.
    """
    from openvino.passes import ConstantFolding, Manager

    passes = Manager()
    passes.register_pass(ConstantFolding())
    passes.run_passes(graph)
    for rounding in (node for node in graph.get_ops() if node.get_type_name() == "FakeQuantize"):
        for port in rounding.inputs():
            if (source := port.get_source_output().node).get_type_name() == "Constant":
                port.replace_source_output(openvino.opset13.constant(source.data.copy()).output(0))


def split_for_bf16(graph: openvino.Model) -> list[tuple[openvino.Model, str]]:
    """Graphs to run in turn, with their precisions. An input bears the name of the earlier output that feeds it.

    OpenVINO takes one precision for a whole graph. The convolutions, which take the time, do well in bf16. The scan
    does not: its decays lie just under 1, where bf16's steps are 0.004 wide, and it multiplies thousands of them.
    So it runs in f32 with all that follows it, and so does the scaling of the input.
    """
    graph = graph.clone()
    _fix_shapes(graph)
    stages = _stages(graph)
    inputs: list[dict[str, openvino.Node]] = [{} for _ in STAGE_PRECISIONS]
    outputs: list[dict[str, openvino.Output]] = [{} for _ in STAGE_PRECISIONS]
    inputs[SCALING] = {date.name: date for date in graph.get_parameters()}
    for node in graph.get_ordered_ops():
        for port in node.inputs():
            value = port.get_source_output()
            made_in, used_in = stages.get(value.node.name), stages.get(node.name)
            if made_in is None or used_in is None or made_in == used_in:
                continue
            name = f"{value.node.name}:{value.index}"
            outputs[made_in][name] = value
            if name not in inputs[used_in]:
                inputs[used_in][name] = openvino.opset13.parameter(value.shape, value.element_type, name=name)
            port.replace_source_output(inputs[used_in][name].output(0))
    outputs[max(stages.values())]["result"] = graph.get_result().input_value(0)

    parts = []
    for given, made, precision in zip(inputs, outputs, STAGE_PRECISIONS, strict=True):
        for name, value in made.items():
            value.set_names({name})
        if made:
            parts.append((openvino.Model(list(made.values()), list(given.values())), precision))
    return parts


def _fix_shapes(graph: openvino.Model) -> None:
    """Make each shape a constant, so that only pixels pass between the stages."""
    for node in graph.get_ordered_ops():
        node.validate_and_infer_types()
        if node.get_type_name() == "ShapeOf":
            shape = openvino.opset13.constant(list(node.input_value(0).shape), node.get_element_type())
            node.output(0).replace(shape.output(0))


def _stages(graph: openvino.Model) -> dict[str, int]:
    """The stage of each operation that depends on the input, by its name."""
    stages = {date.name: SCALING for date in graph.get_parameters()}
    for node in graph.get_ordered_ops():
        if sources := [stages[value.node.name] for value in node.input_values() if value.node.name in stages]:
            earliest = SCALING if node.get_type_name() in SCALING_OPERATIONS else ENCODER
            stages[node.name] = DECODER if SCAN in node.friendly_name else max(earliest, *sources)
    return stages
