"""Brightness: stretching any values to the bytes of a display image, and matching one date to the other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..plan import RGB, Normalisation
from .pixels import Pixels, Samples, shared_ground

TYPICAL_DARK, TYPICAL_MIDDLE = 8.0, 88.0
"""The darkest and the middle level of textured ground in a typical display image."""
DIM = 44
"""The middle level under which the networks begin to miss buildings."""
HIGHEST_KNEE, WHITEST = 200, 1000
"""Stretched levels: that from which highlights are compressed at the latest, and that beyond which all is white."""
DIMMING = 3.0
"""Air that adds x to reflectance passes on exp(-DIMMING x) of the ground's own."""
MOST_CLEARED = 0.025
"""A scene that is brighter still has no dark ground, rather than more haze."""
PLAIN_HAZE = 0.02
"""The darkest blue of a part of a scene is seldom further than this from that of the whole."""


def normalise(values: NDArray[Any], normalisation: Normalisation, local: NDArray[Any] | None = None) -> NDArray[Any]:
    """`values` is (..., bands, height, width), and `local` a scene's tone field at those pixels."""
    gain, bias = np.array([normalisation.gain, normalisation.bias], np.float32)[..., None, None]
    if local is not None:
        gain, bias = gain * (1 + local[0]), bias * (1 + local[0]) + local[1:]
    stretched = values * gain
    if not normalisation.display:
        return np.asarray(stretched + bias)
    stretched += bias + 0.5
    stretched.clip(0, normalisation.white, out=stretched)
    if normalisation.white <= 255:
        return np.asarray(stretched.astype(np.uint8))
    return _shoulder(normalisation.knee, normalisation.white).take(stretched.astype(np.uint16))


def _shoulder(knee: float, white: float) -> NDArray[np.uint8]:
    """A byte for each level up to white, by the curve of Reinhard et al. (2002, equation 4) above the knee.

    A sensor's values follow the light, in which roofs and concrete are many times as bright as plants.
    """
    levels, room = np.arange(white + 1), 255 - knee
    excess, most = (levels - knee).clip(0) / room, (white - knee) / room
    return np.rint(levels.clip(max=knee) + room * excess * (1 + excess / most**2) / (1 + excess)).astype(np.uint8)


@dataclass(frozen=True)
class Levels:
    """The dark and the middle level of each band, and the brightest grey."""

    dark: NDArray[np.float64]
    middle: NDArray[np.float64]
    bright: float = 255.0

    @property
    def span(self) -> float:
        return max(float(np.mean(self.middle - self.dark)), 1e-12)

    def brightened(self) -> "Levels":
        """As if exposed for a typical middle. A stretch would make plain ground as rough as a town."""
        gain = TYPICAL_MIDDLE / self.middle.mean()
        return Levels(self.dark * gain, self.middle * gain)

    def onto(self, target: "Levels") -> Normalisation:
        """One gain for all bands keeps the colours; a dark level for each takes off haze."""
        gain = target.span / self.span
        bias = target.dark - self.dark * gain
        if len(bias) > len(RGB):  # a network of further bands has learned from no photograph, but from this very map
            return Normalisation([gain] * len(bias), bias.tolist())
        knee, white = min(target.middle.mean(), HIGHEST_KNEE), np.clip(self.bright * gain + bias.mean(), 255, WHITEST)
        return Normalisation([gain] * len(bias), bias.tolist(), knee=round(knee), white=round(white))


def typical_levels(bands: int) -> Levels:
    return Levels(np.full(bands, TYPICAL_DARK), np.full(bands, TYPICAL_MIDDLE))


