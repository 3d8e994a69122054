"""Tuning, verdicts, measuring and teaching."""

import itertools
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import shapely
from rasterio.windows import Window
from scipy import ndimage, stats
from support import features, read, run, write

from terradelta import api
from terradelta.engine.confusion import Confusion
from terradelta.engine.demo.synthetic import TRANSFORM
from terradelta.engine.exports.wording import summary_text
from terradelta.engine.geo.grid import Grid
from terradelta.engine.geo.shapes import apply_affine, parse_crs
from terradelta.engine.geo.vectors import append_rows
from terradelta.engine.inputs import reference_in
from terradelta.engine.job import SampleJob
from terradelta.engine.operations.sample import sample
from terradelta.engine.review.estimate import Stratum, estimate_area, read_estimate
from terradelta.engine.review.objects import ObjectCount
from terradelta.engine.review.reference import Shapes
from terradelta.engine.review.reviewed import Verdicts
from terradelta.engine.runs import run as records
from terradelta.engine.runs.verdicts import verdict_on
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import find_model


def pixel_box(*bounds):
    return apply_affine(shapely.box(*bounds), TRANSFORM)


def verdicts_of(result):
    return [v for rows in Verdicts(records.Run.open(result.folder)).changes() for v in rows.fields["verdict"]]


@pytest.mark.parametrize(("threshold", "min_area"), [(0.2, 0), (0.9, 120)])
def test_tuning_gives_what_detecting_would(suburb, own_run, tmp_path, threshold, min_area):
    fresh = run(suburb.before, suburb.after, tmp_path / "fresh", threshold=threshold, min_area=min_area)
    api.assess(own_run.folder, suburb.truth_file)
    api.tune(own_run.folder, threshold=threshold)
    api.tune(own_run.folder, min_area=min_area)
    np.testing.assert_array_equal(own_run.mask, fresh.mask)
    assert shapely.equals(own_run.changes[0], fresh.changes[0]).all()
    assert own_run.record["result"] == fresh.record["result"]
    assert {path.name for path in own_run.folder.iterdir()} == {path.name for path in fresh.folder.iterdir()}


def test_polygons_that_were_edited_by_hand_are_not_measured_and_tuning_keeps_a_copy(own_run, suburb):
    unedited = api.assess(own_run.folder, suburb.truth_file)
    with closing(sqlite3.connect(own_run.folder / "changes.gpkg")) as package, package:
        package.execute("DELETE FROM changes WHERE fid > 3")
        package.execute("UPDATE gpkg_contents SET last_change = '2999-01-01T00:00:00.000Z'")
    assert api.assess(own_run.folder, suburb.truth_file) == unedited
    api.tune(own_run.folder, threshold=0.4)
    assert len(features(own_run.folder / "changes-edited-1.gpkg", "changes")[0]) == 3


def strip(left, right):
    return shapely.box(left, 0, right, 1)


@pytest.mark.parametrize(
    ("newest_first", "verdict"),
    [
        ([(0, 100, "rejected"), (0, 100, "accepted")], "rejected"),
        ([(0, 60, "rejected"), (0, 60, "accepted")], "rejected"),
        ([(10, 90, "rejected"), (0, 100, "accepted")], "rejected"),
        ([(0, 20, "rejected"), (0, 100, "accepted")], "unreviewed"),
        ([(0, 40, "accepted")], "accepted"),
        ([(0, 20, "accepted"), (20, 40, "missed")], "accepted"),
        ([(0, 20, "missed"), (0, 100, "rejected")], "rejected"),
        ([(0, 70, "missed"), (0, 100, "rejected")], "rejected"),
        ([(0, 20, "accepted"), (0, 20, "accepted")], "unreviewed"),
        ([(0, 10, "accepted")], "unreviewed"),
        ([(100, 200, "accepted")], "unreviewed"),
        ([(0, 45, "accepted"), (55, 100, "rejected")], "unreviewed"),
        ([(0, 100, "checked")], "accepted"),
        ([(0, 50, "checked")], "unreviewed"),
        ([(0, 100, "checked"), (0, 100, "rejected")], "rejected"),
        ([(0, 100, "checked"), (0, 100, "unreviewed")], "accepted"),
    ],
)
def test_which_verdict_holds(newest_first, verdict):
    given = [(strip(left, right), kind, "") for left, right, kind in newest_first]
    assert verdict_on(strip(0, 100), given, shapely.area)[0] == verdict


