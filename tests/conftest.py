import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from support import Run, Scene, read, run, write

from terradelta.engine.demo.synthetic import write_scene
from terradelta.engine.job import TILE
from terradelta.engine.runtimes.cache import cache_folder

collect_ignore = ["desktop"]  # test_desktop.py runs these inside QGIS
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """A copy of the networks that `make env` compiled, since some tests damage them."""
    copy = tmp_path_factory.mktemp("cache")
    if cache_folder().is_dir():
        shutil.copytree(cache_folder(), copy, dirs_exist_ok=True)
    os.environ["TERRADELTA_CACHE"] = str(copy)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """The analyst's own models."""
    monkeypatch.setenv("TERRADELTA_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def samples():
    folder = Path(os.environ.get("TERRADELTA_SAMPLES", Path(__file__).parents[2] / "shared" / "samples"))
    if not folder.is_dir():
        pytest.skip(f"the sample imagery is not at {folder}; set TERRADELTA_SAMPLES")
    return folder.resolve()


@pytest.fixture(scope="session")
def texas(samples):
    return Scene(*(samples / "levir_texas" / f"{name}.tif" for name in ("before", "after", "truth")))


@pytest.fixture(scope="session")
def suburb(tmp_path_factory):
    return Scene(*write_scene(tmp_path_factory.mktemp("suburb")))


@pytest.fixture(scope="session")
def street(tmp_path_factory, suburb):
    """A part of the suburb that fits in one tile, with old and new houses."""
    folder = tmp_path_factory.mktemp("street")
    files = (suburb.before, suburb.after, suburb.truth_file)
    return Scene(*(write(folder / file.name, read(file)[:, :380, 400:780]) for file in files))


@pytest.fixture(scope="session")
def suburb_run(tmp_path_factory, suburb):
    return run(suburb.before, suburb.after, tmp_path_factory.mktemp("run"))


@pytest.fixture
def own_run(suburb_run, tmp_path):
    """A copy of the suburb's run that a test may change."""
    return Run(shutil.copytree(suburb_run.folder, tmp_path / "run"))


@pytest.fixture(scope="session")
def texas_run(tmp_path_factory, texas):
    return run(texas.before, texas.after, tmp_path_factory.mktemp("texas"))


@pytest.fixture(scope="session")
def montpellier(tmp_path_factory, samples):
    return run(*(samples / "oscd_montpellier" / date for date in ("before", "after")), tmp_path_factory.mktemp("city"))


@pytest.fixture
def outskirts(street, tmp_path, monkeypatch):
    """A new street in the first of four tiles, and a field in the rest."""
    monkeypatch.setattr("terradelta.engine.operations.looking.LEAST_TILES", 4)
    rng, dates = np.random.default_rng(0), []
    for name, path in (("before", street.before), ("after", street.after)):
        values = rng.normal(np.reshape([90, 110, 70], (3, 1, 1)), 2, (3, TILE, 2000)).astype(np.uint8)
        houses = read(path)[:, :TILE, :400]
        values[:, : houses.shape[1], : houses.shape[2]] = houses
        dates.append(write(tmp_path / f"{name}.tif", values))
    return dates
