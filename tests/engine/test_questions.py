"""Asking what to look for: burns, water, vegetation and anything, alone and together."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from countryside import CODES, PLACE, backscatter, ground, save
from generated import at
from support import CRS, Run, features, job, read, run, write

from terradelta import api
from terradelta.engine.detectors import regions
from terradelta.engine.detectors.combined import rescaled
from terradelta.engine.exports.wording import summary_text
from terradelta.engine.geo.shapes import parse_crs, reproject
from terradelta.engine.job import Area, ExplainJob, Place
from terradelta.engine.operations.explain import explain
from terradelta.engine.operations.labelling import ground_to_label
from terradelta.engine.planning.planner import make_plan
from terradelta.engine.runs.run import Run as StoredRun
from terradelta.engine.scenes.reader import OpenFiles
from terradelta.errors import TerraDeltaError

SHAPE = (200, 240)
SCAR, SINGED, FIELD = np.s_[20:70, 20:80], np.s_[20:70, 80:100], np.s_[20:70, 170:220]
FLOOD, LAKE = np.s_[130:180, 20:110], np.s_[130:180, 80:110]
HECTARE = 1e4


@pytest.fixture(scope="module")
def dates():
    return ground(SHAPE, 0, water=LAKE), ground(SHAPE, 1, char=SCAR, singed=SINGED, stubble=FIELD, water=FLOOD)


@pytest.fixture(scope="module")
def pair(dates, tmp_path_factory):
    folder = tmp_path_factory.mktemp("countryside")
    return [save(folder / f"{name}.tif", values) for name, values in zip(("before", "after"), dates, strict=True)]


def detect(before, after, out, find, **settings):
    return api.detect(before, after, out, find=find, labels=False, align=False, **settings)


def test_a_burn_grows_into_singed_ground_is_graded_and_is_no_harvest(pair, tmp_path):
    found = detect(*pair, tmp_path / "run", "burn")
    assert (found.changes, found.kinds) == (1, {"burned": pytest.approx(40 * HECTARE, rel=0.02)})
    assert (found.severity["high"], found.severity["low"]) == pytest.approx((30 * HECTARE, 10 * HECTARE), rel=0.03)
    assert summary_text(found).startswith("Looked for burned area. Found 1 change")
    assert api.tune(found.run, threshold=0.5).severity == found.severity
    assert list(features(api.export(found.run, tmp_path / "a.gpkg").path, "changes")[1]["severity"]) == ["high"]
    page = Path(api.report(found.run, tmp_path / "a.html").path).read_text(encoding="utf-8")
    assert all(words in page for words in ("Looked for burned area", "Burn severity", "Moderate-high"))

    spectra = explain(ExplainJob(found.run, place=Place(*PLACE @ (50, 45))))
    nir = spectra.bands.index("nir")
    assert (spectra.after[nir] / spectra.before[nir]) == pytest.approx(0.09 / 0.32, rel=0.05)
    assert spectra.finding.startswith("Marked as: Burned. dNBR: ")

    assert summary_text(api.tune(found.run, min_area=50 * HECTARE)) == "No burned area."
    assert not read(Path(found.run, "severity.tif")).any()


@pytest.mark.parametrize("form", ["bytes", "B02 B03 B04 B08", "B03 B04 B08 B11"])
def test_other_bands_and_units_find_the_same_burn_and_flood(dates, tmp_path, form):
    if form == "bytes":
        stretched = [(date * 255 / 0.45).clip(0, 255).astype(np.uint8) for date in dates]
        names = ["blue", "green", "red", "nir", "swir16", "swir22"]
        files = [write(tmp_path / f"{n}.tif", date, transform=PLACE, names=names) for n, date in enumerate(stretched)]
    else:
        files = [save(tmp_path / f"{n}.tif", date, form.split()) for n, date in enumerate(dates)]
    kinds = detect(*files, tmp_path / "run", "burn,water").kinds
    assert 29 * HECTARE < kinds["burned"] < 41 * HECTARE
    assert (kinds["flooded"], kinds["dried"]) == (pytest.approx(30 * HECTARE, rel=0.03), 0)


def test_a_green_field_that_was_tilled_is_no_burn(dates, tmp_path):
    after = ground(SHAPE, 1, char=SCAR, tilled=FIELD, water=LAKE)
    found = detect(save(tmp_path / "a.tif", dates[0]), save(tmp_path / "b.tif", after), tmp_path / "run", "burn")
    assert found.kinds == {"burned": pytest.approx(30 * HECTARE, rel=0.03)}


def test_char_on_dry_grass_is_found_beside_a_lake_that_turned_muddy(tmp_path):
    """Such char darkens red more than near-infrared, and the lake's burn ratio swings further than the fire's."""
    land, lake = np.s_[:, :110], np.s_[:, 110:]
    before, after = ground(SHAPE, 0, stubble=land, water=lake), ground(SHAPE, 1, stubble=land, water=lake)
    after[(slice(None), *SCAR)] *= np.reshape([0.4, 0.3, 0.25, 0.3, 0.5, 0.8], (-1, 1, 1))
    after[3][lake] *= np.linspace(1, 2, SHAPE[0])[:, None]
    found = detect(save(tmp_path / "a.tif", before), save(tmp_path / "b.tif", after), tmp_path / "run", "burn")
    assert found.kinds == {"burned": pytest.approx(30 * HECTARE, rel=0.03)}


@pytest.mark.parametrize("lookalike", ["snow", "smoky"])
def test_water_that_left_is_dried_and_snow_or_smoke_is_not_water(dates, tmp_path, lookalike):
    wet = save(tmp_path / "wet.tif", ground(SHAPE, 1, water=FLOOD, **{lookalike: FIELD}))
    found = detect(api.Image(str(wet)), save(tmp_path / "dry.tif", dates[0]), tmp_path / "run", "water")
    assert found.kinds == {"flooded": 0, "dried": pytest.approx(30 * HECTARE, rel=0.03)}


@pytest.mark.parametrize("unit", ["decibels", "bytes"])
def test_radar_is_searched_for_water_unasked(tmp_path, unit):
    dates = backscatter(SHAPE, 0, [LAKE]), backscatter(SHAPE, 1, [FLOOD])
    if unit == "bytes":
        dates = [((date + np.array([25, 32])[:, None, None]) * 10).clip(1, 255).astype(np.uint8) for date in dates]
    files = [write(tmp_path / f"{n}.tif", date, transform=PLACE, names=["VV", "VH"]) for n, date in enumerate(dates)]
    found = detect(*files, tmp_path / "run", None)
    assert found.questions == ["water"]
    assert found.kinds["flooded"] == pytest.approx(30 * HECTARE, rel=0.15)
    assert found.kinds["dried"] < 0.5 * HECTARE
    assert not Run(tmp_path / "run").mask[135:175, 85:105].any()


def test_wind_on_a_lake_and_the_noise_along_a_swath_are_no_flood(tmp_path):
    lake = np.s_[:, 200:]
    before, after = backscatter((256, 320), 0, [lake]), backscatter((256, 320), 1, [lake, np.s_[100:140, 80:160]])
    before[0][lake] += 8
    after[:, :, :25] = -42
    dates = (
        write(tmp_path / f"{n}.tif", own, transform=PLACE, names=["VV", "VH"]) for n, own in enumerate((before, after))
    )
    assert detect(*dates, tmp_path / "run", "water").kinds["flooded"] == pytest.approx(32 * HECTARE, rel=0.15)


@pytest.mark.parametrize(
    "stretches",
    [(((90, 15), (120, 150)), ((130, 105), (140, 170))), (((90, 25), (90, 200)), ((80, 10), (125, 90)))],
    ids=["pale lake", "dark land"],
)
def test_a_stretch_of_one_date_neither_dries_a_lake_nor_floods_the_land(tmp_path, stretches):
    dates = []
    for number, (lake, land) in enumerate(stretches):
        values = np.random.default_rng(number).normal(np.reshape(land, (2, 1, 1)), 3, (2, 200, 200))
        values[:, 50:150, 50:150] += np.subtract(lake, land)[:, None, None]
        dates.append(
            write(tmp_path / f"{number}.tif", values.astype(np.uint8), transform=PLACE, names=["green", "nir"])
        )
    assert not detect(*dates, tmp_path / "run", "water").changes


def test_an_even_lake_does_not_pass_for_all_the_unchanged_ground(tmp_path):
    dates = [ground((200, 300), seed, water=np.s_[:, :130]) for seed in (0, 1)]
    dates[1][:, :, 130:] *= np.random.default_rng(0).normal(1.25, 0.04, (6, 200, 170))
    dates[1][:, 80:120, 200:250] = ground((40, 50), 2, stubble=np.s_[:, :])
    found = detect(*(save(tmp_path / f"{n}.tif", own) for n, own in enumerate(dates)), tmp_path / "run", "any")
    assert found.size == pytest.approx(20 * HECTARE, rel=0.1)


def test_vegetation_has_a_direction_and_a_magnitude(tmp_path):
    before, after = ground(SHAPE, 0, stubble=SCAR), ground(SHAPE, 1, stubble=FIELD)
    detect(save(tmp_path / "a.tif", before), save(tmp_path / "b.tif", after), tmp_path / "run", "vegetation")
    fields = Run(tmp_path / "run").changes[1]
    magnitudes = dict(zip(fields["kind"], fields["magnitude"], strict=True))
    assert magnitudes == pytest.approx({"vegetation_gained": 0.67, "vegetation_lost": -0.67}, abs=0.02)
    assert sorted(fields["pixels"]) == pytest.approx([2500, 3000], rel=0.01)


@pytest.mark.parametrize("smoky", [0, 1])
def test_a_plume_of_smoke_is_no_change_of_vegetation_but_a_clearing_under_it_is(tmp_path, smoky):
    both = [ground(SHAPE, 0), ground(SHAPE, 1, stubble=SCAR)]
    both[smoky] += np.reshape([0.08, 0.07, 0.055, 0.01, 0, 0], (-1, 1, 1)) * np.linspace(1.5, -1, SHAPE[1]).clip(0)
    found = detect(save(tmp_path / "a.tif", both[0]), save(tmp_path / "b.tif", both[1]), tmp_path / "run", "vegetation")
    assert found.kinds == {"vegetation_lost": pytest.approx(30 * HECTARE, rel=0.05), "vegetation_gained": 0}


def test_even_haze_does_not_turn_a_brighter_field_into_gained_vegetation(tmp_path):
    before, after = ground(SHAPE, 0, stubble=FIELD), ground(SHAPE, 1, stubble=FIELD)
    after[(slice(None), *FIELD)] *= np.reshape([1, 1, 1.1, 1.1, 1.5, 1.6], (-1, 1, 1))
    after[:3] += np.reshape([0.04, 0.03, 0.025], (-1, 1, 1))
    found = detect(save(tmp_path / "a.tif", before), save(tmp_path / "b.tif", after), tmp_path / "run", "any")
    assert found.size == found.kinds["other"] == pytest.approx(25 * HECTARE, rel=0.05)


def test_a_clear_lake_with_a_little_glint_was_no_land(tmp_path):
    before, after = ground(SHAPE, 0, water=FLOOD), ground(SHAPE, 1, water=FLOOD)
    before[(slice(None), *FLOOD)] = np.reshape([0.02, 0.027, 0.025, 0.03, 0.038, 0.03], (-1, 1, 1))
    assert not detect(save(tmp_path / "a.tif", before), save(tmp_path / "b.tif", after), tmp_path / "run", "water").size


@pytest.mark.parametrize(
    ("veil", "veiled"), [((0.134, 0.109, 0.084, 0.077), 0), ((0.16, 0.14, 0.14, 0.15), 1)], ids=["glint", "thin cloud"]
)
def test_a_veiled_sea_is_still_the_sea(tmp_path, veil, veiled):
    sea = np.s_[:, 80:]
    both = [ground(SHAPE, seed, stubble=np.s_[:, :])[:4] for seed in (0, 1)]
    for number, date in enumerate(both):
        colour = np.reshape(veil if number == veiled else (0.091, 0.06, 0.028, 0.016), (-1, 1, 1))
        date[(slice(None), *sea)] = np.random.default_rng(number).normal(colour, 0.001, (4, 200, 160))
    files = [save(tmp_path / f"{number}.tif", date, CODES[:4]) for number, date in enumerate(both)]
    assert not detect(*files, tmp_path / "run", "water,any").size


def test_a_grey_roof_on_asphalt_is_no_glint(tmp_path):
    both = [ground(SHAPE, seed)[:4] for seed in (0, 1)]
    for number, date in enumerate(both):
        date[:, :60] = np.random.default_rng(number).normal(0.08, 0.002, date[:, :60].shape)
    both[1][:, 20:40, 20:40] = 0.18
    files = [save(tmp_path / f"{number}.tif", date, CODES[:4]) for number, date in enumerate(both)]
    assert sum(detect(*files, tmp_path / "run", "any").kinds.values()) == pytest.approx(4 * HECTARE, rel=0.05)


def test_snow_that_turned_bluer_is_no_lost_vegetation(tmp_path):
    before, after = ground(SHAPE, 0, snow=FIELD), ground(SHAPE, 1, snow=FIELD, stubble=SCAR)
    before[(3, *FIELD)] *= 1.25
    files = save(tmp_path / "a.tif", before), save(tmp_path / "b.tif", after)
    kinds = detect(*files, tmp_path / "run", "any").kinds
    assert kinds["vegetation_lost"] == pytest.approx(30 * HECTARE, rel=0.05)


def test_with_no_choice_the_network_leads_and_every_member_is_on_record(pair):
    with OpenFiles() as files:
        plan = make_plan(job(*pair, "", align=False), files)
        alone = make_plan(job(*pair, "", align=False, find=["urban"]), files)
    assert (plan.model.name, plan.questions) == ("ldgnet-sentinel2", ["urban", "burn", "water"])
    assert ["Free" in model.terms for model in plan.models] == [False, True, True]
    assert plan.kinds == ["urban", "burned", "flooded", "dried"]
    assert (plan.alone().threshold, plan.alone().kinds) == (alone.threshold, ["urban"])
    for tuned in (0.2, 0.8):
        own = replace(plan, job=replace(plan.job, threshold=tuned)).alone().threshold
        assert rescaled(np.array(own), alone.threshold) == pytest.approx(tuned)
    assert [(scene.bands, scene.tone) for scene in plan.alone().scenes.values()] == [
        (scene.bands, scene.tone) for scene in alone.scenes.values()
    ]


def test_anything_stands_in_for_the_network_and_names_the_rest(dates, tmp_path):
    files = [save(tmp_path / f"{n}.tif", date, CODES[:5]) for n, date in enumerate(dates)]
    found = detect(*files, tmp_path / "run", None)
    assert found.questions == ["any", "burn", "water"]
    sizes = {kind: round(size / HECTARE, -1) for kind, size in found.kinds.items() if size > HECTARE}
    assert sizes == {"burned": 40, "flooded": 30, "vegetation_lost": pytest.approx(25, abs=5)}
    assert sorted(StoredRun.open(found.run).job.find) == found.questions
    assert Run(tmp_path / "run").changes[1]["pixels"].min() > 1


def test_one_threshold_serves_every_member():
    assert rescaled(np.array([0, 0.3, 0.6, 1]), 0.6) == pytest.approx([0, 0.25, 0.5, 1])


@pytest.mark.parametrize("cover", ["water", "char"])
def test_anything_stays_upright_when_most_of_the_scene_changed(tmp_path, cover):
    after = save(tmp_path / "b.tif", ground(SHAPE, 1, **{cover: np.s_[:, :170]}))
    mask = run(save(tmp_path / "a.tif", ground(SHAPE, 0)), after, tmp_path / "run", find=["any"], labels=False).mask
    assert (mask[:, :170] == 1).mean() > 0.98
    assert (mask[:, 172:] == 1).mean() < 0.01


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"find": "burn"}, "cannot look for burned area here.*needs a near-infrared band"),
        ({"find": "fire"}, "cannot look for “fire”; choose from: buildings"),
        ({"find": "water", "model": "irmad"}, "irmad looks for change of any kind, not flooded"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(street, tmp_path, settings, message):
    with pytest.raises(TerraDeltaError, match=message):
        api.detect(street.before, street.after, tmp_path / "run", **settings)


def test_a_scar_is_the_same_across_tiles_and_in_any_area_and_only_its_tiles_are_labelled(tmp_path):
    shape, scars = (90, 1700), {"char": np.s_[20:70, 470:500], "singed": np.s_[20:70, 500:640]}
    files = save(tmp_path / "a.tif", ground(shape, 0)), save(tmp_path / "b.tif", ground(shape, 1, **scars))
    whole = detect(*files, tmp_path / "whole", "burn")
    box = shapely.box(*PLACE @ (505, 90), *PLACE @ (700, 0))
    detect(*files, tmp_path / "part", "burn", aoi=api.Area(box.wkt))
    mask, part = Run(tmp_path / "whole").mask, Run(tmp_path / "part").mask
    assert whole.changes == 1
    assert mask[25:65, 505:525].all()
    np.testing.assert_array_equal(part[:, 505:700], mask[:, 505:700])

    with OpenFiles() as opened:
        plan = make_plan(job(*files, "", find=["burn"], align=False), opened)
    assert shapely.from_wkt(ground_to_label(plan, tmp_path / "whole").wkt).bounds[::2] == (500_000, 510_240)


@pytest.mark.parametrize("seed", range(5))
def test_regions_look_no_further_than_the_margin(seed):
    def scars(noise):
        candidates = regions.mostly(noise < 0.5, 1, 0.6)
        found = regions.closed(regions.grown(regions.mostly(noise < 0.33, 2, 0.7), candidates))
        return found & regions.mostly(found, 2, 0.3)

    noise, margin = np.random.default_rng(seed).random((160, 400)), regions.MARGIN
    assert 0 < scars(noise).mean() < 1
    np.testing.assert_array_equal(
        scars(noise[:, 100:300])[:, margin:-margin], scars(noise)[:, 100 + margin : 300 - margin]
    )


def test_a_real_scar_is_one_area_without_its_smoke(samples, tmp_path):
    result = run(*sorted((samples / "sentinel2_fire").iterdir()), tmp_path, labels=False)
    fields = result.changes[1]
    largest = fields["area_m2"].argmax()
    assert (fields["kind"][largest], fields["area_m2"][largest]) == ("burned", pytest.approx(550 * HECTARE, rel=0.1))
    assert (result.mask[485:] == 1).mean() < 0.02


def test_grad_cam_reaches_the_network_among_several_members(montpellier, tmp_path):
    folder = shutil.copytree(montpellier.folder, tmp_path / "run")
    shapes, fields = montpellier.changes
    site = shapes[np.argmax(fields["pixels"] * (fields["kind"] == "urban"))].representative_point()
    assert read(explain(ExplainJob(str(folder), place=Place(site.x, site.y))).path).max() > 0.05


def test_a_second_network_sees_its_own_pixel_size(street, tmp_path):
    both = run(street.before, street.after, tmp_path / "both", find=["buildings", "land"])
    assert [member["question"] for member in both.record["members"]] == ["buildings", "land"]
    assert (both.mask_on(street.grid) == 1)[street.truth].mean() > 0.7
    assert (both.mask == 1).mean() < 0.5


@pytest.mark.parametrize("stretched", [0, 1])
@pytest.mark.parametrize(("find", "kind"), [("vegetation", "vegetation_lost"), ("burn", "burned")])
def test_a_date_that_was_stretched_for_display_shows_the_same_scar(tmp_path, stretched, find, kind):
    files = []
    for index, scar in enumerate(({}, {"char": SCAR})):
        values = ground(SHAPE, index, stubble=np.s_[100:200, 120:240], **scar)
        files.append(save(tmp_path / f"{index}.tif", values))
        if index == stretched:
            low, high = np.percentile(values, (2, 98), axis=(1, 2))[..., None, None]
            shown = (255 * (values - low) / (high - low)).clip(0, 255).astype(np.uint8)
            write(files[-1], shown, transform=PLACE, names=["blue", "green", "red", "nir", "swir16", "swir22"])
    found = detect(*files, tmp_path / "run", find)
    assert found.kinds[kind] == sum(found.kinds.values()) == pytest.approx(30 * HECTARE, rel=0.05)
    assert "stretched for display" in Path(found.run, "run.json").read_text(encoding="utf-8")


@pytest.mark.parametrize("find", [None, "burn,water", "vegetation,any"])
def test_several_questions_give_the_same_inside_an_area(pair, tmp_path, find):
    west, north = PLACE @ (0, 0)
    area = Area(shapely.box(west, north - 2000, west + 1500, north).wkt)
    whole, part = (detect(*pair, tmp_path / name, find, aoi=aoi) for name, aoi in (("whole", None), ("part", area)))
    assert part.changes
    np.testing.assert_array_equal(
        read(Path(part.run, "mask.tif"))[..., :140], read(Path(whole.run, "mask.tif"))[..., :140]
    )


@pytest.mark.parametrize("crs", [None, "EPSG:4326"])
def test_the_part_of_an_area_that_is_off_the_imagery_is_not_observed(pair, tmp_path, crs):
    (west, north), own = PLACE @ (0, 0), parse_crs(CRS)
    box = shapely.box(west - 3000, north - 2000, west + 1000, north)
    area = Area(reproject(box, own, crs and parse_crs(crs)).wkt, crs)
    found = detect(*pair, tmp_path / "run", "burn", aoi=area)
    assert found.unobserved == api.tune(found.run, threshold=0.4).unobserved == pytest.approx(0.75, abs=0.005)
    assert summary_text(found).endswith("75% of the area was not observed.")


def test_land_conversion_leaves_buildings_their_name(tmp_path, street):
    areas = [
        run(street.before, street.after, tmp_path / str(len(find)), find=find).record["result"]["areas"]["built"]
        for find in (["buildings"], ["buildings", "land"])
    ]
    assert areas[1] == pytest.approx(areas[0], rel=0.05)


@pytest.mark.parametrize(
    ("metres", "find", "questions"),
    [(2.5, [], ["buildings", "any"]), (3, [], ["any"]), (3, ["buildings"], ["buildings"])],
)
def test_coarse_pictures_are_searched_for_buildings(tmp_path, street, metres, find, questions):
    step = round(metres / 0.5)
    dates = (
        write(tmp_path / own.name, read(own)[:, ::step, ::step], transform=at(metres))
        for own in (street.before, street.after)
    )
    assert run(*dates, tmp_path / "run", find=find).record["questions"] == questions
