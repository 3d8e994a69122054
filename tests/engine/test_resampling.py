"""Shifts and stretches, which take short cuts, against GDAL's warper."""

import numpy as np
import pytest
from affine import Affine
from rasterio.crs import CRS
from rasterio.enums import Resampling
from rasterio.warp import reproject

from terradelta.engine.geo.grid import Grid
from terradelta.engine.scenes.pixels import Pixels
from terradelta.engine.scenes.resample import resample

SOURCE = Grid(CRS.from_epsg(32614), Affine(2, 0, 620000, 0, -2, 3350000), 60, 50)


def warped(values, target, method):
    result = np.zeros((len(values), *target.shape), values.dtype)
    places = {"src_transform": SOURCE.transform, "dst_transform": target.transform}
    return reproject(values, result, src_crs=SOURCE.crs, dst_crs=target.crs, resampling=method, **places)[0]


@pytest.mark.parametrize("scale", [1, 0.5, 0.37])
@pytest.mark.parametrize("corner", [(3.3, 4.8), (-5.7, -2.2), (41.4, 37.6), (60.3, 2)])
def test_they_agree_inside_the_source_across_its_edges_and_beside_it(scale, corner):
    target = Grid(SOURCE.crs, SOURCE.transform @ Affine.translation(*corner) @ Affine.scale(scale), 40, 30)
    rng = np.random.default_rng(0)
    pixels = Pixels(rng.random((2, *SOURCE.shape), np.float32), rng.random(SOURCE.shape) < 0.9)
    picked = resample(pixels, SOURCE, target, classes=True)
    np.testing.assert_array_equal(picked.values, warped(pixels.values, target, Resampling.nearest))
    np.testing.assert_array_equal(picked.valid, warped(pixels.valid[None] * np.uint8(1), target, Resampling.nearest)[0])

    whole = Pixels(pixels.values, np.ones(SOURCE.shape, bool))
    off_the_edge = np.pad(np.ones((1, 46, 56), np.uint8), ((0, 0), (2, 2), (2, 2)))
    inner = warped(off_the_edge, target, Resampling.nearest)[0] > 0
    ours, theirs = resample(whole, SOURCE, target).values, warped(whole.values, target, Resampling.cubic)
    np.testing.assert_allclose(ours[:, inner], theirs[:, inner], atol=1e-3)


def test_a_quarter_turn_keeps_every_pixel():
    values = np.random.default_rng(0).random((1, 20, 80), np.float32)
    source = Grid(SOURCE.crs, SOURCE.transform, 80, 20)
    turned = Grid(SOURCE.crs, SOURCE.transform @ Affine(0, 1, 0, 1, 0, 0), 20, 80)
    moved = resample(Pixels(values, np.ones((20, 80), bool)), source, turned)
    np.testing.assert_allclose(moved.values, values.swapaxes(1, 2), atol=1e-4)
