"""What is handed over holds all that it was given, in every format, and harms no file of the analyst's."""

import re
import shutil
import sqlite3
import zipfile
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import shapely
from estate import box, columns_in, csv_rows, make_estate, save_layer
from support import Run

from terradelta import api
from terradelta.engine.demo.synthetic import CRS
from terradelta.engine.geo.shapes import parse_crs
from terradelta.engine.job import LayerFile
from terradelta.engine.tables.reading import LayerReader
from terradelta.engine.tables.table import Table
from terradelta.engine.tables.writing import write_tables

OWN = {
    "code": ["007", "=1+1", None],
    "owner": ['Zoë "Z" <b>, & co\nŁódź', "-", "東京"],
    "serial": [2**62 + 1, None, 3],
    "height": [-1.25, None, 123456789012.5],
    "since": [date(1850, 1, 2), date(2020, 2, 3), None],
    "seen": [datetime(2020, 2, 3, 4, 5, 6), None, None],
}


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    return make_estate(tmp_path_factory.mktemp("estate"))


def written(path, columns=OWN):
    shapes = np.array([box(0, 0, 10, 10), shapely.MultiPolygon([box(20, 0, 30, 10)]), shapely.Polygon()])
    table = Table({name: pa.array(values) for name, values in columns.items()}, shapes, parse_crs(CRS))
    return " ".join(write_tables({"zones": table}, path))


@pytest.mark.parametrize("ending", ["gpkg", "geojson", "parquet"])
def test_typed_formats_lose_nothing(tmp_path, ending):
    written(path := tmp_path / f"out.{ending}")
    stored = {name: column.to_pylist() for name, column in LayerReader(LayerFile(str(path)), []).attributes().items()}
    stored["seen"][0] = stored["seen"][0].replace(tzinfo=None)  # a GeoPackage calls every time UTC
    assert stored == OWN


def test_csv_text_is_inert_and_numbers_are_numbers(tmp_path):
    assert "code, serial" in written(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    first, second, third = csv_rows(tmp_path / "out.csv")
    assert list(first.values())[:5] == ["007", OWN["owner"][0], str(2**62 + 1), "-1.25", "1850-01-02"]
    assert (second["code"], second["serial"], third["longitude"]) == ("'=1+1", "", "")
    assert (float(first["longitude"]), float(first["latitude"])) == pytest.approx((-98.2, 29.6), abs=0.1)


def test_excel_gets_no_formula_and_rounds_no_identifier(tmp_path):
    written(tmp_path / "out.xlsx")
    sheet = columns_in(tmp_path / "out.xlsx")
    assert [sheet[name] for name in ("code", "owner", "height", "seen")] == [
        OWN[name] for name in ("code", "owner", "height", "seen")
    ]
    assert (sheet["serial"][0], sheet["since"][0]) == (str(2**62 + 1), "1850-01-02")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")


def test_a_shapefile_lists_what_it_shortened_or_split(tmp_path):
    long = "é long story " * 40 + "end"
    more = {
        "story": [long, "short", None],
        "demolished_m2": [1] * 3,
        "demolishing_m2": [2] * 3,
        "propriétaire": [3] * 3,
        "vegetation_lost_2019_06_30_m2": [4] * 3,
    }
    assert "out.fields.csv" in written(tmp_path / "out.shp", OWN | more | {"tiny": [1e-20, 0.5, None]})
    names = {row["field"]: row["whole_name"] for row in csv_rows(tmp_path / "out.fields.csv")}
    stored = {names.get(name, name): values for name, values in columns_in(tmp_path / "out.shp").items()}
    assert "".join(stored[name][0] for name in ("story", "story_2", "story_3")) == long
    assert names["vl190630m"] == "vegetation_lost_2019_06_30_m2"
    assert stored["tiny"] == ["1e-20", "0.5", None]
    same = ("code", "owner", "height", "since", "demolished_m2", "demolishing_m2", "propriétaire")
    assert [stored[name] for name in same] == [(OWN | more)[name] for name in same]
    assert (stored["serial"][0], stored["seen"][0]) == (str(2**62 + 1), "2020-02-03 04:05:06")


@pytest.mark.parametrize("ending", ["geojson", "shp", "kml", "parquet", "gpkg"])
def test_changes_land_where_they_are(estate, tmp_path, ending):
    out = api.export(estate.folder, tmp_path / f"l'été!.{ending}", unit="acres").path
    layer = LayerReader(LayerFile(out, "changes" if ending == "gpkg" else None), [])
    on_map = Table({}, layer.shapes(), layer.crs).with_coordinates().columns["longitude"].to_pylist()
    listed = csv_rows(api.export(estate.folder, tmp_path / "changes.csv").path)
    assert on_map == pytest.approx([float(row["longitude"]) for row in listed], abs=2e-6)
    assert sum(layer.attributes()["area_acres"].to_pylist()) == pytest.approx(1000 / 4046.86, rel=0.01)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "geojson", "shp", "kml", "parquet"])
