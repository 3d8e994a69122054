"""Summing a run by zones as users have them, and checking it against a register."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
from estate import box, columns_in, csv_rows, make_estate, save_layer
from hypothesis import given
from hypothesis import strategies as st
from rasterio.windows import Window
from support import Run

from terradelta import api
from terradelta.engine.cli import main
from terradelta.engine.exports.findings import Findings
from terradelta.engine.geo.grid import Grid
from terradelta.engine.geo.vectors import append_rows, read_rows
from terradelta.engine.job import Handover, LayerFile
from terradelta.engine.runs.run import Run as StoredRun
from terradelta.engine.zones.overlay import Overlay
from terradelta.errors import TerraDeltaError

HALVES = [box(0, 0, 100, 100), box(100, 0, 400, 100)]
NAMES = {"code": ["007", "008"], "name": ["Orée", "Süd"]}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return make_estate(tmp_path_factory.mktemp("estate"))


@pytest.fixture
def estate(original, tmp_path):
    return Run(shutil.copytree(original.folder, tmp_path / "run"))


def summed(run, zones, **options):
    """The table's columns, and the notes."""
    out = run.folder.parent / "table.gpkg"
    result = api.summarize(run.folder, zones, out, overwrite=True, **options)
    return columns_in(out, "zones"), " ".join(result.notes)


def about(values):
    return pytest.approx(values, rel=2e-3, abs=0.1)


def test_a_split_change_is_shared_out_and_counted_once(estate, tmp_path):
    zones = save_layer(tmp_path / "zones.gpkg", HALVES, NAMES)
    estate.judge("rejected", [box(150, 40, 160, 50)])
    estate.judge("accepted", [box(10, 10, 30, 20)])
    estate.judge("missed", [box(60, 70, 70, 75)])
    table, notes = summed(estate, zones)
    assert (table["code"], table["changes"], notes) == (["007", "008"], [3, 2], "")
    expected = {
        "changed_m2": [450, 500],
        "built_m2": [300, 300],
        "built_count": [1, 1],
        "demolished_m2": [100, 200],
        "accepted_m2": [200, 0],
        "missed_m2": [50, 0],
        "rejected_m2": [0, 100],
        "zone_m2": [10_000, 30_000],
        "changed_pct": [4.5, 1.67],
        "unobserved_pct": [0, 50],
    }
    assert {name: table[name] for name in expected} == {name: about(values) for name, values in expected.items()}
    changes = columns_in(tmp_path / "table.gpkg", "zone_changes")
    assert changes["zone"][np.argmax(changes["area_m2"])] == "008"

    api.tune(estate.folder, min_area=300)
    for name in ("later.gpkg", "later.geojson"):
        assert columns_in(api.export(estate.folder, tmp_path / name).path, "changes")["zone"] == ["008", "007"]
    assert "Süd (008)" in Path(api.report(estate.folder, tmp_path / "r.html").path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("z.geojson", {"crs": "EPSG:4326"}),
        ("z.kml", {"crs": "EPSG:4326", "driver": "KML"}),
        ("z.shp", {"crs": "EPSG:2278", "geometry_type": "Polygon", "encoding": "cp1252"}),
        ("z.shp.zip", {"crs": "EPSG:3857", "geometry_type": "Polygon", "driver": "ESRI Shapefile"}),
        ("no-crs.gpkg", {"stated": False}),
        ("metres.geojson", {"stated": False}),
        ("z.csv", {"crs": "EPSG:4326", "layer_options": {"GEOMETRY": "AS_WKT"}}),
    ],
)
def test_any_format_and_crs_gives_the_same(estate, tmp_path, name, options):
    table, _ = summed(estate, save_layer(tmp_path / name, HALVES, NAMES, **options))
    assert (table["code"], table.get("name") or table["Name"]) == tuple(NAMES.values())
    assert (table["changes"], table["changed_m2"]) == ([2, 3], about([400, 600]))
    assert table["zone_m2"] == about([10_000, 30_000])


