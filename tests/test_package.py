"""The engine as an installed package, away from the checkout and from QGIS."""

import os
import subprocess
import sys
import tomllib
import zipfile
import zlib
from pathlib import Path

import pytest
from support import Run

from terradelta.models.catalog import SHIPPED
from terradelta.version import VERSION

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
ALONE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", f"--git-dir={folder}/.git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    subprocess.run([*git, f"--work-tree={ROOT}", "add", "."], cwd=ROOT, check=True)
    subprocess.run([*git, "commit", "--quiet", "--message=All"], cwd=folder, check=True)
    subprocess.run([*git, "checkout", "--quiet", "."], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_detects_with_the_shipped_weights(repository, street, tmp_path, source):
    package, site = f"git+{repository.as_uri()}", tmp_path / "site"
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *ALONE, "--wheel-dir", tmp_path, repository], check=True)
        (package,) = tmp_path.glob("*.whl")
        packed = {
            Path(name).relative_to("terradelta") for name in zipfile.ZipFile(package).namelist() if "-info" not in name
        }
        assert {path.relative_to(ROOT) for top in ("engine", "models") for path in (ROOT / top).rglob("*.py")} <= packed
    subprocess.run([*PIP, "install", *ALONE, "--root-user-action=ignore", "--target", site, package], check=True)
    command = [site / "bin" / "terradelta", "detect", street.before, street.after, "--out", "run"]
    environment = os.environ | {"PYTHONPATH": str(site), "PYTHONVERBOSE": "1"}
    loaded = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True).stderr
    assert f"{site}/terradelta/engine/plan.py" in loaded
    assert Run(tmp_path / "run").f1(street) > 80


def test_one_version_everywhere():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"] == VERSION
    assert f"\nversion={VERSION}\n" in (ROOT / "metadata.txt").read_text(encoding="utf-8")
    assert f"## {VERSION}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")


def test_the_weights_stay_under_23_mb_compressed():
    assert sum(len(zlib.compress(file.read_bytes(), 1)) for file in SHIPPED.parent.rglob("*.safetensors")) < 23e6
