"""The values of a field, such as a shift that varies across a mosaic, at any pixel."""

import math
from itertools import product
from typing import Any

import cv2
import numpy as np
from affine import Affine
from numpy.typing import NDArray
from scipy import ndimage

from ..geo.grid import Grid
from ..plan import Field

PARTS = 32
"""Parts along each side of a square that a seam crosses."""
BLEND = 0
"""The option of a part that follows no one corner."""
TEARING = 0.5
"""The change in a shift from one pixel to the next that no real distortion has."""

Node = tuple[int, int]
"""Column and row of a node, and of the square whose top left corner it is."""
Values = NDArray[np.float32]


def node_name(node: Node) -> str:
    return f"{node[0]},{node[1]}"


def corners_of(square: Node) -> list[Node]:
    column, row = square
    return [(column, row), (column + 1, row), (column, row + 1), (column + 1, row + 1)]


def square_options(corners: Values) -> Values:
    """What each part of a square may take (5, channels, PARTS, PARTS): its corners' blend, or one corner's values."""
    return np.stack(np.broadcast_arrays(_blend(corners), *corners[:, :, None, None]))


def _blend(corners: Values) -> Values:
    across = (np.arange(PARTS, dtype=np.float32) + 0.5) / PARTS
    top_left, top_right, bottom_left, bottom_right = corners[:, :, None, None]
    top, bottom = top_left + (top_right - top_left) * across, bottom_left + (bottom_right - bottom_left) * across
    return np.asarray(top + (bottom - top) * across[:, None])


def field_on(field: Field, grid: Grid, base: NDArray[Any] | float = 0) -> Values:
    """`base` and the field at each pixel of an upright grid (channels, height, width), or (channels, 1, 1) if even."""
    to_parts = Affine.translation(-0.5, -0.5) @ Affine.scale(PARTS) @ ~Affine(*field.transform) @ grid.transform
    columns = to_parts.c + to_parts.a * (np.arange(grid.width) + 0.5)
    rows = to_parts.f + to_parts.e * (np.arange(grid.height) + 0.5)
    across, down = (
        range(math.floor(at.min() / PARTS), math.floor((at.max() + 1) / PARTS) + 1) for at in (columns, rows)
    )
    parts = np.block([[_parts_of(field, (column, row)) for column in across] for row in down])
    columns, rows = columns - across[0] * PARTS, rows - down[0] * PARTS
    values = _interpolate(parts + np.asarray(base, np.float32), columns, axis=2)
    bends = np.arange(math.floor(rows.min()), math.ceil(rows.max()) + 1).clip(rows.min(), rows.max())
    if np.ptp(_interpolate(values, bends, axis=1), axis=(1, 2)).max() < 1e-3:
        return _interpolate(values[:, :, :1], rows[:1], axis=1)
    return _interpolate(values, rows, axis=1)


def torn(shifts: NDArray[Any]) -> NDArray[np.bool_]:
    """Where shifts (2, height, width) jump. Sheets that meet out of place skip a strip of ground, or repeat one."""
    steep = np.zeros(shifts.shape[1:], bool)
    for plane, (later, earlier) in product(shifts, ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]))):
        if plane[later].size and cv2.norm(plane[later], plane[earlier], cv2.NORM_INF) > TEARING:
            steep[later] |= np.abs(plane[later] - plane[earlier]) > TEARING
    if not steep.any():
        return steep
    return np.asarray(ndimage.maximum_filter(steep, max(round(np.ptp(shifts, axis=(1, 2)).max()) - 12, 1)))


def _parts_of(field: Field, square: Node) -> Values:
    nothing = [0.0] * len(next(iter(field.nodes.values())))
    corners = np.array([field.nodes.get(node_name(node), nothing) for node in corners_of(square)], np.float32)
    if not (seam := field.seams.get(node_name(square))):
        return _blend(corners)
    chosen = np.array([list(row) for row in seam], int)
    return np.asarray(np.take_along_axis(square_options(corners), chosen[None, None], axis=0)[0])


def _interpolate(values: Values, places: NDArray[Any], axis: int) -> Values:
    below = np.floor(places).astype(int)
    share = (places - below).astype(np.float32).reshape(-1, *[1] * (2 - axis))
    between = np.diff(values, axis=axis).take(below, axis)
    between *= share
    between += values.take(below, axis)
    return between
