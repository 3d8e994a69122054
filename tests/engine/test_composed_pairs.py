from dataclasses import replace
from typing import get_args

import numpy as np
import PIL.Image
import pyogrio
import pytest
import rasterio.features
import shapely
import torch
from support import write

from terradelta.engine.cli import main
from terradelta.engine.demo.synthetic import CRS, TRANSFORM, draw_scene
from terradelta.engine.geo.shapes import reproject
from terradelta.engine.training.change import mixing
from terradelta.engine.training.change.examples import Example
from terradelta.engine.training.change.losses import gaps
from terradelta.engine.training.change.sample import Sample
from terradelta.engine.training.change.sites import as_sites
from terradelta.engine.training.composed.composer import Composer, Composition
from terradelta.engine.training.composed.earthworks import clear_ground
from terradelta.engine.training.composed.footprints import read_folders
from terradelta.engine.training.composed.landscape import Paving
from terradelta.engine.training.composed.layer import read_layer
from terradelta.engine.training.composed.lone import set_alone
from terradelta.engine.training.composed.rebuilding import set_forerunners
from terradelta.engine.training.composed.regions import Region, Sheet
from terradelta.engine.training.composed.roofs import Light
from terradelta.engine.training.conditions import in_desert
from terradelta.engine.training.pictures import BUILDING, NO_DATA
from terradelta.engine.training.recipe import StyleName, read_recipe, seeded
from terradelta.engine.training.train import task_for
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import Model, find_model

RECIPE = read_recipe("ldgnet-footprints", batch=40, crop=64)


@pytest.fixture(scope="module")
def town():
    _, image, buildings = draw_scene(256)
    return image, buildings[0]


def write_footprints(path, buildings, crs=CRS):
    traced = rasterio.features.shapes(buildings, buildings > 0, transform=TRANSFORM)
    own, wanted = (rasterio.CRS.from_user_input(name) for name in (CRS, crs))
    shapes = [reproject(shapely.geometry.shape(shape), own, wanted) for shape, _ in traced]
    pyogrio.raw.write(path, shapely.to_wkb(shapes), [], [], geometry_type="Polygon", crs=crs)
    return path


def write_region(folder, image, label):
    for name, values in (("image", image), ("label", label)):
        (folder / name).mkdir(parents=True)
        PIL.Image.fromarray(values).save(folder / name / "one.png")


def meadow(*houses):
    """With a magenta roof on each pair of slices."""
    image, label = np.full((200, 200, 3), (60, 110, 60), np.uint8), np.zeros((200, 200), np.uint8)
    for house in houses:
        image[house], label[house] = (255, 0, 255), BUILDING
    return image, label


def roofs(picture):
    return picture[..., 2] - picture[..., 1] > 0.5


def test_a_building_is_change_exactly_where_one_date_lacks_it(town, tmp_path):
    write_region(tmp_path / "town", town[0].transpose(1, 2, 0), town[1])
    batches = task_for(tmp_path, replace(RECIPE, farmland=0.5)).batches  # which is for real pairs alone
    batch = Sample(*batches[0])
    torch.testing.assert_close(batches[0], tuple(batch))
    earlier, later = batch.buildings.split(1, dim=1)
    assert batch.before.shape == (40, 3, 64, 64)
    assert 0.05 < batch.truth.float().mean() < 0.5
    assert not (batch.truth & ~earlier & ~later).any()
    assert (earlier ^ later)[batch.truth].float().mean() > 0.6  # the rest is rebuilt
    assert all((one & ~other & batch.truth).any() for one, other in ((earlier, later), (later, earlier)))
    assert (earlier & later & ~batch.truth).any()


def test_a_forerunner_stands_on_the_earlier_date_where_a_building_is_new():
    (ground, _), (source, label) = meadow(), meadow(np.s_[20:34, 20:44])
    new, stood_at_all = meadow(np.s_[120:140, 100:116])[1] == BUILDING, False
    for seed in range(6):
        earlier, stood = set_forerunners(
            ground / np.float32(255), new, source / np.float32(255), label == BUILDING, seeded(seed)
        )
        assert np.count_nonzero(roofs(earlier) ^ stood) <= 0.3 * stood.sum()
        assert (stood & new).sum() >= 0.6 * stood.sum()
        stood_at_all |= stood.any()
    assert stood_at_all


