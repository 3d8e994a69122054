"""Areas in the files that people send."""

import csv
import shutil
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pyogrio
import pytest
import shapely

from terradelta.engine.geo.shapes import parse_crs
from terradelta.engine.job import Area, LayerFile
from terradelta.engine.tables.areas import is_vector, read_area, read_labelled
from terradelta.engine.tables.geoparquet import write_geoparquet
from terradelta.engine.tables.reading import LayerReader
from terradelta.engine.tables.table import Table
from terradelta.errors import TerraDeltaError


def polygon(west):
    corners = " ".join(f"{x},{y},0" for x, y in shapely.box(west, 50, west + 1, 51).exterior.coords)
    ring = f"<LinearRing><coordinates>{corners}</coordinates></LinearRing>"
    return f"<Polygon><outerBoundaryIs>{ring}</outerBoundaryIs></Polygon>"


PIN = "<Point><coordinates>3,4</coordinates></Point>"
KML = f"""<?xml version="1.0" encoding="UTF-8"?>
<kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>Survey</name>
<Folder><name>Pins</name><Placemark>{PIN}</Placemark></Folder>
<Folder><name>Sites</name>
  <Folder><name>Plots</name><Placemark>{polygon(0)}</Placemark>
    <Folder><name>Plots</name><Placemark><MultiGeometry>{PIN}{polygon(2)}{polygon(4)}</MultiGeometry></Placemark></Folder>
  </Folder>
  <Folder><name>Empty</name></Folder>
</Folder></Document></kml>"""


@pytest.mark.parametrize("name", ["area.kml", "area.kmz", "area.zip"])
def test_the_polygons_of_every_folder_of_a_kml_make_the_area(tmp_path, name):
    if name.endswith("kml"):
        (tmp_path / name).write_text(KML, encoding="utf-8")
    else:
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("doc.kml", KML)
    area = read_area(str(tmp_path / name))
    assert (shapely.from_wkt(area.wkt).area, area.crs) == (3, "EPSG:4326")


def zipped(folder, **layers):
    with zipfile.ZipFile(folder / "sent.zip", "w") as archive:
        for name, shape in layers.items():
            options = {"geometry_type": shape.geom_type, "crs": "EPSG:32614"}
            pyogrio.raw.write(folder / f"{name}.shp", shapely.to_wkb([shape]), [], [], **options)
            for part in folder.glob(f"{name}.*"):
                archive.write(part, f"My project/Données/{part.name}")
                archive.writestr(f"__MACOSX/My project/Données/._{part.name}", "resource fork")
    return str(folder / "sent.zip")


def test_a_zipped_shapefile_opens_from_a_subfolder(tmp_path):
    path = zipped(tmp_path, wells=shapely.Point(1, 1), plots=shapely.box(0, 0, 2, 3))
    area = read_area(path)
    assert (shapely.from_wkt(area.wkt).area, area.crs, is_vector(path)) == (6, "EPSG:32614", True)


def test_two_zipped_shapefiles_of_polygons_are_named(tmp_path):
    with pytest.raises(TerraDeltaError, match="lakes, plots"):
        read_area(zipped(tmp_path, lakes=shapely.box(5, 5, 6, 6), plots=shapely.box(0, 0, 2, 3)))


def test_zones_are_read_from_every_folder_of_a_kml_and_from_a_zipped_subfolder(tmp_path):
    (tmp_path / "zones.kml").write_text(KML.replace("<Placemark>", "<Placemark><name>a</name>"), encoding="utf-8")
    layer = LayerReader(LayerFile(str(tmp_path / "zones.kml")), [])
    areas = shapely.area(layer.shapes())
    assert (sorted(areas[areas > 0]), layer.attributes()["Name"].to_pylist()) == ([1, 2], ["a"] * len(areas))
    sent = zipped(tmp_path, lakes=shapely.box(5, 5, 6, 6), plots=shapely.box(0, 0, 2, 3))
    assert LayerReader(LayerFile(sent, "plots"), []).bounds == (0, 0, 2, 3)
    assert shapely.from_wkt(read_area(f"{sent}|layername=plots").wkt).area == 6


def test_a_closed_path_is_an_outline_and_a_reference_of_pins_is_refused(tmp_path):
    boxes = [shapely.box(west, 0, west + 1, 1) for west in range(0, 8, 2)]

    def saved(name, shapes):
        pyogrio.raw.write(tmp_path / name, shapely.to_wkb(shapes), [], [], geometry_type="Unknown", crs="EPSG:4326")
        return str(tmp_path / name)

    drawn = saved("drawn.geojson", [*boxes[:2], *map(shapely.boundary, boxes[2:]), shapely.Point(9, 9)])
    assert shapely.from_wkt(read_area(drawn, is_reference=True).wkt).area == 4
    assert shapely.from_wkt(read_area(drawn).wkt).area == 2
    assert shapely.area(LayerReader(LayerFile(drawn), []).shapes()).tolist() == [1, 1, 1, 1, 0]
    with pytest.raises(TerraDeltaError, match="4 points or open lines"):
        read_area(saved("pins.geojson", [boxes[0], *shapely.centroid(boxes)]), is_reference=True)


