import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from support import read, run, write

from terradelta.engine.job import ExportJob
from terradelta.engine.results.geopackage import export
from terradelta.errors import CancelledError, TerraDeltaError


@pytest.mark.parametrize("kind", ["with a gap", "empty", "pictures"])
def test_everything_is_exported_with_exact_values(street, tmp_path, kind):
    before, place = read(street.after if kind == "empty" else street.before), (None, None) if kind == "pictures" else ()
    before[:, :100] = 0
    dates = write(tmp_path / "a.tif", before, *place), write(tmp_path / "b.tif", read(street.after), *place)
    result, out = run(*dates, tmp_path / "l'été? & co"), tmp_path / "new" / "out.gpkg"
    export(ExportJob(str(result.folder), str(out)))

    _, _, geometries, _ = pyogrio.raw.read(out, layer="changes")
    assert bool(len(geometries)) == (kind != "empty")
    assert shapely.equals(shapely.from_wkb(geometries), result.changes[0]).all()
    for name in ("mask", "probability"):
        with rasterio.open(f"GPKG:{out}:{name}") as ours, rasterio.open(result.folder / f"{name}.tif") as original:
            assert ours.transform.almost_equals(original.transform)
            np.testing.assert_array_equal(ours.read_masks(), original.read_masks())
            np.testing.assert_array_equal(ours.read(masked=True).compressed(), original.read(masked=True).compressed())
    with closing(sqlite3.connect(out)) as package:
        assert json.loads(package.execute("SELECT json FROM run").fetchone()[0]) == result.record
    assert [path.name for path in out.parent.iterdir()] == ["out.gpkg"]


def test_an_existing_file_survives_unless_replacing_it_succeeds(suburb_run, tmp_path):
    def cancel(event):
        raise CancelledError("Cancelled.")

    out = tmp_path / "out.gpkg"
    out.write_text("the analyst's")
    with pytest.raises(TerraDeltaError, match="exists"):
        export(ExportJob(str(suburb_run.folder), str(out)))
    with pytest.raises(CancelledError):
        export(ExportJob(str(suburb_run.folder), str(out), overwrite=True), cancel)
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {out: "the analyst's"}
    export(ExportJob(str(suburb_run.folder), str(out), overwrite=True))
    assert pyogrio.read_info(out, "changes")["features"] == len(suburb_run.changes[0])


def test_bad_sources_and_targets(suburb_run, tmp_path):
    folder = shutil.copytree(suburb_run.folder, tmp_path / "run")
    (tmp_path / "open.gpkg-wal").touch()
    for out, message in (("run/changes.gpkg", "part of the run"), ("out.shp", "must end in"), ("open.gpkg", "is open")):
        with pytest.raises(TerraDeltaError, match=message):
            export(ExportJob(str(folder), str(tmp_path / out), overwrite=True))
    for record, message in (('{"format": 99}', "newer"), ("{", "damaged")):
        (folder / "run.json").write_text(record)
        with pytest.raises(TerraDeltaError, match=message):
            export(ExportJob(str(folder), str(tmp_path / "out.gpkg")))
