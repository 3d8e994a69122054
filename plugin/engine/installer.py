"""Building the engine's private environment. Nothing is ever installed into QGIS's own Python."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess  # nosec B404
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qgis.PyQt.QtCore import QLockFile

from ...engine.events import Outcome, Progress, Saved
from ...errors import CancelledError, TerraDeltaError
from ...i18n import tr
from ..task import Task, log
from .computer import processor, torch_backend
from .interpreter import (
    ROOT,
    clean_environment,
    engine_command,
    needs,
    private_folder,
    proxy_variables,
    python_in,
    start,
)
from .uv import fetch_uv

PYTHONS = ">=3.11,<3.14"
PURE_SOURCE = "grad-cam"
"""The one library that is published without a wheel. It is plain Python, so nothing is compiled."""
GIGABYTE = 10**9


@dataclass(frozen=True)
class Build:
    """Sizes are rough, in gigabytes."""

    cuda: bool
    download: float
    disk: float


CPU, CUDA = Build(False, 0.6, 2.5), Build(True, 3.5, 8.0)


def suited_build() -> Build:
    """CUDA for an NVIDIA card that PyTorch supports. The CPU build for macOS also drives Apple's GPUs."""
    return CPU if torch_backend() == "cpu" else CUDA


def general_build() -> Build:
    """What the main index has, for sites that block PyTorch's own."""
    return CUDA if sys.platform == "linux" else CPU


def is_begun() -> bool:
    return (private_folder() / "env").exists()


def was_finished() -> bool:
    """By this version or an earlier one."""
    return (private_folder() / "ready").exists()


def last_wheels() -> Path | None:
    """The folder of wheels that the last installation began from, if it was not online."""
    note = private_folder() / "wheels"
    return Path(named) if note.is_file() and (named := note.read_text(encoding="utf-8")) else None


def install(build: Build, wheels: Path | None, afresh: bool, task: Task) -> Outcome:
    """Install or update; `afresh` repairs."""
    if sys.platform == "darwin" and processor() != "aarch64":
        raise TerraDeltaError("PyTorch has no current build for Intel Macs; run TerraDelta on another computer.")
    folder = private_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked():
            _Installation(folder, build, wheels, task).run(afresh or not was_finished())
    except OSError as error:
        raise TerraDeltaError("{folder} cannot be written; check its access and room.", folder=folder) from error
    return Saved(str(folder))


def remove(task: Task) -> Outcome:
    """Models and runs are elsewhere, and stay."""
    if private_folder().exists():
        with _locked():
            (private_folder() / "ready").unlink(missing_ok=True)
            shutil.rmtree(private_folder(), ignore_errors=True)
    return Saved(str(private_folder()))


def _check_room(build: Build) -> None:
    if shutil.disk_usage(private_folder()).free < build.disk * GIGABYTE:
        raise TerraDeltaError(
            "The engine needs {size:g} GB in {folder}; free some space and try again.",
            size=build.disk,
            folder=private_folder(),
        )


@contextmanager
def _locked() -> Iterator[None]:
    lock = QLockFile(str(private_folder().with_suffix(".lock")))
    lock.setStaleLockTime(0)  # only a lock whose process has gone is stale
    if not lock.tryLock(0):
        raise TerraDeltaError("Another QGIS is installing the engine; wait for it to finish.")
    try:
        yield
    finally:
        lock.unlock()


