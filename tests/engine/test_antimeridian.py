"""Scenes and areas across 180° or over a pole."""

import numpy as np
import pyogrio
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.crs import CRS
from scipy import ndimage
from support import features, run, write

from terradelta import api
from terradelta.engine.geo.grid import WGS84, Grid
from terradelta.engine.geo.shapes import reproject, transformer
from terradelta.engine.job import Area

SIDE, METRES = 240, 100
FIJI, MERCATOR = CRS.from_epsg(32760), CRS.from_epsg(3857)
GROUND = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(3, 2 * SIDE, 2 * SIDE)), (0, 2, 2)) * 200 + 120
CHANGED = (30 * METRES) ** 2


def around(crs, longitude, latitude, size=METRES, side=SIDE):
    x, y = transformer(WGS84, crs).transform(longitude, latitude)
    return Grid(crs, Affine(size, 0, x - size * side / 2, 0, -size, y + size * side / 2), side, side)


def save(path, grid, home, changed):
    """The ground around the middle of `home`, with a square in the very middle painted over if it changed."""
    ground = GROUND.copy()
    if changed:
        ground[:, SIDE - 15 : SIDE + 15, SIDE - 15 : SIDE + 15] += np.reshape([90, -70, 60], (3, 1, 1))
    x, y = transformer(grid.crs, home.crs).transform(*grid.transform @ tuple(np.indices(grid.shape)[::-1] + 0.5))
    columns, rows = np.array(~home.transform @ (x, y)) + SIDE / 2 - 0.5
    values = np.array([ndimage.map_coordinates(band, [rows, columns], order=1) for band in ground])
    return write(path, values.clip(0, 254).astype(np.uint8), grid.crs, grid.transform, nodata=0)


HOME = around(FIJI, 180, -16.8)
PACIFIC = {
    "UTM": HOME,
    "degrees past 180": around(WGS84, 180, -16.8, 0.0009),
    "degrees before -180": around(WGS84, -180, -16.8, 0.0009),
    "Mercator": around(MERCATOR, 180, -16.8, 104),
}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("UTM", "degrees past 180"), ("degrees before -180", "UTM"), ("degrees before -180", "degrees past 180"),
        ("Mercator", "UTM"), ("degrees before -180", "Mercator"),
    ],
)  # fmt: skip
def test_a_change_on_180_is_one_whole_change(tmp_path, first, second):
    before, after = (
        save(tmp_path / "a.tif", PACIFIC[first], HOME, False),
        save(tmp_path / "b.tif", PACIFIC[second], HOME, True),
    )
    result = run(before, after, tmp_path / "run", model="irmad", min_area=CHANGED / 10).record["result"]
    assert (result["changes"], result["changed_area"]) == (1, pytest.approx(CHANGED, rel=0.15))
    assert result["unobserved"] < 0.03


@pytest.mark.parametrize("scene", ["UTM", "degrees before -180"])
@pytest.mark.parametrize(
    "area",
    [
        shapely.box(179.95, -16.85, 180, -16.75) | shapely.box(-180, -16.85, -179.95, -16.75),
        shapely.box(179.95, -16.85, 180.05, -16.75),
        shapely.box(179.95, -16.85, -179.95, -16.75),
    ],
    ids=["split", "past 180", "leaping"],
)
def test_an_area_across_180_keeps_both_sides(tmp_path, scene, area):
    before, after = (save(tmp_path / f"{date}.tif", PACIFIC[scene], HOME, date) for date in (False, True))
    area = Area(area.wkt, "EPSG:4326")
    result = run(before, after, tmp_path / "run", model="irmad", area=area, min_area=CHANGED / 10).record["result"]
    assert (result["changes"], result["changed_area"]) == (1, pytest.approx(CHANGED, rel=0.15))


@pytest.mark.parametrize("both", [False, True])
def test_a_belt_round_the_world_is_read_across_its_two_ends(tmp_path, both):
    home, belt = around(FIJI, 180, -16.8, 2000), Grid(WGS84, Affine(0.04, 0, -180, 0, -0.04, -15.8), 9000, 50)
    before = save(tmp_path / "a.tif", belt, home, False)
    after = save(tmp_path / "b.tif", belt if both else home, home, True)
    area = Area(shapely.box(179.2, -17.5, 180.8, -16.1).wkt, "EPSG:4326")
    result = run(before, after, tmp_path / "run", model="irmad", area=area, min_area=40 * CHANGED).record["result"]
    assert result["changed_area"] == pytest.approx(400 * CHANGED, rel=0.15)
    assert result["unobserved"] < 0.01


