"""What a report of a fault needs."""

from __future__ import annotations

import platform
import subprocess  # nosec B404
from pathlib import Path

from qgis.core import Qgis
from qgis.PyQt.QtCore import QT_VERSION_STR

from ...errors import TerraDeltaError
from ...redact import redact
from ...version import VERSION
from ..task import RECENT_LOG
from .interpreter import clean_environment, engine_command, start


def diagnostics() -> str:
    """Versions, the engine's own check and the latest log, without secrets or the analyst's user name. It is slow."""
    lines = [f"TerraDelta {VERSION}, QGIS {Qgis.QGIS_VERSION}, Qt {QT_VERSION_STR}, {platform.platform()}"]
    try:
        command = [*engine_command("cli"), "doctor"]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        lines += [command[0], start(command, clean_environment(Path(command[0]).parent), **streams).communicate()[0]]
    except TerraDeltaError as problem:
        lines.append(str(problem))
    return redact("\n".join([*lines, *RECENT_LOG.copy()])).replace(str(Path.home()), "~")
