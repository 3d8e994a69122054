"""Getting uv, the program that builds the engine's environment."""

from __future__ import annotations

import io
import os
import platform
import sys
import tarfile
import zipfile
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Callable

from qgis.core import QgsBlockingNetworkRequest, QgsFeedback
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkRequest

from ...errors import CancelledError, TerraDeltaError
from ..task import log

VERSION = "0.14.0"
RELEASES = f"https://github.com/astral-sh/uv/releases/download/{VERSION}"
PROGRAM = "uv.exe" if os.name == "nt" else "uv"


def fetch_uv(
    folder: Path, wheels: Path | None, run_with_qgis: Callable[[list[str]], None], feedback: QgsFeedback
) -> Path:
    """From the folder of wheels; or through QGIS's pip, which knows the site's mirror; or from uv's makers."""
    if wheels is None and (python := _qgis_python()) and find_spec("pip"):
        options = ["--no-deps", "--only-binary=:all:", "--no-cache-dir", "--dest", str(folder)]
        try:
            run_with_qgis([str(python), "-m", "pip", "download", *options, f"uv=={VERSION}"])
            wheels = folder
        except CancelledError:
            raise
        except TerraDeltaError as problem:  # QGIS's own network may trust a proxy that its pip does not
            log(str(problem))
    if wheels is None:
        archive = _download(f"{RELEASES}/{_release_name()}", feedback)
    elif wheel := max(wheels.glob("uv-*.whl"), default=None):
        archive = wheel.read_bytes()
    else:
        raise TerraDeltaError("{folder} holds no wheel of uv; add one.", folder=wheels)
    program = folder / PROGRAM
    program.write_bytes(_program_in(archive))
    program.chmod(0o700)
    return program


def _qgis_python() -> Path | None:
    """On Windows and macOS, sys.executable is QGIS itself."""
    prefix, beside = Path(sys.exec_prefix), Path(sys.executable).parent
    places = (
        beside / "python3.exe",  # OSGeo4W
        prefix / "python.exe",  # conda on Windows
        prefix / "bin" / "python3",  # Linux and conda
        beside / "bin" / "python3",  # the older macOS bundles
        beside / "python",  # the newer ones, in which this script sets Python's home
    )
    return next((place for place in places if place.is_file()), None)


def _release_name() -> str:
    processor = "aarch64" if platform.machine().lower() in ("arm64", "aarch64") else "x86_64"
    systems = {"win32": "pc-windows-msvc.zip", "darwin": "apple-darwin.tar.gz"}
    return f"uv-{processor}-{systems.get(sys.platform, 'unknown-linux-gnu.tar.gz')}"


def _download(address: str, feedback: QgsFeedback) -> bytes:
    request = QgsBlockingNetworkRequest()
    if request.get(QNetworkRequest(QUrl(address)), True, feedback) != QgsBlockingNetworkRequest.ErrorCode.NoError:
        raise TerraDeltaError("uv cannot be downloaded; check QGIS's proxy, or install from a folder of wheels.")
    return bytes(request.reply().content())


def _program_in(archive: bytes) -> bytes:
    try:
        if zipfile.is_zipfile(io.BytesIO(archive)):
            with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
                return zipped.read(_member(zipped.namelist()))
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            return (tar.extractfile(_member(tar.getnames())) or io.BytesIO()).read()
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, StopIteration) as error:
        raise TerraDeltaError("The copy of uv is damaged; try again.") from error


def _member(names: list[str]) -> str:
    return next(name for name in names if PurePosixPath(name).name == PROGRAM and not name.endswith("/"))
