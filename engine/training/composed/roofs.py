"""Roofs, drawn or cut from real imagery, and how they look under one date's sun and angle of view."""

import math
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from .canvas import (
    Mask,
    Picture,
    blend,
    blur,
    direction,
    distance_along,
    log_uniform,
    mix_channels,
    noise,
    scaled,
    shift,
)
from .estates import Plot


@dataclass(frozen=True)
class Light:
    """Where the shadow and the roof of a building one pixel high fall, and how deep the shadow is."""

    shadow: complex
    lean: complex
    darkness: float

    @classmethod
    def random(cls, rng: Random) -> "Light":
        lean = direction(rng) * rng.choice((0, 0, 0.2, 0.5)) * rng.random()
        return cls(direction(rng) * rng.triangular(0.15, 1.6, 1), lean, rng.triangular(0.35, 0.9, 0.75))

    def shade(self, ground: Picture, cover: Mask, height: float, relief: Mask | None = None) -> Picture:
        """The ground in the bluish shadow of whatever stands on `cover`, with a pitched roof of this `relief`."""
        clear_of_edge = shift(cover, 1.5 * self.shadow / abs(self.shadow))  # or the sunlit side would get an outline
        shadow = _swept(clear_of_edge, self.shadow * height * 0.85)
        if relief is not None:
            for level in (3, 6, 9, 12):
                shadow = np.maximum(shadow, shift(cover * (relief > level), self.shadow * (height + level * 1.1)))
        dark = mix_channels(ground, np.diag((1 - self.darkness) * np.array([0.9, 1, 1.15])))
        return blend(ground, dark, blur(shadow, 0.6))


@dataclass(frozen=True)
class Roofs:
    """A layer of buildings. `numbers` tells them apart, from 1; `relief` is the roofs' shape, in pixels."""

    colour: Picture
    cover: Mask
    numbers: Mask
    relief: Mask
    height: float

    @classmethod
    def cut_from(cls, image: Picture, buildings: Mask, height: float) -> "Roofs":
        numbers = cv2.connectedComponents(buildings.astype(np.uint8), connectivity=4)[1]
        return cls(image, blur(buildings, 0.6) * buildings, numbers, np.zeros(buildings.shape, np.float32), height)

    @classmethod
    def drawn(cls, plots: list[Plot], side: int, height: float, rng: Random) -> "Roofs":
        cover, relief = np.zeros((2, side, side), np.float32)
        roofs = cls(np.zeros((side, side, 3), np.float32), cover, np.zeros((side, side), np.int32), relief, height)
        for number, plot in enumerate(plots, 1):
            roofs._draw(plot, number, rng)
        stains = noise(rng, side, 1.5) * rng.uniform(0, 0.04) + noise(rng, side, 9) * rng.uniform(0, 0.07)
        roofs.colour[:] = scaled(roofs.colour, 1 + stains)
        return roofs

    def camouflage(self, ground: Picture, rng: Random) -> None:
        """Give the roofs about the ground's colour, so that only shape and shadow tell them from it."""
        own = np.array(cv2.mean(self.colour, (self.numbers > 0).astype(np.uint8))[:3]) + 0.02
        around = np.array(cv2.mean(ground)[:3]) * rng.uniform(0.55, 1.15)
        wanted = around + (around.mean() - around) * rng.uniform(0.2, 1)
        self.colour[:] = mix_channels(self.colour, np.diag(wanted / own))

    def stand_on(self, ground: Picture, which: Mask, light: Light, rng: Random) -> tuple[Picture, Mask]:
        """The ground with the buildings in the mask `which` on it, and where their roofs then are."""
        cover = self.cover * which
        if not cover.any():
            return ground, which
        towards_sun = -light.shadow / abs(light.shadow)
        slope_x, slope_y = (cv2.Sobel(self.relief, cv2.CV_32F, *axis, ksize=1) / 2 for axis in ((1, 0), (0, 1)))
        facing_sun = -(slope_x * towards_sun.real + slope_y * towards_sun.imag).clip(-1.3, 1.3)
        fading = rng.gauss(0, 0.1)
        weathering = np.array([math.exp(rng.gauss(fading, 0.09)) for _ in range(self.numbers.max() + 1)], np.float32)
        sunshine = (1 + facing_sun * abs(light.shadow) * rng.uniform(0.4, 1.3)).clip(0, 1.6)
        lit = scaled(self.colour, (1 + light.darkness * (sunshine - 1)) * weathering[self.numbers])

        picture, lean = light.shade(ground, cover, self.height, self.relief), light.lean * self.height
        if abs(lean) > 0.7:
            picture = blend(picture, _walls(lit, cover, lean, rng), _swept(cover, lean))
            lit, cover = shift(lit, lean), shift(cover, lean)
        return blend(picture, lit, cover), blur(cover, 1) > 0.3  # people trace a roof just outside its edge

    def _draw(self, plot: Plot, number: int, rng: Random) -> None:
        reach, side = math.hypot(plot.width, plot.depth) * 0.65 + 2, len(self.cover)
        rows, columns = (
            slice(max(round(middle - reach), 0), max(min(round(middle + reach), side), 0))
            for middle in (plot.centre.imag, plot.centre.real)
        )
        down, right = (np.arange(axis.start, axis.stop, dtype=np.float32) for axis in (rows, columns))
        local = (right[None] + down[:, None] * np.complex64(1j) - plot.centre) / plot.facing
        inside, relief = _roof_shape(plot, local, rng)
        painted = inside > -1.5
        tone = 1 + _fittings(plot, local, rng)
        self.colour[rows, columns][painted] = tone[painted][:, None] * plot.colour
        self.relief[rows, columns][painted] = relief[painted]
        self.numbers[rows, columns][inside > -0.5] = number
        self.cover[rows, columns] = np.maximum(self.cover[rows, columns], (inside + 0.5).clip(0, 1))