@pytest.mark.parametrize(("code", "pole", "later"), [(3413, 90, "polar"), (3031, -90, "cap")])
def test_a_change_on_a_pole_is_found_exported_and_reported(tmp_path, code, pole, later):
    home = around(CRS.from_epsg(code), 0, pole)
    cap = Grid(WGS84, Affine(0.5, 0, -180, 0, -0.0008, max(pole, -89.904)), 720, 120)
    before = save(tmp_path / "a.tif", cap, home, False)
    after = save(tmp_path / "b.tif", cap if later == "cap" else home, home, True)
    area = Area(shapely.box(-180, pole, 180, pole * 89.93 / 90).wkt, "EPSG:4326")
    found = run(before, after, tmp_path / "run", model="irmad", area=area, min_area=CHANGED / 10)
    result = found.record["result"]
    assert (result["changes"], result["changed_area"]) == (1, pytest.approx(CHANGED, rel=0.2))
    assert result["unobserved"] < 0.01
    api.export(found.folder, tmp_path / "pole.gpkg")
    assert len(features(tmp_path / "pole.gpkg", "changes")[0]) == 1
    api.report(found.folder, tmp_path / "pole.html")
    assert "<img" in (tmp_path / "pole.html").read_text(encoding="utf-8")


@given(st.floats(-180, 180) | st.floats(179.8, 180.2), st.floats(-90, 90) | st.sampled_from([-89.95, 90]))
def test_a_square_anywhere_keeps_its_area_through_degrees(longitude, latitude):
    local = CRS.from_dict(proj="laea", lon_0=round(longitude, 2), lat_0=round(latitude, 2), datum="WGS84")
    square = shapely.box(-2e4, -2e4, 2e4, 2e4)
    assert reproject(reproject(square, local, WGS84), WGS84, local).area == pytest.approx(square.area, rel=0.02)


def test_a_change_on_180_is_exported_in_two_parts_and_counted_in_zones_on_both_sides(tmp_path):
    grid = PACIFIC["degrees past 180"]
    before, after = (save(tmp_path / f"{date}.tif", grid, HOME, date) for date in (False, True))
    folder = run(before, after, tmp_path / "run", model="irmad", min_area=CHANGED / 10).folder
    api.export(folder, tmp_path / "changes.geojson")
    (change,), _ = features(tmp_path / "changes.geojson", 0)
    assert [abs(part.centroid.x) for part in change.geoms] == pytest.approx([179.993] * 2, abs=0.002)

    zones = shapely.to_wkb([shapely.box(179, -17, 180, -16), shapely.box(-180, -17, -179, -16)])
    pyogrio.raw.write(tmp_path / "zones.gpkg", zones, [], [], geometry_type="Polygon", crs="EPSG:4326")
    api.summarize(folder, tmp_path / "zones.gpkg", tmp_path / "table.gpkg")
    assert features(tmp_path / "table.gpkg", 0)[1]["changed_m2"] == pytest.approx([CHANGED / 2] * 2, rel=0.2)


def test_a_zone_that_leaps_across_180_is_taken_the_short_way(tmp_path):
    before, after = (save(tmp_path / f"{date}.tif", HOME, HOME, date) for date in (False, True))
    folder = run(before, after, tmp_path / "run", model="irmad", min_area=CHANGED / 10).folder
    zones = shapely.to_wkb([shapely.box(179.95, -16.85, east, -16.75) for east in (-179.95, 180.05)])
    pyogrio.raw.write(tmp_path / "zones.gpkg", zones, [], [], geometry_type="Polygon", crs="EPSG:4326")
    api.summarize(folder, tmp_path / "zones.gpkg", tmp_path / "table.gpkg")
    table = features(tmp_path / "table.gpkg", 0)[1]
    assert table["changed_m2"] == pytest.approx([CHANGED] * 2, rel=0.2)
    assert table["changed_pct"][0] == pytest.approx(table["changed_pct"][1])
