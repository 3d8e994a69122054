"""What comes and goes without being a building: crops, ponds, earthworks, streets, yards, cars and trees."""

import math
from itertools import product
from random import Random

import cv2
import numpy as np

from ..recipe import seeded
from .canvas import (
    Colour,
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
    vary_colour,
)
from .estates import METAL, PAINT, Estate
from .roofs import Light

SOIL = ((0.55, 0.48, 0.38), (0.4, 0.34, 0.28), (0.76, 0.69, 0.57), (0.48, 0.46, 0.42), (0.66, 0.62, 0.55))
GRASS = ((0.3, 0.38, 0.22), (0.42, 0.43, 0.3), (0.2, 0.29, 0.19), (0.5, 0.47, 0.34), (0.33, 0.32, 0.26))
PAVING = ((0.72, 0.7, 0.66), (0.56, 0.55, 0.53), (0.33, 0.33, 0.34), (0.82, 0.79, 0.73), (0.44, 0.43, 0.43))
LEAVES = ((0.16, 0.24, 0.14), (0.22, 0.27, 0.18), (0.12, 0.16, 0.13), (0.3, 0.27, 0.22))
LITTER = (*LEAVES, (0.06, 0.06, 0.07), (0.85, 0.84, 0.8), (0.1, 0.1, 0.12))
WATER = ((0.16, 0.2, 0.24), (0.25, 0.32, 0.3), (0.4, 0.4, 0.35), (0.22, 0.28, 0.4))
POOL = (0.3, 0.62, 0.72)


def recolour(ground: Picture, rng: Random) -> Picture:
    """The same texture as another soil or crop, now and then in furrows."""
    side, mean = len(ground), np.array(cv2.mean(ground)[:3])
    colour, contrast = np.array(vary_colour(rng.choice(SOIL + GRASS), rng)), log_uniform(rng, 0.3, 1.2)
    ground = mix_channels(ground, np.eye(3) * contrast, colour - mean * contrast)
    texture = noise(rng, side, log_uniform(rng, 1.5, 12)) * rng.uniform(0, 0.08)
    if rng.random() < 0.3:  # scrub
        texture += noise(rng, side, rng.uniform(1.5, 4)) * rng.uniform(0.05, 0.25)
    if rng.random() < 0.25:
        texture += np.sin(distance_along(side, direction(rng)) * log_uniform(rng, 0.3, 2)) * rng.uniform(0.02, 0.12)
    return scaled(ground, 1 + texture)


def plant_trees(ground: Picture, light: Light, rng: Random, seed: float) -> Picture:
    """From a few crowns to a wood. The same `seed` puts them in the same places."""
    side, layout = len(ground), seeded(seed)
    crowns = noise(layout, side, layout.uniform(4, 11)) + noise(layout, side, 60) * layout.uniform(0.2, 1.2)
    crowns += noise(rng, side, 2.5) * 0.25
    cover = ((crowns - layout.uniform(-0.3, 1.9)) * rng.uniform(1, 4)).clip(0, 1)
    leaves = np.empty_like(ground)
    leaves[:] = vary_colour(rng.choice(LEAVES), rng)
    sunlit = (shift(crowns, -light.shadow / abs(light.shadow)) - crowns).clip(-1, 1)
    return blend(light.shade(ground, cover, rng.uniform(2, 8)), scaled(leaves, 1 - 0.5 * sunlit), cover)