def test_a_rewritten_note_stays_replaced_when_its_change_grows():
    given = [(strip(0, 60), "accepted", "shed"), (strip(0, 60), "accepted", "house")]
    assert verdict_on(strip(0, 100), given, shapely.area) == ("accepted", "shed")


@pytest.mark.parametrize(("margin", "missed"), [(0.4, 0), (3, 1)])
def test_what_a_detection_leaves_of_a_drawing_counts_unless_it_is_a_sliver(own_run, margin, missed):
    shapes = own_run.changes[0]
    loneliest = shapes[np.sort(shapely.distance(shapes[:, None], shapes), axis=1)[:, 1].argmax()]
    own_run.judge("missed", [loneliest.buffer(margin)])
    assert [verdicts_of(own_run).count(verdict) for verdict in ("accepted", "missed")] == [1, missed]


def test_verdicts_survive_a_new_threshold(own_run):
    """The changes judged are houses that stand alone."""
    shapes, fields = own_run.changes
    alone = np.sort(shapely.distance(shapes[:, None], shapes), axis=1)[:, 1] > 4
    shapes = shapes[alone & (fields["confidence"] > 0.9)]
    own_run.judge("accepted", shapes[:5])
    own_run.judge("rejected", shapes[4:7])
    for threshold in (0.1, 0.9):
        api.tune(own_run.folder, threshold=threshold)
        assert [verdicts_of(own_run).count(verdict) for verdict in ("accepted", "rejected")] == [4, 3]


def test_a_replaced_run_starts_without_verdicts_and_keeps_a_copy_of_them(own_run, street):
    own_run.judge("missed", [pixel_box(2, 2, 20, 20)])
    run(street.before, street.after, own_run.folder, overwrite=True)
    assert set(verdicts_of(own_run)) == {"unreviewed"}
    assert len(features(own_run.folder / "review-replaced-1.gpkg", "verdicts")[0]) == 1


def test_only_checked_ground_is_known(own_run):
    shapes, drawn, area = own_run.changes[0], pixel_box(2, 2, 20, 20), pixel_box(0, 0, 1024, 400)
    own_run.judge("rejected", shapes[:1])
    own_run.judge("missed", [drawn])
    own_run.judge("checked", [area])
    changed, known = map(shapely.union_all, Verdicts(records.Run.open(own_run.folder)).truth())
    inside = [shape for shape in shapes[1:] if (shape & area).area >= 0.9 * shape.area]
    assert changed.equals(shapely.union_all([drawn, *inside]))
    assert known.contains(shapes[0])
    assert (known - area).area == 0


@pytest.mark.parametrize("form", ["raster", "raster with nodata 0", "polygons"])
def test_measuring_against_a_reference(own_run, suburb, tmp_path, form):
    api.tune(own_run.folder, pixel_outlines=True)
    truth, (shapes, _) = own_run.mask == 1, own_run.changes
    patches, count = ndimage.label(truth)
    truth[patches == 1], truth[2:12, 2:12] = False, True
    reference = write(tmp_path / "truth.tif", truth[None].astype(np.uint8), nodata=0 if "0" in form else None)
    if form == "polygons":
        row, column = np.argwhere(patches == 1)[0]
        kept = shapes[~shapely.intersects_xy(shapes, *TRANSFORM @ (column + 0.5, row + 0.5))]
        reference = api.Area(shapely.MultiPolygon([*kept, pixel_box(2, 2, 12, 12)]).wkt, "EPSG:32614")

    result = api.assess(own_run.folder, reference)
    assert result.scores == Confusion.count(own_run.mask == 1, truth).scores()
    assert (result.found, result.missed, result.false_alarms) == (count - 1, 1, 1)
    np.testing.assert_array_equal(read(own_run.folder / "errors.tif")[0], 2 * truth + own_run.mask)
    lower = api.assess(own_run.folder, reference, aoi=api.Area(pixel_box(0, 600, 1024, 1024).wkt))
    assert (lower.scores["f1"], lower.missed, lower.false_alarms) == (100, 0, 0)
    assert 0 < lower.found < result.found


