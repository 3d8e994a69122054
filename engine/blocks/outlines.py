"""The exact outlines of labelled pixels.

GDAL's polygonizer gives the same polygons, but visits every pixel twice and returns every vertex as a
Python tuple, which made it the largest cost after the network. This visits only corners.
"""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from .rings import Indices


def outline_labels(labels: NDArray[np.int32], left: int, top: int, wanted: NDArray[np.bool_]) -> NDArray[Any]:
    """A valid polygon for each of the side-connected patches that are `wanted`, in the order of their labels."""
    on = np.zeros(np.add(wanted.shape, 2), bool)
    on[1:-1, 1:-1] = wanted
    across = on[:, :-1] ^ on[:, 1:]
    saddle = across[:-1] & across[1:] & (on[:-1, :-1] ^ on[1:, :-1])
    places = np.flatnonzero((across[:-1] ^ across[1:]) | saddle)
    # An outline turns once at a corner, and twice at a saddle, where two pixels meet diagonally.
    rows, columns = np.divmod(np.repeat(places, 1 + saddle.ravel()[places]), saddle.shape[1])
    north_west, north_east, south_west, south_east = (
        labels.take((rows + y - 1) * wanted.shape[1] + columns + x - 1, mode="clip") * on[rows + y, columns + x]
        for y in (0, 1)
        for x in (0, 1)
    )

    # In reading order, turns 0 and 1 share a horizontal edge, then 2 and 3; in column order, a vertical one.
    # At a saddle, separate patches turn away from each other, and a patch that meets itself closes off a hole.
    west_turn_goes_up = np.where(north_west > 0, north_west != south_east, north_east == south_west)
    is_west_turn = np.arange(len(rows)) % 2 == 1
    by_column = np.argsort((columns * len(on) + rows) * 2 + (is_west_turn != west_turn_goes_up))
    along_column = np.empty_like(by_column)
    along_column[by_column] = by_column[np.arange(len(rows)) ^ 1]

    turns, offsets = _rings(along_column, np.where(south_east > 0, south_east, north_east))
    points = np.column_stack([columns[turns] + left, rows[turns] + top]).astype(np.float64)
    return shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, offsets)


def _rings(along_column: Indices, labels: NDArray[np.int32]) -> tuple[Indices, tuple[Indices, Indices]]:
    """The turns in the order of their closed rings, and the offsets at which each ring and each polygon begins.

    Turn `n ^ 1` is at the other end of turn n's horizontal edge, and `along_column[n]` of its vertical one.
    `labels` gives the patch to the east of each turn.
    """
    firsts, steps_left = _follow(along_column[np.arange(len(labels)) ^ 1])
    forwards = np.flatnonzero(firsts % 2 == 0)  # each ring is followed both ways
    starts = forwards[steps_left[forwards] == 0]
    owners = labels[starts]
    starts = starts[owners.argsort(kind="stable")]  # a shell starts before its holes
    edges = np.bincount(firsts[forwards])
    sizes, ring_start = 2 * edges[starts] + 1, np.zeros(len(labels), np.intp)
    ring_start[starts] = sizes.cumsum() - sizes

    firsts = firsts[forwards]
    places = ring_start[firsts] + 2 * (-steps_left[forwards] % edges[firsts])
    turns = np.repeat(starts, sizes)  # a ring ends where it began
    turns[places], turns[places + 1] = forwards, forwards ^ 1
    rings_of_each = np.unique_counts(owners).counts
    return turns, (np.append(0, sizes.cumsum()), np.append(0, rings_of_each.cumsum()))


def _follow(following: Indices) -> tuple[Indices, Indices]:
    """For items that lead to each other in cycles: the first of each one's cycle, and the steps on to that.

    Each round looks twice as far ahead as the last, so that a few rounds serve all cycles at once.
    """
    count, reach = len(following), 1
    best = np.arange(count) * 2 * count  # an item and the steps to it, as one number that sorts by both
    while ((further := best[following] + reach) < best).any():
        best, following, reach = np.minimum(best, further), following[following], 2 * reach
    return np.divmod(best, 2 * count)