def _roof_shape(plot: Plot, local: Mask, rng: Random) -> tuple[Mask, Mask]:
    """The distance inside the eaves, and the relief, of a main block with wings at its corners."""
    shrink = rng.uniform(0.7, 0.98) if plot.wings else 1
    blocks = [(0j, plot.depth * shrink / 2, plot.width * (1 + shrink) / 4)]
    for _ in range(plot.wings):
        half_depth, half_width = plot.depth * rng.uniform(0.2, 0.4), plot.width * rng.uniform(0.17, 0.33)
        forward, sideways = plot.depth / 2 - half_depth, plot.width / 2 - half_width
        blocks.append((complex(forward * rng.choice((1, -1)), sideways * rng.choice((1, -1))), half_depth, half_width))

    inside = relief = np.full(local.shape, -9, np.float32)
    for index, (centre, half_depth, half_width) in enumerate(blocks):
        gabled = plot.roof == "gable" or (index > 0 and rng.random() < 0.25)
        from_front, from_side = half_depth - abs(local.real - centre.real), half_width - abs(local.imag - centre.imag)
        within = np.minimum(from_front, from_side)
        gable = np.where(within > -1.5, from_front if half_depth < half_width else from_side, -9)
        inside, relief = np.maximum(inside, within), np.maximum(relief, gable if gabled else within)
    if plot.roof == "flat":  # a parapet, and a step where the blocks meet
        relief = (2.5 - abs(inside - 0.5) * 1.5).clip(0) + 2 * (within > 0)
    if plot.roof == "bays":  # low ridges side by side
        span = rng.uniform(10, 50)
        relief = np.where(inside > -1.5, abs(local.imag % span - span / 2) * rng.uniform(0.1, 0.5), -9)
    elif plot.depth > 40:  # a wide roof is shallow
        relief = relief * rng.uniform(0.15, 0.7)
    for _ in range(rng.randint(0, 2 * plot.wings) if plot.roof == "hip" else 0):  # dormers and upper storeys
        offset = local - complex(plot.depth * rng.uniform(-0.33, 0.33), plot.width * rng.uniform(-0.28, 0.28))
        reach = plot.width * rng.uniform(0.12, 0.3)
        within = np.minimum(reach * rng.uniform(1, 1.6) - abs(offset.real), reach - abs(offset.imag))
        relief = np.maximum(relief, np.where(within > 0, within + plot.width * rng.uniform(0.08, 0.35), -9))
    return inside, relief


