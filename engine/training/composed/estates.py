"""Laying out buildings to be drawn: houses along streets, sheds, halls, blocks, towers, complexes and shacks."""

import cmath
from dataclasses import dataclass, replace
from itertools import product
from random import Random

from .canvas import Colour, direction, log_uniform, vary_colour

SHINGLE = ((0.36, 0.35, 0.35), (0.42, 0.37, 0.33), (0.25, 0.25, 0.27), (0.5, 0.49, 0.47), (0.31, 0.3, 0.28))
TILE = ((0.62, 0.36, 0.26), (0.5, 0.3, 0.24), (0.72, 0.52, 0.4))
METAL = ((0.85, 0.86, 0.87), (0.62, 0.64, 0.66), (0.74, 0.73, 0.7), (0.4, 0.42, 0.45), (0.93, 0.93, 0.92))
PAINT = ((0.25, 0.42, 0.68), (0.62, 0.24, 0.2), (0.3, 0.45, 0.38), (0.14, 0.17, 0.26), (0.48, 0.33, 0.25))
SOLAR = ((0.15, 0.19, 0.28), (0.22, 0.28, 0.36), (0.17, 0.18, 0.2))
PLASTER = ((0.8, 0.75, 0.66), (0.68, 0.62, 0.54), (0.88, 0.86, 0.82), (0.56, 0.54, 0.52))


@dataclass(frozen=True)
class Style:
    """Ranges are in metres."""

    width: tuple[float, float]
    depth: tuple[float, float]
    gap: tuple[float, float]
    height: tuple[float, float]
    roofs: tuple[str, ...]
    colours: tuple[Colour, ...]
    most_wings: int
    disorder: float = 0.03


HOUSES = Style((10, 20), (14, 26), (1.5, 7), (2.5, 5), ("hip",) * 5 + ("gable",), SHINGLE * 4 + TILE + METAL[:3], 4)
COTTAGES = Style((8, 24), (6, 11), (3, 16), (2.5, 6), ("gable", "gable", "hip"), TILE * 2 + SHINGLE + METAL, 2, 0.2)
SHEDS = Style(
    (18, 110),
    (11, 55),
    (6, 30),
    (3, 9),
    ("gable", "gable", "flat", "bays"),
    METAL * 2 + PAINT + SOLAR + SHINGLE + TILE[:1],
    1,
)
HALLS = Style((50, 200), (28, 110), (7, 40), (5, 12), ("gable", "flat", "bays"), METAL * 3 + PAINT + SOLAR + PLASTER, 1)
BLOCKS = Style((10, 34), (10, 24), (2, 12), (3, 14), ("flat",), PLASTER * 3 + METAL + SHINGLE[:2] + TILE[2:], 3)
TOWERS = Style((16, 50), (14, 30), (5, 30), (12, 40), ("flat",), PLASTER * 3 + METAL + SHINGLE + TILE[:2], 4)
COMPLEXES = Style((30, 130), (18, 80), (4, 30), (4, 18), ("flat",), PLASTER * 3 + METAL + SHINGLE, 4)
SHACKS = Style((5, 11), (4, 9), (0.5, 3), (2, 3), ("gable",), METAL * 2 + PAINT + TILE, 1, 0.2)
STYLES = {
    "houses": HOUSES, "cottages": COTTAGES, "sheds": SHEDS, "halls": HALLS,
    "blocks": BLOCKS, "towers": TOWERS, "complexes": COMPLEXES, "shacks": SHACKS,
}  # fmt: skip


@dataclass(frozen=True)
class Plot:
    """One building, in pixels. `facing` points at its street, which is `setback` from its front."""

    centre: complex
    facing: complex
    width: float
    depth: float
    setback: float
    roof: str
    colour: Colour
    wings: int

    def redesigned(self, rng: Random) -> "Plot":
        """Clearly another building on the same plot."""
        stretch = rng.choice((0.6, 1.45))
        colour, roof = vary_colour(rng.choice(METAL + PAINT + TILE), rng), "gable" if self.roof == "flat" else "flat"
        return replace(self, width=self.width / stretch**0.5, depth=self.depth * stretch, colour=colour, roof=roof)


@dataclass(frozen=True)
class Estate:
    plots: list[Plot]
    streets: list[tuple[complex, complex]]
    street_width: float
    height: float
    pitch: float
    """From one building to the next."""
    yard: float
    """The depth of the ground behind each."""


def lay_out(style: Style, side: int, per_metre: float, rng: Random) -> Estate:
    """Rows of like buildings, back to back between parallel streets; from a full estate down to a lone building."""
    width, depth, gap = (log_uniform(rng, *limits) * per_metre for limits in (style.width, style.depth, style.gap))
    street, setback, yard = (rng.uniform(*limits) * per_metre for limits in ((4, 10), (2.5, 10), (3, 15)))
    along, origin = direction(rng), complex(rng.uniform(0.15, 0.85), rng.uniform(0.15, 0.85)) * side
    across, front = along * 1j, street / 2 + setback + depth / 2
    pitch, period = width + gap, 2 * (front + depth / 2 + yard)
    occupied, roof = rng.choice((1, 1, 1, 0.9, 0.6, 0.25, 0.05)), rng.choice(style.roofs)
    palette = rng.choices(style.colours, k=rng.choice((1, 2, 5)))

    plots = []
    blocks, lots = (range(-round(side / step) - 1, round(side / step) + 2) for step in (period, pitch))
    for block, hand, lot in product(blocks, (1, -1), lots):
        centre = origin + along * lot * pitch + across * (block * period + (hand - 1) * front)
        in_view = max(abs(centre.real - side / 2), abs(centre.imag - side / 2)) < (side + max(width, depth)) / 2
        if in_view and (centre == origin or rng.random() < occupied):
            facing = -hand * across * cmath.exp(1j * rng.gauss(0, style.disorder))
            size = width * rng.uniform(0.85, 1), depth * rng.uniform(0.8, 1.15)
            colour, wings = (
                vary_colour(rng.choice(palette), rng, 0.13, 0.025),
                round(rng.random() ** 0.7 * style.most_wings),
            )
            plots.append(Plot(centre + across * rng.gauss(0, depth / 20), facing, *size, setback, roof, colour, wings))
    middles = [origin + across * (block * period - front) for block in blocks]
    streets = [(middle - along * 2 * side, middle + along * 2 * side) for middle in middles]
    return Estate(plots, streets, street, rng.uniform(*style.height) * per_metre, pitch, yard)
