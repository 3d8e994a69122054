"""Whether a network gives the same answer in fewer bits: a trial on made-up ground, against f32."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import special

from ..job import TILE
from .deployed import Deployed, blank_inputs

MOST_BIAS, MOST_NOISE = 0.025, 0.07
"""The mean and the standard deviation of the error in the log-odds, as shares of their own standard deviation.

Errors of both sizes together cost the shipped models under 0.3 of F1 on training and validation imagery.
"""
SURE = 12.0
"""Log-odds beyond this are not told apart: an f32 probability barely holds them."""
PIXELS_PER_FIELD, PIXELS_PER_HOUSE = 4000, 2500


class Probe:
    """A tile's worth of inputs for a network, with its answer in f32."""

    def __init__(self, network: Deployed) -> None:
        self._gives_probabilities = network.card.finds_change
        self.inputs = probe_inputs(network)
        device = next(network.parameters()).device
        with torch.no_grad():
            answer = network(*(torch.from_numpy(date).to(device) for date in self.inputs))
        self._expected = self._log_odds(answer.cpu().numpy())

    def errors(self, answer: NDArray[np.float32]) -> tuple[float, float]:
        """The bias and the noise of another answer. Bias moves every outline the same way, and so costs far more."""
        error = (self._log_odds(answer) - self._expected) / max(self._expected.std(), 1)
        return abs(float(error.mean())), float(error.std())

    def accepts(self, answer: NDArray[np.float32]) -> bool:
        bias, noise = self.errors(answer)
        return bool(np.isfinite(answer).all()) and bias <= MOST_BIAS and noise <= MOST_NOISE

    def _log_odds(self, answer: NDArray[np.float32]) -> NDArray[np.float32]:
        return special.logit(answer[:, 0]).clip(-SURE, SURE) if self._gives_probabilities else answer


def probe_inputs(network: Deployed) -> list[NDArray[np.float32 | np.uint8]]:
    """Made-up ground at the brightness that the network was trained on, the same every time."""
    card, blanks = network.card, blank_inputs(network.card, network.side)
    images, bands, side, _ = blanks[0].shape
    if card.finds_change:
        images = round((TILE / side) ** 2)  # one small window is too little to judge by
    dates = _made_up_ground(bands, side, images * side)[: len(blanks)]
    if card.finds_change:
        mean, deviation = (0.15, 0.07) if card.units == "reflectance" else (0.4 * card.white, 0.17 * card.white)
    else:
        mean, deviation = (network.network.get_buffer(name).cpu().numpy() for name in ("mean", "spread"))
    stacks = [np.stack(np.split(mean + deviation * date, images, axis=2)) for date in dates]
    if card.units == "display":
        return [(stack * 255 / card.white).clip(0, 255).astype(np.uint8) for stack in stacks]
    return [stack.astype(np.float32) for stack in stacks]


def _made_up_ground(bands: int, height: int, width: int) -> NDArray[np.float64]:
    """Two dates (2, bands, height, width) in standard deviations: fields and houses, some of them in one date only.

    Noise alone would not do. A network must be in doubt somewhere for its errors to show, and rounding
    goes wrong where a scan crosses a long stretch of like pixels.
    """
    rng = np.random.default_rng(0)
    dates = np.zeros((2, bands, height, width))

    def boxes(count: int, least: int, most: int) -> NDArray[np.int64]:
        corners, sides = rng.integers(0, (height, width), (count, 2)), rng.integers(least, most, (count, 2))
        return np.hstack([(corners - sides // 2).clip(0), corners + sides // 2])

    def colour(brightness: float) -> NDArray[np.float64]:
        return brightness + 0.25 * rng.normal(size=(bands, 1, 1))

    for top, left, bottom, right in boxes(height * width // PIXELS_PER_FIELD, 20, 160):
        first_date = int(rng.random() < 0.3)
        dates[first_date:, :, top:bottom, left:right] = colour(0.6 * rng.normal())
    dates += 0.25 * rng.normal(size=(2, 1, height, width))
    for top, left, bottom, right in boxes(height * width // PIXELS_PER_HOUSE, 8, 40):
        first_date, roof = int(rng.random() < 0.6), colour(rng.uniform(-0.5, 2.5))
        dates[first_date:, :, top + 4 : bottom + 4, left + 4 : right + 4] = -1.7  # its shadow
        dates[first_date:, :, top:bottom, left:right] = roof
        dates[first_date:, :, (top + bottom) // 2 : bottom, left:right] = roof - 0.6
    return dates + 0.05 * rng.normal(size=dates.shape)