@pytest.mark.parametrize(
    ("encoding", "given", "word"), [("utf-8", None, "Орёл"), ("cp1252", None, "Süd"), ("cp1251", "cp1251", "Орёл")]
)
def test_text_of_unstated_encoding(estate, tmp_path, encoding, given, word):
    shapefile = save_layer(tmp_path / "z.shp", HALVES, {word: [word, "b"]}, geometry_type="Polygon", encoding=encoding)
    shapefile.with_suffix(".cpg").unlink()
    lines = [f"WKT,{word},code", *(f'"{shape.wkt}",{word},0{index}' for index, shape in enumerate(HALVES))]
    (tmp_path / "z.csv").write_text("\n".join(lines), encoding=encoding)
    for zones in (shapefile, tmp_path / "z.csv"):
        table, notes = summed(estate, zones, encoding=given)
        assert table[word][0] == word
        assert ("Western" in notes) == (encoding == "cp1252")


def test_odd_shapes_and_attributes_all_keep_their_row(estate, tmp_path):
    corners = shapely.get_coordinates(box(0, 0, 40, 30))
    shapes = [
        shapely.Polygon(corners[[0, 2, 1, 3]]),
        shapely.force_3d(shapely.MultiPolygon([box(35, 35, 55, 55), box(145, 35, 165, 55)])),
        None,
        shapely.Polygon(),
        box(5000, 0, 5100, 100),
        box(165, 0, 200, 30),
        box(165, 0, 200, 30),
        box(0, 0, 1, 1).centroid,
    ]
    own = {"Changes": list("abcdefgh"), "fid": [1.5] * 8, "geom": [2**62 + 1, *[None] * 7], "tags": [["a"]] * 8}
    table, notes = summed(estate, save_layer(tmp_path / "z.geojson", shapes, own))
    assert table["changes"] == [1, 2, 0, 0, 0, 1, 1, 0]
    assert table["unobserved_pct"] == [0, 0, None, None, 100, 0, 0, None]
    assert [table[name] for name in ("Changes_2", "fid", "geom")] == list(own.values())[:3]
    assert all(words in notes for words in ("Changes → Changes_2", "overlap", "1 whole change"))
    summed(estate, tmp_path / "z.geojson")


def test_a_zone_as_large_as_a_continent(estate, tmp_path):
    continent = shapely.geometry.mapping(shapely.box(-170, 5, -10, 80))
    (tmp_path / "z.geojson").write_text(shapely.to_geojson(shapely.geometry.shape(continent)))
    table, _ = summed(estate, tmp_path / "z.geojson", unit="km2")
    assert (table["zone"], table["changes"], table["changed_km2"]) == ([1], [5], pytest.approx([0.001], rel=0.01))
    assert table["zone_km2"] == pytest.approx([1.018e8], rel=0.005)
    assert not [name for name in table if name.endswith("_m2")]


def test_what_is_ambiguous_is_refused_by_name(estate, tmp_path, capsys):
    both = save_layer(tmp_path / "both.gpkg", HALVES, NAMES, layer="districts")
    save_layer(both, HALVES[:1], layer="parcels", append=True)
    lost = save_layer(tmp_path / "lost.gpkg", [box(9e4, 0, 1e5, 10)], stated=False)
    for zones, options, message in (
        (both, {}, "districts, parcels"),
        (f"{both}|layername=districts", {"zone_id": "owner"}, "code, name"),
        (lost, {}, "no CRS"),
        (tmp_path / "absent.shp", {}, "cannot be read"),
        (both, {"unit": "furlongs"}, "acres"),
    ):
        with pytest.raises(api.TerraDeltaError, match=message):
            api.summarize(estate.folder, zones, tmp_path / "t.csv", **options)
    assert not (tmp_path / "t.csv").exists()
    command = [
        "summarize",
        str(estate.folder),
        "--zones",
        f"{both}|layername=districts",
        "--out",
        str(tmp_path / "t.csv"),
    ]
    assert (main(command), main(command)) == (0, 1)
    assert "2 of 2 zones" in capsys.readouterr().out
    assert [row["changes"] for row in csv_rows(tmp_path / "t.csv")] == ["2", "3"]


