"""Dating changes in a series."""

import base64
import io
import json
import re
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import shapely
from affine import Affine
from scipy import ndimage
from support import Run, features, pixels_of, read, write

from terradelta import api
from terradelta.engine.cli import main
from terradelta.engine.exports import summary
from terradelta.engine.exports.totals import Total
from terradelta.engine.job import HistoryJob, Place
from terradelta.engine.operations.history import history
from terradelta.engine.runs.run import Run as StoredRun
from terradelta.engine.scenes.times import acquisition_time
from terradelta.engine.series.pairwise import DISSENT_ON_BUILDINGS, Comparisons, find_lasting
from terradelta.engine.series.seasonal import find_breaks
from terradelta.errors import TerraDeltaError

GRID = Affine(10, 0, 575000, 0, -10, 3275000)
BANDS = ["blue", "green", "red", "nir"]
FOREST, SOIL = np.array([[300, 550, 350, 3200], [900, 1200, 1500, 2100]])[..., None, None]
EARLY, MIDDLE, CLOUDED, PASSING, LATEST, UNDER_FIRST_CLOUD = (np.s_[:, 20:36, x : x + 16] for x in range(4, 120, 20))
ROTATING = np.s_[:, 60:76, 4:20]
JPEG = r"image/jpeg;base64,([^\"]+)"
DAYS = [f"{year}-07-01" for year in range(2016, 2023)]


def forest(seed):
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 128)), 1.5)
    return FOREST * (1 + 0.4 * texture) + np.random.default_rng(seed).normal(0, 10, (4, 96, 128))


@pytest.fixture(scope="module")
def years(tmp_path_factory):
    folder, paths = tmp_path_factory.mktemp("years"), []
    for index, day in enumerate(DAYS):
        values = forest(index)
        cleared = [(EARLY, 1), (MIDDLE, 3), (CLOUDED, 3), (UNDER_FIRST_CLOUD, 4), (LATEST, 6)]
        for place in (place for place, start in cleared if index >= start):
            values[place] += SOIL - FOREST
        values[PASSING] += (SOIL - FOREST) * (index == 4)
        values[ROTATING] += (SOIL - FOREST) * (index in (2, 4, 6))
        values[CLOUDED] *= index != 3
        values[UNDER_FIRST_CLOUD] *= index != 0
        paths.append(write(folder / f"S2_{day}.tif", values.astype(np.uint16), transform=GRID, names=BANDS, nodata=0))
    return paths


def dates_by_place(run):
    shapes, fields = Run(Path(run)).changes
    columns = (fields[name].tolist() for name in ("kind", "last_unchanged", "first_seen", "confirmed"))
    return [about for _, *about in sorted(zip(shapely.bounds(shapes)[:, 0], *columns, strict=True))]


EXPECTED = [
    ["vegetation_lost", DAYS[0], DAYS[1], True],
    ["vegetation_lost", DAYS[2], DAYS[3], True],
    ["vegetation_lost", DAYS[2], DAYS[4], True],
    ["vegetation_lost", DAYS[5], DAYS[6], False],
    ["vegetation_lost", DAYS[3], DAYS[4], True],
]


@pytest.fixture(scope="module")
def dated(years, tmp_path_factory):
    return api.monitor(years[::-1], tmp_path_factory.mktemp("dated"), find="vegetation")


def test_lasting_changes_are_dated_and_passing_or_rotating_ones_are_not(dated):
    assert dates_by_place(dated.run) == EXPECTED
    assert (dated.changes, dated.unconfirmed, dated.new, dated.unobserved) == (5, 1, 0, 0)
    when = read(Path(dated.run, "when.tif"))
    assert np.median(when[MIDDLE]) == 20190701
    np.testing.assert_array_equal(when[0] > 0, Run(Path(dated.run)).mask == 1)


