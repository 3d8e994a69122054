import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Geod, Transformer
from support import Run, Scene, job, read, run, write

from terradelta.engine.events import Found, Progress
from terradelta.engine.geo.grid import WGS84
from terradelta.engine.geo.shapes import apply_affine, reproject
from terradelta.engine.job import Area
from terradelta.engine.operations.detect import detect
from terradelta.models.catalog import find_model


def ground_area(polygon, crs):
    return abs(Geod(ellps="WGS84").geometry_area_perimeter(reproject(polygon, crs, WGS84))[0])


def test_texas_scores_at_least_88_with_true_areas(texas, tmp_path):
    result = run(texas.before, texas.after, tmp_path)
    assert result.f1(texas) >= 88
    polygons, fields = result.changes
    np.testing.assert_allclose(fields["area_m2"], [ground_area(p, WGS84) for p in polygons], rtol=2e-3)


def test_the_run_folder_is_complete_and_consistent(suburb, suburb_run):
    assert {path.name for path in suburb_run.folder.iterdir()} == {
        "run.json",
        "probability.tif",
        "mask.tif",
        "kind.tif",
        "kind.tif.aux.xml",
        "changes.gpkg",
    }
    for name in ("probability.tif", "mask.tif"):
        with rasterio.open(suburb_run.folder / name) as file:
            assert (file.crs, file.transform, file.shape) == (suburb.grid.crs, suburb.grid.transform, (1024, 1024))
            assert file.profile["tiled"]
            assert file.compression
            assert file.overviews(1)
    polygons, fields = suburb_run.changes
    assert suburb_run.f1(suburb) > 80
    assert shapely.is_valid(polygons).all()
    assert [4 * shapely.area(polygons).sum(), fields["pixels"].sum()] == pytest.approx(
        [suburb_run.mask.sum()] * 2, 0.03
    )
    threshold = find_model("ldgnet-buildings").card.threshold
    assert (suburb_run.probability[suburb_run.mask == 1] >= threshold).all()
    assert ((fields["confidence"] >= threshold) & (fields["confidence"] <= 1)).all()
    record = suburb_run.record
    assert (record["format"], record["model"]["name"], len(record["model"]["sha256"])) == (3, "ldgnet-buildings", 64)
    assert record["result"]["changes"] == len(polygons)
    assert record["device"]


def test_progress_and_outlines_are_reported_on_the_way(suburb, tmp_path, monkeypatch):
    monkeypatch.setattr("terradelta.engine.operations.inference.REPORT_EVERY", 0)
    events = []
    result = detect(job(suburb.before, suburb.after, tmp_path, threshold=0.3, pixel_outlines=True), events.append)
    fractions = [event.fraction for event in events if isinstance(event, Progress)]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    early = [polygon for event in events if isinstance(event, Found) for polygon in event.polygons]
    assert 0 < len(early) <= result.changes
    assert set(shapely.from_wkb(early)) <= set(Run(tmp_path).changes[0])


@pytest.mark.parametrize(("height", "width"), [(1, 1), (31, 90), (544, 545), (513, 1023)])
def test_any_size_is_covered_to_its_last_pixel(suburb, tmp_path, height, width):
    dates = [write(tmp_path / path.name, read(path)[:, :height, :width]) for path in (suburb.before, suburb.after)]
    mask = run(*dates, tmp_path / "run").mask
    assert mask.shape == (height, width)
    assert mask.max() <= 1


def test_threshold_and_minimum_area_apply_to_mask_and_polygons(suburb, suburb_run, tmp_path):
    least = float(np.median(suburb_run.changes[1]["area_m2"]))
    result = run(suburb.before, suburb.after, tmp_path, threshold=0.8, min_area=least, pixel_outlines=True)
    _, fields = result.changes
    assert 0 < len(fields["area_m2"]) < len(suburb_run.changes[0])
    assert fields["area_m2"].min() >= least - 0.01
    assert fields["pixels"].sum() == result.mask.sum()
    assert result.probability[result.mask == 1].min() >= 0.8


def test_tiles_without_data_are_skipped(suburb, tmp_path):
    after = read(suburb.after)
    after[:, :, :760] = 0
    result = run(suburb.before, write(tmp_path / "after.tif", after, nodata=0), tmp_path / "run", align=False)
    assert result.record["timings"]["tiles_inferred"] == 2
    assert (result.mask[:, :760] == 255).all()
    assert (result.mask[:, 760:] <= 1).all()
    assert result.record["result"]["unobserved"] == pytest.approx(760 / 1024, abs=1e-3)


