"""The encoder's channel attention, which sees only the ground near each place."""

from torch import Tensor, nn
from torch.nn import functional

SPAN = 144
"""Pixels of the encoder's input over which a channel is averaged, roughly. A first pass's window is one span."""


class LocalExcitation(nn.Module):
    """MobileNetV3's squeeze-and-excitation, averaging locally (Chu et al., 2022). (batch, channels, height, width).

    An average over a whole tile is unlike any that training shows: open ground all around then hides an estate.
    `stride` is the width of a feature in pixels.
    """

    def __init__(self, whole: nn.Module, stride: int) -> None:
        super().__init__()
        self.conv_reduce, self.conv_expand = map(whole.get_submodule, ("conv_reduce", "conv_expand"))
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        sides = [int(side) for side in x.shape[2:]]
        kernel, step = zip(*map(self._windows, sides), strict=True)
        means = functional.avg_pool2d(x, kernel, step)
        gains = functional.hardsigmoid(self.conv_expand(self.conv_reduce(means).relu()))
        return x * (gains if list(kernel) == sides else functional.interpolate(gains, sides, mode="bilinear"))

    def _windows(self, side: int) -> tuple[int, int]:
        """The width and spacing of windows that cover a side exactly."""
        count = max(round(side * self.stride / SPAN), 1)
        step = side // count
        return side - (count - 1) * step, step