@pytest.mark.parametrize("style", get_args(StyleName))
def test_each_style_that_a_recipe_may_name_draws_new_buildings(style):
    shares = []
    for seed in range(8):
        pair = Composition.unchanged([np.full((128, 128, 3), 0.4, np.float32)] * 2)
        Composer([], 128, {style: 1}).build(pair, seeded(seed))
        assert np.isfinite(pair.dates).all()
        shares.append(pair.new.mean())
    assert 0.02 < np.mean(shares) < 0.8


def test_fields_keep_their_banks_and_change_their_crops():
    ground = np.full((128, 128, 3), 0.4, np.float32)
    earlier, later = (Paving(128, 2, seeded(date)).fields(0.5) for date in (0, 1))
    assert earlier.paved.any()
    assert np.array_equal(earlier.paved, later.paved)
    assert np.abs(earlier.lay_on(ground, seeded(2)) - later.lay_on(ground, seeded(2)))[earlier.paved].mean() > 0.02


def test_a_slender_tower_casts_an_unbroken_shadow():
    tower = np.zeros((160, 160), np.float32)
    tower[76:84, 10:18] = 1
    shaded = Light(shadow=1 + 0j, lean=0j, darkness=0.8).shade(np.ones((160, 160, 3), np.float32), tower, height=140)
    assert shaded[80, 20:130].max() < 0.3


def test_a_desert_is_pale_but_for_its_shadows():
    date = torch.full((3, 20, 20), 0.3)
    date[:, :2] = 0.02
    (paled,) = in_desert([date], seeded(0))
    assert paled[:, 2:].mean() > 0.6
    assert paled[:, :2].mean() < 0.25


def test_a_covered_building_leaves_no_trace(monkeypatch):
    composer = Composer([Region([Sheet(*meadow(np.s_[90:110, 90:115]))])], 64, drawn={})
    monkeypatch.setattr(Composer, "photograph", lambda _, pair, rng: pair)
    pairs = [pair for seed in range(20) if (pair := composer.compose(seeded(seed))).new.any()]
    assert len(pairs) > 5
    before, after = (np.concatenate([pair.dates[date][pair.new] for pair in pairs]) for date in (0, 1))
    assert roofs(before).mean() < 0.01
    assert roofs(after).mean() > 0.4  # some roofs are turned to slate


def test_a_second_date_lends_its_look_but_not_its_changes(monkeypatch, tmp_path):
    write_region(tmp_path, *meadow(np.s_[90:110, 90:115]))
    write_region(tmp_path / "other", *meadow(np.s_[93:113, 90:115], np.s_[60:75, 90:115]))  # one leans, one is new
    monkeypatch.setattr(Composer, "photograph", lambda _, pair, rng: pair)
    monkeypatch.setattr("terradelta.engine.training.composed.composer.LARGE_ZOOM", (1, 1))
    composer = Composer(read_folders(tmp_path, {}), 96, drawn={})
    pairs = [composer.compose(seeded(seed)) for seed in range(40)]
    before, after = (np.array([roofs(pair.dates[date]) for pair in pairs]) for date in (0, 1))
    new, known = np.array([pair.new for pair in pairs]), np.array([pair.known for pair in pairs])
    assert before[new].mean() < 0.01 < 0.8 < after[new].mean()
    kept = known & ~new
    assert 0.05 < (before ^ after)[kept].sum() / (before | after)[kept].sum() < 0.3  # the lean, and no whole house


def test_a_second_date_of_another_size_is_refused(tmp_path):
    write_region(tmp_path, *meadow())
    write_region(tmp_path / "other", *(part[:100] for part in meadow()))
    with pytest.raises(TerraDeltaError, match="differ in size"):
        read_folders(tmp_path, {})


def test_bare_ground_is_change_only_where_one_date_lacks_it():
    on_one = on_both = 0
    for seed in range(30):
        pair = Composition.unchanged([np.full((64, 64, 3), 0.2, np.float32)] * 2)
        clear_ground(pair, 0.5, seeded(seed))
        earlier, later = (date.mean(2) > 0.25 for date in pair.dates)
        assert ((later & ~earlier) == pair.new).mean() > 0.85  # all but the soft edge
        on_one, on_both = on_one + pair.new.any(), on_both + earlier.any()
    assert on_one > on_both > 0


