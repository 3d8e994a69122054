"""Many threads read one file, whatever its layout, and nothing is decoded twice."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import rasterio
from rasterio.windows import Window
from support import write

from terradelta.engine.plan import Band, Scene
from terradelta.engine.scenes import decoding, large_blocks, strips
from terradelta.engine.scenes.decoding import Decoder, Request
from terradelta.engine.scenes.raster import CACHE_BYTES, Raster
from terradelta.engine.scenes.reader import OpenFiles, SceneReader, cache_strips

VALUES = np.random.default_rng(0).integers(0, 60000, (2, 700, 1300), np.uint16)
TILES = [Window(left, top, 300, 220).crop(700, 1300) for top in range(0, 700, 200) for left in range(0, 1300, 280)]


class Watched:
    """A dataset that notes which handle read which rows."""

    def __init__(self, path, log):
        self._dataset, self._log = rasterio.open(path), log

    def __getattr__(self, name):
        return getattr(self._dataset, name)

    def read(self, indexes, window, **options):
        self._log.append((id(self), window))
        return self._dataset.read(indexes, window=window, **options)


def read_tiles(path, spooled_rows=0, threads=4):
    log = []
    decoder = Decoder(lambda: Watched(path, log))
    decoder.spool(spooled_rows)
    with ThreadPoolExecutor(threads) as pool:
        for window, values in zip(TILES, pool.map(lambda own: decoder.read(Request((2, 1)), own), TILES), strict=True):
            np.testing.assert_array_equal(values, VALUES[::-1][(..., *window.toslices())])
    decoder.close()
    return log


@pytest.mark.parametrize("layout", [{"tiled": True}, {}, {"blockysize": 700}], ids=["tiles", "strips", "one strip"])
def test_each_block_is_decoded_by_one_handle(tmp_path, layout):
    path = write(tmp_path / "a.tif", VALUES, compress="deflate", **layout)
    log = read_tiles(path)
    with rasterio.open(path) as file:
        for _, block in file.block_windows(1):
            assert len({handle for handle, window in log if rasterio.windows.intersect(block, window)}) == 1


def test_spooled_strips_serve_a_row_of_tiles_from_a_ring_shorter_than_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(strips, "PIXELS_AT_ONCE", 1300 * 16)
    log = read_tiles(write(tmp_path / "a.tif", VALUES, compress="deflate"), spooled_rows=640)
    # Five tiles share each row. A thread that falls a whole ring behind decodes a few rows again.
    assert 700 <= sum(window.height for _, window in log) < 2 * 700


def test_spooled_strips_shrink_as_the_file_does(tmp_path):
    path, window = write(tmp_path / "a.tif", VALUES), Window(300, 30, 600, 333)
    plain, spooled = (Decoder(lambda: rasterio.open(path)) for _ in range(2))
    spooled.spool(100)
    np.testing.assert_array_equal(*(decoder.read(Request((1,), step=3), window) for decoder in (plain, spooled)))


def test_the_room_for_strips_outlasts_the_opening_of_other_files(tmp_path):
    path = str(write(tmp_path / "strips.tif", np.ones((3, 600, 2000), np.uint8)))
    with OpenFiles() as files:
        reader = SceneReader(Scene("strips", [Band("red", path, 1)]), files)
        cache_strips([reader], reader.grid)
        rasterio.open(path).close()
        assert rasterio.env.get_gdal_config("GDAL_CACHEMAX") > CACHE_BYTES


@pytest.mark.parametrize("rows_kept", [3, 0])
def test_large_blocks_are_decoded_once_while_there_is_room_for_them(tmp_path, monkeypatch, rows_kept):
    monkeypatch.setattr(decoding, "LARGE", 512)
    monkeypatch.setattr(large_blocks, "ROWS_KEPT", rows_kept)
    monkeypatch.setattr(large_blocks, "LEAST_KEPT", 0)
    path = write(tmp_path / "a.tif", VALUES, compress="deflate", tiled=True, blockxsize=512, blockysize=512)
    log = read_tiles(path, threads=1)
    assert (len(log) == 6) == bool(rows_kept)
    read_tiles(path)


def test_a_single_pixel_is_read_without_a_look_at_the_files_edges(tmp_path, monkeypatch):
    path, asked = write(tmp_path / "a.tif", VALUES), []
    with closing(Raster(str(path))) as raster:
        decode = raster.decoder.read
        monkeypatch.setattr(raster.decoder, "read", lambda *call: asked.append(call[1]) or decode(*call))
        assert raster.read([1], raster.grid.crop(Window(300, 300, 1, 1))).valid.all()
    assert all(250 < window.col_off < 350 and window.width < 50 for window in asked)
