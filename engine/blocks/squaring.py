"""Straight walls and square corners for the outlines of buildings.

An outline's steps vote for the building's axes, runs of steps along one axis become walls, and neighbouring walls
meet at the corners. Libraries that do this take a polygon at a time, and longer than the network did to find it.
"""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from .rings import Cycles, Indices, Points, Rings

REACH = 2
"""Steps to either side over which an outline's direction is judged."""
SHORTEST_WALL = 5
"""Steps. A shorter jog between two walls that run the same way is smoothed over."""
MOST_STRAY = 1.0
"""Pixels that an outline may lie from its walls, on average, for the building to count as square."""
TOLERANCE = 1.25
"""Pixels by which any other outline is simplified."""


def square_outlines(rings: Rings, aspect: float) -> NDArray[Any]:
    """A polygon with few vertices for each ring. `aspect` is a pixel's width on the ground over its height."""
    rings = Rings(rings.owners, aspect * rings.points.real + 1j * rings.points.imag)
    direction = rings.points[rings.ahead(REACH)] - rings.points[rings.ahead(-REACH)]
    axes = _axes(direction, rings)
    headings = _headings(direction * axes.conj()[rings.owners], rings)
    polygons = _walled(rings, headings, axes)
    other = ~shapely.is_valid(polygons)
    polygons[other] = shapely.simplify(rings.polygons(other), TOLERANCE, preserve_topology=False)
    return polygons if aspect == 1 else shapely.transform(polygons, lambda corners: corners / (aspect, 1))


def _axes(direction: Points, rings: Rings) -> Points:
    """Each building's first axis. In the fourth power, directions at right angles to each other agree."""
    votes = np.square(np.square(direction))
    return np.exp(0.25j * np.arctan2(rings.total(votes.imag), rings.total(votes.real)))


def _headings(direction: Points, rings: Rings) -> Indices:
    """For each step, which of the four ways along the axes its wall runs, from 0 to 3."""
    is_along = abs(direction.real) >= abs(direction.imag)
    headings = np.where(is_along, 2 * (direction.real < 0), 1 + 2 * (direction.imag < 0))
    wall_of_step, walls, headings = _runs(headings, rings)
    lengths, merged_into = np.bincount(wall_of_step), np.arange(len(headings))
    for shortest in range(2, SHORTEST_WALL + 1):  # the shortest first, so that of two in a row only one goes
        before, after = walls.ahead(-1), walls.ahead(1)
        is_jog = (lengths < shortest) & (headings[before] == headings[after])
        is_jog &= ~is_jog[before] | (lengths < lengths[before])
        merged, walls, headings = _runs(np.where(is_jog, headings[before], headings), walls)
        lengths, merged_into = np.bincount(merged, lengths).astype(np.intp), merged[merged_into]
    return headings[merged_into][wall_of_step]


def _runs(values: Indices, items: Cycles) -> tuple[Indices, Cycles, Indices]:
    """Each item's run of equal values, the ring of each run, and its value. A run may pass its ring's start."""
    begins = values != values[items.ahead(-1)]
    begins[items.starts[items.total(begins) == 0]] = True
    runs, numbers = Cycles(items.owners[begins]), begins.cumsum() - 1
    wraps = numbers < runs.starts[items.owners]
    return np.where(wraps, numbers + runs.sizes[items.owners], numbers), runs, values[begins]


def _walled(rings: Rings, headings: Indices, axes: Points) -> NDArray[Any]:
    """The polygons; None where the walls do not close, or the outline strays from them."""
    wall_of_step, walls, wall_headings = _runs(headings, rings)
    upright = rings.points * axes.conj()[rings.owners]
    offsets = np.where(headings % 2, upright.real, upright.imag)
    places = np.bincount(wall_of_step, offsets) / np.bincount(wall_of_step)
    stray = rings.total(abs(offsets - places[wall_of_step])) / rings.sizes

    is_side, following = wall_headings % 2 == 1, walls.ahead(1)
    corners = np.where(is_side, places + 1j * places[following], places[following] + 1j * places) * axes[walls.owners]
    is_square = (walls.total(is_side == is_side[following]) == 0) & (walls.sizes >= 4) & (stray <= MOST_STRAY)
    polygons = np.full(len(axes), None, object)
    polygons[is_square] = Rings(walls.owners, corners).polygons(is_square)
    return polygons
