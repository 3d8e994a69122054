"""Starts the real QGIS desktop under Xvfb, which installs the ZIP and runs the tests in desktop/ against it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from support import read, write
from wheelhouse import make_wheelhouse

from terradelta.engine.runtimes.cores import CORES

ROOT = Path(__file__).parents[1]


def test_the_plugin_in_the_desktop_and_that_closing_qgis_ends_the_engine(suburb, street, tmp_path):
    copies = (min(CORES, 4), 4)  # enough for a run to be interrupted twice
    large = [
        write(tmp_path / path.name, np.tile(read(path), copies), tiled=True) for path in (suburb.before, suburb.after)
    ]
    given = {
        "suburb": [str(path) for path in (suburb.before, suburb.after, suburb.truth_file)],
        "street": [str(path) for path in (street.before, street.after, street.truth_file)],
        "large": list(map(str, large)),
        "samples": os.environ.get("TERRADELTA_SAMPLES", str(ROOT.parent / "shared" / "samples")),
        "python": sys.executable,
        "root": str(ROOT),
        "out": str(tmp_path),
        "zip": subprocess.check_output([ROOT / "scripts" / "make-zip", tmp_path], text=True).strip(),
        "wheels": str(make_wheelhouse(tmp_path / "wheels", ROOT / "pyproject.toml")),
    }
    qgis = [ROOT / "scripts" / "qgis", tmp_path, "--code", ROOT / "tests" / "desktop" / "inside_qgis.py"]
    desktop = subprocess.Popen(
        ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1440x900x24", *qgis],
        env=os.environ | {"TERRADELTA_TEST": json.dumps(given), "QT_QPA_PLATFORM": "xcb", "NO_LINK": "1"},
        start_new_session=True,
    )
    try:
        desktop.wait(timeout=1500)
        outcome = json.loads((tmp_path / "outcome.json").read_text())
        with suppress(psutil.NoSuchProcess):
            engine = psutil.Process(outcome["engine"])
            assert engine.status() == psutil.STATUS_ZOMBIE or not psutil.wait_procs([engine], timeout=5)[1]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(desktop.pid, signal.SIGKILL)
        print((tmp_path / "desktop.log").read_text())
    assert (outcome["status"], desktop.returncode) == (0, 0)
