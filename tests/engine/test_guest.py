"""TerraDelta inside another program, and beside others."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from rasterio.crs import CRS
from rasterio.env import PROJDataFinder

import terradelta
from terradelta.engine.geo.vectors import append_rows, check_whole, read_rows
from terradelta.engine.inputs import absolute
from terradelta.engine.runtimes import runtime
from terradelta.engine.tables.areas import read_area
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import find_model

SQUARE = shapely.box(0, 0, 1, 1)


def write_shapefile(folder):
    pyogrio.raw.write(folder / "a.shp", [SQUARE.wkb], [], [], geometry_type="Polygon", crs="EPSG:4326")
    return list(folder.glob("a.*"))


def test_pyogrio_still_opens_addresses(tmp_path):
    with zipfile.ZipFile(tmp_path / "parts.zip", "w") as archive:
        for part in write_shapefile(tmp_path):
            archive.write(part, part.name)
    assert pyogrio.read_info(f"zip://{tmp_path}/parts.zip!a.shp")["features"] == 1


@pytest.mark.parametrize("name", ["wow!/a", "b/wow!", "b/c;d", "x.zip!/why?"])
def test_vector_files_may_have_any_name(tmp_path, name):
    package = tmp_path / f"{name}.gpkg"
    package.parent.mkdir()
    for number in (1, 2):
        append_rows(package, "changes", {"number": np.array([number])}, np.array([SQUARE]), CRS.from_epsg(4326))
    check_whole(package, "changes", 2)
    assert list(read_rows(package, "changes").fields["number"]) == [1, 2]
    assert list(package.parent.iterdir()) == [package]
    for part in write_shapefile(tmp_path):
        part.rename(tmp_path / f"{name}{part.suffix}")
    assert read_area(f"{tmp_path}/{name}.shp").crs == "EPSG:4326"


def test_no_private_name_of_a_library_is_used():
    root = Path(terradelta.__file__).parent
    libraries = "rasterio|pyogrio|pyproj|shapely|torch|timm|openvino|scipy|np|numpy"
    private = re.compile(rf"\b(?:{libraries})(?:\.\w+)*(?:\.| import )_[a-zA-Z]")
    sources = [path for top in ("engine", "models", "plugin", "ui") for path in (root / top).rglob("*.py")]
    assert [path.name for path in sources if private.search(path.read_text(encoding="utf-8"))] == []


def test_a_notebook_with_another_programs_proj_data_works_and_keeps_its_settings(street, tmp_path):
    shutil.copy(Path(PROJDataFinder().search(), "proj.db"), tmp_path)
    with closing(sqlite3.connect(tmp_path / "proj.db")) as database, database:
        database.execute("UPDATE metadata SET value = '2' WHERE key = 'DATABASE.LAYOUT.VERSION.MINOR'")
    for date in (street.before, street.after):
        with (
            rasterio.open(date) as image,
            rasterio.open(tmp_path / f"{date.stem}.png", "w", "PNG", 99, 99, 3, dtype="uint8") as picture,
        ):
            picture.write(image.read()[:, :99, :99])
    script = f"""
import os, warnings, pyogrio, pyproj, rasterio, scipy.ndimage, scipy.special
def settings():
    return list(warnings.filters), rasterio.env.get_gdal_config("GDAL_CACHEMAX"), rasterio.env.getenv()
warnings.simplefilter("error", UserWarning)
with rasterio.Env(GDAL_HTTP_TIMEOUT=7):
    earlier = settings()
    from terradelta import api
    api.detect({str(street.before)!r}, {str(street.after)!r}, "placed", model="irmad")
    api.export("placed", "placed.gpkg")
    api.detect("{street.before.stem}.png", "{street.after.stem}.png", "plain", model="irmad")
    print(settings() == earlier, pyogrio.read_info("placed.gpkg", "changes")["crs"], flush=True)
os.system("printenv PROJ_LIB")
"""
    foreign = dict.fromkeys(("PROJ_LIB", "PROJ_DATA", "GDAL_DATA"), str(tmp_path))
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | foreign, capture_output=True, text=True
    )
    assert (ended.stdout, ended.stderr) == (f"True EPSG:32614\n{tmp_path}\n", "")
    command = [sys.executable, "-c", "import terradelta.engine.geo.shapes"]  # here rasterio comes first
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PROJ_LIB": str(tmp_path)}, check=True)


def test_a_path_that_climbs_out_of_a_link_is_the_file_that_the_system_opens(tmp_path):
    (tmp_path / "data/2024").mkdir(parents=True)
    (tmp_path / "data/base.tif").touch()
    (tmp_path / "current").symlink_to("data/2024")
    assert Path(absolute(tmp_path / "current/../base.tif")).samefile(tmp_path / "data/base.tif")


def test_a_forked_process_is_told_that_it_cannot_run_a_network(monkeypatch):
    monkeypatch.setattr(runtime, "_loaded_in", {os.getppid()})
    with pytest.raises(TerraDeltaError, match="spawn"):
        runtime.load_runtime(find_model("ldgnet-buildings"))


def test_a_turkish_locale_does_not_respell_keywords(tmp_path):
    command = ["localedef", "-i", "tr_TR", "-f", "UTF-8", tmp_path / "tr_TR.UTF-8"]
    if not shutil.which("localedef") or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("this computer cannot make a Turkish locale")
    script = (
        "import terradelta.engine.geo, shapely; shapely.from_wkt(shapely.MultiPolygon([shapely.box(0, 0, 1, 1)]).wkt)"
    )
    turkish = os.environ | {"LOCPATH": str(tmp_path), "LC_ALL": "tr_TR.UTF-8"}
    assert subprocess.run([sys.executable, "-c", script], env=turkish, check=False).returncode == 0