def measure_levels(samples: list[Pixels]) -> Levels:
    """Levels of the textured ground. Cloud, snow and open water are smooth, and so have little say."""
    values, textures = [], []
    step = 3 if any(patch.valid[::3, ::3].any() for patch in samples) else 1  # two tiles may share just a sliver
    for patch in samples:
        grey = np.pad(patch.values.mean(axis=0, dtype=np.float32), (0, 1), mode="edge")
        here, valid = grey[:-1:step, :-1:step], patch.valid[::step, ::step]
        textures.append((np.abs(grey[1::step, :-1:step] - here) + np.abs(grey[:-1:step, 1::step] - here))[valid])
        values.append(patch.values[:, ::step, ::step].reshape(len(patch.values), -1).compress(valid.ravel(), axis=1))
    bands, texture = np.concatenate(values, axis=1), np.concatenate(textures).astype(np.float64)
    weights = np.minimum(texture, np.percentile(texture, 90)) + 1e-20

    grey = bands.mean(axis=0, dtype=np.float64)
    dark, middle = _dark_and_middle(grey, weights)
    weights[grey > dark + 2.5 * (middle - dark)] = 0  # a textured cloud still gives itself away by brightness
    darks, middles = np.transpose([_dark_and_middle(band, weights) for band in bands])
    return Levels(darks, middles, float(np.percentile(grey, 99.7)))


def _dark_and_middle(values: NDArray[Any], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The weighted 1st and 50th percentiles. NumPy's own take several times as long."""
    order = values.argsort(kind="stable" if values.itemsize <= 2 else None)  # small integers are sorted by counting
    so_far = weights[order].cumsum()
    return np.asarray(values[order[so_far.searchsorted(so_far[-1] * np.array([0.01, 0.5]))]], np.float64)


def differs_by_haze(levels: Levels, dark: list[float]) -> bool:
    """From the darkest red, green and blue of another scene. Air shows most in blue, and brighter ground in red."""
    red, _, blue = levels.dark[:3] - dark
    return bool(abs(blue) > max(PLAIN_HAZE, red * np.sign(blue)))


def haze_correction(levels: Levels, dark: list[float], most_cleared: float = MOST_CLEARED) -> Normalisation:
    """The map that gives the first bands the haze of a model's training images, whose darkest levels were `dark`.

    L2A gains what its correction took off, and a hazy L1C loses a little, so the two come out alike.
    """
    own = levels.dark
    haze = np.zeros_like(own)
    haze[: len(dark)] = np.clip(dark - own[: len(dark)], -most_cleared, dark)
    gain = np.exp(-DIMMING * haze)
    return Normalisation(gain.tolist(), (haze + own * (1 - gain)).tolist(), display=False)


def display_normalisations(samples: Samples, unlike: float) -> tuple[list[Normalisation | None], list[int]]:
    """For each scene, the map to display bytes, or None to leave it alone; and which scenes were matched.

    A scene is matched to the most typical one if their exposures differ by more than the ratio `unlike`.
    """
    shared = [shared_ground(patch) for patch in samples]
    by_scene = zip(*samples, strict=True)
    levels = [
        measure_levels([Pixels(p.values, valid) for p, valid in zip(own, shared, strict=True)]) for own in by_scene
    ]
    tones: list[Normalisation | None] = [None] * len(levels)
    shown = list(levels)
    are_dim = len(levels) > 1 and all(1 < own.middle.mean() < DIM for own in levels)
    for index, (own, pixels) in enumerate(zip(levels, samples[0], strict=True)):
        is_picture = pixels.values.dtype == np.uint8
        if are_dim or not is_picture:
            shown[index] = own.brightened() if is_picture else typical_levels(len(own.dark))
            tones[index] = own.onto(shown[index])

    matched = [index for index, match in enumerate(match_levels(shown, unlike)) if match]
    for index in matched:
        tones[index] = levels[index].onto(_most_typical(shown))
    return tones, matched


def match_levels(levels: list[Levels], unlike: float) -> list[Normalisation | None]:
    """For each display image, the map onto the most typical one; None if they differ by less than `unlike` times."""
    target = _most_typical(levels)

    def differs(own: Levels) -> bool:
        brightness = (max(own.middle.mean(), 0) + 1) / (max(target.middle.mean(), 0) + 1)
        featureless = min(own.span, target.span) < 4
        return not (featureless or all(1 / unlike < ratio < unlike for ratio in (own.span / target.span, brightness)))

    return [own.onto(target) if differs(own) else None for own in levels]


def _most_typical(levels: list[Levels]) -> Levels:
    return min(
        levels[::-1], key=lambda own: abs(own.middle.mean() - TYPICAL_MIDDLE) + abs(own.dark.mean() - TYPICAL_DARK)
    )