def test_dates_reach_tuning_the_export_the_report_and_a_places_history(dated, tmp_path):
    assert dates_by_place(api.tune(dated.run, threshold=0.55).run) == EXPECTED
    _, fields = features(api.export(dated.run, tmp_path / "out.gpkg").path, "changes")
    assert sorted(fields["first_seen"]) == sorted(row[2] for row in EXPECTED)
    assert DAYS[3] in Path(api.report(dated.run, tmp_path / "r.html").path).read_text(encoding="utf-8")
    picture = history(HistoryJob(dated.run, Place(*GRID @ (30, 30)), str(tmp_path / "place.png")))
    assert PIL.Image.open(picture.path).width > 800
    assert len({image.path for image in StoredRun.open(dated.run).job.all_images}) == len(DAYS)


def test_a_new_date_costs_only_its_own_steps_keeps_verdicts_and_says_what_is_new(years, tmp_path, capsys):
    run = Run(Path(api.monitor(years[:-1], tmp_path / "run", find="vegetation").run))
    run.judge("rejected", run.changes[0][:1], "a storm")
    assert main(["monitor", str(years[-1]), "--out", str(run.folder)]) == 0
    assert "New since the last review: 1." in capsys.readouterr().out
    assert (run.record["timings"]["steps_computed"], run.record["timings"]["steps_reused"]) == (2, 9)
    assert dates_by_place(run.folder) == EXPECTED
    _, fields = features(api.export(run.folder, tmp_path / "out.gpkg").path, "changes")
    assert list(fields["note"][fields["verdict"] == "rejected"]) == ["a storm"]
    assert list(fields["first_seen"][fields["new"]]) == [DAYS[-1]]
    with pytest.raises(TerraDeltaError, match="another area, question, model"):
        api.monitor(years, run.folder, find="water")


def test_a_date_that_is_all_cloud_hides_only_itself(years, tmp_path):
    blank = write(tmp_path / "S2_2015-07-01.tif", 0 * read(years[0]), transform=GRID, names=BANDS, nodata=0)
    result = api.monitor([blank, *years[1:5]], tmp_path / "run", find="vegetation")
    assert dates_by_place(result.run)[0] == EXPECTED[1]


def test_a_date_with_a_few_clear_pixels_is_passed_over(years, tmp_path):
    values = read(years[1]) * (np.indices(read(years[1]).shape[1:]).max(axis=0) < 9)
    speck = write(tmp_path / "S2_2016-09-01.tif", values.astype(np.uint16), transform=GRID, names=BANDS, nodata=0)
    clear = api.monitor(years[:3], tmp_path / "clear", find="any")
    assert api.monitor([*years[:3], speck], tmp_path / "run", find="any").size == clear.size


@pytest.mark.parametrize(("day", "level"), [("2015-07-01", 3500), ("2023-07-01", 7500)])
def test_an_overcast_date_without_a_mask_may_be_the_first_or_the_last(years, tmp_path, day, level):
    cloud = (level + forest(9)[:1]).repeat(4, 0).astype(np.uint16)
    overcast = write(tmp_path / f"S2_{day}.tif", cloud, transform=GRID, names=BANDS)
    clear = api.monitor(years[:3], tmp_path / "clear", find="vegetation")
    assert api.monitor([*years[:3], overcast], tmp_path / "run", find="vegetation").kinds == clear.kinds


def in_winter(folder, day):
    """Leafless, with a flood."""
    values = forest(9) * np.reshape([2, 1.5, 3, 0.55], (4, 1, 1))
    values[ROTATING] = np.reshape([400, 500, 350, 200], (4, 1, 1))
    return write(folder / f"{day}.tif", values.astype(np.uint16), transform=GRID, names=BANDS)


def test_a_winter_date_after_summers_shows_its_flood_and_no_loss_of_leaves(tmp_path):
    images = [*(clearing(tmp_path, index) for index in (1, 2)), in_winter(tmp_path, "2019-01-10")]
    run = api.monitor(images, tmp_path / "run", find="vegetation,water").run
    assert sorted(row[::2] for row in dates_by_place(run)) == [["flooded", "2019-01-10"], ["vegetation_lost", DAYS[2]]]
    assert "another season: 2019-01-10" in StoredRun.open(run).plan.notes[-1]


