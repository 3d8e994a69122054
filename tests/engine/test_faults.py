"""Each fault gets a sentence, loses nothing, and leaves the next run working."""

import resource
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import rasterio.shutil
import shapely
from affine import Affine
from support import Run, job, read, run, served, write

from terradelta.engine.demo.synthetic import TRANSFORM
from terradelta.engine.events import Progress
from terradelta.engine.job import Area, ExportJob, Image
from terradelta.engine.operations import detect as detecting
from terradelta.engine.operations import inference
from terradelta.engine.operations.export import export
from terradelta.engine.runs.files import UNFINISHED
from terradelta.errors import CancelledError, TerraDeltaError
from terradelta.models.catalog import find_model
from terradelta.redact import redact


def truncated(suffix, **options):
    def make(path, values):
        path = write(path.with_suffix(suffix), values, **options)
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
        return path

    return make


def text_file(path, values):
    path.write_text("not a picture")
    return path


BAD_DATES = {
    "does not exist": lambda path, values: path,
    "cannot be opened": text_file,
    "holds no band files": lambda path, values: path.parent,
    "cut short": truncated(".tif", tiled=True, compress="deflate"),
    "cut short,": truncated(".jpg", driver="JPEG"),
    "is cut short": truncated(".png", driver="PNG"),
    "it is cut short": truncated(".jp2", driver="JP2OpenJPEG"),
    "do not overlap": lambda path, values: write(path, values, transform=TRANSFORM @ Affine.translation(5000, 0)),
    "do not overlap;": lambda path, values: write(path, values, crs="EPSG:32750"),
    "no CRS": lambda path, values: write(path, values, crs=None),
    "impossible in its CRS": lambda path, values: write(path, values, crs="EPSG:4326"),
    "has no coordinates": lambda path, values: write(path, values, None, None),
    "no ground in common": lambda path, values: write(path, values * 0, nodata=0),
    r"lacks or does not label \(blue\)": lambda path, values: write(path, values[:2], names=("red", "green")),
    "choose three of them": lambda path, values: Image(str(write(path, values)), rgb=[1, 2, 4]),
    "3 m or finer, and these are 10 m; use irmad": lambda p, v: write(p, v, transform=TRANSFORM @ Affine.scale(20)),
}


@pytest.mark.parametrize("message", BAD_DATES)
def test_a_bad_date(street, tmp_path, message):
    bad = BAD_DATES[message](tmp_path / "bad.tif", read(street.before))
    with pytest.raises(TerraDeltaError, match=message):
        run(bad, street.after, tmp_path / "run", model="ldgnet-buildings")
    assert not (tmp_path / "run").exists()
    assert run(street.before, street.after, tmp_path / "run").f1(street) > 80


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"area": Area(shapely.box(0, 0, 1, 1).wkt, "EPSG:4326")}, "outside"),
        ({"area": Area("POLYGON EMPTY")}, "outside"),
        ({"area": Area("POLYGON ((0 0, inf 0, 1 1, 0 0))")}, "unusable"),
        ({"area": Area(shapely.box(0, 0, 1, 1).wkt, "EPSG:0")}, "not a coordinate system"),
        ({"model": "nonsense"}, "one of: ldgnet-buildings"),
        ({"threshold": 50}, "at most 1"),
        ({"min_area": float("nan")}, "0 or more"),
    ],
)
def test_a_bad_setting(street, tmp_path, settings, message):
    with pytest.raises(TerraDeltaError, match=message):
        run(street.before, street.after, tmp_path, **settings)


def test_pictures_of_different_sizes(street, tmp_path):
    before = write(tmp_path / "a.tif", read(street.before)[:, :200], None, None)
    with pytest.raises(TerraDeltaError, match="380 x 200 and 380 x 380"):
        run(before, write(tmp_path / "b.tif", read(street.after), None, None), tmp_path / "run")


def test_the_whole_world_is_refused_but_a_place_in_it_runs(street, tmp_path):
    half, side = 20_037_508.34, 2**26
    tile = Affine(2 * half / side, 0, -half, 0, -2 * half / side, half)
    dates = []
    for path in (street.before, street.after):
        source = f"<SourceFilename>{path}</SourceFilename><SrcRect xOff='0' yOff='0' xSize='380' ySize='380'/>"
        place = "<DstRect xOff='9000000' yOff='26000000' xSize='380' ySize='380'/>"
        bands = "".join(
            f"<VRTRasterBand dataType='Byte' band='{n}'><SimpleSource>{source}<SourceBand>{n}</SourceBand>{place}"
            "</SimpleSource></VRTRasterBand>"
            for n in (1, 2, 3)
        )
        grid = f"<SRS>EPSG:3857</SRS><GeoTransform>{','.join(map(str, tile.to_gdal()))}</GeoTransform>"
        dates.append(tmp_path / f"{path.stem}.vrt")
        dates[-1].write_text(f"<VRTDataset rasterXSize='{side}' rasterYSize='{side}'>{grid}{bands}</VRTDataset>")
    with pytest.raises(TerraDeltaError, match="the limit is 1e"):
        run(*dates, tmp_path / "run")
    area = Area(shapely.box(*tile @ (9_000_000, 26_000_380), *tile @ (9_000_380, 26_000_000)).wkt)
    assert (run(*dates, tmp_path / "run", area=area).mask == 1).sum() == pytest.approx(street.truth.sum(), rel=0.3)


@pytest.mark.parametrize(("suffix", "message"), [(".safetensors", "damaged"), (".json", "card .* cannot be used")])
def test_a_damaged_model(street, tmp_path, suffix, message):
    weights = find_model("ldgnet-buildings").weights
    for file in (weights, weights.with_suffix(".json")):
        shutil.copy(file, tmp_path)
    damaged = (tmp_path / weights.name).with_suffix(suffix)
    damaged.write_bytes(damaged.read_bytes()[:-40])
    with pytest.raises(TerraDeltaError, match=message):
        run(street.before, street.after, tmp_path / "run", model=str(damaged))


