"""Roofs that are too large to be known from close by."""

import numpy as np
import pytest
from generated import field
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from support import read, run, write

from terradelta import api
from terradelta.engine.demo.synthetic import TRANSFORM
from terradelta.engine.detectors.base import WIDER
from terradelta.engine.detectors.roof_looks import roofs_in
from terradelta.engine.geo.grid import PICTURE, Grid
from terradelta.engine.scenes.pixels import Pixels
from terradelta.engine.tiles.layout import window_of
from terradelta.engine.tiles.tiling import Tiling
from terradelta.engine.tiles.views import view_around

SIDE = 1000
ROWS, COLUMNS = np.indices((SIDE, SIDE)) - SIDE // 2
ROOF = (abs(ROWS + 0.1 * COLUMNS) < 350) & (abs(COLUMNS - 0.1 * ROWS) < 400)


def with_hall(ground, colour):
    shaded = np.where(np.roll(ROOF, (-14, -9), (0, 1)), 0.35 * ground, ground)
    return np.where(ROOF, np.reshape(colour, (3, 1, 1)) + 1.5 * field(1, SIDE, 1), shaded).astype(np.uint8)


@pytest.fixture(scope="module")
def ground(street):
    return np.pad(read(street.before), ((0, 0), (0, SIDE - 380), (0, SIDE - 380)), "reflect")


@pytest.mark.parametrize(("colour", "kind"), [((235, 235, 235), "built"), ((150, 152, 155), "demolished")])
def test_a_hall_wider_than_a_tile_is_one_whole_building_and_no_cloud(tmp_path, ground, colour, kind):
    dates = [write(tmp_path / "ground.tif", ground), write(tmp_path / "hall.tif", with_hall(ground, colour))]
    found = run(*dates[:: 1 if kind == "built" else -1], tmp_path / "run")
    assert (found.mask[ROOF] == 1).mean() > 0.97
    assert (found.mask[~ROOF] == 1).mean() < 0.1
    if kind == "built":
        middle = TRANSFORM * (SIDE / 2, SIDE / 2)
        assert "from further off" in api.explain(tmp_path / "run", at=middle).notes[0]
    assert found.record["result"]["areas"][kind] == pytest.approx(ROOF.sum() / 4, rel=0.1)


def test_a_roof_is_told_from_its_yard():
    rows, columns = np.indices((200, 200))
    yard, hall = ((abs(rows - 100) < half) & (abs(columns - 100) < half) for half in (80, 25))
    grey = np.select([hall, np.roll(hall, (-3, -2), (0, 1)), yard], [225, 60, 165], 120) + 3 * field(2, 200, 1)
    ragged = yard & (field(3, 200, 3) > -1.2) | ndimage.binary_erosion(yard, iterations=6)
    grey = np.where(yard & ~ragged, 120, grey)
    roofs = roofs_in(ragged, np.stack([grey.astype(np.uint8)] * 3), np.ones_like(yard))
    assert roofs[hall].mean() > 0.95
    assert roofs[~hall].mean() < 0.02


@given(st.integers(0, 40), st.integers(0, 40))
def test_a_view_shows_its_tile_where_it_says(row, column):
    grid, tiling, asked = Grid(None, PICTURE, 30_000, 30_000), Tiling(30_000, 30_000), []

    def nothing(wide):
        asked.append(wide)
        return [Pixels(np.zeros((1, 1, 1)), np.zeros((1, 1), bool))]

    view = view_around((row, column), tiling, grid, nothing)
    assert view.read() is None
    assert asked[0].shape == (tiling.size, tiling.size)
    assert asked[0].crop(window_of(view.tile)) == grid.crop(window_of(tiling.tile((row, column)))).coarser(WIDER)