def test_winter_dates_before_summers_hide_no_clearing(tmp_path):
    images = [in_winter(tmp_path, "2015-12-20"), in_winter(tmp_path, "2016-01-20")]
    result = api.monitor([*images, clearing(tmp_path, 1), clearing(tmp_path, 2)], tmp_path / "run", find="vegetation")
    assert dates_by_place(result.run) == [["vegetation_lost", *DAYS[1:3], False]]


def test_greener_dates_do_not_erase_what_another_season_showed(tmp_path):
    images = [clearing(tmp_path, index) for index in (0, 1, 2, 2)]
    for path, index in zip(images[:3], range(3), strict=True):
        images[index] = write(tmp_path / f"pale{index}.tif", read(path) + np.uint16(900), transform=GRID, names=BANDS)
    images.append(write(tmp_path / "again.tif", read(images[3]), transform=GRID, names=BANDS))
    days = ["2016-03-01", "2017-03-01", "2018-03-01", "2019-07-01", "2020-07-01"]
    result = api.monitor(images, tmp_path / "run", dates=days, find="vegetation")
    assert [row[:3] for row in dates_by_place(result.run)] == [["vegetation_lost", *days[1:3]]]


def test_a_clearing_of_all_the_area_on_a_date_of_another_season_is_no_winter(tmp_path):
    images, area = [clearing(tmp_path, index) for index in range(3)], shapely.box(*GRID @ (4, 36), *GRID @ (20, 20))
    days = [*DAYS[:2], "2018-01-10"]
    assert api.monitor(images, tmp_path / "run", dates=days, find="vegetation", aoi=api.Area(area.wkt)).changes == 1


def ndvi_of(folder, days, planes):
    texture = np.random.default_rng(0).normal(0, 0.01, (1, 96, 128))
    planes = ((plane + texture).astype(np.float32) for plane in planes)
    return [write(folder / f"NDVI_{day}.tif", own, transform=GRID) for day, own in zip(days, planes, strict=True)]


def test_a_snowy_winter_is_no_loss(tmp_path):
    days = sorted([*DAYS[:2], "2017-01-01", "2018-01-01", "2019-01-01"])
    result = api.monitor(ndvi_of(tmp_path, days, [0.8, 0.45, 0.8, 0.45, 0.2]), tmp_path / "run")
    assert result.changes == 0
    assert "2019-01-01" in StoredRun.open(result.run).plan.notes[-1]


@pytest.mark.parametrize("months", [(5, 6, 8, 11), (2, 5, 8, 11), (1, 3, 6, 8, 10, 12)])
def test_a_single_year_shows_its_clearing_and_no_fall_of_leaves(tmp_path, months):
    planes = [np.full((1, 96, 128), 0.8 if 4 < month < 10 else 0.4 + month / 1e3) for month in months]
    for month, plane in zip(months, planes, strict=True):
        plane[EARLY] = 0.1 if month > 7 else plane[EARLY]
    run = api.monitor(ndvi_of(tmp_path, [date(2021, month, 15) for month in months], planes), tmp_path / "run").run
    assert [row[::2] for row in dates_by_place(run)] == [["vegetation_lost", "2021-08-15"]]


def test_a_year_of_crops_among_evergreens_is_judged_from_end_to_end(tmp_path):
    days = [date(2020, 9, 10) + timedelta(70 * index) for index in range(6)]
    planes = [np.full((1, 96, 128), crop) for crop in (0.4, 0.8, 0.86, 0.82, 0.6, 0.41)]
    for index, plane in enumerate(planes):
        plane[..., :56] = 0.85
        plane[EARLY] = 0.3 if index == 5 else 0.85
    run = api.monitor(ndvi_of(tmp_path, days, planes), tmp_path / "run").run
    assert dates_by_place(run) == [["vegetation_lost", str(days[4]), str(days[5]), False]]


@pytest.mark.parametrize("levels", [(0.8, 0.8, 0.5), (0.2, 0.8, 0.8)])
def test_an_image_clipped_to_one_stand_shows_its_clearing_or_regrowth(tmp_path, levels):
    images = ndvi_of(tmp_path, DAYS[:3], [level + index / 1e4 for index, level in enumerate(levels)])
    assert api.monitor(images, tmp_path / "run").size == pytest.approx(960 * 1280, rel=0.05)


