"""Running a network's widest convolutions in 8-bit integers on a CPU.

They hold most of the arithmetic and barely mind the rounding; depthwise layers and the decoder do
mind, and stay in floating point. Each marked layer keeps the range of its input beside its weights.
"""

from collections.abc import Callable, Iterable
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

RANGE = "input_range"
WEIGHT_STEPS = 63
"""7 bits: on processors without VNNI, sums of 8-bit products saturate."""
MOST_LOST = 0.2
"""Points of a score in percent."""


def mark(layer: nn.Module) -> None:
    """Let a full convolution run in integers once it has been calibrated."""
    layer.register_buffer(RANGE, torch.zeros(2))


def marked(network: nn.Module) -> dict[str, nn.Conv2d]:
    return {name: m for name, m in network.named_modules() if isinstance(m, nn.Conv2d) and hasattr(m, RANGE)}


@torch.no_grad()
def calibrate(network: nn.Module, batches: Iterable[Iterable[Tensor]]) -> None:
    """Set each marked layer's range to the mean of its input's extremes. No batches clears the ranges."""
    extremes: dict[nn.Module, list[Tensor]] = {layer: [] for layer in marked(network).values()}

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        extremes[layer].append(torch.stack(inputs[0].aminmax()))

    hooks = [layer.register_forward_pre_hook(note) for layer in extremes]
    for batch in batches:
        network(*batch)
    for hook, (layer, seen) in zip(hooks, extremes.items(), strict=True):
        hook.remove()
        layer.get_buffer(RANGE).copy_(torch.stack(seen).mean(0) if seen else torch.zeros(2))


def calibrate_if_harmless(
    network: nn.Module, batches: Iterable[Iterable[Tensor]], score: float, measure: Callable[[nn.Module], float]
) -> None:
    """Calibrate a network that has this `score`, unless rounding would cost too much of that."""
    if marked(network):
        calibrate(network, batches)
        rounded = deepcopy(network)
        quantize(rounded)
        if measure(rounded) < score - MOST_LOST:
            calibrate(network, [])


def quantize(network: nn.Module) -> None:
    """Make the calibrated layers round as integers would."""
    calibrated = {name: layer for name, layer in marked(network).items() if layer.get_buffer(RANGE).any()}
    for name, layer in calibrated.items():
        network.set_submodule(name, RoundedConvolution(layer))


class RoundedConvolution(nn.Module):
    """PyTorch only imitates the integers; OpenVINO recognises the pattern and computes in them."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        low, high = layer.get_buffer(RANGE).tolist()
        self.step = (max(high, 0) - min(low, 0)) / 255
        self.zero = round(-min(low, 0) / self.step)
        self.weight, self.bias, self.stride, self.padding = layer.weight, layer.bias, layer.stride, layer.padding
        self.weight_steps = nn.Buffer(layer.weight.detach().abs().amax((1, 2, 3)).clamp(min=1e-8) / WEIGHT_STEPS)
        self.weight_zeros = nn.Buffer(torch.zeros_like(self.weight_steps, dtype=torch.int32))

    def forward(self, x: Tensor) -> Tensor:
        x = torch.fake_quantize_per_tensor_affine(x, self.step, self.zero, 0, 255)
        weight = torch.fake_quantize_per_channel_affine(self.weight, self.weight_steps, self.weight_zeros, 0, -127, 127)
        return functional.conv2d(x, weight, self.bias, self.stride, self.padding)