AREAS = {
    "small": shapely.box(600, 420, 700, 560),
    "hole": shapely.box(500, 100, 1000, 600) - shapely.box(650, 250, 800, 420),
    "parts": shapely.box(20, 20, 100, 100) | shapely.Point(850, 850).buffer(70),
    "partly off": shapely.box(800, -500, 3000, 300),
    "bow tie": shapely.Polygon([(500, 100), (900, 500), (900, 100), (500, 500)]),
    "continent": shapely.box(700, -4e6, 1.5e6, 4e6),
}


@pytest.mark.parametrize("crs", ["EPSG:32614", "EPSG:4326"])
@pytest.mark.parametrize("name", AREAS)
def test_an_area_gets_the_whole_scenes_answer_and_nothing_outside(suburb, suburb_run, tmp_path, name, crs):
    grid = suburb.grid
    drawn = apply_affine(AREAS[name], grid.transform)
    if crs != grid.crs:
        drawn = reproject(shapely.make_valid(drawn).segmentize(1000), grid.crs, WGS84)
    result = run(suburb.before, suburb.after, tmp_path, area=Area(drawn.wkt, crs), min_area=0)
    mask = result.mask_on(grid)
    inside = shapely.contains_xy(shapely.make_valid(AREAS[name]), *np.meshgrid(*[np.arange(1024) + 0.5] * 2))
    assert ((mask != 255) == inside).mean() > 0.999
    assert (mask == suburb_run.mask)[inside].mean() >= 0.995
    assert result.record["timings"]["tiles_inferred"] == {"hole": 4, "bow tie": 2, "partly off": 1}.get(name, 2)


def test_a_small_area_of_texas_agrees_with_the_whole(texas, tmp_path):
    area = Area(apply_affine(shapely.box(430, 700, 580, 820), texas.grid.transform).wkt)
    whole = run(texas.before, texas.after, tmp_path / "whole").mask
    part = run(texas.before, texas.after, tmp_path / "part", area=area).mask_on(texas.grid)
    assert (part == whole)[700:820, 430:580].mean() >= 0.995


@pytest.mark.parametrize("driver", ["PNG", "JPEG"])
def test_plain_pictures_work_in_pixels_where_qgis_draws_them(street, tmp_path, driver):
    files = (street.before, street.after)
    dates = [write(tmp_path / f"{path.stem}.{driver}", read(path), None, None, driver=driver) for path in files]
    result = run(*dates, tmp_path / "run", area=Area(shapely.box(0, -200, 380, 0).wkt, "EPSG:4326"))
    polygons, fields = result.changes
    assert np.isnan(fields["area_m2"]).all()
    assert shapely.area(polygons).sum() == pytest.approx(fields["pixels"].sum(), rel=0.05)
    x, y = shapely.get_coordinates(shapely.centroid(polygons)).astype(int).T
    assert street.truth[-y, x].sum() > max(3, 0.8 * len(x))


def test_ground_across_the_antimeridian(street, tmp_path):
    x, y = Transformer.from_crs(4326, 32760, always_xy=True).transform(180, -16.8)
    place = Affine(0.5, 0, x - 95, 0, -0.5, y)
    files = (street.before, street.after, street.truth_file)
    fiji = Scene(*(write(tmp_path / path.name, read(path), "EPSG:32760", place) for path in files))
    west, _, east, _ = reproject(fiji.grid.footprint, fiji.grid.crs, WGS84).bounds
    assert west % 360 < 180 < east % 360
    result = run(fiji.before, fiji.after, tmp_path / "run", pixel_outlines=True)
    assert result.f1(fiji) > 80
    assert result.changes[1]["area_m2"].sum() == pytest.approx(result.mask.sum() / 4, rel=0.01)


def test_paths_with_spaces_quotes_and_other_scripts(street, tmp_path):
    folder = tmp_path / 'l\'été "2020" 变化 #1 100% [a]!?'
    dates = [write(folder / f"снимок {path.name}", read(path)) for path in (street.before, street.after)]
    assert run(*dates, folder / "نتيجة").f1(street) > 80