def test_a_table_without_rows(estate, tmp_path, ending):
    zones = save_layer(tmp_path / "z.gpkg", [box(0, 60, 10, 70)])
    out = Path(api.summarize(estate.folder, zones, tmp_path / f"none.{ending}", changed_only=True).path)
    assert out.stat().st_size
    assert ending != "csv" or out.read_text(encoding="utf-8-sig").startswith("zone,changes,changed_m2")


def test_sidecars_are_replaced_only_when_asked_and_all_together(estate, tmp_path, monkeypatch):
    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def fail_on_the_last(source, target, real=Path.replace):
        if target == tmp_path / "out.shp":
            raise PermissionError(13, "in use")
        return real(source, target)

    for name in ("out.dbf", "out.qix"):
        (tmp_path / name).write_text("the analyst's")
    before = contents()
    with pytest.raises(api.TerraDeltaError, match=r"out\.dbf exists"):
        api.export(estate.folder, tmp_path / "out.shp")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fail_on_the_last)
        with pytest.raises(api.TerraDeltaError, match="in use"):
            api.export(estate.folder, tmp_path / "out.shp", overwrite=True)
    assert contents() == before
    api.export(estate.folder, tmp_path / "out.shp", overwrite=True)
    assert "out.qix" not in contents()
    with pytest.raises(api.TerraDeltaError, match="is an input"):
        api.summarize(estate.folder, tmp_path / "out.shp", tmp_path / "out.shp", overwrite=True)


def test_the_report_has_both_dates_a_title_and_one_unit(estate, tmp_path):
    zones = save_layer(tmp_path / "z.gpkg", [box(0, 0, 100, 100)], {"name": ["<i>$North"]})
    out = api.report(estate.folder, tmp_path / "r.html", zones=zones, title="<Ward> 7 $x", unit="acres").path
    page = Path(out).read_text(encoding="utf-8")
    text = re.sub(r'src="data:[^"]*"', "", page)
    assert page.count("data:image/jpeg") == 2
    assert all(words in text for words in ("<h1>&lt;Ward&gt; 7 $x</h1>", "&lt;i&gt;$North", "0.25 acres", "29.60"))
    assert not re.search(r"\bha\b|m²", text.split("Method")[0])


@pytest.mark.parametrize("ending", ["gpkg", "geojson"])
def test_a_field_that_the_analyst_added_is_empty_for_what_was_drawn(estate, tmp_path, ending):
    run = Run(shutil.copytree(estate.folder, tmp_path / "run"))
    with closing(sqlite3.connect(run.folder / "changes.gpkg")) as package:
        package.execute("ALTER TABLE changes ADD COLUMN floors INTEGER DEFAULT 2")
    run.judge("missed", [box(60, 70, 70, 75)])
    assert columns_in(api.export(run.folder, tmp_path / f"out.{ending}").path, "changes")["floors"] == [2] * 5 + [None]