@pytest.mark.parametrize("burned", [12, 14])
def test_a_dense_series_tells_a_burn_from_a_clearing_and_a_lake(tmp_path, burned):
    """Felled ground may be burned later. A shadow on one date is no char."""
    green, *changed = np.reshape(
        [[450, 250, 3300, 600], [500, 600, 900, 2000], [1100, 1400, 2200, 2400], [500, 350, 200, 300]], (4, 4, 1, 1)
    )
    paths, names = [], ["green", "red", "nir", "swir22"]
    for index in range(16):
        values = green + np.random.default_rng(index).normal(0, 10, (4, 40, 64))
        for place, spectrum in zip((EARLY, MIDDLE, CLOUDED), changed, strict=True):
            values[place] += (spectrum - green) * (index > 11)
        if 11 < index < burned:
            values[EARLY] += changed[1] - changed[0]
        if index == 13:
            values[MIDDLE] *= 0.4
        day = date(2019, 1, 10) + timedelta(40 * index)
        paths.append(write(tmp_path / f"{day}.tif", (values / 1e4).astype(np.float32), transform=GRID, names=names))
    run = api.monitor(paths, tmp_path / "run", find="burn,vegetation").run
    assert [row[0] for row in dates_by_place(run)] == ["burned", "vegetation_lost", "vegetation_lost"]


@pytest.mark.parametrize(
    ("numbers", "month"),
    [(("_11", "_12"), "01"), (("_12", "_13"), "01"), (("-07", "-08"), "07"), (("_07_west", "_08_east"), "07")],
)
def test_a_number_that_alone_tells_map_sheets_apart_is_no_month(tmp_path, numbers, month):
    sheets = dict(zip(numbers, ((0, 80), (64, 128)), strict=True)).items()
    tiles = [clearing(tmp_path, i, *span, f"{2016 + i}{number}.tif") for i in range(3) for number, span in sheets]
    run = api.monitor(tiles, tmp_path / "run", find="vegetation").run
    assert dates_by_place(run)[0] == ["vegetation_lost", f"2017-{month}-01", f"2018-{month}-01", False]


def test_snow_on_the_first_dates_of_a_dense_series_is_no_lake_that_dried(tmp_path):
    ground, snow = np.reshape([[0.03, 0.055, 0.035, 0.32, 0.15], [0.8, 0.8, 0.78, 0.72, 0.07]], (2, 5, 1, 1))
    cover, paths = np.linspace(-2, 4, 64).clip(0, 1), []
    for index in range(16):
        values = ground + (snow - ground) * cover * (index < 2) + np.random.default_rng(index).normal(0, 1e-3, (64, 64))
        path = tmp_path / f"{date(2020, 1, 10) + timedelta(45 * index)}.tif"
        paths.append(write(path, values.astype(np.float32), transform=GRID, names=[*BANDS, "swir16"]))
    assert api.monitor(paths, tmp_path / "run").changes == 0


def test_too_few_or_undated_images_are_refused(years, tmp_path):
    with pytest.raises(TerraDeltaError, match="three or more"):
        api.monitor([years[0], years[1], years[0]], tmp_path / "run")
    undated = [write(tmp_path / f"{name}.tif", read(years[3]), transform=GRID, names=BANDS) for name in "abc"]
    with pytest.raises(TerraDeltaError, match=r"a\.tif does not say when"):
        api.monitor(undated, tmp_path / "run")
    with pytest.raises(TerraDeltaError, match="01/02/2020 is not a date"):
        api.monitor(undated, tmp_path / "run", dates=["2019", "01/02/2020", date(2021, 1, 1)])
    assert not (tmp_path / "run").exists()


