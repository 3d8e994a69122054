import csv
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from scipy import ndimage
from support import features, read, write

from terradelta import api
from terradelta.engine.cli import main
from terradelta.engine.events import ClassAccuracy, CoverAssessed, ignore
from terradelta.engine.exports.cover_wording import accuracy_table
from terradelta.engine.geo.vectors import append_rows
from terradelta.engine.review.cover_accuracy import measure
from terradelta.engine.review.cover_comparison import compare_cover
from terradelta.engine.runs.run import Run
from terradelta.errors import TerraDeltaError


@pytest.fixture(scope="module")
def coast(samples, tmp_path_factory):
    return api.classify(samples / "sentinel2_levels" / "282D_l2a.tif", tmp_path_factory.mktemp("coast"))


@pytest.fixture
def folder(coast, tmp_path):
    return Path(shutil.copytree(coast.run, tmp_path / "run"))


def test_the_worked_example_of_olofsson_and_others(folder):
    """Tables 8 and 9 of the 2014 paper, in hectares."""
    mapped = {"deforestation": 18_000, "gain": 13_500, "forest": 288_000, "other": 580_500}
    result = measure(Run.open(folder), mapped, [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    found = [(own.users, own.producers, own.area) for own in result.classes.values()]
    published = [(88, 75, 21_158), (73, 85, 11_686), (93, 93, 285_770), (96, 96, 581_386)]
    np.testing.assert_allclose(found, published, atol=1)
    margins = [(own.high - own.low) / 2 for own in result.classes.values()]
    assert margins[2:] == pytest.approx([15_510, 16_282], rel=0.15)
    assert round(result.overall) == 95


def test_the_intervals_of_200_points_hold_even_small_classes_19_times_in_20(folder):
    run, rng, areas = Run.open(folder), np.random.default_rng(0), np.array([400, 250, 150, 100, 50, 30, 20])
    errors = areas * (1 - np.eye(7))
    chances = 0.85 * np.eye(7) + 0.15 * errors / errors.sum(1, keepdims=True)
    sizes, held = (200 * areas**0.5 / (areas**0.5).sum()).astype(int), []
    for matrix in rng.multinomial(sizes, chances, (500, 7)).tolist():
        classes = measure(run, dict(zip("abcdefg", areas.tolist(), strict=True)), matrix).classes.values()
        held.append([own.low <= true <= own.high for own, true in zip(classes, areas @ chances, strict=True)])
    assert np.mean(held, axis=0).min() >= 0.95


def test_an_area_is_given_with_its_interval():
    sizes = {"Forest": (60.0, 50.0, 70.0), "River": (4.0, 0.0, 14.0), "Sand": (None, None, None)}
    classes = {name: ClassAccuracy(90.0, 80.0, 50.0, *own) for name, own in sizes.items()}
    measured = CoverAssessed(".", 90.0, classes, [], 20.0, sampled=False)
    assert [row[-1] for row in accuracy_table(measured)[1:]] == ["60 m² (50 m² to 70 m²)", "4 m² (0 m² to 14 m²)", "-"]


def test_a_raster_of_other_codes_is_measured_once_they_are_explained(coast, folder, tmp_path, capsys):
    with rasterio.open(folder / "labels.tif") as file:
        labels, place = file.read(), {"crs": file.crs, "transform": file.transform}
    names = list(coast.areas)
    water = np.isin(labels, [names.index(name) + 1 for name in ("River", "Sea, lake")])
    truth = np.select([water, labels == names.index("Forest") + 1], [1, 2], 9).astype(np.uint8)
    wrong = truth[:, :10] == 2
    truth[:, :10][wrong] = 1
    reference = write(tmp_path / "truth.tif", truth, **place)
    with pytest.raises(TerraDeltaError, match="say which are the same"):
        api.assess(folder, reference)

    same = ["--same", "1", "river", "--same", "1", "Sea, lake", "--same", "2", "Forest"]
    main(["assess", str(folder), str(reference), *same])
    assert "All other classes: User's 100.0 %" in capsys.readouterr().out
    with (folder / "confusion.csv").open(encoding="utf-8-sig") as file:
        table = {name: row for row in csv.DictReader(file) for name in list(row.values())[:1]}
    assert int(table["Forest"]["River + Sea, lake"]) == wrong.sum()
    both = api.assess(folder, reference, same={1: ["River", "Sea, lake"], 2: "Forest"}).classes["River + Sea, lake"]
    assert (both.users, both.producers) == (100, round(100 * water.sum() / (water.sum() + wrong.sum()), 2))
    assert both.area == pytest.approx((truth == 1).sum() * 400, rel=0.01)

    mistyped = api.assess(folder, reference, same={11: "Sea, lake", 2: "Forest"})
    assert (mistyped.overall < 90, mistyped.notes[0]) == (True, "Here the reference has no class called: 11.")

    itself = api.assess(folder, Path(coast.run, "labels.tif"))
    assert itself.overall == 100
    assert all(own.low == own.area == own.high for own in itself.classes.values())


@pytest.mark.parametrize(("rest", "is_counted"), [(9, True), (0, False), (255, False)])
def test_unpaired_classes_count_against_a_paired_one_unless_they_are_blank(coast, folder, tmp_path, rest, is_counted):
    with rasterio.open(folder / "labels.tif") as file:
        labels, place = file.read(), {"crs": file.crs, "transform": file.transform}
    mapped = labels == list(coast.areas).index("Forest") + 1
    true = mapped & (np.arange(mapped.shape[2]) % 2 == 0)
    reference = write(tmp_path / "truth.tif", np.where(true, 2, rest).astype(np.uint8), **place)
    forest = api.assess(folder, reference, same={2: "Forest"}).classes["Forest"]
    share = true.sum() / mapped.sum() if is_counted else 1
    assert (forest.users, forest.area) == pytest.approx((100 * share, share * coast.areas["Forest"]), rel=0.01)
    api.report(folder, tmp_path / "report.html", unit="acres")
    assert "km²" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_labelled_sample_and_the_same_points_as_a_reference(coast, folder, tmp_path):
    api.sample(folder, size=150, seed=1)
    points, fields = features(folder / "sample.gpkg", "sample")
    with rasterio.open(folder / "labels.tif") as file:
        mapped, crs = (
            [list(coast.areas)[code - 1] for (code,) in file.sample(shapely.get_coordinates(points))],
            file.crs,
        )
    assert mapped == list(fields["stratum"])
    with pytest.raises(TerraDeltaError, match="label it first"):
        api.assess(folder)

    true, in_forest = np.array(mapped, object), np.flatnonzero(np.equal(mapped, "Forest"))
    true[in_forest[1::2]] = "=Mangrove"
    (folder / "sample.gpkg").unlink()
    append_rows(folder / "sample.gpkg", "sample", fields | {"label": true}, points, crs, "Point")
    (exported,) = features(api.export(folder, tmp_path / "export.gpkg").path, "accuracy")[1]["json"]
    sampled = api.assess(folder)
    assert exported == (folder / "accuracy.json").read_text(encoding="utf-8")
    forest, share = sampled.classes["Forest"], (true[in_forest] == "Forest").mean()
    standard_error = np.sqrt(share * (1 - share) / (len(in_forest) - 1))
    assert forest.area == pytest.approx(share * coast.areas["Forest"], rel=1e-3)
    assert forest.area - forest.low == pytest.approx(1.96 * standard_error * coast.areas["Forest"], rel=0.1)
    assert sum(own.area for own in sampled.classes.values()) == pytest.approx(sum(coast.areas.values()))
    assert "'=Mangrove" in (folder / "confusion.csv").read_text(encoding="utf-8-sig")

    referenced = api.assess(folder, shutil.copy(folder / "sample.gpkg", tmp_path), field="label")
    assert referenced.classes["Forest"].area == pytest.approx(forest.area, rel=0.05)
    api.report(folder, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("Overall accuracy") == 2


def test_class_scores_are_exported(coast, tmp_path):
    api.export(coast.run, tmp_path / "out.gpkg")
    with closing(sqlite3.connect(tmp_path / "out.gpkg")) as package:
        tables = [name for (name,) in package.execute("SELECT table_name FROM gpkg_contents") if "score" in name]
    assert len(tables) == len(coast.areas)
    with rasterio.open(tmp_path / "out.gpkg", table="score_2_forest") as file:
        np.testing.assert_allclose(file.read(1), read(Path(coast.run, "scores.tif"))[1] / 100, atol=1e-6)


def test_a_small_faultless_reference_is_not_certain(coast, folder):
    """No error among n observations leaves room for a share of about 5 / n."""
    run, mapped = Run.open(folder), {"forest": 1000, "water": 0}
    lows = [measure(run, mapped, [[count, 0], [0, 0]]).classes["forest"].low for count in (5, 30, 300)]
    assert lows == pytest.approx([463, 859, 984], abs=1)

    with rasterio.open(folder / "labels.tif") as file:
        labels, place = file.read(1), file.transform
    names, squares = list(coast.areas), {}
    for name in ("Forest", "Sea, lake"):
        inner = np.argwhere(ndimage.binary_erosion(labels == names.index(name) + 1, iterations=4))[:600:200]
        points = shapely.points([place @ (column + 0.5, row + 0.5) for row, column in inner])
        squares[name] = api.Area(shapely.MultiPolygon(shapely.buffer(points, 15)).wkt)
    measured = compare_cover(run, squares, None, {}, ignore)
    assert measured.overall == 100
    assert all(measured.classes[name].low < coast.areas[name] / 2 for name in squares)