class _Installation:
    def __init__(self, folder: Path, build: Build, wheels: Path | None, task: Task) -> None:
        self._folder, self._build, self._wheels, self._task = folder, build, wheels, task
        self._python = python_in(folder / "env")
        own = {"UV_CACHE_DIR": str(folder / "cache"), "UV_PYTHON_INSTALL_DIR": str(folder / "python")}
        self._environment = {**clean_environment(self._python.parent), **own, "UV_SYSTEM_CERTS": "1"}
        self._step = Progress("")

    def run(self, afresh: bool) -> None:
        """A working engine is left alone until the source has answered. A new one counts once it has proved itself."""
        if not is_begun():
            _check_room(self._build)
        self._step = Progress(tr("Getting the installer"), 0.02)
        with_qgis = partial(self._call, environment={**os.environ, **proxy_variables()})
        uv = str(fetch_uv(self._folder, self._wheels, with_qgis, self._task.feedback))

        (self._folder / "ready").unlink(missing_ok=True)
        (self._folder / "wheels").write_text(str(self._wheels or ""), encoding="utf-8")
        if afresh or not self._python.exists():
            shutil.rmtree(self._folder / "env", ignore_errors=True)
            _check_room(self._build)
            self._step = Progress(tr("Preparing Python"), 0.06)
            self._call([uv, "venv", "--no-project", "--clear", *self._python_request(), "env"])
        self._install_libraries(uv)
        self._step = Progress(tr("Testing the engine"), 0.8)
        self._call([*engine_command("cli", self._python), "doctor"])
        (self._folder / "ready").write_text(needs())
        shutil.rmtree(self._folder / "cache", ignore_errors=True)  # until now, it lets a broken install carry on

    def _python_request(self) -> list[str]:
        """Under Rosetta, uv must fetch a Python for Apple's chip alone: a universal one would start as Intel's.

        On Windows some of the libraries have no wheels for ARM or for 32 bits, and ARM emulates x86-64.
        """
        options = ["--offline"] if self._wheels else []
        if sys.platform == "win32":
            return [*options, "--python", f"cpython-{PYTHONS}-windows-x86_64-none"]
        if sys.platform != "darwin":
            return [*options, "--python", PYTHONS]
        if platform.machine() == "x86_64":
            options.append("--managed-python")
        return [*options, "--python", f"cpython-{PYTHONS}-macos-aarch64-none"]

    def _install_libraries(self, uv: str) -> None:
        self._step = Progress(tr("Installing PyTorch and other libraries"), 0.1)
        command = [uv, "pip", "install", "--python", str(self._python), "--compile-bytecode"]
        command += ["--requirements", str(ROOT / "pyproject.toml"), "--only-binary", ":all:"]
        if self._wheels:
            links = self._wheels.absolute().as_uri()  # a plain path would be split at its commas
            return self._call([*command, "--offline", "--no-index", "--find-links", links], growth=0.65)
        command += ["--no-binary", PURE_SOURCE]
        # A path with spaces would be split here, so the file is named from the folder that uv runs in.
        command += ["--constraints", Path(shutil.copy(ROOT / "resources" / "tested-versions.txt", self._folder)).name]
        if sys.platform != "darwin":  # which has one build only
            try:
                backend = torch_backend() if self._build.cuda else "cpu"
                return self._call([*command, "--torch-backend", backend], growth=0.65)
            except CancelledError:
                raise
            except TerraDeltaError:  # many sites let through their mirror of the main index, and nothing else
                self._build = general_build()
                _check_room(self._build)
                text = tr(
                    "Installing the general build of PyTorch instead, about {size:g} GB", size=self._build.download
                )
                self._step = Progress(text, 0.1)
        return self._call(command, growth=0.65)

    def _call(self, command: list[str], environment: dict[str, str] | None = None, growth: float = 0.0) -> None:
        """`growth` is the share of the bar that this step fills, by the disk that it uses."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        free, last = shutil.disk_usage(self._folder).free, deque([""], maxlen=1)
        with start(command, environment or self._environment, cwd=self._folder, **streams) as process:
            reader = threading.Thread(target=lambda: last.extend(map(_logged, process.stdout or ())), daemon=True)
            reader.start()
            while reader.is_alive():
                if self._task.isCanceled():
                    process.kill()
                    raise CancelledError("Cancelled.")
                used = (free - shutil.disk_usage(self._folder).free) / (self._build.disk * GIGABYTE)
                self._task.report(Progress(self._step.message, self._step.fraction + growth * min(max(used, 0), 1)))
                reader.join(0.2)
        if process.returncode:
            raise TerraDeltaError(
                "{step} failed ({reason}). Check the connection and QGIS's proxy, or see the TerraDelta log.",
                step=self._step.message,
                reason=last[0][:200],
            )


def _logged(line: str) -> str:
    log(line.rstrip())
    return line.strip()