def test_an_unwritable_folder(street, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TerraDeltaError, match="cannot be written"):
        run(street.before, street.after, tmp_path / "file" / "run")


@contextmanager
def files_limited_to(size):
    """Writes fail past this size, as on a disk that fills."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_disk_that_fills_keeps_the_earlier_run(suburb, suburb_run, tmp_path, share):
    earlier = Run(shutil.copytree(suburb_run.folder, tmp_path / "run"))
    largest = max(path.stat().st_size for path in earlier.folder.iterdir())
    with pytest.raises(TerraDeltaError, match="cannot be written"), files_limited_to(int(largest * share)):
        run(suburb.before, suburb.after, earlier.folder, overwrite=True)
    assert earlier.record == suburb_run.record
    np.testing.assert_array_equal(earlier.probability, suburb_run.probability)


def test_a_full_disk_is_named(street, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(TerraDeltaError, match="is full"):
        run(street.before, street.after, tmp_path)
    assert not (tmp_path / "run.json").exists()


def test_nothing_is_overwritten_unasked(street, tmp_path):
    (tmp_path / "mask.tif").write_text("the analyst's")
    (tmp_path / "notes.txt").write_text("also the analyst's")
    with pytest.raises(TerraDeltaError, match=r"already holds mask\.tif"):
        run(street.before, street.after, tmp_path)
    assert (tmp_path / "mask.tif").read_text() == "the analyst's"
    assert run(street.before, street.after, tmp_path, overwrite=True).mask.any()
    assert (tmp_path / "notes.txt").exists()


def test_an_input_is_never_overwritten(street, tmp_path):
    clouds = write(tmp_path / "mask.tif", np.zeros((1, 380, 380), np.uint8))
    with pytest.raises(TerraDeltaError, match="is an input"):
        run(Image(str(street.before), mask=str(clouds)), street.after, tmp_path, overwrite=True)


def interrupt(work, monkeypatch):
    def report(event):
        if isinstance(event, Progress) and event.fraction > 0.4:
            raise CancelledError("Cancelled.")

    monkeypatch.setattr(inference, "REPORT_EVERY", 0)
    with pytest.raises(CancelledError):
        detecting.detect(work, report)


def test_an_interrupted_run_looks_unfinished_and_resumes_exactly(suburb, suburb_run, tmp_path, monkeypatch):
    work = job(suburb.before, suburb.after, tmp_path / "run")
    interrupt(work, monkeypatch)
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["unfinished"]
    with pytest.raises(TerraDeltaError, match="unfinished run"):
        export(ExportJob(work.out, str(tmp_path / "out.gpkg")))
    with pytest.raises(TerraDeltaError, match="unfinished run of other inputs"):
        detecting.detect(replace(work, before=work.after))

    result = run(suburb.before, suburb.after, work.out)
    resumed, inferred = (result.record["timings"][f"tiles_{name}"] for name in ("resumed", "inferred"))
    assert (resumed >= 2, resumed + inferred) == (True, 4)
    np.testing.assert_array_equal(result.probability, suburb_run.probability)
    assert shapely.equals(result.changes[0], suburb_run.changes[0]).all()


def test_a_run_starts_over_if_its_file_changed_meanwhile(suburb, tmp_path, monkeypatch):
    before = shutil.copy(suburb.before, tmp_path)
    interrupt(job(before, suburb.after, tmp_path / "run"), monkeypatch)
    shutil.copy(suburb.after, before)
    assert not run(before, suburb.after, tmp_path / "run").mask.any()


def test_a_damaged_journal_starts_over(street, tmp_path):
    (tmp_path / UNFINISHED).mkdir(parents=True)
    (tmp_path / UNFINISHED / "journal.sqlite").write_bytes(b"torn" * 5000)
    assert run(street.before, street.after, tmp_path).f1(street) > 80


def test_a_remote_cog_runs_and_its_secrets_go_nowhere(street, tmp_path, capfd):
    rasterio.shutil.copy(street.before, tmp_path / "before.tif", driver="COG")
    with served(tmp_path) as server:
        address = f"/vsicurl/{server.replace('//', '//ann:hunter2@')}/%s.tif?sig=hunter2&se={'1' * 300}"
        result = run(address % "before", street.after, tmp_path / "run")
        with pytest.raises(TerraDeltaError, match=r"missing\.tif cannot be opened") as refusal:
            run(address % "missing", street.after, tmp_path / "other")
    assert result.f1(street) > 80
    export(ExportJob(str(result.folder), str(result.folder / "export.gpkg")))
    assert not any(b"hunter2" in path.read_bytes() for path in result.folder.iterdir())
    assert "hunter2" not in str(refusal.value) + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://ann:p@ss@example.org/a.tif", "https://example.org/a.tif"),
        ("See https://example.org/a.tif?X-Amz-Signature=abc.", "See https://example.org/a.tif."),
        (
            "/vsicurl?url=https%3A%2F%2Fexample.org%2Fa.tif%3Fsig%3Dabc",
            "/vsicurl?url=https%3A%2F%2Fexample.org%2Fa.tif",
        ),
        ("scene.tif?sv=2020&sig=abc", "scene.tif"),
        ("PG:dbname=gis password='a b' table=x", "PG:dbname=gis password=*** table=x"),
        ("/data/ann@work/why?.tif", "/data/ann@work/why?.tif"),
    ],
)
def test_redaction(text, shown):
    assert redact(text) == shown