MASKS = {
    "changes on nodata": lambda truth: (np.where(truth, 1, 255).astype(np.uint8), {"nodata": 255}),
    "changes on NaN": lambda truth: (np.where(truth, 1, np.nan).astype(np.float32), {}),
    "a marker elsewhere": lambda truth: (np.where(truth, 1, -9999).astype(np.int16), {}),
    "green": lambda truth: (truth * np.uint8([0, 255, 0])[:, None, None], {"photometric": "RGB"}),
    "JPEG": lambda truth: (truth * np.uint8(255), {"compress": "jpeg"}),
}


@pytest.mark.parametrize("form", MASKS)
def test_a_mask_in_any_form_measures_the_same(own_run, suburb, tmp_path, form):
    values, options = MASKS[form](suburb.truth[None])
    measured = api.assess(own_run.folder, suburb.save(tmp_path / "truth.tif", values, **options))
    assert measured.scores == api.assess(own_run.folder, suburb.truth_file).scores


@pytest.mark.parametrize(
    ("unchanged", "changed", "problem"), [(1, 2, "marks most of the ground"), (0, 255, "only 0 and nodata")]
)
def test_a_mask_of_doubtful_codes_is_refused(own_run, suburb, tmp_path, unchanged, changed, problem):
    values = np.where(suburb.truth[None], changed, unchanged).astype(np.uint8)
    with pytest.raises(TerraDeltaError, match=problem):
        api.assess(own_run.folder, suburb.save(tmp_path / "truth.tif", values, nodata=255))


@pytest.mark.parametrize(("unchanged", "changed", "nodata"), [(1, 2, 0), (0, 1, None)])
def test_a_partly_labelled_mask_of_doubtful_codes_is_refused(own_run, suburb, tmp_path, unchanged, changed, nodata):
    values = np.where(suburb.truth, changed, unchanged).astype(np.uint8)
    values[400:] = 255 if nodata is None else nodata
    with pytest.raises(TerraDeltaError, match="seems not to mean change"):
        api.assess(own_run.folder, suburb.save(tmp_path / "truth.tif", values[None], nodata=nodata))


@pytest.mark.parametrize("form", ["amid 0", "amid nodata 0"])
def test_a_commonest_class_that_the_run_does_not_look_for_is_still_change(own_run, suburb, tmp_path, form):
    values = np.uint8(2) * suburb.truth
    values[600:][~suburb.truth[600:]] = 1
    values[:20], nodata = 0, None if form == "amid 0" else 0
    measured = api.assess(own_run.folder, suburb.save(tmp_path / "truth.tif", values[None], nodata=nodata))
    assert measured.scores == Confusion.count(own_run.mask == 1, values > 0).scores()


@pytest.mark.parametrize("edge", [0, 255])
def test_patches_of_1_that_may_be_samples_of_unchanged_ground_are_refused(own_run, suburb, tmp_path, edge):
    values = np.where(suburb.truth, 2, ~ndimage.binary_dilation(suburb.truth, iterations=5)).astype(np.uint8)
    values[:20] = edge
    with pytest.raises(TerraDeltaError, match="0 may be unlabelled"):
        api.assess(own_run.folder, suburb.save(tmp_path / "truth.tif", values[None], nodata=255))


def test_specks_are_left_out_of_objects_as_larger_gaps_are(tmp_path, monkeypatch):
    rng, window = np.random.default_rng(0), Window(0, 0, 60, 60)
    boxes = [shapely.box(x, y, x + 4, y + 4) for x in range(0, 54, 6) for y in range(0, 54, 6)]
    found = [apply_affine(shapely.affinity.translate(box, *rng.integers(0, 3, 2)), TRANSFORM) for box in boxes]
    append_rows(tmp_path / "changes.gpkg", "changes", {}, np.array(found), parse_crs("EPSG:32614"))
    counts, results = rng.random((60, 60)) > 0.4, []
    for speck in (0, 3, 32):
        monkeypatch.setattr("terradelta.engine.review.specks.SPECK", speck)
        objects = ObjectCount(Grid(None, TRANSFORM, 60, 60))
        objects.note(window, counts)
        results.append(objects.of(Shapes(boxes), tmp_path / "changes.gpkg"))
    assert results[0] == results[1] == results[2]
    assert all(results[0])