def test_a_dense_series_is_judged_against_its_seasons(tmp_path):
    rng, days = np.random.default_rng(0), [date(2019, 1, 10) + timedelta(30 * index) for index in range(30)]
    paths = []
    for index, day in enumerate(days):
        ndvi = 0.6 - 0.2 * np.cos(2 * np.pi * index / 12.17) + rng.normal(0, 0.03, (1, 48, 48))
        ndvi[:, 4:16, 4:16] = 0.15 if index >= 17 else ndvi[:, 4:16, 4:16]
        ndvi[:, 30:42, 4:16] -= 0.4 * (index % 12 in (8, 9))  # a harvest
        ndvi[:, 30:42, 30:42] -= 0.5 * (index == 20)  # a cloud that no mask knows
        ndvi[:, 4:16, 30:42] = 0.0 if 9 <= index < 20 else ndvi[:, 4:16, 30:42]  # it has grown back
        ndvi[:, :24] *= np.nan if index % 4 == 1 else 1
        paths.append(write(tmp_path / f"ndvi_{day}.tif", ndvi.astype(np.float32), transform=GRID))
    result = api.monitor(paths, tmp_path / "run")
    assert dates_by_place(result.run) == [["vegetation_lost", str(days[16]), str(days[18]), True]]
    assert json.loads(Path(result.run, "run.json").read_bytes())["model"]["name"] == "seasonal-break"
    with pytest.raises(TerraDeltaError, match="has no network"):
        api.explain(result.run)
    old = write(tmp_path / "ndvi_2010-01-10.tif", read(paths[0]) + np.float32(0.01), transform=GRID)
    assert api.monitor([old], result.run).model == "seasonal-break"


@pytest.mark.parametrize(("factor", "dtype"), [(1, np.float32), (10_000, np.int16)])
def test_a_few_dates_of_ndvi_show_vegetation_and_no_flood(years, tmp_path, factor, dtype):
    paths = []
    for day, (_, _, red, nir) in zip(DAYS[1:3] + DAYS[5:], map(read, years[1:3] + years[5:]), strict=True):
        ndvi = factor * (nir.astype(float) - red) / (nir + red)
        paths.append(write(tmp_path / f"NDVI_{day}.tif", ndvi[None].astype(dtype), transform=GRID))
    for result in (api.detect(paths[0], paths[2], tmp_path / "two"), api.monitor(paths, tmp_path / "all")):
        assert result.questions == ["vegetation"]
        assert result.kinds["vegetation_lost"] >= 0.9 * 3 * 160**2


def test_a_forest_that_became_a_field_is_lost_though_the_last_dates_show_a_green_crop():
    days = np.arange(0, 1460, 10, dtype=np.float32)
    ndvi = np.where((days < 500) | (days % 365 > 270), 0.85, 0.2).astype(np.float32)
    onsets, step = find_breaks(ndvi[:, None], days)
    assert (onsets.probability[0] > 0.5, step[0] < 0, days[onsets.first_seen[0]]) == (True, True, 500)


def test_a_few_dates_of_an_unnamed_index_answer_for_vegetation(years, tmp_path):
    paths = []
    for day, (_, _, red, nir) in zip(DAYS[1:3] + DAYS[5:], map(read, years[1:3] + years[5:]), strict=True):
        ndvi = (nir.astype(np.float32) - red) / (nir + red)
        paths.append(write(tmp_path / f"{day}.tif", ndvi[None], transform=GRID))
    assert api.monitor(paths, tmp_path / "run", find="vegetation").kinds["vegetation_lost"] >= 0.9 * 3 * 160**2


def test_a_building_that_one_date_misses_keeps_its_first_date():
    evidence = np.float32([[np.nan, 0, 0.9, 0.1, 0.9]])[..., None]
    kinds = np.ones_like(evidence, np.uint8)
    found = find_lasting(Comparisons(evidence, kinds, [0], np.arange(5.0), 0.5, DISSENT_ON_BUILDINGS))
    assert found.first_seen.tolist() == [2]


def test_an_unnamed_ndvi_of_winter_is_read_as_it_is(tmp_path):
    ndvi = np.random.default_rng(0).gamma(3, 0.04, (1, 48, 48)).clip(0, 1).astype(np.float32)
    path = write(tmp_path / "7.tif", ndvi, transform=GRID)
    np.testing.assert_array_equal(pixels_of(path, ["grey"]).values, ndvi)


