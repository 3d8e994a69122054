"""The command line, the worker and the demo, as real processes."""

import base64
import io
import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import PIL.Image
import pyogrio
import pytest
import shapely
from support import Run, job, read, write

from terradelta import api
from terradelta.engine.events import Detected, Failed, Found, Preview, Progress, decode
from terradelta.engine.geo.grid import WGS84
from terradelta.engine.geo.shapes import apply_affine, reproject
from terradelta.engine.planning.planner import make_plan
from terradelta.engine.scenes.reader import OpenFiles
from terradelta.errors import TerraDeltaError


def terradelta(*arguments):
    command = [Path(sys.executable).with_name("terradelta"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200)


def geojson(path, scene, box):
    path.write_text(shapely.to_geojson(reproject(apply_affine(box, scene.grid.transform), scene.grid.crs, WGS84)))
    return path


def test_detect_and_export(street, tmp_path):
    area = geojson(tmp_path / "area.geojson", street, shapely.box(0, 0, 380, 200))
    cloud = geojson(tmp_path / "cloud.geojson", street, shapely.box(0, 0, 100, 380))
    done = terradelta(
        "detect", street.before, street.after, "--out", tmp_path / "run", "--aoi", area, "--after-mask", cloud
    )
    result = Run(tmp_path / "run")
    assert (done.returncode, done.stderr) == (0, "")
    assert result.record["device"] in done.stdout
    assert (result.mask != 255).sum() == 280 * 200
    assert terradelta("export", result.folder, tmp_path / "out.gpkg").returncode == 0
    assert pyogrio.read_info(tmp_path / "out.gpkg", "changes")["features"] == len(result.changes[0]) > 0


@pytest.mark.parametrize("command", ["models", "doctor"])
def test_listings_name_the_shipped_model(command):
    assert "ldgnet-buildings" in terradelta(command).stdout


@pytest.mark.parametrize(
    "line",
    [
        "detect {image} nowhere.tif --out {out}",
        "detect {image} {image} --out {out} --aoi {image}",
        "detect {image} {image} --out {out} --before-crs nonsense",
        "detect {image} {image} --out {out}\udce9",
        "export {out} {out}.gpkg",
        "evaluate {out}",
        "classify {image} --out {out}",
        "explain {out}",
        "models --add {image}",
        "train {out} --out {out}",
    ],
)
def test_bad_input_is_one_sentence(street, tmp_path, line):
    done = terradelta(*line.format(image=street.before, out=tmp_path / "out").split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.endswith(".\n")
    assert not list(tmp_path.iterdir())


def test_output_that_cannot_hold_a_name_loses_nothing(own_run, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert terradelta("export", "~/run", tmp_path / "Łęczna.csv").returncode == 0
    assert (tmp_path / "Łęczna.csv").exists()


@pytest.fixture
def worker():
    command = [sys.executable, "-I", "-m", "terradelta.engine.worker"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.stdin.close()
        assert process.wait(timeout=20) == 0


def ask(worker, request, work, cancel=False):
    print(
        json.dumps({"request": "detect", "job": asdict(work), "preview": request == "preview"}),
        file=worker.stdin,
        flush=True,
    )
    if cancel:
        print(json.dumps({"request": "cancel"}), file=worker.stdin, flush=True)
    return next(event for event in map(decode, worker.stdout) if not isinstance(event, Progress | Found))


def test_one_worker_serves_job_after_job(worker, street, tmp_path):
    before = write(tmp_path / "bgr.tif", read(street.before)[::-1], colours="blue green red")
    work = job(before, street.after, tmp_path / "run")
    seen = ask(worker, "preview", work)
    assert (seen.model, seen.dates[0].rgb) == ("ldgnet-buildings", [3, 2, 1])
    assert (seen.size, seen.pixel_size) == pytest.approx((190**2, 0.5), rel=0.01)
    thumbnail = np.array(PIL.Image.open(io.BytesIO(base64.b64decode(seen.dates[0].thumbnail))))
    np.testing.assert_allclose(
        thumbnail[..., :3].mean((0, 1)), read(street.before)[:, 62:318, 62:318].mean((1, 2)), atol=1
    )

    assert ask(worker, "detect", work, cancel=True) == Failed("Cancelled.")
    assert ask(worker, "preview", job("nowhere", before, "")) == Preview("nowhere does not exist; check the path.")
    assert isinstance(ask(worker, "detect", work), Detected)


def test_the_demo_needs_no_samples(tmp_path):
    command = [sys.executable, "-m", "terradelta.engine.demo", tmp_path]
    printed = subprocess.check_output(
        command, text=True, env=os.environ | {"TERRADELTA_SAMPLES": str(tmp_path / "none")}
    )
    assert printed.startswith("Synthetic scene")
    assert pyogrio.read_info(tmp_path / "changes.gpkg", "changes")["features"] > 20
    assert PIL.Image.open(tmp_path / "changes.png").width > 1000


def test_an_option_that_cannot_take_effect_is_not_passed_over(own_run, street, tmp_path):
    assert "identifier was not used" in api.export(own_run.folder, tmp_path / "a.csv", zone_id="name").notes[0]
    for option in ({"field": "changed"}, {"same": {"1": "built"}}):
        with pytest.raises(TerraDeltaError, match=r"no field|no classes"):
            api.assess(own_run.folder, street.after, **option)
    with OpenFiles() as files:
        assert "not labelled" in make_plan(job(street.before, street.after, "", label_all=True), files).notes[-1]