def test_speckled_nodata_does_not_split_a_references_objects(own_run, suburb, tmp_path):
    truth = suburb.truth[None].astype(np.uint8)
    speckled = np.where(np.random.default_rng(0).random(truth.shape) < 0.15, 255, truth)
    whole, gappy = (
        api.assess(own_run.folder, write(tmp_path / f"{index}.tif", values, nodata=255))
        for index, values in enumerate((truth, speckled))
    )
    assert (gappy.found, gappy.missed, gappy.false_alarms) == (whole.found, whole.missed, whole.false_alarms)
    assert gappy.checked == pytest.approx(0.85, abs=0.01)


def test_an_object_is_judged_by_its_part_that_counts(own_run):
    shape = max(own_run.changes[0], key=shapely.area)
    left, bottom, right, top = shape.bounds
    reference = api.Area((shape | shapely.box(right - 1, bottom, right + 200, top)).wkt)
    part = api.Area(shapely.box(left, bottom, right - 1, top).wkt)
    result = api.assess(own_run.folder, reference, aoi=part)
    assert (result.found, result.missed, result.false_alarms) == (1, 0, 0)
    assert "% of the ground that was checked" in summary_text(result)


def test_a_reference_elsewhere_is_refused(own_run, tmp_path):
    far = write(tmp_path / "far.tif", np.ones((1, 9, 9), np.uint8), crs="EPSG:32615")
    for reference in (far, api.Area(shapely.box(0, 0, 9, 9).wkt, "EPSG:32614")):
        with pytest.raises(TerraDeltaError, match=r"share no|lies outside"):
            api.assess(own_run.folder, reference)


@pytest.mark.parametrize(
    ("hits", "hectares"), [((66, 0, 1, 2), 21158), ((0, 55, 0, 1), 11686), ((5, 8, 153, 9), 285770)]
)
def test_the_worked_example_of_olofsson_et_al(hits, hectares):
    """Deforestation, forest gain and stable forest, in section 5 of the paper. A pixel is 0.09 ha."""
    strata = zip((200_000, 150_000, 3_200_000, 6_450_000), (75, 75, 165, 325), hits, strict=True)
    estimate = estimate_area([Stratum(pixels * 0.09, labelled, changed) for pixels, labelled, changed in strata])
    assert estimate.area == pytest.approx(hectares, abs=1)


@pytest.mark.parametrize(("changed", "labelled"), [(81, 263), (15, 148), (0, 20), (1, 29), (20, 20)])
def test_one_stratum_has_wilsons_interval(changed, labelled):
    estimate = estimate_area([Stratum(1, labelled, changed)])
    wilson = stats.binomtest(changed, labelled).proportion_ci(method="wilsoncc")
    assert (estimate.low, estimate.high) == pytest.approx(wilson, abs=1e-4)


@pytest.mark.parametrize("shares", [(0.92, 0.3, 0.002), (0.6, 0.1, 0.02), (0.99, 0.02, 0), (0.8, 0.5, 0.1)])
def test_the_interval_of_50_points_holds_the_truth_19_times_in_20(shares):
    """Summed over every sample that there can be."""
    areas, sizes, coverage = (0.1, 0.03, 0.87), (15, 13, 22), 0
    chances = [stats.binom.pmf(range(size + 1), size, share) for size, share in zip(sizes, shares, strict=True)]
    truth = np.dot(areas, shares)
    for hits, chance in np.ndenumerate(np.einsum("i,j,k", *chances)):
        estimate = estimate_area(list(map(Stratum, areas, sizes, hits)))
        coverage += chance * (estimate.low <= truth <= estimate.high)
    assert coverage >= 0.95


