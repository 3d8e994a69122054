"""Dates that barely overlap, as neighbouring sheets do."""

import numpy as np
import pytest
from support import run, write

from terradelta.engine.scenes.pixels import Pixels
from terradelta.engine.scenes.radiometry import measure_levels


@pytest.mark.parametrize("shape", [(1, 800), (800, 1), (2, 800), (800, 9), (32, 800)])
def test_a_sliver_whose_halves_were_exposed_differently_gives_a_run(shape, tmp_path):
    before = np.random.default_rng(0).integers(60, 120, (3, *shape), np.uint8)
    is_second_half = np.indices(shape).max(axis=0) >= 400
    after = np.where(is_second_half, before * 2, before // 2)
    dates = write(tmp_path / "before.tif", before), write(tmp_path / "after.tif", after)
    assert run(*dates, tmp_path / "run", model="ldgnet-buildings").mask.shape == shape


def test_levels_are_measured_on_a_single_shared_row():
    valid = np.zeros((9, 9), bool)
    valid[1] = True
    assert measure_levels([Pixels(np.full((3, 9, 9), 80, np.uint8), valid)]).middle == pytest.approx([80] * 3)
