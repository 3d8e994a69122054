"""Cleared ground and new tracks, laid on a real pair for a model of land."""

from random import Random

import cv2
import numpy as np

from .canvas import Mask, Picture, blend, blur, direction, distance_along, log_uniform, noise, scaled, vary_colour
from .composer import Composition
from .landscape import SOIL, Paving

LIGHTER = 0.1
"""How much lighter than what grew there the bare ground must be, for anyone to call it cleared."""
PLOTS = ((3, 9, 70), (12, 4, 18), (12, 4, 18))
"""Building sites, or twice as often yards: how many at most, and their least and greatest half-width in metres."""


def clear_ground(pair: Composition, per_metre: float, rng: Random) -> None:
    """On the later date; now and then on both, so that bare ground alone is no change."""
    side, on_both = len(pair.new), rng.random() < 0.25
    soil = _soil(pair.dates[1], rng)
    ground = blur(np.maximum(*(date.mean(2) for date in pair.dates)), 4)
    cleared = _outline(side, per_metre, rng) & (soil.mean() - ground > LIGHTER)
    for date in (0, 1) if on_both else (1,):
        pair.dates[date] = blend(pair.dates[date], soil * rng.uniform(0.9, 1.1), blur(cleared, rng.uniform(0.4, 1.2)))
    pair.new = pair.new & ~cleared if on_both else pair.new | cleared
    pair.known = pair.known | cleared


def _soil(ground: Picture, rng: Random) -> Picture:
    """Mottled, as a harvested field is not, and in the picture's own light."""
    side, cast = len(ground), np.array(cv2.mean(ground)[:3]) + 0.02
    colour = np.array(vary_colour(rng.choice(SOIL), rng, 0.1)) * (cast / cast.mean()) ** 0.5
    colour *= (cast.mean() + rng.uniform(0.1, 0.35)) / colour.mean()
    mottle = sum(noise(rng, side, grain) * rng.uniform(0.02, 0.09) for grain in (1.5, 4, 14))
    return scaled(np.full_like(ground, colour), 1 + np.asarray(mottle))


def _outline(side: int, per_metre: float, rng: Random) -> Mask:
    """A few ragged plots, and tracks."""
    outline = np.zeros((side, side), bool)
    count, least, most = rng.choice(PLOTS)
    for _ in range(rng.randint(1, count)):
        heading, ragged = direction(rng), noise(rng, side, rng.uniform(5, 16)) * rng.uniform(0, 0.7 * least) * per_metre
        plot = np.ones_like(outline)
        for axis in (heading, heading * 1j):
            from_middle = abs(distance_along(side, axis) - rng.uniform(-0.4, 0.4) * side)
            plot &= from_middle + ragged < log_uniform(rng, least, most) * per_metre
        outline |= plot
    for _ in range(rng.choice((0, 0, 1, 2))):
        outline |= Paving(side, per_metre, rng).oddments().paved
    return outline