def clearing(folder, index, left=0, right=128, name=None):
    """Part of a forest that is cleared in the west on the third date, and in the east on the fourth."""
    values = forest(index)
    for place, start in ((EARLY, 2), (UNDER_FIRST_CLOUD, 3)):
        values[place] += (SOIL - FOREST) * (index >= start)
    path, transform = folder / (name or f"{left}_{DAYS[index]}.tif"), GRID @ Affine.translation(left, 0)
    return write(path, values[..., left:right].astype(np.uint16), transform=transform, names=BANDS, nodata=0)


@pytest.mark.parametrize("shared", [0, 60])
def test_tiles_of_one_day_cover_the_ground_together_and_do_not_confirm_each_other(tmp_path, shared):
    tiles = [clearing(tmp_path, index, *span) for index in range(4) for span in ((0, 64 + shared), (64, 128))]
    result = api.monitor(tiles, tmp_path / "run", find="vegetation")
    assert [row[1:] for row in dates_by_place(result.run)] == [[*DAYS[1:3], True], [*DAYS[2:4], False]]


def test_a_change_that_a_new_date_brings_into_a_checked_area_is_unreviewed(tmp_path):
    run = Run(Path(api.monitor([clearing(tmp_path, i) for i in range(3)], tmp_path / "run", find="vegetation").run))
    run.judge("checked", [shapely.box(575000, 3274040, 576280, 3275000)])
    api.monitor([clearing(tmp_path, 3)], run.folder)
    _, fields = features(api.export(run.folder, tmp_path / "out.gpkg").path, "changes")
    assert dict(zip(fields["first_seen"], fields["verdict"], strict=True)) == {
        DAYS[2]: "accepted",
        DAYS[3]: "unreviewed",
    }


def test_a_rejection_does_not_pass_to_a_later_change_of_that_ground(tmp_path):
    dates = [clearing(tmp_path, index, name=f"{day}.tif") for index, day in zip((0, 1, 2, 0, 1, 2), DAYS, strict=False)]
    run = Run(Path(api.monitor(dates[:3], tmp_path / "run", find="vegetation").run))
    run.judge("rejected", run.changes[0])
    assert api.monitor(dates[3:5], run.folder).changes == 0
    api.monitor(dates[5:], run.folder)
    _, fields = features(api.export(run.folder, tmp_path / "out.gpkg").path, "changes")
    assert (list(fields["first_seen"]), list(fields["verdict"])) == ([DAYS[5]], ["unreviewed"])
    run.judge("accepted", run.changes[0])
    assert api.monitor(dates[5:], run.folder).new == 0


def test_the_same_images_again_change_nothing_and_a_renamed_one_is_no_further_date(tmp_path):
    dates, run = [clearing(tmp_path, index) for index in range(3)], Run(tmp_path / "run")
    api.sample(api.monitor(dates, run.folder, find="vegetation").run)
    record = run.record
    api.monitor(dates, run.folder)
    assert run.record == record
    assert api.monitor([dates[2].rename(tmp_path / f"{DAYS[4]}.tif")], run.folder).unconfirmed == 1
    assert dates_by_place(run.folder) == [["vegetation_lost", DAYS[1], DAYS[4], False]]


def test_a_new_date_has_the_nodata_that_all_the_earlier_ones_have(tmp_path):
    images, out = [clearing(tmp_path, index) for index in range(4)], tmp_path / "run"
    api.monitor([api.Image(str(path), nodata=[1]) for path in images[:3]], out, find="vegetation")
    values = read(images[3])
    values[:, 60:] = 1
    added = write(images[3], values, transform=GRID, names=BANDS)
    with pytest.raises(TerraDeltaError, match="or correction"):
        api.monitor([added], out, align=False)
    assert api.monitor([added], out).changes == 2


