"""One flood, however its radar or its mask was saved."""

import numpy as np
import pytest
from countryside import PLACE, backscatter, ground, save
from generated import names_of
from scipy import ndimage
from support import pixels_of, write

from terradelta import api
from terradelta.errors import TerraDeltaError

SHAPE, FLOOD = (100, 100), np.s_[10:60, 10:70]
BROWSER = "Sentinel-1_IW_VV+VH_VV_-_decibel_gamma0"


def power(decibels):
    return 10 ** (decibels / 10)


FORMS = {
    "clipped to black": (BROWSER, None, lambda date: np.uint16(65535 * (date[:1] / 20 + 1).clip(0, 1))),
    "unnamed power": ("flood", None, power),
    "unnamed power with its ratio": ("flood", None, lambda date: power(np.stack([*date, date[0] - date[1]]))),
    "from 0 to 1": ("flood", ["VV", "VH"], lambda date: (date / 30 + 1).clip(0, 1)),
    "a wider range from 0 to 1": ("flood", ["VV"], lambda date: (date[:1] + 50) / 51),
    "shifted to be positive": ("flood", ["VV", "VH"], lambda date: np.uint16(100 * (date + 50))),
    "VH first": ("flood", None, lambda date: date[::-1]),
    "one band of decibels": ("flood", None, lambda date: date[:1]),
    "one band of power": ("S1", None, lambda date: power(date[:1])),
    "PALSAR's counts": ("sl_HH", None, lambda date: np.uint16(10 ** ((date[:1] + 83) / 20))),
    "a city in power": ("flood", ["VV", "VH"], lambda date: power(date + 7 * (date > [[[-17]], [[-24]]]))),
    "rapeseed in power": ("flood", ["VV", "VH"], lambda date: power(date + np.reshape([0, 3.5], (2, 1, 1)))),
    "filtered forest": ("flood", ["VV"], lambda date: ndimage.uniform_filter(power(date[:1] + 4), 3)),
}


def hectares(before, after, out, find=None):
    kinds = api.detect(before, after, out, find=find, labels=False, align=False).kinds
    return kinds["flooded"] / 1e4, kinds["dried"] / 1e4


def radar(folder, name, labels, stored, flood=FLOOD):
    dates = backscatter(SHAPE, 0, []), backscatter(SHAPE, 1, [flood])
    paths = (folder / day / f"{name}.tif" for day in "ab")
    return [write(path, stored(date), transform=PLACE, names=labels) for path, date in zip(paths, dates, strict=True)]


@pytest.mark.parametrize("form", FORMS)
def test_radar_in_any_form_shows_the_flood(tmp_path, form):
    assert hectares(*radar(tmp_path, *FORMS[form]), tmp_path / "run") == pytest.approx((30, 0), abs=3)


def test_a_lone_band_shows_a_flood_that_leaves_hardly_any_land(tmp_path):
    files = radar(tmp_path, *FORMS["one band of decibels"], np.s_[:, :95])
    assert hectares(*files, tmp_path / "run") == pytest.approx((95, 0), abs=3)


def test_radar_whose_bands_are_unknown_is_not_taken_for_light(tmp_path):
    matrix = power(np.tile(backscatter(SHAPE, 0, []), (2, 1, 1)))
    assert names_of(write(tmp_path / "S1A_IW_SLC.tif", matrix, transform=PLACE)) == "band 1 band 2 band 3 band 4"


def test_amplitude_that_is_mostly_flooded_is_not_taken_for_power(tmp_path):
    files = radar(tmp_path, "flood", ["VV", "VH"], lambda date: power(date / 2), np.s_[:, :85])
    assert hectares(*files, tmp_path / "run") == pytest.approx((85, 0), abs=3)


def test_a_coast_in_amplitude_is_not_taken_for_power(tmp_path):
    decibels = backscatter(SHAPE, 0, [np.s_[:, 15:]])
    path = write(tmp_path / "coast.tif", power(decibels / 2), transform=PLACE, names=["VV", "VH"])
    np.testing.assert_allclose(pixels_of(path, ("vv", "vh")).values, decibels.clip(-40), atol=0.01)


@pytest.mark.parametrize(
    ("name", "mask", "codes"),
    [
        ("S1A_IW_20240501T053012_DVP_RTC10_G_gduned_A1B2", "ls_map", (1, 5, 17)),
        ("OPERA_L2_RTC-S1_T069-147170-IW1_20240501T053012Z_20240502T120000Z_S1A_30_v1.0", "mask", (0, 2, 1)),
    ],
)
def test_a_slope_in_radars_shadow_is_not_observed(tmp_path, name, mask, codes):
    for polarisation, values in zip(("VV", "VH"), backscatter(SHAPE, 0, []), strict=True):
        band = write(tmp_path / f"{name}_{polarisation}.tif", values[None], transform=PLACE)
    clear_layover_shadow = np.broadcast_to(np.uint8(codes).repeat((40, 30, 30)), (1, *SHAPE))
    write(tmp_path / f"{name}_{mask}.tif", clear_layover_shadow, transform=PLACE)
    for source in (tmp_path, band):
        valid = pixels_of(source, ("vv", "vh")).valid
        assert (valid[:, :68].all(), valid[:, 70:].any()) == (True, False)