@pytest.mark.parametrize("dimension", ["z", "m"])
def test_a_layer_of_mixed_shapes_with_heights_or_measures_keeps_its_key(tmp_path, dimension):
    path, shapes = tmp_path / "Süd & West.gpkg", [shapely.box(0, 0, 2, 3), shapely.Point(9, 9)]
    options = {"geometry_type": "Unknown", "crs": "EPSG:32614", "layer_options": {"FID": "parcel"}}
    pyogrio.raw.write(path, shapely.to_wkb(shapely.force_3d(shapes)), [np.array([7, 8])], ["parcel"], **options)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"UPDATE gpkg_geometry_columns SET {dimension} = 1")
    layer = LayerReader(LayerFile(str(path)), [])
    assert (shapely.area(layer.shapes()).tolist(), layer.attributes()["parcel"].to_pylist()) == ([6, 0], [7, 8])


PLOT = shapely.box(14.5, 45.5, 15, 46)


@pytest.mark.parametrize(
    ("header", "text"),
    [("geometry", PLOT.wkt), (".geo", shapely.to_geojson(PLOT)), ("геометрия", shapely.to_wkb(PLOT, hex=True))],
)
def test_a_csv_files_shapes_are_found_in_any_column(tmp_path, header, text):
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["lat", "lon", header, "class"], [1, 2, text, "a"]])
    area = read_area(str(tmp_path / "a.csv"))
    assert (shapely.from_wkt(area.wkt).bounds, area.crs) == (PLOT.bounds, "EPSG:4326")
    assert list(LayerReader(LayerFile(str(tmp_path / "a.csv")), []).attributes()) == ["lat", "lon", "class"]


@pytest.mark.parametrize(
    ("header", "x", "y", "crs"),
    [
        ("Latitude (°),Longitude (°)", 14.5, 45.5, "EPSG:4326"),
        ("decimalLatitude,decimalLongitude", 14.5, 45.5, "EPSG:4326"),
        ("Y,X", 14.5, 45.5, "EPSG:4326"),
        ("Northing,Easting", 465_000, 5_080_000, None),
    ],
)
def test_a_csv_files_points(tmp_path, header, x, y, crs):
    (tmp_path / "a.csv").write_text(f"{header},class\n{y},{x},Forêt\nn/a,n/a,Fore\u0302t\n", encoding="utf-8")
    assert read_labelled(str(tmp_path / "a.csv")) == {"Forêt": Area(f"GEOMETRYCOLLECTION (POINT ({x} {y}))", crs)}


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        (".geo", '{{"type":"Point","coordinates":[{x},{y}]}}'),
        ("geometry", "POINT (465000 5080000)"),
        ("geometry", "POLYGON ((465000 5080000, 465010 5080000, 465010 5080010, 465000 5080000))"),
        ("geometry", "CURVEPOLYGON (CIRCULARSTRING (465000 5080000, 465010 5080000, 465000 5080000))"),
        ("remark", "Point (GPS)"),
        ("remark", "Surface (2 lanes)"),
        ("checksum", "01" + "ab3f" * 15),
        ("longitude", "{x}"),
    ],
)
def test_longitude_and_latitude_hold_beside_other_columns(tmp_path, header, cell):
    rows = [[x, y, cell.format(x=x, y=y), "a"] for x, y in [(14, 45), (24, 46)]]
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["lon", "lat", header, "class"], *rows])
    (area,) = read_labelled(str(tmp_path / "a.csv")).values()
    assert (shapely.from_wkt(area.wkt).bounds, area.crs) == ((14, 45, 24, 46), "EPSG:4326")


@pytest.mark.parametrize("header", ["WKT", "geometry"])
def test_a_bounding_box_is_not_the_area(tmp_path, header):
    (tmp_path / "a.csv").write_text(f'bbox,{header}\n"{shapely.box(14, 45, 16, 47)}","{PLOT}"\n')
    assert shapely.from_wkt(read_area(str(tmp_path / "a.csv")).wkt).bounds == PLOT.bounds


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("lat,lon,class\n1,2,a\n45°52' N,14°33' E,a", "Row 3 .* “45°52' N, 14°33' E”"),
        ('WKT,class\n"POLYGON ((0 0, 1 0, 1",a', "Row 2"),
        ("Survey of 2024\nlat,lon,class\n1,2,a", "first line"),
    ],
)
def test_a_csv_file_loses_no_shape_in_silence(tmp_path, text, problem):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    with pytest.raises(TerraDeltaError, match=problem):
        read_labelled(str(tmp_path / "a.csv"))


def test_geojson_in_metres_is_in_the_imagerys_crs(tmp_path):
    (tmp_path / "a.geojson").write_text(shapely.to_geojson(shapely.box(465_000, 5_079_000, 466_000, 5_080_000)))
    assert read_area(str(tmp_path / "a.geojson")).crs is None


def test_a_zipped_geodatabase_and_geoparquet_are_areas(tmp_path):
    plot, options = shapely.box(0, 0, 2, 3), {"geometry_type": "Polygon", "crs": "EPSG:32614"}
    pyogrio.raw.write(tmp_path / "plots.gdb", shapely.to_wkb([plot]), [], [], driver="OpenFileGDB", **options)
    archive = shutil.make_archive(tmp_path / "sent", "zip", tmp_path, "plots.gdb")
    write_geoparquet(Table({}, np.array([plot]), parse_crs("EPSG:32614")), tmp_path / "plots.parquet")
    for path in (archive, str(tmp_path / "plots.parquet")):
        area = read_area(path)
        assert (is_vector(path), shapely.from_wkt(area.wkt).area, area.crs) == (True, 6, "EPSG:32614")
