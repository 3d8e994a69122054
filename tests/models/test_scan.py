import sys
from types import SimpleNamespace

import pytest
import torch

from terradelta.models.ldgnet.scan import cuda_scan, mamba_scan, portable_scan, selective_scan
from terradelta.models.ldgnet.vss import SelectiveScan2D

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def recurrence(u, delta, a, b, c):
    """The definition, a step at a time."""
    state, outputs = 0, []
    for t in range(u.shape[2]):
        step = delta[:, :, t, :, None]
        state = torch.exp(step * a) * state + step * b[:, :, t, None] * u[:, :, t, :, None]
        outputs.append((state * c[:, :, t, None]).sum(-1))
    return torch.stack(outputs, 2)


def inputs(length, states, largest_step=0.5):
    torch.manual_seed(length)
    u, delta = torch.randn(2, 4, length, 3), torch.rand(2, 4, length, 3) * largest_step
    return [u, delta, -3 * torch.rand(4, 3, states), *torch.randn(2, 2, 4, length, states)]


def assert_matches_recurrence(scan, arguments, device="cpu"):
    ours = [x.to(device, copy=True).requires_grad_() for x in arguments]
    exact = [x.double().requires_grad_() for x in arguments]
    weights = torch.randn_like(arguments[0])
    found, expected = scan(*ours).cpu(), recurrence(*exact)
    gradients = [
        torch.autograd.grad((y * weights).sum(), x, materialize_grads=True)
        for y, x in ((found, ours), (expected, exact))
    ]
    for value, reference in zip((found, *gradients[0]), (expected, *gradients[1]), strict=True):
        assert (value.cpu() - reference).abs().max() <= 1e-4 * max(reference.abs().max(), 1)


@pytest.mark.parametrize(("length", "states"), [(1, 1), (2, 1), (16, 1), (37, 3), (144, 1), (1000, 2)])
@pytest.mark.parametrize("largest_step", [0.01, 0.5, 200])
def test_values_and_gradients_match_the_recurrence(length, states, largest_step):
    assert_matches_recurrence(selective_scan, inputs(length, states, largest_step))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_inputs_do_not_overflow(dtype):
    u, delta, a, b, c = inputs(256, 1)
    arguments = [x.to(dtype) for x in (u * 500, delta, a, b * 500, c * 500)]
    expected = recurrence(*(x.double() for x in arguments))
    assert expected.abs().max() > 65504
    assert (selective_scan(*arguments) - expected).abs().max() < 1e-4 * expected.abs().max()


def test_mamba_gets_the_layout_that_its_interface_documents(monkeypatch):
    def kernel(u, delta, a, b, c):
        batch, groups, states, length = b.shape
        u, delta = (x.reshape(batch, groups, -1, length).transpose(2, 3) for x in (u, delta))
        y = recurrence(u, delta, a.reshape(groups, -1, states), b.transpose(2, 3), c.transpose(2, 3))
        return y.transpose(2, 3).flatten(1, 2)

    interface = SimpleNamespace(selective_scan_fn=kernel)
    monkeypatch.setitem(sys.modules, "mamba_ssm.ops.selective_scan_interface", interface)
    assert_matches_recurrence(mamba_scan, inputs(20, 2))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a trial call that fails")
def test_a_failed_trial_falls_back_to_the_portable_scan():
    assert cuda_scan() is portable_scan


@needs_cuda
def test_scans_on_cuda_match_the_recurrence():
    for scan in {portable_scan, cuda_scan()}:
        assert_matches_recurrence(scan, inputs(300, 1), "cuda")


def test_the_2d_scan_runs_along_rows_and_columns_both_ways():
    torch.manual_seed(0)
    layer, x = SelectiveScan2D(8).double(), torch.randn(1, 3, 5, 8).double()
    by_rows = torch.arange(15)
    by_columns = by_rows.reshape(3, 5).T.flatten()
    orders = torch.stack([by_rows, by_columns, by_rows.flip(0), by_columns.flip(0)])
    u = x.flatten(1, 2)[:, orders]
    delta = torch.nn.functional.softplus(u @ layer.to_rank @ layer.to_delta + layer.delta_bias)
    y = recurrence(u, delta, -layer.log_a.exp(), u @ layer.to_b, u @ layer.to_c)
    merged = sum(y[:, direction, order.argsort()] for direction, order in enumerate(orders)).reshape(x.shape)
    torch.testing.assert_close(layer(x), layer.norm(merged + layer.skip * x))
