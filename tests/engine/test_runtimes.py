import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from support import read

from terradelta.engine.job import TILE
from terradelta.engine.runtimes.devices import pick_device
from terradelta.engine.runtimes.runtime import load_runtime
from terradelta.engine.runtimes.torch_runtime import TorchRuntime
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import find_model
from terradelta.models.weights import load_network

MODEL = find_model("ldgnet-buildings")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
needs_mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs an Apple GPU")


@pytest.fixture(scope="module")
def tiles(suburb):
    """Three tiles of each date, and the plain network's answer in float64."""
    dates = [read(path) for path in (suburb.before, suburb.after)]
    before, after = (np.stack([date[:, top : top + TILE, -TILE:] for top in (0, 240, 480)]) for date in dates)
    with torch.no_grad():
        logits = load_network(MODEL).double()(*(torch.tensor(date).double() / 255 for date in (before, after)))
    return before, after, logits.sigmoid()[:, 0].numpy()


def answers(runtime, before, after):
    with ThreadPoolExecutor(3) as pool:
        return np.concatenate(list(pool.map(runtime, before[:, None], after[:, None])))[:, 0]


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=needs_cuda), pytest.param("mps", marks=needs_mps)]
)
@pytest.mark.parametrize("make", [load_runtime, TorchRuntime])
def test_runtimes_agree_with_the_plain_network(tiles, make, device):
    before, after, expected = tiles
    np.testing.assert_allclose(answers(make(MODEL, device, True), before, after), expected, atol=1e-2)
    assert ((answers(make(MODEL, device, False), before, after) > 0.5) == (expected > 0.5)).mean() > 0.997


@needs_cuda
def test_a_replayed_cuda_graph_answers_each_batch_afresh_within_4_gb(tiles):
    runtime = TorchRuntime(MODEL, "cuda")
    torch.cuda.reset_peak_memory_stats()
    for shift in (0, 1):
        before, after, expected = (part[(np.arange(runtime.batch) + shift) % 3] for part in tiles)
        assert ((runtime(before, after)[:, 0] > 0.5) == (expected > 0.5)).mean() > 0.999
    assert torch.cuda.max_memory_reserved() < 3 * 2**30


@pytest.mark.parametrize(("cuda", "mps", "picked"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_cuda_then_mps_then_the_cpu(monkeypatch, cuda, mps, picked):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert pick_device().type == picked
    if not cuda:
        with pytest.raises(TerraDeltaError, match="no usable CUDA"):
            pick_device("cuda")


def in_fresh_python(street, out, prelude="", **environment):
    script = f"""
import sys
def no_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "urllib.Request"):
        print("NETWORK", arguments)
        raise OSError("no network")
sys.addaudithook(no_network)
{prelude}
from terradelta.engine.cli import main
main(["detect", {str(street.before)!r}, {str(street.after)!r}, "--out", {str(out)!r}, "--device", "cpu"])
print([name for name in ("torch", "openvino_telemetry.main") if name in sys.modules])
"""
    inherited = {name: value for name, value in os.environ.items() if name != "CI"}  # telemetry is quiet under CI
    return subprocess.check_output([sys.executable, "-c", script], text=True, env=inherited | environment, timeout=200)


def test_the_graph_is_cached_and_mended_and_nothing_goes_online(street, tmp_path):
    if "OpenVINO" not in load_runtime(MODEL, "cpu").description:
        pytest.skip("OpenVINO does not serve this processor")
    home = tmp_path / "home"
    home.mkdir()
    for graph in Path(os.environ["TERRADELTA_CACHE"]).glob("*.blob"):
        (home / graph.name).write_bytes(graph.read_bytes()[:-100])
    places = {"HOME": str(home), "TERRADELTA_CACHE": str(home)}
    mended, cached = (in_fresh_python(street, tmp_path / name, **places) for name in "ab")
    assert load_runtime(MODEL, "cpu").description in cached
    assert mended.endswith("['torch']\n")
    assert cached.endswith("[]\n")
    assert "NETWORK" not in mended + cached
    assert not (home / "intel").exists()


def test_plain_pytorch_serves_without_openvino(street, tmp_path):
    printed = in_fresh_python(street, tmp_path, "sys.modules['openvino'] = None")
    assert "CPU (PyTorch, f32)" in printed
    assert "NETWORK" not in printed


def test_a_host_keeps_its_telemetry_package_and_compiling_reports_nothing_through_it():
    pytest.importorskip("terradelta.engine.runtimes.openvino_import")
    script = """
import sys
from unittest.mock import MagicMock
sys.modules["openvino_telemetry"] = sys.modules["openvino_telemetry.backend"] = telemetry = MagicMock()
import openvino
telemetry.reset_mock()
from terradelta.engine.runtimes.deployed import Deployed
from terradelta.engine.runtimes.openvino_graph import trace
from terradelta.models.catalog import find_model
trace(Deployed(find_model("wrn-b4-eca-eurosat")), integers=False)
print(sys.modules["openvino_telemetry"] is telemetry, telemetry.mock_calls)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=200) == "True []\n"
    assert "openvino_telemetry" not in sys.modules


def test_a_device_has_one_copy_of_a_network_by_whichever_name():
    assert load_runtime(MODEL, "auto") is load_runtime(MODEL, pick_device().type)
