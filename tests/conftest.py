import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import Scene, read, run, write

from terradelta.engine.demo.synthetic import write_scene

collect_ignore = ["desktop"]  # test_desktop.py runs these inside QGIS
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    os.environ["TERRADELTA_CACHE"] = str(tmp_path_factory.mktemp("cache"))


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