@pytest.mark.parametrize(("name", "crs", "gain"), [("a.gpkg", CRS, np.uint8(1)), ("a.shp", "EPSG:4326", np.uint16(9))])
def test_a_layer_lands_on_its_image(town, tmp_path, name, crs, gain):
    image = write(tmp_path / "town.tif", town[0] * gain, crs=CRS, transform=TRANSFORM)
    (sheet,) = read_layer(image, write_footprints(tmp_path / name, town[1], crs), RECIPE.make_card()).sheets
    assert ((sheet.label == BUILDING) == town[1]).all()
    assert np.corrcoef(sheet.image[..., 0].ravel(), town[0][0].ravel())[0, 1] > 0.95


def test_ground_beyond_the_mapped_district_is_not_open_ground(town, tmp_path):
    mapped = np.zeros((256, 256), np.uint8)
    mapped[20:40, 20:40] = mapped[200:220, 20:40] = mapped[120:140, 100:120] = 1
    image = write(tmp_path / "town.tif", town[0], crs=CRS, transform=TRANSFORM)
    (sheet,) = read_layer(image, write_footprints(tmp_path / "west.gpkg", mapped), RECIPE.make_card()).sheets
    assert (sheet.label[:, 140:] == NO_DATA).all()


def test_a_lone_building_is_small_and_labelled_where_it_stands(monkeypatch):
    monkeypatch.setattr("terradelta.engine.training.composed.lone.CAMOUFLAGED", 0)
    bare, roof = np.full((96, 96, 3), 0.2, np.float32), np.zeros((96, 96), bool)
    roof[30:66, 30:66] = True
    source = replace(Composition.unchanged([bare, np.where(roof[..., None], np.float32(0.9), bare)]), new=roof)
    for seed in range(20):
        set_alone(pair := Composition.unchanged([bare, bare]), source, seeded(seed))
        assert 40 < pair.new.sum() < 900
        assert np.count_nonzero((pair.dates[1][..., 0] > 0.55) != pair.new) < 0.15 * pair.new.sum()
        assert pair.dates[0].max() < 0.21


def test_a_misspelt_region_is_not_quietly_trained_on(town, tmp_path):
    write_region(tmp_path / "kampala", town[0][0], town[1])
    with pytest.raises(TerraDeltaError, match="no region kampalla"):
        task_for(tmp_path, replace(RECIPE, regions={"kampalla": 0}))


def test_footprints_of_another_place_are_refused(town, tmp_path):
    image = write(tmp_path / "town.tif", town[0], crs="EPSG:32633", transform=TRANSFORM)
    with pytest.raises(TerraDeltaError, match="No polygon of"):
        read_layer(image, write_footprints(tmp_path / "a.gpkg", town[1]), RECIPE.make_card())


def test_one_image_and_its_footprints_train_a_model(town, tmp_path, monkeypatch):
    monkeypatch.setattr(mixing, "COMPOSED_EXAMPLES", 2)
    image = write(tmp_path / "town.tif", town[0], crs=CRS, transform=TRANSFORM)
    footprints = write_footprints(tmp_path / "town.geojson", town[1], "EPSG:4326")
    arguments = [image, "--footprints", footprints, "--start", "ldgnet-buildings", "--steps", 1, "--out", tmp_path]
    assert main(["train", *map(str, arguments)]) == 0
    model = Model.at(tmp_path / "my-buildings.json")
    model.verify()
    assert model.card.network == {"kinds": True, "local": True}
    assert (model.card.terms, model.card.commercial) == (find_model("ldgnet-buildings").card.terms, False)


def test_imagery_without_buildings_is_refused(town, tmp_path):
    write_region(tmp_path, town[0][0], town[1] * 0)
    with pytest.raises(TerraDeltaError, match="both buildings and open ground"):
        task_for(tmp_path, replace(RECIPE, batch=1))


def test_neighbours_have_a_gap_and_share_a_site():
    truth = torch.zeros(200, 200, dtype=torch.bool)
    truth[20:40, 20:40] = truth[20:40, 44:64] = True
    between = torch.zeros_like(truth)
    between[20:40, 40:44] = True
    assert torch.equal(gaps(truth), between)
    ground = torch.zeros(3, 200, 200)
    site = as_sites(Example(ground, ground, truth, torch.ones_like(truth)))
    assert site.truth[between].all()
    assert not site.known[50, 40]
    assert site.known[150, 150]
    assert not site.truth[150, 150]