@pytest.mark.parametrize(("name", "clear", "water", "cloud"), [("oa_fmask", 1, 5, 2), ("scene_Fmask4", 0, 1, 4)])
def test_fmasks_classes_hide_cloud_and_not_water(tmp_path, name, clear, water, cloud):
    codes = np.full((1, *SHAPE), clear, np.uint8)
    codes[0][FLOOD], codes[0, :20] = water, cloud
    mask = write(tmp_path / f"{name}.tif", codes, transform=PLACE)
    after = api.Image(str(save(tmp_path / "b.tif", ground(SHAPE, 1, water=FLOOD))), mask=str(mask))
    found = hectares(save(tmp_path / "a.tif", ground(SHAPE, 0)), after, tmp_path / "run", "water")
    assert found == pytest.approx((22.2, 0), abs=1)


@pytest.mark.parametrize(("order", "place"), [([0, 1, 2, 3, 4, 5, 6, 7], 5), ([0, 1, 2, 3, 4, 6, 6, 5], 7)])
def test_fmask_at_the_end_of_a_landsat_stack_is_no_infrared(tmp_path, order, place):
    heat, classes = np.full(SHAPE, 2900), np.zeros(SHAPE)
    classes[FLOOD] = 1
    values = np.stack([*ground(SHAPE, 0, water=FLOOD) * 1e4, heat, classes]).astype(np.int16)
    stack = write(tmp_path / "LE70350321999205EDC00_stack.tif", values[order], transform=PLACE)
    assert names_of(stack).split().index("swir22") == place


def test_fmask_at_the_end_of_a_landsat_stack_hides_cloud(tmp_path):
    heat, classes = np.full(SHAPE, 2900), np.zeros(SHAPE)
    classes[:20] = 4
    values = np.stack([*ground(SHAPE, 0) * 1e4, heat, classes]).astype(np.int16)
    valid = pixels_of(write(tmp_path / "LE70350321999205EDC00_stack.tif", values, transform=PLACE), ("red",)).valid
    assert (valid[:20].any(), valid[25:].all()) == (False, True)


def test_a_flooded_forest_is_flooded_though_vegetation_is_asked_for_too(tmp_path):
    files = save(tmp_path / "a.tif", ground(SHAPE, 0)), save(tmp_path / "b.tif", ground(SHAPE, 1, water=FLOOD))
    assert hectares(*files, tmp_path / "run", "water,vegetation") == pytest.approx((30, 0), abs=1)


def test_a_coloured_picture_of_scene_classes_is_no_mask(tmp_path):
    path = str(save(tmp_path / "a.tif", ground(SHAPE, 0)))
    picture = write(tmp_path / "Scene_classification_map.tiff", np.full((3, *SHAPE), 9, np.uint8), transform=PLACE)
    with pytest.raises(TerraDeltaError, match="not their codes"):
        hectares(path, api.Image(path, mask=str(picture)), tmp_path / "run", "water")


def test_a_lone_band_that_is_no_radar_is_not_searched_for_floods(tmp_path):
    files = radar(tmp_path, "OUTPUT", None, lambda date: (date[:1] / 20 + 1).clip(-1, 1))
    assert api.detect(*files, tmp_path / "unasked").questions == ["any"]
    for told in ({"name": "NDVI of June"}, {"bands": "ndvi"}):
        dates = (api.Image(str(file), **told) for file in files)
        assert api.detect(*dates, tmp_path / "told", overwrite=True).questions == ["vegetation"]


@pytest.mark.parametrize(("water", "cloud", "nodata"), [(1, 4, 255), (5, 2, None)])
def test_fmasks_classes_are_told_apart_over_open_water(tmp_path, water, cloud, nodata):
    codes = np.full((1, *SHAPE), water, np.uint8)
    codes[0, :20] = cloud
    mask = write(tmp_path / "fmask.tif", codes, transform=PLACE, nodata=nodata)
    valid = pixels_of(api.Image(str(save(tmp_path / "a.tif", ground(SHAPE, 0))), mask=str(mask))).valid
    assert (valid[:20].any(), valid[25:].all()) == (False, True)


def test_an_index_that_may_be_in_thousandths_is_refused_unless_another_date_tells(tmp_path):
    texture = np.random.default_rng(0).uniform(0.8, 1, (1, *SHAPE))
    low, other, third, high = (
        write(tmp_path / f"ndvi_202{year}.tif", (top * texture).astype(np.int16), transform=PLACE)
        for year, top in enumerate((800, 900, 850, 8000))
    )
    with pytest.raises(TerraDeltaError, match="1,000 or 10,000"):
        api.detect(low, other, tmp_path / "pair")
    with pytest.raises(TerraDeltaError, match="1,000 or 10,000"):
        api.monitor([low, other, third], tmp_path / "series")
    assert api.monitor([low, other, high], tmp_path / "series").questions == ["vegetation"]