def test_a_geopackage_keeps_its_own_layers(estate, tmp_path):
    office = save_layer(tmp_path / "office.gpkg", HALVES, NAMES, layer="zones")
    for overwrite in (False, True):
        result = api.summarize(estate.folder, f"{office}|layername=zones", office, overwrite=overwrite)
        assert "run2_zones" in result.notes[-1]
    assert columns_in(office, "zones") == NAMES
    assert columns_in(office, "run2_zones")["changes"] == [2, 3]


def test_against_the_register(estate, tmp_path):
    footprints = [box(11, 11, 31, 21), box(90, 10, 102, 20), box(90, 10, 102, 20), box(171, 11, 176, 19)]
    footprints.append(box(60, 70, 70, 75).centroid)
    register = save_layer(tmp_path / "register.gpkg", footprints, crs="EPSG:4326")
    estate.judge("missed", [box(60, 70, 70, 75)])
    rows = csv_rows(api.export(estate.folder, tmp_path / "c.csv", register=register).path)
    assert sorted((row["kind"], round(float(row["area_m2"]), -1), row["register"]) for row in rows) == [
        ("built", 100, "unregistered"),
        ("built", 200, "registered"),
        ("built", 400, "unregistered"),
        ("demolished", 100, "not_listed"),
        ("demolished", 200, "still_listed"),
        ("other", 50, "registered"),
    ]
    table, _ = summed(estate, save_layer(tmp_path / "z.gpkg", HALVES), register=register)
    assert (table["unregistered_count"], table["still_listed_count"]) == ([0, 2], [0, 1])
    elsewhere = save_layer(tmp_path / "far.gpkg", [box(9000, 0, 9010, 10)])
    page = Path(api.report(estate.folder, tmp_path / "r.html", register=elsewhere).path).read_text("utf-8")
    assert "has no footprint" in page
    assert "against the register “far.gpkg”" in page


def test_plain_pictures_are_summed_in_pixels(tmp_path):
    run = make_estate(tmp_path, crs=None, transform=None)
    table, _ = summed(run, save_layer(tmp_path / "z.gpkg", [shapely.box(0, -200, 200, 0)], stated=False))
    assert (table["changes"], table["changed_px"], table["zone_px"]) == ([3], [1600], [40_000])
    with pytest.raises(api.TerraDeltaError, match="place on Earth"):
        api.export(run.folder, tmp_path / "c.kml")


def test_land_cover_adds_up_by_class(montpellier, tmp_path):
    run = Run(shutil.copytree(montpellier.folder, tmp_path / "run"))
    west, south, east, north = shapely.total_bounds(run.changes[0]) + np.array([-9e3, -9e3, 9e3, 9e3])
    cut = [shapely.Polygon([(west, south), corner, (east, north)]) for corner in ((west, north), (east, south))]
    api.summarize(run.folder, api.export(run.folder, tmp_path / "c.parquet").path, tmp_path / "by-change.csv")
    zones = save_layer(tmp_path / "z.gpkg", cut, stated=False)
    cover = Run(run.folder / "cover-after")
    residential = cover.record["result"]["areas"]["Residential"]
    assert sum(summed(run, zones)[0]["after_residential_m2"]) == pytest.approx(residential)
    table = columns_in(api.summarize(cover.folder, zones, tmp_path / "cover.gpkg", unit="ha").path)
    assert sum(table["residential_ha"]) == pytest.approx(residential / 1e4)
    assert "Residential, " in Path(api.report(cover.folder, tmp_path / "r.html").path).read_text(encoding="utf-8")


