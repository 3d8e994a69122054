"""Dates that barely overlap, as neighbouring sheets do."""

import numpy as np
import pytest
from support import run, write


@pytest.mark.parametrize("shape", [(1, 800), (800, 1), (2, 800), (800, 9), (32, 800)])
def test_a_sliver_whose_halves_were_exposed_differently_gives_a_run(shape, tmp_path):
    before = np.random.default_rng(0).integers(60, 120, (3, *shape), np.uint8)
    is_second_half = np.indices(shape).max(axis=0) >= 400
    after = np.where(is_second_half, before * 2, before // 2)
    dates = write(tmp_path / "before.tif", before), write(tmp_path / "after.tif", after)
    assert run(*dates, tmp_path / "run", model="ldgnet-buildings").mask.shape == shape
