"""Rasters whose tiles and overviews the engine writes itself, as GDAL reads them."""

from contextlib import ExitStack

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.crs import CRS
from rasterio.windows import Window

from terradelta.engine.geo.grid import Grid
from terradelta.engine.review.reference import blocks
from terradelta.engine.runs.rasters import BlockRaster


def grid_of(width, height):
    return Grid(CRS.from_epsg(32614), Affine(0.5, 0, 620000, 0, -0.5, 3350000), width, height)


def assert_holds(path, expected):
    with rasterio.open(path) as file:
        np.testing.assert_array_equal(file.read(), expected)
        levels = len(file.overviews(1))
    assert levels
    for level in range(levels):
        with rasterio.open(path, overview_level=level) as overview:
            step = 4 ** (level + 1)
            np.testing.assert_array_equal(overview.read(), expected[:, ::step, ::step])


@pytest.mark.parametrize(
    ("width", "height", "block", "dtype", "bands"),
    [(1, 1, 512, "uint8", 1), (70, 45, 32, "int16", 3), (5301, 610, 512, "float32", 1), (2100, 530, 48, "uint8", 2)],
)
def test_gdal_reads_what_was_written_and_nodata_elsewhere(tmp_path, width, height, block, dtype, bands):
    rng, grid = np.random.default_rng(0), grid_of(width, height)
    values = rng.integers(0, 3, (bands, height, width)).astype(dtype)
    with ExitStack() as files:
        raster = BlockRaster(tmp_path / "a.tif", grid, block, dtype, 99, files, list("abc"[:bands]))
        for window in blocks(grid, block):
            if window.col_off < 0.7 * width and rng.random() < 0.8:
                raster.write(window, values[:, *window.toslices()])
            else:
                values[:, *window.toslices()] = 99
        raster.finish()
    assert_holds(tmp_path / "a.tif", values)


def test_erasing_reaches_across_blocks_and_into_the_overviews(tmp_path):
    rng, grid = np.random.default_rng(0), grid_of(2100, 300)
    values = np.ones((1, *grid.shape), np.uint8)
    with ExitStack() as files:
        raster = BlockRaster(tmp_path / "a.tif", grid, 64, "uint8", 255, files)
        for window in blocks(grid, 64):
            raster.write(window, values[:, *window.toslices()])
        for left, top, width, height in rng.integers((0, 0, 1, 1), (2000, 200, 100, 100), (60, 4)).tolist():
            window, where = Window(left, top, width, height), rng.random((height, width)) < 0.5
            raster.erase(window, where)
            values[0][window.toslices()][where] = 0
        raster.finish()
    assert_holds(tmp_path / "a.tif", values)


def test_overviews_have_the_colours_of_the_classes(tmp_path):
    with ExitStack() as files:
        classes = {"water": "#0040ff"}
        raster = BlockRaster(tmp_path / "a.tif", grid_of(64, 64), 64, "uint8", 255, files, classes=classes)
        raster.write(Window(0, 0, 64, 64), np.ones((64, 64), np.uint8))
        raster.finish()
    with rasterio.open(tmp_path / "a.tif", overview_level=0) as overview:
        assert overview.colormap(1)[overview.read(1)[0, 0]] == (0, 64, 255, 255)


def test_a_raster_too_large_for_a_plain_tiff(tmp_path):
    corner = Window(39936, 39936, 64, 64)
    with ExitStack() as files:
        raster = BlockRaster(tmp_path / "a.tif", grid_of(40000, 40000), 512, "float32", -1, files)
        raster.write(corner, np.full((64, 64), 0.5, np.float32))
        raster.finish()
    assert (tmp_path / "a.tif").read_bytes()[:3] == b"II+"
    with rasterio.open(tmp_path / "a.tif") as file:
        assert (file.read(window=corner) == 0.5).all()
        assert file.read(1, out_shape=(625, 625))[[0, -1], [0, -1]].tolist() == [-1, 0.5]
