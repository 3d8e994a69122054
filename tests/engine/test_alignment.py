"""Large shifts, and mosaics whose sheets differ."""

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from rasterio.windows import Window
from scipy import ndimage
from support import job, scenes_of, write

from terradelta.engine.demo.synthetic import CRS, TRANSFORM
from terradelta.engine.detectors.registry import make_detector, planned_detector
from terradelta.engine.geo.grid import Grid
from terradelta.engine.geo.shapes import apply_affine, parse_crs
from terradelta.engine.job import Area
from terradelta.engine.planning.comparable import Corrector
from terradelta.engine.planning.planner import make_plan, open_readers
from terradelta.engine.scenes.reader import OpenFiles
from terradelta.models.catalog import find_model


def landscape(height, width, seed=0):
    """Fields of many sizes, with sharp edges."""
    rng = np.random.default_rng(seed)
    grey = sum(
        np.kron(rng.random((height // side + 1, width // side + 1), np.float32), np.ones((side, side), "f4"))[
            :height, :width
        ]
        for side in (7, 17, 41)
    )
    return (ndimage.uniform_filter(grey, 2) * np.reshape([60, 65, 55], (3, 1, 1)) + 1).astype(np.uint8)


def moved(values, columns, rows):
    return np.roll(values, (rows, columns), (1, 2))


def planned(folder, before, after, **settings):
    """The plan, and the pixels that the detector would get."""
    paths = write(folder / "before.tif", before), write(folder / "after.tif", after)
    with OpenFiles() as files:
        plan = make_plan(job(*paths, folder / "run", **settings), files)
        grid = Grid.planned(plan.grid)
        readers = open_readers(list(plan.scenes.values()), planned_detector(plan).card, grid, files)
        return plan, [reader.read(grid) for reader in readers]


@pytest.mark.parametrize("shift", [(24, 0), (-60, 35), (100, -100)])
def test_a_large_shift_is_found_though_light_and_dark_have_swapped(tmp_path, shift):
    after = landscape(500, 500)
    plan, _ = planned(tmp_path, moved(200 - after, *shift), after, model="irmad")
    assert plan.scenes["before"].shift == list(shift)


@pytest.mark.parametrize(("degrees", "scale"), [(3, 1), (0, 1.05), (-7, 0.92)])
def test_a_scan_that_is_rotated_or_enlarged_is_put_right(tmp_path, degrees, scale):
    after = landscape(600, 700)
    askew = cv2.getRotationMatrix2D((300, 330), degrees, scale)
    before = np.array([cv2.warpAffine(band, askew, (700, 600)) for band in after])
    plan, (read, _) = planned(tmp_path, before, after, model="irmad")
    assert "rotated by" in plan.notes[0]
    assert read.valid.mean() > 0.8
    assert np.abs(read.values - after.astype(float))[:, read.valid].mean() < 3


def test_a_shift_is_found_through_radar_speckle(tmp_path):
    rng, power = np.random.default_rng(0), landscape(400, 400)[:1].astype(np.float32) ** 3 / 1e7
    before, after = ((own * rng.gamma(4, 1 / 4, own.shape)).astype("f4") for own in (moved(power, 31, -8), power))
    assert planned(tmp_path, before, after, model="irmad")[0].scenes["before"].shift == pytest.approx([31, -8], abs=0.5)


@pytest.mark.parametrize("survives", [0, 0.15])
def test_no_shift_is_invented_where_nearly_all_changed(tmp_path, survives):
    before, after, kept = landscape(800, 800, 1), landscape(800, 800, 2), int(800 * survives)
    after[:, :kept] = before[:, :kept]
    scene = planned(tmp_path, before, after, model="irmad")[0].scenes["before"]
    assert (scene.shift, scene.shift_field) == ([0, 0], None)


@pytest.mark.parametrize("rest", ["the same", "sea"])
def test_one_thing_that_moved_moves_nothing_else(tmp_path, rest):
    before, thing = landscape(1000, 1000), landscape(200, 200, 5)
    after = before.copy()
    if rest == "sea":
        before, after = np.random.default_rng(0).integers(40, 46, (2, 3, 1000, 1000), np.uint8)
        thing = thing[:, :40, :160]
    _, height, width = thing.shape
    before[:, 150 : 150 + height, 127 : 127 + width] = after[:, 150 : 150 + height, 100 : 100 + width] = thing
    scene = planned(tmp_path, before, after, model="irmad")[0].scenes["before"]
    assert (scene.shift, scene.shift_field) == ([0, 0], None)


def sheets(ground):
    """Three sheets side by side, each with a shift and an exposure of its own."""
    own = [ground, moved(ground, 14, -9) // 3, moved(ground, -30, 20)]
    return np.choose(np.searchsorted([700, 1500], np.arange(ground.shape[2])), own)


def test_each_sheet_of_a_mosaic_is_moved_and_matched_up_to_its_seams(tmp_path):
    ground = landscape(600, 2200)
    plan, (before, after) = planned(tmp_path, sheets(ground), ground)
    errors = np.abs(before.values.astype(int) - after.values)[:, 30:-30].mean(axis=(0, 1))
    away_from_seams = np.abs(np.arange(2200)[:, None] - [0, 700, 1500, 2200]).min(axis=1) > 60
    assert errors[away_from_seams].max() < 4
    assert ((~before.valid[50:-50, 1450:1550]).sum(axis=1) >= 40).all()  # neither sheet shows 44 columns here
    assert before.valid[30:-30, away_from_seams].all()
    assert "place by place" in plan.notes[0]


def test_a_shift_that_grows_across_the_scene_is_followed(tmp_path):
    ground = landscape(600, 2200)
    stretched = ground[:, :, (np.arange(2200) * 0.996).round().astype(int)]
    _, (before, after) = planned(tmp_path, stretched, ground, model="irmad")
    assert np.abs(before.values.astype(int) - after.values)[..., 250:-250].mean() < 2


def test_an_area_of_a_mosaic_agrees_with_the_whole(tmp_path):
    ground = landscape(256, 5200)
    area = Area(apply_affine(shapely.box(600, 50, 800, 200), TRANSFORM).wkt)
    whole, (all_of_it, _) = planned(tmp_path, sheets(ground), ground, model="irmad")
    part, (some, _) = planned(tmp_path, sheets(ground), ground, model="irmad", area=area)
    assert part.fitted == whole.fitted
    np.testing.assert_array_equal(some.values[..., :1344], all_of_it.values[..., :1344])


def test_each_date_of_a_series_lands_on_the_last_even_if_it_shares_no_ground_with_it(tmp_path):
    old, new = landscape(400, 400, 1), landscape(400, 400, 2)
    between = np.where(np.arange(400) < 200, old, new)
    dates = [moved(old, 20, 5), moved(between, -7, 12) // 3, new]
    scenes = scenes_of(*(write(tmp_path / f"{index}.tif", values) for index, values in enumerate(dates)))
    grid, detector = Grid(parse_crs(CRS), TRANSFORM, 400, 400), make_detector(find_model("ldgnet-buildings"))
    with OpenFiles() as files:
        scenes, _ = Corrector(detector, grid, grid.footprint, files).correct(scenes, grid.footprint)
    assert [scene.shift for scene in scenes] == [[20, 5], [-7, 12], [0, 0]]
    assert scenes[1].tone.gain[0] == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("nodata", [0, None])
def test_one_small_sheet_in_a_vast_file_is_found_without_an_area(tmp_path, nodata):
    ground, side = landscape(256, 256), 7000
    for name, values in (("before", moved(ground, 9, 4)), ("after", ground)):
        options = {"nodata": nodata, "tiled": True, "sparse_ok": True}
        with rasterio.open(
            tmp_path / f"{name}.tif", "w", "GTiff", side, side, 3, CRS, TRANSFORM, "uint8", **options
        ) as file:
            file.write(values, window=Window(3400, 2270, 256, 256))
    with OpenFiles() as files:
        plan = make_plan(job(tmp_path / "before.tif", tmp_path / "after.tif", tmp_path / "run", model="irmad"), files)
    assert plan.scenes["before"].shift == [9, 4]


@pytest.mark.parametrize(("differ", "step"), [(False, 1500), (True, 1000)])
def test_nodes_lie_closer_on_a_large_mosaic_whose_sheets_differ(tmp_path, differ, step):
    ground = landscape(256, 6000)
    columns = np.arange(6000)
    odd = (columns // 1000 % 2 == 1) if differ else (columns >= 4500)
    plan, _ = planned(tmp_path, np.where(odd, moved(ground, 12, 0), ground), ground, model="irmad")
    assert plan.scenes["before"].shift_field.transform[0] == step * TRANSFORM.a


def test_a_seam_runs_straight_across_ground_that_changed(tmp_path):
    ground = landscape(512, 1024)
    after = ground.copy()
    after[:, 200:, 330:700] = landscape(312, 370, 3)
    _, (before, _) = planned(
        tmp_path, np.where(np.arange(1024) < 500, ground, moved(ground, 25, 0)), after, model="irmad"
    )
    assert before.valid[:, np.r_[:450, 550:990]].all()


@pytest.mark.parametrize("seam", [790, 860])
def test_a_sheet_that_is_too_narrow_to_hold_a_node_is_moved_too(tmp_path, seam):
    ground = landscape(512, 1024)
    mosaic = np.where(np.arange(1024) < seam, ground, moved(ground, -20, 0))
    _, (before, after) = planned(tmp_path, mosaic, ground, model="irmad")
    errors = np.abs(before.values.astype(int) - after.values).mean(axis=(0, 1))
    assert errors[np.abs(np.arange(1024) - seam) > 60].max() < 4


def test_rows_of_like_houses_do_not_pass_for_a_shift_beyond_reach(tmp_path):
    ground = np.tile(landscape(90, 90, 1), (8, 8)) // 2 + landscape(720, 720) // 2
    plan, _ = planned(tmp_path, moved(ground, 150, 0), ground, model="irmad")
    assert plan.scenes["before"].shift == [150, 0]


@pytest.mark.parametrize("is_faint", [False, True])
def test_a_far_match_that_much_ground_is_against_counts_only_if_it_is_plain(tmp_path, monkeypatch, is_faint):
    if is_faint:
        monkeypatch.setattr("terradelta.engine.planning.displacement.ECHO", np.inf)
    ground = landscape(512, 1024)
    earlier = np.where(np.arange(1024) < 744, ground, moved(ground, 0, 30))
    plan, _ = planned(tmp_path, earlier, ground, model="irmad")
    assert (plan.scenes["before"].shift_field is None) == is_faint
