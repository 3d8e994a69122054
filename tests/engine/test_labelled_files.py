"""Polygons and points with classes, as people save them."""

import zipfile

import numpy as np
import pyogrio
import pytest
import shapely
from affine import Affine
from rasterio.windows import Window

from terradelta.engine.geo.grid import Grid
from terradelta.engine.geo.labelled import LabelledShapes
from terradelta.engine.job import Area
from terradelta.engine.tables.areas import read_labelled
from terradelta.errors import TerraDeltaError

SQUARE = shapely.box(0, 0, 1, 1)


def save(path, classes, shape=SQUARE, layer=None):
    shapes, names = shapely.to_wkb([shape] * len(classes)), np.array(classes, object)
    pyogrio.raw.write(path, shapes, [names], ["class"], layer=layer, crs="EPSG:4326", geometry_type=shape.geom_type)
    return str(path)


def test_one_of_several_layers_is_named(tmp_path):
    office = save(tmp_path / "office.gpkg", ["Forest", "Water"], layer="drawn")
    save(office, ["Sand"], shapely.Point(0, 0), layer="visited")
    with pytest.raises(TerraDeltaError, match="drawn, visited; name one"):
        read_labelled(office)
    assert list(read_labelled(f"{office}|layername=drawn")) == ["Forest", "Water"]
    assert list(read_labelled(f"{office}|layername=visited")) == ["Sand"]


def test_a_shapefile_may_lie_in_a_folder_of_a_zip(tmp_path):
    save(tmp_path / "drawn.shp", ["Forest", "Water"])
    with zipfile.ZipFile(tmp_path / "sent.zip", "w") as archive:
        for file in tmp_path.glob("drawn.*"):
            archive.write(file, f"survey/{file.name}")
    assert list(read_labelled(str(tmp_path / "sent.zip"))) == ["Forest", "Water"]


def test_a_class_is_one_in_any_case(tmp_path):
    labelled = read_labelled(save(tmp_path / "drawn.gpkg", ["Water", "Forest", "water "]))
    assert {name: len(shapely.from_wkt(area.wkt).geoms) for name, area in labelled.items()} == {"Water": 2, "Forest": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_spreadsheet_of_longitudes_and_latitudes(tmp_path, encoding):
    (tmp_path / "visits.csv").write_text("Longitude;Latitude;Class\n8,5;55,25;Forêt\n", encoding=encoding)
    ((name, area),) = read_labelled(str(tmp_path / "visits.csv")).items()
    assert (name, area.crs, shapely.from_wkt(area.wkt).centroid) == ("Forêt", "EPSG:4326", shapely.Point(8.5, 55.25))


def test_a_shapefile_without_its_code_page(tmp_path):
    path = save(tmp_path / "drawn.shp", ["Forêt"])
    (tmp_path / "drawn.cpg").unlink()
    assert list(read_labelled(path)) == ["Forêt"]


def test_polygons_of_one_class_stay_apart():
    def area(*sides):
        return Area(shapely.GeometryCollection([shapely.box(*side) for side in sides]).wkt, None)

    forest = area((0, 0, 10, 10), (3, 3, 7, 7), (10, 0, 12, 10))
    shapes = LabelledShapes({"Forest": forest, "Lake": area((2, 2, 8, 8))}, Grid(None, Affine.identity(), 12, 10))
    assert len(shapes.shapes) == 4
    assert np.bincount(shapes.classes[shapes.rasterize(Window(0, 0, 12, 10))].ravel()).tolist() == [100, 20]
