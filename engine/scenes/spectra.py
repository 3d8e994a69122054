"""What the pixels show of the order of their bands.

Bands that are near in wavelength rise and fall together, except across the red edge, beyond which plants are bright.
That shows which is near-infrared. Air brightens blue and flattens it, and bare ground is reddish, so red varies more.
That shows which is blue.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ..plan import RGB

_PLACES = {
    "coastal": (0.0, -0.32), "blue": (0.0, -0.2), "green_i": (0.08, -0.1), "green": (0.12, -0.05),
    "pan": (0.1, 0.0), "yellow": (0.05, 0.05), "red": (0.0, 0.12), "rededge1": (0.35, 0.2), "rededge2": (0.85, 0.15),
    "rededge3": (0.97, 0.15), "nir": (1.0, 0.15), "nir08": (1.0, 0.17), "nir09": (1.0, 0.1),
    "swir16": (0.45, 0.55), "swir22": (0.2, 0.5),
}  # fmt: skip
"""A map of the bands on which those that look alike over land lie close: across is their response to plants."""
FEWEST = 50
"""Pixels."""
ALIKE = 0.7
"""The most by which bands on one side of the red edge differ, where 1 is unrelated."""


class Spectra:
    """`values` is (bands, pixels), with NaN for no data. Each method takes a name for every band."""

    def __init__(self, values: NDArray[np.float64]) -> None:
        filled = np.isfinite(values).sum(axis=1, keepdims=True)
        values = np.where(filled > filled.max() / 2, values, np.nan_to_num(values))  # a band of flags is mostly 0
        values = values[:, np.isfinite(values).all(axis=0)]
        if values.shape[1] < FEWEST:  # which show nothing but their levels
            values = np.median(values, axis=1, keepdims=True) if values.size else np.zeros((len(values), 1))
        low, middle = np.percentile(values, (5, 50), axis=1, keepdims=True)
        values = values[:, (values > middle + 4 * (middle - low)).mean(axis=0) < 0.75]  # cloud is bright in all
        self._dark, low, self._middle, self._high = np.percentile(values, (1, 10, 50, 90), axis=1)
        self._spread = self._high - low
        ranks = np.array([np.searchsorted(np.sort(band), band) for band in values[:, :: 1 + values.shape[1] // 4000]])
        ranks = ranks.astype(np.float64)
        ranks -= ranks.mean(axis=1, keepdims=True)
        ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-9
        self._unlike = np.sqrt(np.clip(1 - ranks @ ranks.T, 0, None))

    def likeness(self, names: list[str]) -> float:
        """How well the bands' differences follow those names: up to about 0.4, and near 0 if they show nothing."""
        pairs = list(combinations([index for index, name in enumerate(names) if name in _PLACES], 2))
        if len(pairs) < 3:
            return 0.0
        expected = np.array([np.hypot(*np.subtract(_PLACES[names[a]], _PLACES[names[b]])) for a, b in pairs])
        found = np.array([self._unlike[pair] for pair in pairs])
        likeness = float(np.mean((expected - expected.mean()) * found) / max(expected.std(), 0.3))
        # Water vapour takes nearly all of the cirrus band's light.
        darker = np.count_nonzero(self._middle < self._middle[names.index("cirrus")]) if "cirrus" in names else 0
        return likeness - 0.1 * min(int(darker), 3)

    def blueness(self, names: list[str]) -> float:
        """Above 0 if blue and red look the right way round; beyond 0.3 either way there is little doubt."""
        if "blue" not in names or "red" not in names:
            return 0.0
        blue, red = names.index("blue"), names.index("red")
        if not min(self._spread[[blue, red]]) > 0:
            return 0.0
        if "nir" in names and self._high[names.index("nir")] < max(self._middle[[blue, red]]) / 3:
            return 0.0  # all is water, which may be of either colour
        contrast = np.log(self._spread[red] / self._spread[blue])
        haze = (self._dark[blue] - self._dark[red]) / self._spread[[blue, red]].mean()
        if abs(haze) > 0.4:
            return float(contrast + np.clip(haze, -1, 1) / 2)
        warmth = (self._middle[red] - self._middle[blue]) / self._spread[[blue, red]].mean()
        return float(contrast + np.clip(warmth + haze / 2, -0.3, 0.3))  # haze takes warmth away

    def red_edge_among(self, first: int, second: int, red: int) -> int | None:
        """The dimmer of two bands that are more like each other than like red. None if they are not."""
        if self._unlike[first, second] >= min(*self._unlike[red, [first, second]], ALIKE):
            return None
        return first if self._high[first] < self._high[second] else second

    def are_visible(self, names: list[str]) -> bool:
        """Whether the bands called red, green and blue are as alike as visible bands are."""
        red, green, blue = (names.index(name) for name in RGB)
        return bool(max(self._unlike[red, green], self._unlike[green, blue]) < ALIKE)
