import pytest
import torch
from torch import nn

from terradelta.models import int8


def test_only_marked_and_calibrated_layers_are_rounded():
    torch.manual_seed(0)
    network, x = nn.Sequential(nn.Conv2d(8, 8, 1), nn.Conv2d(8, 8, 1)), torch.rand(2, 8, 9, 9) * 3 - 1
    exact = network(x)
    int8.mark(network[0])
    int8.quantize(network)
    assert torch.equal(network(x), exact)

    int8.calibrate(network, [[x]])
    assert network[0].input_range.tolist() == pytest.approx([-1, 2], abs=0.01)
    int8.quantize(network)
    assert [type(layer) for layer in network] == [int8.RoundedConvolution, nn.Conv2d]
    assert 0 < (network(x) - exact).abs().max() < 0.02
