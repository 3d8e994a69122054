import json
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from support import features, read, run, write

from terradelta import api
from terradelta.engine.exports import merge
from terradelta.engine.geo.grid import WGS84
from terradelta.engine.geo.vectors import append_rows, read_rows
from terradelta.engine.job import BriefJob, ExportJob
from terradelta.engine.operations.dispatch import perform
from terradelta.engine.operations.export import export
from terradelta.engine.runs.ownership import SQLITE_HEADER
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
    for out, message in (("run/changes.gpkg", "part of the run"), ("out.dxf", "must end in")):
        with pytest.raises(TerraDeltaError, match=message):
            export(ExportJob(str(folder), str(tmp_path / out), overwrite=True))
    for record, message in (('{"format": 99}', "newer"), ("{", "damaged")):
        (folder / "run.json").write_text(record)
        with pytest.raises(TerraDeltaError, match=message):
            export(ExportJob(str(folder), str(tmp_path / "out.gpkg")))


def tables(path):
    with closing(sqlite3.connect(path)) as package:
        assert package.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not package.execute("PRAGMA foreign_key_check").fetchall()
        return {name for (name,) in package.execute("SELECT table_name FROM gpkg_contents")}


def own_layer(path, name):
    append_rows(path, name, {"owner": np.array(["analyst"], object)}, np.array([shapely.box(0, 0, 1, 1)]), WGS84)


def test_other_layers_and_earlier_exports_are_kept(own_run, tmp_path):
    out = tmp_path / "project.gpkg"
    own_layer(out, "parcels")
    api.export(own_run.folder, out)
    first, count = tables(out), len(own_run.changes[0])
    assert first == {"parcels", "area", "run", "changes", "mask", "probability", "layer_styles"}

    api.tune(own_run.folder, min_area=float(np.median(own_run.changes[1]["area_m2"])))
    api.export(own_run.folder, out)
    assert tables(out) == first | {f"run2_{name}" for name in first - {"parcels", "layer_styles"}}
    assert len(features(out, "changes")[0]) == count > len(features(out, "run2_changes")[0])

    api.export(own_run.folder, out, overwrite=True)
    assert len(pyogrio.raw.read(out, layer="changes", bbox=(0, 0, 1e7, 1e7))[2]) == len(own_run.changes[0])
    assert list(features(out, "parcels")[1]["owner"]) == ["analyst"]
    assert list(features(out, "layer_styles")[1]["f_table_name"]).count("changes") == 1
    np.testing.assert_array_equal(read(f"GPKG:{out}:mask")[0], own_run.mask)


def test_among_several_exports_only_the_runs_own_is_replaced(suburb_run, own_run, tmp_path):
    out = tmp_path / "project.gpkg"
    for result in (suburb_run, own_run):
        api.export(result.folder, out)
    left = api.tune(own_run.folder, min_area=float(np.median(own_run.changes[1]["area_m2"]))).changes
    api.export(own_run.folder, out, overwrite=True)
    assert (
        len(features(out, "changes")[0]) == len(suburb_run.changes[0]) > len(features(out, "run2_changes")[0]) == left
    )
    api.export(own_run.folder.rename(tmp_path / "another"), out, overwrite=True)
    assert "run3_changes" not in tables(out)
    assert len(features(out, "changes")[0]) == len(suburb_run.changes[0])


def test_a_layer_that_only_shares_a_name_is_never_replaced(suburb_run, tmp_path):
    own_layer(tmp_path / "own.gpkg", "Changes")
    api.export(suburb_run.folder, tmp_path / "own.gpkg", overwrite=True)
    assert {"Changes", "run2_changes"} <= tables(tmp_path / "own.gpkg")
    assert list(features(tmp_path / "own.gpkg", "Changes")[1]) == ["owner"]


def test_a_failure_halfway_through_leaves_the_file_as_it_was(suburb_run, tmp_path, monkeypatch):
    def fail_on_the_mask(database, table, real=merge._copy_rows):
        if table == "mask":
            raise sqlite3.OperationalError("disk I/O error")
        real(database, table)

    out = tmp_path / "out.gpkg"
    api.export(suburb_run.folder, out)
    before = out.read_bytes()[SQLITE_HEADER:]
    monkeypatch.setattr(merge, "_copy_rows", fail_on_the_mask)
    with pytest.raises(TerraDeltaError, match="cannot be written"):
        api.export(suburb_run.folder, out, overwrite=True)
    assert {path: path.read_bytes()[SQLITE_HEADER:] for path in tmp_path.iterdir()} == {out: before}