def _fittings(plot: Plot, local: Mask, rng: Random) -> Mask:
    """Lighter and darker marks: ribs, rows of skylights, solar panels, vents and stair heads."""
    marks = np.zeros(local.shape, np.float32)
    if plot.roof != "hip" and rng.random() < 0.5:
        marks += np.sin(local.imag * rng.uniform(0.5, 2.2)) * rng.uniform(0, 0.07)
    if plot.roof != "hip" and plot.width > 36 and rng.random() < 0.5:
        skylights = (local.imag % rng.uniform(8, 24) < 2.2) & (local.real % rng.uniform(12, 30) < rng.uniform(3, 11))
        marks += skylights * rng.uniform(-0.4, 0.4)
    if plot.roof != "hip" and plot.width > 36 and rng.random() < 0.25:
        panels = (local.real % rng.uniform(4, 14) > 1.2) & (local.imag % rng.uniform(6, 40) > 1.2)
        marks -= panels * (local.real > plot.depth * rng.uniform(-0.6, 0.1)) * rng.uniform(0.15, 0.65)
    for _ in range(rng.choice((0, 1, 2, 3)) if plot.roof == "flat" else 0):
        marks += _clutter(local, rng)
    for _ in range(rng.randint(0, 7 if plot.roof == "flat" else 2)):
        offset = local - complex(plot.depth * rng.uniform(-0.35, 0.35), plot.width * rng.uniform(-0.35, 0.35))
        marks[(abs(offset.real) < rng.uniform(0.7, 4)) & (abs(offset.imag) < rng.uniform(0.7, 4))] = rng.gauss(0, 0.3)
    return marks.clip(-0.9, None)


def _clutter(local: Mask, rng: Random) -> Mask:
    """Boxes of one size, such as machines or rooms, scattered over a flat roof, each with a shadow."""
    size = log_uniform(rng, 2.5, 22)
    sides, cells = size * np.array([1, log_uniform(rng, 0.5, 2.5)]), np.random.default_rng(rng.getrandbits(32))
    taken = cells.random((32, 32)) < rng.uniform(0.04, 0.35)
    tones = taken * cells.normal(0.03, rng.uniform(0.05, 0.22), taken.shape)

    def cell(places: Mask) -> tuple[Mask, Mask]:
        return (places.real // sides[0]).astype(int) % 32, (places.imag // sides[1]).astype(int) % 32

    own = cell(local)
    shaded = taken[cell(local + direction(rng) * rng.uniform(0.8, 1 + size / 5))] & ~taken[own]
    return np.asarray(tones[own] - shaded * rng.uniform(0.15, 0.55))


def _walls(roofs: Picture, cover: Mask, lean: complex, rng: Random) -> Picture:
    """Those that face the camera, in about the roofs' hue, with a row of windows on each storey."""
    hue = np.array(cv2.mean(roofs, (cover > 0.5).astype(np.uint8))[:3]) + 0.1
    colour = hue / hue.mean() * log_uniform(rng, 0.1, 0.9)
    from_roof = cv2.distanceTransform((shift(cover, lean) < 0.5).astype(np.uint8), cv2.DIST_L2, 3)
    storeys = from_roof % rng.uniform(2.2, 5) < 1.3
    bays = distance_along(len(cover), 1j * lean / abs(lean)) % rng.uniform(3, 8) > rng.uniform(0, 2.5)
    return scaled(np.full_like(roofs, colour), 1 - (storeys & bays) * rng.uniform(0, 0.7))


def _swept(cover: Mask, offset: complex) -> Mask:
    """All that `cover` passes over on its way to `offset`. Each step doubles the way so far."""
    halvings = max(math.ceil(math.log2(abs(offset) / 6 + 1)), 2)
    swept = cover
    for power in (halvings, *range(halvings, 0, -1)):
        swept = np.maximum(swept, shift(swept, offset / 2**power))
    return swept