@pytest.mark.parametrize("own_names", [None, ["nir", "red", "green", "blue"]])
def test_a_new_date_has_the_earlier_ones_bands_unless_it_names_its_own(tmp_path, own_names):
    paths = [clearing(tmp_path, index) for index in range(4)]
    for path in paths:
        names = own_names if path == paths[3] else None
        write(path, read(path)[[3, 2, 1, 0] if names else [1, 3, 0, 2]], transform=GRID, names=names)
    api.monitor(
        [api.Image(str(path), bands="green,nir,blue,red") for path in paths[:3]], tmp_path / "run", find="vegetation"
    )
    assert api.monitor(paths[3:], tmp_path / "run").changes == 2


def test_regrowth_is_summed_apart_from_clearing(tmp_path):
    dates = [clearing(tmp_path, index, name=f"{day}.tif") for index, day in zip((2, 2, 3, 3), DAYS, strict=False)]
    for path in dates[2:]:
        values = read(path)
        values[EARLY] = forest(9)[EARLY]
        write(path, values, transform=GRID, names=BANDS, nodata=0)
    api.report(api.monitor(dates, tmp_path / "run", find="vegetation").run, tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    counts = re.findall(rf"Vegetation (\w+), by the date first seen.*?{DAYS[2]}</td><td[^>]*>(\d)", page, re.DOTALL)
    assert counts == [("lost", "1"), ("gained", "1")]


def test_a_page_sums_many_dates_into_spans():
    totals = {f"{year}-07-01": Total(1) for year in range(1985, 2025)}
    for total in totals.values():
        total.counts += 2
    spans = summary._in_spans(totals)
    assert next(iter(spans)) == "1985-07-01 to 1989-07-01"
    assert [total.counts[0] for total in spans.values()] == [10] * 8


def test_a_series_knows_its_imagery(tmp_path):
    images, out = [clearing(tmp_path, index, name=f"{index}.tif") for index in range(4)], tmp_path / "run"
    api.monitor(images[:3], out, dates=[*DAYS[:2], DAYS[5]], find="vegetation")
    api.monitor(images[2:3], out, dates=DAYS[2:3])
    assert dates_by_place(out) == [["vegetation_lost", *DAYS[1:3], False]]
    clearing(tmp_path, 4, name="1.tif")
    with pytest.raises(TerraDeltaError, match="a file of its own"):
        api.monitor(images[1:2], out, dates=DAYS[4:5])
    with pytest.raises(TerraDeltaError, match=r"1\.tif has changed"):
        api.monitor(images[3:], out, dates=DAYS[3:4])


def test_an_image_of_another_place_is_refused(years, tmp_path):
    far = Affine.translation(90_000, 0) @ GRID
    elsewhere = write(tmp_path / "S2_2024-07-01.tif", read(years[0]), transform=far, names=BANDS)
    with pytest.raises(TerraDeltaError, match=r"2024-07-01\.tif shows none of the ground"):
        api.monitor([*years[:3], elsewhere], tmp_path / "run")


@pytest.mark.parametrize("last", [["2021_spring", "2021_autumn"], ["2021-03-10", "2021"], ["2021-03-10", "2021-03"]])
def test_images_whose_order_is_unknown_are_refused(tmp_path, last):
    names = [f"{name}.tif" for name in ("2019_05", "2020_05", *last)]
    with pytest.raises(TerraDeltaError, match="does not name its day"):
        api.monitor([clearing(tmp_path, index, name=name) for index, name in enumerate(names)], tmp_path / "run")


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("ndvi_2015_08", "2015-08"),
        ("2015_08_mean", "2015-08"),
        ("a_2015_10_cm", "2015"),
        ("a_2015_08bit", "2015"),
        ("a_2019_12_bit", "2019"),
        ("DOP_2019_12-34", "2019"),
    ],
)
def test_a_month_may_follow_an_underscore(name, time):
    assert acquisition_time(f"{name}.tif") == time


