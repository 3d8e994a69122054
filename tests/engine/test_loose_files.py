"""Files that are exported into, files that are half delivered, and tokens that read like a sentence."""

import shutil
from pathlib import Path

import pyogrio
import pytest
import shapely

from terradelta import api
from terradelta.engine.exports.delivery import deliver
from terradelta.engine.tables.areas import read_area
from terradelta.redact import expect, redact


def test_a_file_of_zones_or_an_area_means_the_same_once_a_run_is_exported_into_it(tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "formats" / "run-2", tmp_path / "run")
    office, ground = tmp_path / "office.gpkg", shapely.box(575000, 3274936, 575064, 3275000)
    pyogrio.raw.write(office, shapely.to_wkb([ground]), [], [], geometry_type="Polygon", crs="EPSG:32614")
    api.export(run, office, zones=office)
    for _ in range(2):
        assert api.summarize(run, office, office, overwrite=True).zones == 1
    assert shapely.from_wkt(read_area(str(office)).wkt).equals(ground)


def test_at_no_moment_has_a_shapefile_the_sidecars_of_another(tmp_path, monkeypatch):
    (new := tmp_path / "scratch" / "new").mkdir(parents=True)
    for ending in (".shp", ".shx", ".dbf"):
        (tmp_path / f"out{ending}").write_text("old")
        (new / f"out{ending}").write_text("new")
    move, seen = Path.replace, []

    def watched(source, target):
        move(source, target)
        if (tmp_path / "out.shp").exists():
            seen.append([file.read_text() for file in tmp_path.glob("out.*")])

    monkeypatch.setattr(Path, "replace", watched)
    deliver(new / "out.shp", tmp_path / "out.shp")
    assert seen == [["new"] * 3]


@pytest.mark.parametrize("token", ["x1 and TAIL", "x2: TAIL"])
def test_a_jobs_token_is_hidden_whole_in_a_log(token):
    address = f"https://example.org/a.tif?token={token}"
    expect({"images": [address]})
    assert redact(f"ERROR 4: /vsicurl/{address}: No such file") == (
        "ERROR 4: /vsicurl/https://example.org/a.tif: No such file"
    )