def test_a_labelled_sample_brackets_the_true_area(own_run, suburb):
    api.tune(own_run.folder, threshold=0.95)
    path = Path(sample(SampleJob(str(own_run.folder), 600, seed=0)).path)
    assert read_estimate(path) is None
    points, fields = features(path, "sample")
    columns, rows = np.floor(~TRANSFORM @ shapely.get_coordinates(points).T).astype(int)
    assert ((own_run.mask[rows, columns] == 1) == (fields["stratum"] == "marked")).all()
    assert len(set(fields["stratum"][:20])) == 3

    fields["label"] = np.where(suburb.truth[rows, columns], "Changed ", "unchanged").astype(object)
    path.unlink()
    append_rows(path, "sample", fields, points, geometry_type="Point")
    estimate = read_estimate(path)
    assert 0.7 * estimate.area < estimate.low < suburb.truth.sum() / 4 < estimate.high < 1.5 * estimate.area
    with pytest.raises(TerraDeltaError, match="has a sample"):
        sample(SampleJob(str(own_run.folder)))


def test_teaching_learns_another_idea_of_change_and_leaves_the_original(own_run, monkeypatch):
    """Here a new house's garden is change too."""
    original, shapes = find_model("ldgnet-buildings"), own_run.changes[0]
    with pytest.raises(TerraDeltaError, match="Too little is checked"):
        api.teach(own_run.folder, "mine")
    for name, message in (("ldgnet-land", "already a model"), ("../up", "cannot name")):
        with pytest.raises(TerraDeltaError, match=message):
            api.teach(own_run.folder, name)

    gardens = api.Area(shapely.union_all(shapely.buffer(shapes, 3)).wkt)
    monkeypatch.setattr("terradelta.engine.operations.teach.perf_counter", itertools.count().__next__)
    taught = api.teach(own_run.folder, "gardens", reference=gardens, minutes=0.25)  # a step to each second
    assert (taught.trained_blocks, taught.held_out_blocks) == (13, 3)
    assert taught.after["recall"] > taught.before["recall"]
    assert find_model("gardens").card.terms == original.card.terms
    assert find_model("gardens").card.network == original.card.network
    original.verify()


def test_a_run_finds_its_imagery_after_their_folder_has_moved(street, tmp_path):
    (tmp_path / "here").mkdir()
    dates = [shutil.copy(path, tmp_path / "here") for path in (street.before, street.after)]
    run(*dates, tmp_path / "here" / "runs" / "one")
    there = (tmp_path / "here").rename(tmp_path / "there")
    (moved,) = records.runs_in(there / "runs")
    assert moved.job.after.path == moved.plan.scenes["after"].colours[0].file == str(there / street.after.name)
    assert read(api.explain(moved.folder).path).max() > 0.3


def test_a_run_finds_imagery_in_an_archive_that_moved_with_it(street, tmp_path):
    (here := tmp_path / "here").mkdir()
    archive = shutil.make_archive(here / "before", "zip", street.before.parent, street.before.name)
    run(archive, street.after, here / "run", model="irmad")
    there = here.rename(tmp_path / "there")
    assert read(records.Run.open(there / "run").plan.scenes["before"].files[0]).any()


def test_a_copy_that_is_tuned_keeps_the_imagery_beside_it(street, tmp_path):
    (here := tmp_path / "here").mkdir()
    run(*(shutil.copy(path, here) for path in (street.before, street.after)), here / "run")
    there = shutil.copytree(here, tmp_path / "there")
    api.tune(there / "run", threshold=0.6)
    shutil.rmtree(here)
    assert records.Run.open(there / "run").job.after.path == str(there / street.after.name)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("first", "problem"), [('"0", "0"', "holds no polygons"), ("NaN, 0", "not numbers"), ("0 0", "read as polygons")]
)
def test_a_damaged_reference_is_not_taken_for_an_empty_one(tmp_path, first, problem):
    ring = [[0, 0], [9, 9], [1, 1], [0, 0]]
    feature, path = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}, tmp_path / "a.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}).replace("9, 9", first))
    with pytest.raises(TerraDeltaError, match=problem):
        reference_in(path)
