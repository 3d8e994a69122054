"""The logic of the GPU paths, with the CPU playing the GPU. CUDA's own behaviour is in test_runtimes.py."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import shapely
import torch
from support import read

from terradelta import api
from terradelta.engine.detectors.gradcam import EvidenceRuntime
from terradelta.engine.job import ExplainJob, Place
from terradelta.engine.operations import teach
from terradelta.engine.operations.dispatch import perform
from terradelta.engine.runtimes import cuda, deployed, probe, runtime, torch_runtime
from terradelta.engine.runtimes.deployed import Deployed
from terradelta.engine.runtimes.devices import with_cpu_fallback
from terradelta.engine.runtimes.torch_runtime import TorchRuntime
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import find_model

MODEL = find_model("wrn-b4-eca-eurosat")
PATCHES = np.random.default_rng(0).uniform(0.02, 0.2, (7, 3, 64, 64)).astype(np.float32)


@pytest.fixture
def expected():
    return Deployed(MODEL)(torch.from_numpy(PATCHES)).numpy()


@pytest.fixture
def gpu(monkeypatch):
    """A GPU that takes batches of 4, cannot record a graph, and notes what it is given."""
    state = SimpleNamespace(batches=[], switches=set(), room=99, fault=None)
    prepared = Deployed.prepared

    def watch(network, inputs):
        state.batches.append(len(inputs[0]))
        state.switches.add(torch.backends.cudnn.conv.fp32_precision)
        if state.fault:
            raise state.fault
        if len(inputs[0]) > state.room:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    def prepare(network, device, half):
        if device == "cuda" and not hasattr(network, "watched"):
            network.watched = network.register_forward_pre_hook(watch)
        return prepared(network, "cpu", half)

    stand_ins = {
        "is_available": lambda: True,
        "get_device_name": lambda: "GPU",
        "Stream": MagicMock,
        "current_stream": MagicMock,
        "stream": nullcontext,
        "CUDAGraph": MagicMock(side_effect=RuntimeError("operation not permitted when stream is capturing")),
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor.clone())
    monkeypatch.setattr(Deployed, "prepared", prepare)
    for module in (torch_runtime, probe):
        monkeypatch.setattr(module, "blank_inputs", lambda card, side: (deployed.blank_inputs(card)[0][:1],))
    monkeypatch.setitem(torch_runtime.BATCHES, "cuda", 4)
    monkeypatch.setattr(runtime, "_loaded", {})
    yield state
    runtime.resolve_device.cache_clear()


def test_without_a_graph_partial_batches_are_padded_and_tf32_is_off(gpu, expected):
    earlier = torch.backends.cudnn.conv.fp32_precision
    network = TorchRuntime(MODEL, "cuda", full_precision=True)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(network, np.split(PATCHES, [1, 2])))
    np.testing.assert_allclose(np.concatenate(answers), expected, atol=1e-3)
    assert (set(gpu.batches), gpu.switches, network.description) == ({4}, {"ieee"}, "GPU (PyTorch, f32)")
    assert torch.backends.cudnn.conv.fp32_precision == earlier


def test_a_graphs_result_outlives_the_next_replay(gpu, monkeypatch):
    recorded = []

    def double(date):
        recorded[:] = date, date * 2
        return recorded[1]

    replay = SimpleNamespace(replay=lambda: recorded[1].copy_(recorded[0] * 2))
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: replay)
    monkeypatch.setattr(torch.cuda, "graph", lambda *_, **__: nullcontext())
    pipeline = cuda.CudaPipeline(double, torch.device("cpu"))
    np.testing.assert_array_equal([pipeline(patch[None])[0] for patch in PATCHES], PATCHES * 2)


@pytest.mark.parametrize(("most_noise", "precision"), [(probe.MOST_NOISE, "f16"), (1e-6, "f32")])
def test_f16_serves_only_if_it_passes_the_probe(gpu, monkeypatch, most_noise, precision):
    monkeypatch.setattr(probe, "MOST_NOISE", most_noise)
    monkeypatch.setitem(torch_runtime.BATCHES, "cuda", 1)
    assert TorchRuntime(MODEL, "cuda").description == f"GPU (PyTorch, {precision})"


def test_out_of_memory_halves_the_batch(gpu, expected):
    network = runtime.load_runtime(MODEL, "cuda", True)
    gpu.room = 1
    np.testing.assert_allclose(network(PATCHES), expected, atol=1e-3)
    assert (network.description, gpu.batches[-7:]) == ("GPU (PyTorch, f32)", [1] * 7)


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize("fault", ["CUDA error: no kernel image is available", "CUDA out of memory"])
def test_a_gpu_that_fails_gives_way_to_the_cpus_own_runtime(gpu, expected, fault, at_once):
    gpu.fault = RuntimeError(fault) if at_once else None
    network = runtime.load_runtime(MODEL, "cuda", True)
    gpu.fault = RuntimeError(fault)
    np.testing.assert_allclose(network(PATCHES), expected, atol=1e-2)
    assert network.description == runtime.load_runtime(MODEL, "cpu", True).description


def test_only_a_gpus_faults_are_tried_again(gpu):
    for error, devices in ((RuntimeError, ["cuda", "cpu"]), (TerraDeltaError, ["cuda"])):
        work = MagicMock(side_effect=error("Failed."))
        with pytest.raises(error):
            with_cpu_fallback("auto", work)
        assert [call.args[0].type for call in work.call_args_list] == devices


def test_explaining_moves_to_the_cpu_when_the_gpu_is_full(gpu, own_run, monkeypatch):
    def call(self, *dates):
        tried.append(self._device)
        if self._device == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return real(self, *dates)

    real, tried = EvidenceRuntime.__call__, []
    monkeypatch.setattr(EvidenceRuntime, "__call__", call)
    place = Place(*own_run.changes[0][-1].centroid.coords[0])
    assert read(perform(ExplainJob(str(own_run.folder), place=place, device="cuda")).path).max() > 0
    assert tried == ["cuda", "cpu"]


def test_teaching_starts_again_on_the_cpu_when_the_gpu_is_full(gpu, own_run, monkeypatch):
    def trainer(network, task, recipe, device):
        tried.append(device.type)
        if device.type == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return SimpleNamespace(network=network)

    tried = []
    monkeypatch.setattr(teach, "Trainer", trainer)
    monkeypatch.setattr(teach.TeachingTask, "validate", lambda *_: {"f1": 50.0})
    monkeypatch.setattr(teach, "_train_for", lambda *_: None)
    taught = api.teach(own_run.folder, "mine", reference=api.Area(shapely.union_all(own_run.changes[0]).wkt))
    assert (tried, find_model("mine").card.name) == (["cuda", "cpu"], taught.name)