def test_an_area_agrees_with_the_whole_scene_up_to_its_rim(tmp_path):
    paths = [clearing(tmp_path, index) for index in (1, 2, 3)]
    write(paths[1], read(paths[1]), transform=GRID @ Affine.translation(3, 0), names=BANDS, nodata=0)
    area = api.Area(shapely.box(*GRID @ (8, 32), *GRID @ (16, 24)).wkt)
    part = Run(Path(api.monitor(paths, tmp_path / "run", find="vegetation", aoi=area).run))
    assert [row[2] for row in dates_by_place(part.folder)] == [DAYS[2]]
    assert (part.mask == 1).sum() == 64


def test_a_place_on_the_other_tile_is_observed_and_explained_by_its_own_dates(tmp_path):
    tiles = [clearing(tmp_path, index, *span) for index in range(5) for span in ((0, 64), (64, 128))]
    area = api.Area(shapely.box(*GRID @ (2, 90), *GRID @ (126, 2)).wkt)
    result = api.monitor(tiles, tmp_path / "run", find="vegetation", aoi=area)
    assert result.unobserved == 0
    for column in (12, 112):
        spectra = api.explain(result.run, at=GRID @ (column, 28))
        assert spectra.after[spectra.bands.index("red")] > 3 * spectra.before[spectra.bands.index("red")]


def test_the_report_pictures_every_tile(tmp_path):
    left = [clearing(tmp_path, index, 0, 64) for index in range(4)]
    right = [clearing(tmp_path, index, 64, 128) for index in range(1, 5)]
    run = api.monitor(left + right, tmp_path / "run", find="vegetation").run
    page = Path(api.report(run, tmp_path / "report.html").path).read_text()
    assert f"Changes from {DAYS[0]} to {DAYS[4]}" in page
    assert f"First seen on {DAYS[2]}" in page
    assert f"Before: {DAYS[0]} to {DAYS[1]}" in page
    assert f"After: {DAYS[3]} to {DAYS[4]}" in page
    before, after = (PIL.Image.open(io.BytesIO(base64.b64decode(text))) for text in re.findall(JPEG, page)[:2])
    for picture in (before, after):
        halves = np.array_split(np.array(picture.convert("L"))[400:600], 2, axis=1)
        assert max(half.mean() for half in halves) < 200


def test_the_heatmap_covers_every_tile(street, tmp_path):
    dates, at = (street.before, street.before, street.after), GRID @ Affine.scale(0.05)
    tiles = [
        write(
            tmp_path / f"{left}_{day}.tif",
            read(path)[..., left : left + 190],
            transform=at @ Affine.translation(left, 0),
        )
        for day, path in zip(DAYS, dates, strict=False)
        for left in (0, 190)
    ]
    run = api.monitor(tiles, tmp_path / "run", find="buildings").run
    heat, changed = read(api.explain(run).path)[0], read(Path(run, "mask.tif"))[0] == 1
    assert (heat >= 0).mean() > 0.98
    for half in (np.s_[:, :190], np.s_[:, 190:]):
        assert heat[half][changed[half]].mean() > 0.3 > heat[half][~changed[half]].mean()


def test_a_series_keeps_its_questions_when_it_outgrows_those_that_were_chosen_for_it(years, tmp_path):
    days = ["2020-01-01", "2020-06-01", "2021-01-01"]
    first = api.monitor(years[:3], tmp_path, dates=days)
    assert "burn" in first.questions
    for path, day, find in ((years[3], "2023-01-01", None), (years[4], "2024-01-01", first.questions)):
        assert {*api.monitor([path], tmp_path, dates=[day], find=find).questions} == {*first.questions}
        assert StoredRun.open(tmp_path).record.timings["steps_computed"] == 2


@pytest.mark.parametrize(("odd", "find"), [(1, None), (2, None), (2, "any")])
def test_one_date_of_a_series_may_lack_infrared(years, tmp_path, odd, find):
    paths = years[1:4]
    picture = (read(paths[odd])[2::-1] // 10).astype(np.uint8)
    paths[odd] = write(tmp_path / f"picture_{DAYS[odd + 1]}.tif", picture, transform=GRID, nodata=0)
    result = api.monitor(paths, tmp_path / "run", find=find)
    assert result.questions == ["any"]
    assert read(Path(result.run, "mask.tif"))[MIDDLE].mean() > 0.8
