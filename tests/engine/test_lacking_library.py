"""A Python that the user keeps may lack what a new version needs."""

import json
import subprocess
import sys
from dataclasses import asdict

import pytest
from support import job

from terradelta.engine.events import Failed, decode


def without(library, module, *arguments):
    script = f"import runpy, sys; sys.modules[{library!r}] = None; runpy.run_module({module!r}, run_name='__main__')"
    return [sys.executable, "-c", script, *map(str, arguments)]


@pytest.mark.parametrize("library", ["tifffile", "cv2"], ids=["for the job", "from the start"])
def test_the_worker_names_it(library, street, tmp_path):
    request = {"request": "detect", "job": asdict(job(street.before, street.after, tmp_path / "run"))}
    command = without(library, "terradelta.engine.worker")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:
        print(json.dumps(request), file=worker.stdin, flush=True)
        outcome = decode(worker.stdout.readline())
    assert isinstance(outcome, Failed)
    assert f"lacks {library};" in outcome.message


def test_the_command_line_names_it(street, tmp_path):
    command = without("isal", "terradelta.engine.cli", "detect", street.before, street.after, "--out", tmp_path / "run")
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "lacks isal;" in done.stderr
