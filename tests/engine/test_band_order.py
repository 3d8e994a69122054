"""Bands without names: what the pixels settle, and what is asked."""

import numpy as np
import pytest
from generated import GROUND, SIX, at, check_reflectance, field, names_of, stack, stored
from support import pixels_of, read, run, scenes_of, write

from terradelta.engine.cli import main
from terradelta.engine.job import Image
from terradelta.engine.scenes.orders import FAINT
from terradelta.engine.scenes.spectra import Spectra
from terradelta.errors import TerraDeltaError

SHUFFLED = "swir22 nir red green blue swir16"


@pytest.mark.parametrize(
    ("order", "metres"),
    [
        ("blue green red", 1),
        ("red green blue nir", 1),
        ("blue green red nir", 1),
        ("nir red green blue", 1),
        ("swir16 nir red green", 30),
        ("green red nir swir16", 10),
        ("blue green red rededge1 nir", 5),
        ("blue green red nir swir16", 10),
        ("blue green red rededge1 nir", 10),
        ("green red nir swir16 swir22", 10),
        ("swir16 swir22 blue green red nir", 10),
        ("coastal swir16 swir22 blue green red rededge1 rededge2 rededge3 nir nir08 nir09", 10),
        ("coastal blue green red nir swir16 swir22", 30),
        ("blue green red nir swir16 lwir swir22", 30),
        ("coastal blue green yellow red rededge1 nir nir09", 0.5),
        ("coastal blue green_i green yellow red rededge1 nir", 3),
        ("coastal blue green red rededge1 rededge2 rededge3 nir nir09 swir16 swir22 nir08", 10),
    ],
)
def test_the_pixels_show_the_order(tmp_path, order, metres):
    assert names_of(stack(tmp_path / "a.tif", order, metres)) == order


@pytest.mark.parametrize("order", ["blue green red edge nir", "red green blue nir edge"])
def test_a_drones_red_edge_is_not_taken_for_near_infrared(tmp_path, order):
    ground = GROUND | {"edge": (GROUND["rededge1"] + 2 * GROUND["rededge2"]) / 3}
    assert names_of(stack(tmp_path / "a.tif", order, 0.08, source=ground)) == order.replace("edge", "rededge1")


@pytest.mark.parametrize("haze", [0, 15, 30, 45])
def test_haze_does_not_swap_blue_and_red(haze):
    grey = np.random.default_rng(0).normal(100, 40, 2000)
    assert Spectra(np.array([grey + haze, 1.1 * grey - 10])).blueness(["blue", "red"]) > -FAINT


def test_the_pixels_overrule_colour_tags_and_a_makers_name(tmp_path):
    tagged = stack(tmp_path / "a.tif", "blue green red nir", 1, colours="red green blue undefined")
    reordered = stack(tmp_path / "20170831_172754_101c_3B_AnalyticMS.tif", "red green blue nir", 3)
    assert [names_of(tagged), names_of(reordered)] == ["blue green red nir", "red green blue nir"]


def test_bands_in_doubt_are_refused_by_naming_the_option(tmp_path, capsys):
    path = str(stack(tmp_path / "a.tif", SHUFFLED, 30))
    command = ["detect", path, path, "--out", str(tmp_path / "run")]
    assert main(command) == 1
    assert "--before-bands" in capsys.readouterr().err

    names = SHUFFLED.replace(" ", ",")
    assert main([*command, "--before-bands", names, "--after-bands", names, "--after-keep-clouds"]) == 0
    before, after = (line for line in capsys.readouterr().out.splitlines() if line.startswith("a.tif: Bands are as"))
    assert ("Clouds" in before, "Clouds" in after) == (True, False)


