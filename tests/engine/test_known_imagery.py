"""A run notices that its imagery was replaced, and is not put off by a copy."""

import os
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import rasterio.shutil
from support import job, read, run, scenes_of, served, write

from terradelta import api
from terradelta.engine.job import Image
from terradelta.engine.planning.planner import make_plan
from terradelta.engine.runs.imagery import check_imagery
from terradelta.engine.runs.run import Run
from terradelta.engine.scenes import states
from terradelta.engine.scenes.reader import OpenFiles
from terradelta.errors import TerraDeltaError

PIXELS = np.random.default_rng(0).integers(1, 200, (3, 96, 96), np.uint8)


def plain(folder, values, **options):
    return str(write(folder / "a.tif", values, **options))


def behind_two_vrts(folder, values):
    rasterio.shutil.copy(plain(folder, values), folder / "inner.vrt", driver="VRT")
    (folder / "outer.vrt").write_text((folder / "inner.vrt").read_text().replace(">a.tif<", ">inner.vrt<"))
    return str(folder / "outer.vrt")


def zipped(folder, values):
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.write(write(folder / "a.img", values, driver="HFA"), "a.img")
    return f"/vsizip/{folder}/a.zip/a.img"


FORMS = {
    "uncompressed": plain,
    "compressed": lambda folder, values: plain(folder, values, compress="deflate", blockysize=4),
    "PNG": lambda folder, values: str(write(folder / "a.png", values, driver="PNG")),
    "behind two VRTs": behind_two_vrts,
    "in an archive": zipped,
}


def remembered(source):
    with OpenFiles() as files:
        return states.with_states(scenes_of(source)[0], files)


def changed(scene):
    with OpenFiles() as files:
        return states.changed_files(scene, files)


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(states, "MOST_VALUES", 0)


@pytest.mark.parametrize("form", FORMS)
def test_an_edit_is_noticed_and_a_copy_is_not(tmp_path, size, form):
    first, second, edited = tmp_path / "first", tmp_path / "second", PIXELS.copy()
    first.mkdir()
    scene = remembered(FORMS[form](first, PIXELS))
    shutil.copytree(first, second, copy_function=shutil.copy)
    assert not changed(scene.moved(lambda path: path.replace("first", "second")))
    edited[:, 88:, 88:] = 9
    FORMS[form](first, edited)
    assert changed(scene) == scene.files


def test_overviews_change_nothing(tmp_path, size):
    scene = remembered(FORMS["compressed"](tmp_path, PIXELS))
    with rasterio.open(tmp_path / "a.tif", "r+") as file:
        file.build_overviews([2, 4])
    assert not changed(scene)


def test_a_mask_counts(tmp_path):
    mask = write(tmp_path / "clouds.tif", PIXELS[:1] * 0)
    scene = remembered(Image(plain(tmp_path, PIXELS), mask=str(mask)))
    write(mask, PIXELS[:1])
    assert changed(scene) == [str(mask)]


def test_a_remote_file_counts(tmp_path, size):
    FORMS["compressed"](tmp_path, PIXELS)
    with served(tmp_path) as address:
        scene = remembered(f"{address}/a.tif")
        assert not changed(scene)
        FORMS["compressed"](tmp_path, PIXELS[::-1])
        assert changed(scene)


def test_tiles_are_not_resumed_on_other_pixels_behind_a_vrt(street, tmp_path):
    work = job(behind_two_vrts(tmp_path, read(street.before)), street.after, tmp_path / "run", model="irmad")
    with OpenFiles() as files:
        first = make_plan(work, files).scenes["before"].states
    plain(tmp_path, read(street.after))
    with OpenFiles() as files:
        assert make_plan(work, files).scenes["before"].states != first


def test_explain_and_teach_refuse_replaced_imagery(street, tmp_path):
    result = run(street.before, plain(tmp_path, read(street.after)), tmp_path / "run")
    plain(tmp_path, read(street.before))
    for work in (lambda: api.explain(result.folder), lambda: api.teach(result.folder, "mine", minutes=0.01)):
        with pytest.raises(TerraDeltaError, match=r"a\.tif has changed"):
            work()


def test_an_earlier_run_goes_by_times_unless_it_was_copied(tmp_path, monkeypatch):
    def check(*newer):
        for file in Path().rglob("*.tif"):
            os.utime(file, (2**32 if file.name in newer else 0,) * 2)
        with OpenFiles() as files:
            check_imagery(Run.open("run"), files)

    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parents[1] / "formats" / "run-2", "run")
    for name in ("before.tif", "after.tif"):
        write(tmp_path / name, PIXELS)
    check()
    check("before.tif", "after.tif")
    check("after.tif", "probability.tif")
    with pytest.raises(TerraDeltaError, match=r"after\.tif has changed"):
        check("after.tif")
    write(tmp_path / "before.tif", PIXELS, crs="EPSG:32615")
    with pytest.raises(TerraDeltaError, match=r"before\.tif has changed"):
        check()


def test_a_copy_of_a_project_reads_its_own_imagery_once_the_originals_is_replaced(street, tmp_path):
    (original := tmp_path / "original").mkdir()
    after = plain(original, read(street.after))
    run(street.before, after, original / "run", model="irmad")
    first = Path(api.report(original / "run", tmp_path / "first.html").path).read_bytes()
    copy = shutil.copytree(original, tmp_path / "copy")
    os.utime(plain(original, read(street.before)), (2**32,) * 2)
    assert Run.open(copy / "run").plan.scenes["after"].files == [str(copy / Path(after).name)]

    def pictures(page):
        return re.findall(rb"image/jpeg;base64,([^\"]+)", page)

    kept, replaced = (
        pictures(Path(api.report(folder / "run", folder / "report.html").path).read_bytes())
        for folder in (copy, original)
    )
    assert kept == pictures(first)
    assert len(replaced[1]) < len(kept[1]) / 2, "the wrong imagery is left out"