class Paving:
    """Flat things, drawn on a clear sheet that is then laid on the ground."""

    def __init__(self, side: int, per_metre: float, rng: Random) -> None:
        self._sheet, self._metre, self._rng = np.zeros((side, side, 4), np.uint8), per_metre, rng

    @property
    def paved(self) -> Mask:
        return np.asarray(self._sheet[..., 3] > 127)

    def lay_on(self, ground: Picture, rng: Random, where: Mask | float = 1.0) -> Picture:
        sheet = self._sheet.astype(np.float32) / 255
        grey = cv2.cvtColor(ground, cv2.COLOR_RGB2GRAY)
        wear = 1 + (grey - blur(grey, 3)) * rng.uniform(0, 0.6) + noise(rng, len(ground), 14) * rng.uniform(0, 0.06)
        wear += noise(rng, len(ground), 2) * rng.uniform(0, 0.08)
        paint = scaled(cv2.cvtColor(sheet, cv2.COLOR_RGBA2RGB), wear * where * rng.uniform(0.85, 1.1))
        return scaled(ground, 1 - sheet[..., 3] * where) + paint

    def streets(self, estate: Estate) -> "Paving":
        rng = self._rng
        surface, kerb = (vary_colour(rng.choice(choices), rng, 0.12, 0.015) for choices in (PAVING, PAVING[:2]))
        verge, pavement = rng.choice((0, 0, 2.5)) * self._metre, rng.choice((0, 1, 2.5, 2.5)) * self._metre
        for ends in estate.streets:
            self._line(list(ends), estate.street_width + verge + pavement, kerb)
            self._line(list(ends), estate.street_width + verge, SOIL[1])
            self._line(list(ends), estate.street_width, surface)
        return self

    def yards(self, estate: Estate) -> "Paving":
        """Lawns, fences, drives, terraces and pools, or the apron around a large building."""
        rng, metre = self._rng, self._metre
        lawn, shadow = rng.choice(GRASS + SOIL[1:2] * 4), vary_colour((0.1, 0.1, 0.1), rng, 0.4)
        fence = rng.uniform(0.5, 1.7) * metre if rng.random() < 0.7 else 0
        concrete = vary_colour(rng.choice(PAVING + PAVING[:1] * 3), rng, 0.12, 0.015)
        for plot in estate.plots:
            large = plot.width > 26 * metre
            middle = plot.centre + plot.facing * (plot.setback - estate.yard) / 2
            lot = _corners(middle, plot.facing, plot.depth + plot.setback + estate.yard, estate.pitch)
            if rng.random() < 0.9:
                self._fill(lot, concrete if large else vary_colour(lawn, rng, 0.1, 0.025), rng.uniform(0.7, 1))
        for plot in estate.plots:
            back, front = (plot.centre + plot.facing * reach for reach in (-plot.depth / 2 - estate.yard, 0))
            half = plot.facing * 1j * estate.pitch / 2
            if fence:
                self._line([front + half, back + half], fence / 2, shadow)
                self._line([back + half, back - half], fence, shadow)
            for _ in range(rng.randint(0, 10)):  # shrubs, bins and heaps
                place = plot.centre + direction(rng) * plot.depth * rng.uniform(0.5, 1)
                self._line([place, place + direction(rng)], rng.uniform(0.3, 1.3) * metre, rng.choice(LITTER))
            drive = (
                plot.centre + plot.facing * complex(plot.depth + plot.setback, plot.width * rng.uniform(-0.6, 0.6)) / 2
            )
            if rng.random() < 0.85:
                length = plot.setback + plot.depth / 3
                self._fill(_corners(drive, plot.facing, length, rng.uniform(3, 7) * metre), concrete)
            if rng.random() < 0.4:
                self._car(drive + plot.facing * metre, plot.facing)
            if rng.random() < 0.3:
                self._car(plot.centre + plot.facing * (plot.depth / 2 + plot.setback + metre), plot.facing * 1j)
            if rng.random() < 0.2:
                behind = plot.centre - plot.facing * (plot.depth / 2 + 2 * metre)
                self._fill(_corners(behind, plot.facing, 4 * metre, 6 * metre), rng.choice((POOL, concrete, concrete)))
        return self

    def oddments(self) -> "Paving":
        """A winding road, a track, or a car park."""
        rng, side, metre = self._rng, len(self._sheet), self._metre
        place, heading = complex(rng.random(), rng.random()) * side, direction(rng)
        colour = vary_colour(rng.choice(PAVING + SOIL), rng, 0.15, 0.015)
        if rng.random() < 0.65:
            bend = rng.gauss(0, 0.5) / side
            points = [place + heading * complex(step, bend * step**2) for step in np.linspace(-side, side, 15)]
            self._line(points[: rng.choice((8, 15, 15))], rng.uniform(2, 12) * metre, colour)
            if rng.random() < 0.25:
                self._line([place, place + 1], rng.uniform(16, 28) * metre, colour)  # a turning circle
            return self
        length, width = (rng.uniform(18, 70) * metre for _ in range(2))
        self._fill(_corners(place, heading, length, width), colour, rng.uniform(0.6, 1))
        self._line([place, place + heading * 2 * side], 6 * metre, colour)
        for _ in range(rng.randint(0, 30)):
            bay = complex(rng.uniform(-0.4, 0.4) * length // (8 * metre) * 8 * metre, rng.uniform(-0.45, 0.45) * width)
            self._car(place + heading * bay, heading)
        return self

    def fields(self, seed: float) -> "Paving":
        """Strips, paddies or fish ponds between low banks. The same `seed` lays them out alike, under other crops."""
        rng, layout, side = self._rng, seeded(seed), len(self._sheet)
        heading, origin = direction(layout), complex(layout.random(), layout.random()) * side
        length, width = (log_uniform(layout, *limits) * self._metre for limits in ((20, 110), (6, 50)))
        crops, sown = rng.choice((GRASS + LEAVES, GRASS * 2 + SOIL, SOIL + GRASS, WATER)), layout.uniform(0.3, 1)
        bank, bank_width = vary_colour(rng.choice(SOIL + GRASS + LEAVES), rng), layout.uniform(0.4, 3) * self._metre
        rows, columns = (range(-(count := math.ceil(0.6 * side / step)), count + 1) for step in (length, width))
        for row, column in product(rows, columns):
            corners = _corners(origin + heading * complex(row * length, column * width), heading, length, width)
            corners = [corner + direction(layout) * layout.uniform(0, width / 9) for corner in corners]
            if layout.random() < sown:
                self._fill(corners, vary_colour(rng.choice(crops), rng, 0.15), rng.uniform(0.6, 1))
                self._line([*corners, corners[0]], bank_width, bank)
        return self

    def _car(self, centre: complex, heading: complex) -> None:
        self._fill(
            _corners(centre, heading, 4.5 * self._metre, 1.6 * self._metre), self._rng.choice(METAL + PAINT + LITTER)
        )

    def _fill(self, corners: list[complex], colour: Colour, opacity: float = 1) -> None:
        cv2.fillConvexPoly(self._sheet, _points(corners), _ink(colour, opacity), cv2.LINE_AA)

    def _line(self, points: list[complex], width: float, colour: Colour) -> None:
        cv2.polylines(self._sheet, [_points(points)], False, _ink(colour, 1), max(round(width), 1), cv2.LINE_AA)


def _corners(centre: complex, heading: complex, length: float, width: float) -> list[complex]:
    return [centre + heading * complex(length * x, width * y) / 2 for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1))][
        ::-1
    ]


def _points(points: list[complex]) -> Mask:
    return np.array([(round(point.real), round(point.imag)) for point in points], np.int32)


def _ink(colour: Colour, opacity: float) -> list[float]:
    return [255 * opacity * part for part in (*colour, 1)]
