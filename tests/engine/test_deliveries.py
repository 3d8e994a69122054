"""Orders and exports that come as several files, or without blue."""

import shutil

import numpy as np
import pytest
from affine import Affine
from generated import GROUND, SIX, at, stored
from support import pixels_of, read, run, scenes_of, write

from terradelta.engine.scenes.products import sharper_copy

FOUR = ["blue", "green", "red", "nir"]


def agreement(one, other):
    return 2 * ((one == 1) & (other == 1)).sum() / ((one == 1).sum() + (other == 1).sum())


def test_a_bundle_gives_its_sharp_copy_for_buildings_and_its_bands_for_vegetation(tmp_path, street):
    for date in ("before", "after"):
        red, green, blue = read(getattr(street, date)).astype(np.uint16) * 4
        write(tmp_path / date / "P001_PAN" / "p.tif", green[None], transform=at(0.5))
        coarse = np.stack([blue, green, red, 2 * green])[:, ::5, ::5]
        write(tmp_path / date / "P001_MUL" / "m.tif", coarse, transform=at(2.5), names=FOUR)
    dates = tmp_path / "before", tmp_path / "after"
    sharp = run(*dates, tmp_path / "buildings")
    assert agreement(sharp.mask, read(street.truth_file)[0] > 0) > 0.7
    assert "Its sharper copy p.tif is read." in sharp.record["after"]["notes"]
    assert run(*dates, tmp_path / "plants", find=["vegetation"]).mask.shape == (76, 76)


@pytest.mark.parametrize(("name", "side"), [("dem.tif", 120), ("detail_pan.tif", 30)])
def test_other_ground_or_another_kind_of_raster_is_no_sharper_copy(tmp_path, name, side):
    write(tmp_path / "ortho.tif", stored(FOUR), transform=at(2))
    write(tmp_path / name, np.ones((1, side, side), np.uint16), transform=at(1))
    assert sharper_copy(str(tmp_path)) is None


def test_a_sharper_copy_keeps_the_deliverys_cloud_mask(tmp_path, street):
    cloud = np.indices((190, 190))[1] >= 95
    codes = np.array([~cloud, *[0 * cloud] * 4, cloud, 90 + 0 * cloud, 2 * cloud], np.uint8)
    for date in ("before", "after"):
        picture, stem = read(getattr(street, date)), f"{date}/20200701_180000_ssc1_u0001"
        write(tmp_path / f"{stem}_visual.tif", picture, transform=at(0.5))
        write(tmp_path / f"{stem}_analytic.tif", picture[[2, 1, 0, 1], ::2, ::2] * np.uint16(9), transform=at(1))
        write(tmp_path / f"{stem}_analytic_udm2.tif", codes, transform=at(1))
    found = run(tmp_path / "before", tmp_path / "after", tmp_path / "run")
    assert found.record["after"]["bands"][0]["file"].endswith("visual.tif")
    assert (found.mask[:, 200:] == 255).all()


def test_colour_infrared_shows_the_same_buildings(tmp_path, street):
    red, green, _ = read(street.before)
    earlier = write(tmp_path / "cir.tif", np.stack([255 - red, red, green]), names=["nir", "red", "green"])
    assert agreement(run(earlier, street.after, tmp_path / "run").mask, read(street.truth_file)[0] > 0) > 0.7


@pytest.mark.parametrize("zipped", [False, True])
def test_an_export_in_parts_is_read_as_one_image(tmp_path, zipped):
    (folder := tmp_path / "export").mkdir()
    for row, column in ((0, 0), (0, 40), (40, 0), (40, 40)):
        values, place = stored(SIX)[:, row : row + 40, column : column + 40], at(30) @ Affine.translation(column, row)
        write(folder / f"fire_2021-08-01-{row:010}-{column:010}.tif", values, transform=place, names=SIX)
    source = shutil.make_archive(folder, "zip", folder) if zipped else folder
    assert scenes_of(source)[0].time == "2021-08-01"
    np.testing.assert_allclose(pixels_of(source, SIX).values, [GROUND[name] for name in SIX], atol=2e-4)


@pytest.mark.parametrize("suffix", ["", "_file_format"])
@pytest.mark.parametrize("air", [0, 4000])
def test_a_composite_of_planets_has_its_mask_and_is_reflectance_unless_it_is_radiance(tmp_path, suffix, air):
    path = write(tmp_path / f"composite{suffix}.tif", stored(FOUR) + np.uint16(air), transform=at(3))
    cloud = np.indices((60, 60))[1] >= 30
    codes = [~cloud, *[0 * cloud] * 4, cloud, 90 + 0 * cloud, 2 * cloud]
    write(tmp_path / f"composite_udm2{suffix}.tif", np.array(codes, np.uint8), transform=at(3))
    assert scenes_of(path)[0].reflectance == (not air)
    assert pixels_of(path).valid[0, [5, 45]].tolist() == [True, False]


def test_landsats_scaled_fill_is_a_gap_however_much_there_is(tmp_path):
    values = (stored(SIX) / 1e4).astype(np.float32)
    values[:, :, 40:] = -0.2
    path = write(tmp_path / "scene.tif", values, transform=at(30), names=[f"SR_B{number}" for number in range(2, 8)])
    assert scenes_of(path)[0].reflectance
    assert pixels_of(path).valid[0, [5, 45]].tolist() == [True, False]
