"""Products' masks, and the clouds that are found without one."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from generated import SIX, at, band_files, field, ground, stack
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.windows import Window
from scipy import ndimage
from support import image, pixels_of, read, run, scenes_of, write

from terradelta.engine.job import Area, Image
from terradelta.engine.scenes.discovery import discover_scenes
from terradelta.engine.scenes.reader import OpenFiles, SceneReader
from terradelta.errors import TerraDeltaError

STRIPES = np.tile(np.arange(60) // 15, (60, 1))
"""Clear, cloud, shadow and snow."""
CODES = {
    "QA_PIXEL": [[21824, 22280, 23888, 30048]],
    "pixel_qa": [[322, 480, 328, 336]],
    "BQA": [[2720, 2800, 2976, 3744]],
    "cfmask": [[0, 4, 2, 3]],
    "Fmask": [[64, 66, 72, 80]],
    "SCL": [[4, 9, 3, 11]],
    "QA60": [[0, 1024, 2048, 1024]],
    "MSK_CLASSI_B00": [[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]],
    "udm2": [[1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0], [0] * 4, [0] * 4, [0, 1, 0, 0], [90] * 4, [0, 2, 0, 0]],
    "udm": [[0, 2, 2, 1]],
}


def mask_file(path, kind):
    codes = np.array(CODES[kind])
    return write(path, codes[:, STRIPES].astype(np.uint8 if codes.max() < 256 else np.uint16), transform=at(10))


def observed(before, after, window=None):
    with OpenFiles() as files:
        reader = SceneReader(discover_scenes([image(before), image(after)], files)[1], files)
        return reader.read(reader.grid.crop(window) if window else reader.grid).valid


@pytest.mark.parametrize("kind", CODES)
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_products_mask_hides_cloud_shadow_and_snow(tmp_path, kind, by_hand):
    path = stack(tmp_path / "scene.tif", " ".join(SIX), 10, SIX)
    mask = mask_file(tmp_path / f"{'other' if by_hand else 'scene'}_{kind}.tif", kind)
    seen = observed(path, Image(str(path), mask=str(mask) if by_hand else None))
    assert seen[:, :12].all()
    assert not seen[:, 15:].any()


@pytest.mark.parametrize("kind", ["QA_PIXEL", "Fmask", "SCL", "udm2", "MSK_CLASSI_B00"])
def test_a_renamed_mask_is_known_by_its_codes(tmp_path, kind):
    path = stack(tmp_path / "scene.tif", " ".join(SIX), 10, SIX)
    seen = observed(path, Image(str(path), mask=str(mask_file(tmp_path / "clipped.tif", kind))))
    assert seen[:, :12].all()
    assert not seen[:, 15:].any()


@pytest.mark.parametrize(("name", "factor", "dtype"), [("MSK_CLDPRB_20m", 100, np.uint8), ("model", 1, np.float32)])
def test_a_probability_of_cloud_hides_only_likely_cloud(tmp_path, name, factor, dtype):
    chance = np.linspace(0.01, 0.99, 60) * np.ones((1, 60, 1))
    mask = write(tmp_path / f"{name}.tif", (factor * chance).astype(dtype), transform=at(10))
    valid = pixels_of(Image(str(stack(tmp_path / "a.tif", " ".join(SIX), 10)), mask=str(mask))).valid
    assert (valid[:60, :20].all(), valid[:60, 25:60].any()) == (True, False)


def test_a_mask_whose_cloud_is_its_nodata_hides_that_and_nothing_beyond_its_edge(tmp_path):
    marks = np.zeros((1, 30, 30), np.uint8)
    marks[:, :10] = 255
    mask = write(tmp_path / "mask.tif", marks, transform=at(10), nodata=255)
    valid = pixels_of(Image(str(stack(tmp_path / "a.tif", " ".join(SIX), 10)), mask=str(mask))).valid
    assert (np.count_nonzero(~valid), valid[:10, :30].any()) == (300, False)


def test_a_mask_that_could_be_either_dates_is_not_used(tmp_path):
    mask_file(tmp_path / "site_SCL.tif", "SCL")
    assert not scenes_of(stack(tmp_path / "site_before.tif", " ".join(SIX), 10, SIX))[0].masks


def test_level_1c_has_a_mask_which_can_be_turned_off(tmp_path):
    granule = tmp_path / "S2A_MSIL1C.SAFE/GRANULE/L1C_T14SNE"
    bands = {"B02": "blue", "B03": "green", "B04": "red"}
    band_files(granule / "IMG_DATA", "T14SNE_20230101T000000_{}.jp2", bands, 10)
    mask_file(granule / "QI_DATA/MSK_CLASSI_B00.jp2", "MSK_CLASSI_B00")
    product = granule.parents[1]
    assert not observed(product, product)[:, 15:].any()
    assert observed(product, Image(str(product), clouds=False)).all()


def test_a_mask_that_misses_the_imagery_is_refused(tmp_path):
    path = Image(str(stack(tmp_path / "scene.tif", " ".join(SIX), 10, SIX)))
    elsewhere = write(tmp_path / "far.tif", np.ones((1, 9, 9), np.uint8), "EPSG:32633", at(10))
    for masked in (replace(path, mask=str(elsewhere)), replace(path, hidden=Area(shapely.box(0, 0, 9, 9).wkt))):
        with pytest.raises(TerraDeltaError, match="lies outside"):
            scenes_of(masked)


SIDE = 640
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE]
CLOUD = np.clip((34 - np.hypot(ROWS - 520, COLUMNS - 500) + 5 * field(4, SIDE, 6)) / 14, 0, 1)
SHADOW = ndimage.shift(CLOUD, (-70, -45), order=0)
LAID = {
    "snow": (np.s_[30:130, 30:150], (0.8, 0.8, 0.78, 0.7, 0.08, 0.06)),
    "roof": (np.s_[560:580, 380:410], (0.55, 0.56, 0.57, 0.58, 0.5, 0.4)),
    "small roof": (np.s_[440:446, 580:587], (0.55, 0.56, 0.57, 0.58, 0.5, 0.4)),
    "sand": (np.s_[200:320, 30:150], (0.26, 0.35, 0.44, 0.5, 0.6, 0.55)),
    "flood": (np.s_[300:400, 420:600], (0.05, 0.06, 0.04, 0.02, 0.01, 0.01)),
}


@pytest.fixture(scope="module")
def weather(tmp_path_factory):
    """A clear date and one with a cloud, its shadow and all that is LAID; and what is observed of the second."""
    folder, clear = tmp_path_factory.mktemp("weather"), ground(SIDE)
    later = {name: clear[name] * (1 - 0.6 * SHADOW) * (1 - CLOUD) + 0.55 * CLOUD for name in SIX}
    for place, spectrum in LAID.values():
        for name, level in zip(SIX, spectrum, strict=True):
            later[name][place] = level
    sources = {"clear.tif": clear, "later.tif": later}
    dates = [stack(folder / name, " ".join(SIX), 10, SIX, source=source) for name, source in sources.items()]
    return dates, observed(*dates)


def test_cloud_shadow_and_fresh_snow_are_found_and_their_lookalikes_are_not(weather):
    dates, seen = weather
    assert not seen[CLOUD > 0.15].any()
    assert seen[SHADOW > 0.7].mean() < 0.05
    assert {kind: seen[place].mean().round(1) for kind, (place, _) in LAID.items()} == dict.fromkeys(LAID, 1) | {
        "snow": 0
    }
    assert seen.mean() > 0.92
    assert observed(dates[1], dates[0]).all()
    assert not scenes_of(dates[1])[0].screens  # land cover is of one date, and names cloud itself


STORED = {
    "a picture": lambda values: (values[2::-1] * 0.085).clip(1, 255).astype(np.uint8),
    "three bands of 16 bits": lambda values: values[2::-1],
    "counts of an unknown sensor": lambda values: values[:4] // 3,
    "renamed reflectance": lambda values: values[:4],
}


@pytest.mark.parametrize("form", STORED)
def test_cloud_is_found_in_values_that_are_not_known_as_reflectance(weather, tmp_path, form):
    dates = [write(tmp_path / date.name, STORED[form](read(date)), transform=at(6.5)) for date in weather[0]]
    seen = observed(*dates)
    assert not seen[CLOUD > 0.4].any()
    assert {kind: seen[LAID[kind][0]].mean() for kind in ("roof", "sand", "flood")} == dict.fromkeys(
        ("roof", "sand", "flood"), 1
    )


def test_a_dried_lake_in_a_picture_is_no_cloud(tmp_path):
    steppe = np.reshape([170, 145, 105], (3, 1, 1)) * (1 + 0.05 * field(2, SIDE, 3))
    pictures = (steppe + (np.reshape(colour, (3, 1, 1)) - steppe) * CLOUD for colour in ([40, 80, 50], [190, 185, 180]))
    dates = [write(tmp_path / f"{n}.tif", own.astype(np.uint8), transform=at(30)) for n, own in enumerate(pictures)]
    assert observed(*dates).all()


@pytest.mark.parametrize(
    ("added", "edge", "is_hidden"),
    [
        pytest.param((0.07, 0.07, 0.07, 0.06, 0.07, 0.06), 80, True, id="thin cloud"),
        pytest.param((0.07, 0.05, 0.04, 0.02, 0.01, 0.0), 80, False, id="smoke"),
        pytest.param((0.07, 0.05, 0.04, -0.1, 0.05, 0.1), 80, False, id="a burn under smoke"),
        pytest.param((0.06, 0.09, 0.12, 0.05, 0.1, 0.1), 80, False, id="drying soil"),
        pytest.param((0.07, 0.07, 0.07, 0.06, 0.07, 0.06), 1, False, id="a gravel yard"),
    ],
)
def test_thin_cloud_is_found_though_the_ground_shows(tmp_path, added, edge, is_hidden):
    clear, share = ground(320), np.clip((60 - np.hypot(*np.indices((320, 320)) - 160)) / edge + 0.8, 0, 1)
    later = {name: (clear[name] + more * share).clip(0.01) for name, more in zip(SIX, added, strict=True)}
    sources = {"clear.tif": clear, "later.tif": later}
    seen = observed(*(stack(tmp_path / name, " ".join(SIX), 10, SIX, source=own) for name, own in sources.items()))
    assert (~seen[share > 0.8]).mean() == is_hidden
    assert seen[share == 0].all()


def test_even_haze_is_no_thin_cloud_beside_a_date_with_thick_cloud(tmp_path):
    hazy = {name: band + 0.04 + 0.005 * field(7, SIDE, 40) for name, band in ground(SIDE).items()}
    overcast = {name: np.where(ROWS % 200 < 30, 0.6, band) for name, band in ground(SIDE).items()}
    dates = [stack(tmp_path / f"{n}.tif", " ".join(SIX), 10, SIX, source=own) for n, own in enumerate((overcast, hazy))]
    assert observed(*dates).all()


@pytest.mark.parametrize(("thing", "is_hidden"), [("cloud", True), ("roof", False), ("sand", False)])
def test_thick_cloud_in_a_picture_is_no_change_but_a_white_roof_or_sand_is(street, tmp_path, thing, is_hidden):
    earlier = read(street.after)
    rows, columns = np.indices(earlier.shape[1:]) - 190
    share = np.clip((130 - np.hypot(rows, columns) + 12 * field(4, 380, 12)) / 50, 0, 1)
    share = np.maximum(abs(rows), abs(columns)) < 90 if thing == "roof" else share
    white = 230 + 8 * field(5, 380, 1) * (thing == "sand")
    later = write(tmp_path / "later.tif", (earlier + (white - earlier) * share).clip(1, 252).astype(np.uint8))
    mask = run(street.after, later, tmp_path / "run").mask
    assert (mask[share > 0.4] == 255).mean() == pytest.approx(float(is_hidden), abs=0.02)
    assert not (mask[:20] == 255).any()
    if is_hidden:
        assert not (mask == 1).any()
        assert not (run(street.after, Image(str(later), clouds=False), tmp_path / "kept").mask == 255).any()


def test_a_cloud_many_times_as_bright_as_the_ground_is_hidden_in_a_sensors_values(street, tmp_path):
    earlier = 200 + 6000 * (read(street.after) / 255) ** 2.2
    rows, columns = np.indices(earlier.shape[1:]) - 190
    share = np.clip((130 - np.hypot(rows, columns) + 12 * field(4, 380, 12)) / 30, 0, 1)
    dates = {"earlier.tif": earlier, "later.tif": earlier + (11_000 - earlier) * share**2 * (3 - 2 * share)}
    mask = run(*(write(tmp_path / name, own.astype(np.uint16)) for name, own in dates.items()), tmp_path / "run").mask
    assert (mask[share > 0.4] == 255).all()


@settings(max_examples=4)
@given(st.integers(380, 540), st.integers(380, 540), st.integers(1, 100))
def test_the_same_clouds_are_found_in_any_area(weather, left, top, side):
    dates, seen = weather
    part = observed(*dates, Window(left, top, side, side))
    np.testing.assert_array_equal(part, seen[top : top + side, left : left + side])