def test_five_bands_over_dry_ground_are_in_doubt(samples, tmp_path):
    folder = min((samples / "sentinel2_fire").iterdir())
    bands = [read(next(folder.glob(f"*_{code}_*")))[0] // 7 for code in ("B02", "B03", "B04", "B08", "B11")]
    (scene,) = scenes_of(write(tmp_path / "a.tif", np.array(bands), transform=at(10)))
    assert "blue,green,red,nir,swir16" in scene.answers


def test_one_dates_bands_settle_the_others_for_land_cover_too(tmp_path):
    noise = np.random.default_rng(0).integers(200, 3000, (6, 60, 60), np.uint16)
    path = str(write(tmp_path / "a.tif", noise, transform=at(10)))
    record = run(Image(path, bands=list(SIX)), path, tmp_path / "run", find=["burn"]).record
    assert record["after"]["borrowed_order"] == ",".join(SIX)


def test_any_change_needs_no_names(tmp_path):
    path = stack(tmp_path / "a.tif", SHUFFLED, 30)
    assert len(run(path, path, tmp_path / "run", find=["any"]).record["after"]["bands"]) == 6


@pytest.mark.parametrize("bands", ["Sentinel 2,B12,B8,B4,B3,B2,B11", ["B12", "B8", "B4", "B3", "B2", "B11"], SHUFFLED])
def test_bands_can_be_named_in_words_or_numbers(tmp_path, bands):
    check_reflectance(Image(str(stack(tmp_path / "a.tif", SHUFFLED, 10)), bands=bands), "sentinel-2")


def test_a_sensor_can_be_named_and_one_band_can_be_called_radar(tmp_path):
    check_reflectance(Image(str(stack(tmp_path / "a.tif", " ".join(SIX), 10)), bands="Landsat 7"), "landsat-5")
    decibels = -12 + 3 * field(0, 60)[None]
    path = write(tmp_path / "one.tif", 10 ** (decibels / 10), transform=at(10))
    np.testing.assert_allclose(pixels_of(Image(str(path), bands="vv"), ["vv"]).values, decibels, atol=1e-4)


@pytest.mark.parametrize(("bands", "problem"), [("red,green", "2 are named"), ("goes", "neither a band nor a sensor")])
def test_names_that_cannot_be_right_are_refused(tmp_path, bands, problem):
    with pytest.raises(TerraDeltaError, match=problem):
        scenes_of(Image(str(stack(tmp_path / "a.tif", SHUFFLED, 10)), bands=bands))


def test_a_fine_picture_is_as_it_shows_whatever_its_bands_numbers(street, tmp_path):
    picked = street.save(tmp_path / "a.tif", read(street.after), names=["Band_5", "Band_3", "Band_2"])
    assert names_of(picked) == "red green blue"


@pytest.mark.parametrize("rendered", [[4, 3, 2], [4, 1, 2], [2, 3, 4]])
def test_false_colour_on_the_screen_does_not_rename_the_bands(samples, tmp_path, rendered):
    values = read(min((samples / "naip_dakota").iterdir()))
    path = write(tmp_path / "four.tif", values, transform=at(1))
    assert names_of(Image(str(path), rendered=rendered)) == "red green blue nir"


def test_a_stack_is_known_by_its_pixels_however_it_is_shown(samples, tmp_path):
    path = write(tmp_path / "twelve.tif", read(samples / "sentinel2_levels" / "637U_l2a.tif"), transform=at(10))
    assert names_of(Image(str(path), rendered=[3, 2, 1])) == names_of(path)


def test_sentinel2s_colours_at_30_m_are_not_taken_for_landsats_false_colour(tmp_path):
    misleading = GROUND | {"red": GROUND["rededge2"]}
    path = stack(tmp_path / "a.tif", "blue green red", 30, "B02 B03 B04", source=misleading)
    assert names_of(path) == "blue green red"


@pytest.mark.parametrize("mission", "5789")
def test_coastsats_five_bands_end_in_short_wave_infrared(tmp_path, mission):
    order = "blue green red nir swir16"
    assert names_of(stack(tmp_path / f"2019-06-15-23-43-32_L{mission}_BEACH_ms.tif", order, 15)) == order


@pytest.mark.parametrize("order", ["coastal blue green red nir swir16 swir22", "blue green red nir swir16 swir22 lwir"])
def test_landsat_8s_bands_before_fmask_start_at_coastal_or_blue(tmp_path, order):
    bands = stored(order.split())
    values = np.concatenate([bands, 0 * bands[:1]]).astype(np.int16)
    assert names_of(write(tmp_path / "LC80350322015205LGN00_stack.tif", values, transform=at(30))) == order