@given(st.lists(st.tuples(st.floats(2, 8), st.floats(2, 8), st.floats(0.01, 2)), min_size=1, max_size=5))
def test_zones_that_tile_the_ground_share_all_of_every_shape(discs):
    cells = [shapely.box(x, y, x + 2.5, y + 2.5) for x in np.arange(0, 10, 2.5) for y in np.arange(0, 10, 2.5)]
    shapes = np.array([shapely.Point(x, y).buffer(radius, quad_segs=100) for x, y, radius in discs])
    met = Overlay(np.array(cells)).shares(shapes)
    np.testing.assert_allclose(np.bincount(met.shapes, met.shares), 1, atol=1e-5)
    assert list(np.bincount(met.shapes, met.counted(len(shapes)))) == [1] * len(shapes)


@pytest.mark.parametrize(
    ("fields", "chosen"),
    [
        ({"OWNER": ["Ann", "Bo"], "PARCELNO": [7, 8]}, "PARCELNO"),
        ({"tax_paid": [1.5, 2.5], "parcel_no": [7, 8]}, "parcel_no"),
        ({"Eigentuemer": ["Ann", "Bo"], "town": ["Orée", "Süd"]}, "town"),
        ({"site_address": ["1 High St", "2 High St"]}, "zone"),
    ],
)
def test_zones_are_not_identified_by_their_owners(estate, tmp_path, fields, chosen):
    zones = LayerFile(str(save_layer(tmp_path / "zones.gpkg", HALVES, fields)))
    assert Findings(StoredRun.open(estate.folder), Handover(zones)).zones.id_field == chosen


def test_remembered_zones_take_another_identifier(estate, tmp_path):
    summed(estate, save_layer(tmp_path / "zones.gpkg", HALVES, NAMES))
    api.export(estate.folder, tmp_path / "changes.gpkg", zone_id="NAME")
    assert set(columns_in(tmp_path / "changes.gpkg", "changes")["zone"]) >= set(NAMES["name"])
    with pytest.raises(TerraDeltaError, match="no such field"):
        api.export(estate.folder, tmp_path / "other.gpkg", zone_id="plot")


def test_changes_that_were_split_by_hand_are_measured_again(estate, tmp_path):
    zones = save_layer(tmp_path / "zones.gpkg", HALVES, NAMES)
    whole, _ = summed(estate, zones)
    rows = read_rows(estate.folder / "changes.gpkg", "changes")
    west, south, east, north = shapely.bounds(rows.shapes).T
    left = shapely.box(west, south, (west + east) / 2, north)
    (estate.folder / "changes.gpkg").unlink()
    for halves in (rows.shapes & left, rows.shapes - left):
        append_rows(estate.folder / "changes.gpkg", "changes", rows.fields, halves, rows.crs)
    split, _ = summed(estate, zones)
    assert (sum(split["changes"]), split["changed_m2"]) == (2 * sum(whole["changes"]), about(whole["changed_m2"]))


def test_land_cover_is_blank_where_only_part_of_a_zone_was_labelled(montpellier, tmp_path):
    shutil.copytree(montpellier.folder, tmp_path / "run")
    run = StoredRun.open(tmp_path / "run")
    grid, labels = Grid.planned(run.plan.grid), run.labelled_dates()["before"].folder / "labels.gpkg"
    corner = grid.crop(Window(0, 0, 60, 60)).footprint
    rows = read_rows(labels, "labels", bbox=corner.bounds)
    labels.unlink()
    append_rows(labels, "labels", rows.fields, rows.shapes, rows.crs)
    append_rows(tmp_path / "zones.gpkg", "zones", {}, np.array([corner, grid.footprint]), grid.crs)
    table, notes = summed(Run(run.folder), tmp_path / "zones.gpkg")
    assert [[area is None for area in table[f"{date}_residential_m2"]] for date in ("before", "after")] == [
        [False, True],
        [False, False],
    ]
    assert "Land cover is blank" in notes