def test_verdicts_and_drawn_changes_are_exported_and_reported(own_run, tmp_path):
    shapes, fields = own_run.changes
    own_run.judge("accepted", shapes[[fields["area_m2"].argmax()]], "<script>$x$ & co")
    own_run.judge("rejected", shapes[[fields["area_m2"].argmin()]])
    own_run.judge("missed", [shapely.box(575002, 3274990, 575012, 3274995)])
    exported = features(api.export(own_run.folder, tmp_path / "out.gpkg").path, "changes")[1]
    assert Counter(exported["verdict"]) == {"accepted": 1, "rejected": 1, "missed": 1, "unreviewed": len(shapes) - 2}
    assert exported["area_m2"][-1] == pytest.approx(50, rel=0.01)

    page = Path(api.report(own_run.folder, tmp_path / "report.html").path).read_text(encoding="utf-8")
    assert "&lt;script&gt;$x$ &amp; co" in page
    assert f'<td>All but rejected</td><td class="number">{len(shapes)}</td>' in page
    assert "Not measured" in page
    assert "http" not in re.sub(r'src="data:[^"]*"', "", page)
    with pytest.raises(TerraDeltaError, match="exists"):
        api.report(own_run.folder, tmp_path / "report.html")


def test_pages_say_what_was_not_examined_and_leave_out_an_image_that_changed(street, tmp_path):
    values = read(street.after)
    values[:, :95] = 0
    after = write(tmp_path / "after.tif", values, nodata=0)
    folder = api.detect(street.before, after, tmp_path / "run").run
    page = Path(api.report(folder, tmp_path / "report.html").path).read_text(encoding="utf-8")
    assert " · 25% of the area was not observed" in page
    assert "Not examined" in page
    write(after, read(street.before))
    briefed = perform(BriefJob(folder))
    assert ((read(briefed.examined) == 255).mean(), briefed.unpictured) == (0.25, ["after.tif"])


def test_a_second_export_says_what_its_layers_are_called(own_run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert api.export(own_run.folder, "~/out.gpkg").notes == []
    assert "run2_changes" in api.export(own_run.folder, tmp_path / "out.gpkg").notes[0]


def test_transitions_are_exported_after_review(tmp_path):
    formats = shutil.copytree(Path(__file__).parents[1] / "formats", tmp_path / "formats")
    folder, out = formats / "run-2-labelled", tmp_path / "out.gpkg"
    changes = read_rows(folder / "changes.gpkg", "changes")

    def transitions_after(verdict, shapes):
        fields = {"verdict": np.array([verdict], object), "note": np.array([""], object)}
        append_rows(folder / "review.gpkg", "verdicts", fields, shapes, changes.crs)
        api.export(folder, out, overwrite=True)
        return list(zip(*features(out, "transitions")[1].values(), strict=True)) if "transitions" in tables(out) else []

    assert transitions_after("accepted", changes.shapes) == [("Forest", "Annual crop", 1, 57638)]
    assert transitions_after("rejected", changes.shapes) == []
    x, y = changes.shapes[0].bounds[:2]
    drawn = np.array([shapely.box(x - 30, y - 30, x - 10, y - 10)])
    assert transitions_after("missed", drawn) == [("unlabelled", "unlabelled", 1, pytest.approx(400, abs=2))]


def test_labels_heatmaps_and_transitions_are_exported_exactly(montpellier, tmp_path):
    folder = shutil.copytree(montpellier.folder, tmp_path / "run")
    api.explain(folder, class_name="resid")
    out = api.export(folder, tmp_path / "out.gpkg").path
    for table, file in (("gradcam", "gradcam.tif"), ("labels_before", "cover-before/labels.tif")):
        with rasterio.open(f"GPKG:{out}:{table}") as ours, rasterio.open(folder / file) as original:
            np.testing.assert_array_equal(ours.read(masked=True).compressed(), original.read(masked=True).compressed())
    classes = zip(*(montpellier.changes[1][f"class_{date}"] for date in ("before", "after")), strict=True)
    assert features(out, "transitions")[1]["changes"].sum() == sum(not old or old != new for old, new in classes)
    assert "From what to what" in Path(api.report(folder, tmp_path / "a.html").path).read_text(encoding="utf-8")
    assert {"labels", "label_polygons"} <= tables(api.export(folder / "cover-after", tmp_path / "cover.gpkg").path)
    assert "Residential" in Path(api.report(folder / "cover-after", tmp_path / "b.html").path).read_text(
        encoding="utf-8"
    )
