import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from terradelta.engine.blocks.blending import blend, gather_parts
from terradelta.engine.blocks.levels import blend_levels
from terradelta.engine.tiles.layout import rows_over, window_of
from terradelta.engine.tiles.packing import levels_of, values_of
from terradelta.engine.tiles.tiling import Tiling

sides = st.integers(1, 70)
tilings = st.builds(Tiling, sides, sides, st.integers(10, 24), st.integers(0, 5))
seeds = st.integers(0, 10**6)


def keys_over(tiling, area=None):
    return [key for row in rows_over(tiling, area or shapely.box(0, 0, tiling.width, tiling.height)) for key in row]


def assemble(tiling, tiles):
    whole, seen = np.full((tiling.height, tiling.width), np.nan), []
    for key, block in blend(tiles, tiling):
        whole[tiling.block(key)] = block
        seen.append(key)
    assert seen == sorted(set(seen))
    return whole


def noise_tile(tiling, key):
    window = window_of(tiling.tile(key))
    return key, np.random.default_rng(key).random((window.height, window.width), np.float32)


@given(tilings, seeds)
def test_tiles_cut_from_an_image_blend_back_into_it(tiling, seed):
    image = np.random.default_rng(seed).random((tiling.height, tiling.width), np.float32)
    image[image < 0.05] = np.nan
    tiles = [(key, image[tiling.tile(key)]) for key in keys_over(tiling)]
    np.testing.assert_allclose(assemble(tiling, tiles), image, atol=1e-6)


@given(tilings, seeds)
def test_an_area_needs_only_its_tiles_and_gets_the_whole_scenes_values(tiling, seed):
    centres = np.random.default_rng(seed).random((2, 2)) * (tiling.width, tiling.height)
    area = shapely.MultiPoint(centres).buffer(6.3) & shapely.box(0, 0, tiling.width, tiling.height)
    keys = keys_over(tiling, area)
    spans = {key: window_of(tiling.tile(key)).toranges() for key in keys_over(tiling)}
    assert keys == [key for key, (y, x) in spans.items() if (shapely.box(x[0], y[0], x[1], y[1]) & area).area]

    whole, part = (assemble(tiling, [noise_tile(tiling, key) for key in some]) for some in (keys_over(tiling), keys))
    inside = shapely.contains_xy(area, *np.meshgrid(np.arange(tiling.width) + 0.5, np.arange(tiling.height) + 0.5))
    np.testing.assert_array_equal(part[inside], whole[inside])


@given(tilings, seeds)
def test_stored_tiles_blend_as_their_values_do(tiling, seed):
    rng = np.random.default_rng(seed)
    keys = [key for key in keys_over(tiling) if rng.random() < 0.8]
    tiles = [(key, levels_of(noise_tile(tiling, key)[1][None]) * np.uint8(rng.random() < 0.7)) for key in keys]
    expected = dict(blend(((key, values_of(levels)) for key, levels in tiles), tiling))
    for key, parts in gather_parts((key, tiling.cut(tile)) for key, tile in tiles):
        np.testing.assert_array_equal(blend_levels(key, parts, tiling), levels_of(expected[key]))


def test_tiles_that_disagree_meet_without_a_step():
    tiling = Tiling(112, 8, 64, 16)
    row = assemble(tiling, [((0, column), np.full((8, 64), column, np.float32)) for column in (0, 1)])[0]
    assert (row[0], row[-1]) == (0, 1)
    assert 0 <= np.diff(row).min() <= np.diff(row).max() < 0.1
