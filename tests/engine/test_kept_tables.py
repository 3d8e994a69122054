"""An export replaces only the tables that an export wrote, and nobody has edited."""

import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio.shutil
import shapely
from support import features, read, run, write

from terradelta import api
from terradelta.engine.job import SampleJob
from terradelta.engine.operations.sample import sample
from terradelta.errors import TerraDeltaError

ROOT = Path(__file__).parents[2]


@pytest.fixture
def formats(tmp_path):
    return shutil.copytree(ROOT / "tests" / "formats", tmp_path / "formats")


@pytest.fixture(params=["0.3.0", "today"])
def package(request, formats):
    """A file with an export of run-2."""
    if request.param == "0.3.0":
        return formats / "export-2.gpkg"
    return Path(api.export(formats / "run-2", formats / "new.gpkg").path)


def add_layer(path, name, **options):
    point = shapely.to_wkb([shapely.Point(1, 2)])
    pyogrio.raw.write(
        path, point, [np.array([7.1])], ["ph"], layer=name, geometry_type="Point", crs="EPSG:4326", **options
    )


def sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def layers(path):
    return {name for (name,) in sql(path, "SELECT table_name FROM gpkg_contents")}


def faults(path):
    """What GDAL's validator finds, with the Python of whichever QGIS `make qgis` found or installed."""
    qgis = shutil.which("qgis", path=os.pathsep.join([str(ROOT / ".qgis" / "bin"), os.environ["PATH"]]))
    if not qgis:
        pytest.skip("GDAL's validator comes with QGIS; run make qgis")
    command = [Path(qgis).with_name("python3"), "-m", "osgeo_utils.samples.validate_gpkg", "-k", "-q", path]
    done = subprocess.run(command, capture_output=True, text=True, env={"PATH": os.environ["PATH"]})
    return f"Exit {done.returncode}: {done.stdout}{done.stderr}" if done.returncode else ""


def test_the_analysts_layers_and_styles_stay_whatever_they_are_called(formats, package):
    before, own = layers(package), {"sample", "accuracy", "transitions", "errors"}
    for name in own:
        add_layer(package, name)
    columns = "f_table_name, styleName, description, useAsDefault"
    sql(
        package,
        f"INSERT INTO layer_styles ({columns}) VALUES ('errors', 'errors', 'May', 1), ('changes', 'mine', 'May', 1)",
    )
    sample(SampleJob(str(formats / "run-2"), 10))
    for _ in range(2):
        api.export(formats / "run-2", package, overwrite=True)
        assert layers(package) == before | own | {"sample_2"}
    assert all(list(features(package, name)[1]) == ["ph"] for name in own)
    assert sql(package, "SELECT styleName FROM layer_styles WHERE f_table_name = 'changes' AND useAsDefault") == [
        ("mine",)
    ]


def test_an_edited_layer_is_kept_under_another_name(formats, package):
    sql(package, "DELETE FROM changes WHERE fid > 2")
    sql(package, "UPDATE gpkg_contents SET last_change = '2999-01-01T00:00:00.000Z' WHERE table_name = 'changes'")
    for _ in range(2):
        api.export(formats / "run-2", package, overwrite=True)
    assert [name for name in layers(package) if "edited" in name] == ["changes_edited_1"]
    everywhere = (0, 0, 1e7, 1e7)
    counts = [
        len(pyogrio.raw.read(package, layer=name, bbox=everywhere)[2]) for name in ("changes_edited_1", "changes")
    ]
    assert counts == [2, 6]
    assert faults(package) == ""


@pytest.mark.parametrize("version", ["1.0", "1.2", "1.4"])
def test_a_file_of_any_version_stays_valid(formats, version):
    package = formats / "own.gpkg"
    add_layer(package, "parcels", dataset_options={"VERSION": version})
    validator_knows_version = not faults(package)
    for overwrite in (False, False, True):
        api.export(formats / "run-2", package, overwrite=overwrite)
    np.testing.assert_array_equal(read(f"GPKG:{package}:run2_mask"), read(formats / "run-2" / "mask.tif"))
    if not validator_knows_version:
        pytest.skip(f"this QGIS's validator is older than GeoPackage {version}")
    assert faults(package) == ""


def test_two_exports_to_one_file_both_arrive(formats):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: api.export(formats / name, formats / "both.gpkg"), ("run-1", "run-2")))
    assert {"changes", "run2_changes"} <= layers(formats / "both.gpkg")
    assert not list(formats.glob(".*"))


@pytest.mark.parametrize("given", ["before.gpkg", "before.vrt"])
def test_the_runs_imagery_is_no_place_for_an_export(street, tmp_path, given):
    imagery = tmp_path / "before.gpkg"
    write(imagery, read(street.before), driver="GPKG", tile_format="PNG")
    rasterio.shutil.copy(imagery, tmp_path / "before.vrt", driver="VRT")
    result, stored = run(tmp_path / given, street.after, tmp_path / "run", model="irmad"), imagery.read_bytes()
    with pytest.raises(TerraDeltaError, match="holds the run's imagery"):
        api.export(result.folder, imagery, overwrite=True)
    assert imagery.read_bytes() == stored


@pytest.mark.parametrize("moved", ["run", "project"])
def test_a_moved_run_replaces_its_own_among_several_exports(formats, moved):
    for name in ("run-1", "run-2"):
        api.export(formats / name, formats / "both.gpkg")
    if moved == "run":
        folder = (formats / "run-2").rename(formats / "moved")
    else:
        folder = shutil.copytree(formats, formats.with_name("moved")) / "run-2"
    package = folder.parent / "both.gpkg"
    before = layers(package)
    api.tune(folder, min_area=1e6)
    api.export(folder, package, overwrite=True)
    assert layers(package) == before
    assert [bool(len(features(package, name)[0])) for name in ("changes", "run2_changes")] == [True, False]


@pytest.mark.parametrize("moved", ["both.gpkg", "run-2"])
def test_a_copy_of_a_run_leaves_the_originals_export(formats, tmp_path, moved):
    for name in ("run-1", "run-2"):
        api.export(formats / name, formats / "both.gpkg")
    copy = shutil.copytree(formats / "run-2", formats / "copy")
    (formats / moved).rename(tmp_path / moved)
    (package,) = tmp_path.rglob("both.gpkg")
    api.export(copy, package, overwrite=True)
    assert "run3_changes" in layers(package)


def test_a_moved_run_replaces_its_summary_by_the_same_zones(formats):
    package, zones = formats / "sums.gpkg", []
    for year in ("2020", "2024"):
        (formats / year).mkdir()
        zones.append(api.export(formats / "run-2", formats / year / "zones.geojson").path)
        api.summarize(formats / "run-2", zones[-1], package)
    before = layers(package)
    moved = (formats / "run-2").rename(formats / "moved")
    assert "run2_zones" in api.summarize(moved, zones[1], package, overwrite=True).notes[-1]
    assert layers(package) == before
