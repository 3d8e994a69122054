"""Fewer bits must not change the answer."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from terradelta.engine.runtimes import probe
from terradelta.engine.runtimes.deployed import Deployed
from terradelta.engine.runtimes.probe import Probe
from terradelta.engine.runtimes.runtime import load_runtime
from terradelta.models import int8
from terradelta.models.catalog import Model, find_model
from terradelta.models.ldgnet import scan
from terradelta.models.weights import build_network, save_model

URBAN, COVER = find_model("ldgnet-sentinel2"), find_model("wrn-b4-eca-eurosat")


@pytest.fixture(scope="module")
def urban():
    network = Deployed(URBAN)
    return network, Probe(network)


def test_the_default_precision_agrees_with_f32(urban):
    _, trial = urban
    assert trial.accepts(load_runtime(URBAN, "cpu")(*trial.inputs))


def test_the_probe_notices_a_scan_in_bf16(urban, monkeypatch):
    network, trial = urban
    exact = scan.linear_recurrence
    monkeypatch.setattr(scan, "linear_recurrence", lambda decay, drive: exact(decay.bfloat16().float(), drive))
    assert not trial.accepts(network(*map(torch.from_numpy, trial.inputs)).numpy())


@pytest.mark.parametrize("units", ["display", "reflectance", "any"])
def test_the_probe_judges_any_classifier(units):
    network = Deployed(Model(replace(COVER.card, units=units), COVER.weights))
    trial = Probe(network)
    exact = network(*map(torch.from_numpy, trial.inputs)).numpy()
    overflowed = exact.copy()
    overflowed.flat[0] = np.nan
    assert exact.mean((2, 3)).std(0).mean() > 0.1
    assert trial.accepts(exact)
    assert not any(map(trial.accepts, (exact + 0.2, exact * 1.2, overflowed)))


def test_f32_serves_when_the_probe_refuses_and_the_verdict_is_cached(tmp_path, monkeypatch):
    runtime = pytest.importorskip("terradelta.engine.runtimes.openvino_runtime").OpenVinoRuntime
    monkeypatch.setenv("TERRADELTA_CACHE", str(tmp_path))
    monkeypatch.setattr(probe, "MOST_NOISE", 1e-5)
    assert runtime(COVER).description == "CPU (OpenVINO, f32)"
    monkeypatch.delattr(Probe, "accepts")
    assert runtime(COVER).description == "CPU (OpenVINO, f32)"


def test_splitting_a_graph_keeps_its_answer_and_puts_scaling_and_scan_in_f32():
    """With every stage in f32, so that any processor can run it."""
    openvino = pytest.importorskip("terradelta.engine.runtimes.openvino_import").openvino
    from terradelta.engine.runtimes import openvino_graph
    from terradelta.engine.runtimes.openvino_stages import Request, Stages

    network = Deployed(find_model("ldgnet-buildings"), side=64)
    parts = openvino_graph.split_for_bf16(openvino_graph.trace(network, integers=False))
    operations = [{node.get_type_name() for node in graph.get_ops()} for graph, _ in parts]
    assert [precision for _, precision in parts] == ["f32", "bf16", "f32"]
    assert ["Convolution" in kinds for kinds in operations] == [False, True, True]
    assert ["Exp" in kinds for kinds in operations] == [False, False, True]
    dates = np.random.default_rng(0).integers(0, 256, (2, 1, 3, 64, 64), np.uint8)
    stages = Stages.compile(openvino.Core(), "f32", [(graph, "f32") for graph, _ in parts])
    np.testing.assert_allclose(Request(stages)(*dates), network(*map(torch.from_numpy, dates)), rtol=0.01, atol=1e-6)


def test_each_rounded_convolution_is_compiled_to_integers_on_both_dates():
    openvino = pytest.importorskip("terradelta.engine.runtimes.openvino_import").openvino
    from terradelta.engine.runtimes.openvino_graph import trace

    network = Deployed(find_model("ldgnet-buildings"), side=64)
    int8.calibrate(network.network, [torch.rand(2, 1, 3, 64, 64)])
    graph = trace(network, integers=True)
    roundings = sum(node.get_type_name() == "FakeQuantize" for node in graph.get_ops())
    compiled = openvino.Core().compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}).get_runtime_model()
    layers = [
        [node.rt_info[key].astype(str) for key in ("layerType", "runtimePrecision")] for node in compiled.get_ops()
    ]
    assert layers.count(["Convolution", "u8"]) + layers.count(["Convolution", "i8"]) == roundings / 2 > 50


@pytest.mark.parametrize("architecture", ["vit-20", "mlpmixer-tiny", "kbranch"])
def test_a_users_classifier_of_another_family_runs_and_agrees(architecture, tmp_path):
    torch.manual_seed(0)
    card = replace(COVER.card, architecture=architecture, network={"size": 60})
    model = Model.at(save_model(build_network(card), card, tmp_path))
    trial = Probe(Deployed(model))
    assert trial.accepts(load_runtime(model, "cpu")(*trial.inputs))
