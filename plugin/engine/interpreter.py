"""The Python that runs the engine, and an environment in which QGIS's own libraries cannot break it."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess  # nosec B404
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from osgeo import gdal
from qgis.core import QgsNetworkAccessManager, QgsSettings
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkProxy, QNetworkProxyFactory, QNetworkProxyQuery

from ...errors import TerraDeltaError
from ...models.catalog import home

SETTING = "terradelta/python"
ROOT = Path(__file__).resolve().parents[2]
_QGIS_OWN = ("PYTHON", "PROJ_", "GDAL_DATA", "GDAL_DRIVER_PATH", "LD_", "DYLD_", "QT_", "CONDA_", "VIRTUAL_ENV")
_UNIX_PROGRAMS = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin"
"""Where uv looks for a Python. On macOS, only the first two hold one that is new enough."""
_PROXY = ("GDAL_HTTP_PROXY", "GDAL_HTTP_PROXYUSERPWD", "GDAL_PROXY_AUTH")


def private_folder() -> Path:
    """Where the installer works. It is outside the profile, whose path is already long for Windows."""
    return home() / "runtime"


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


@cache
def needs() -> str:
    """A fingerprint of the libraries that this version asks for. A finished install leaves it in a file."""
    (listed,) = re.findall(r"(?ms)^dependencies = \[(.*?)^\]", (ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return hashlib.sha256(listed.encode()).hexdigest()


def chosen_python() -> str:
    return str(QgsSettings().value(SETTING, ""))


def choose_python(path: str) -> None:
    QgsSettings().setValue(SETTING, path)


def find_python() -> Path | None:
    """The one chosen in the settings; or a checkout's own; or the installer's, if it is whole and up to date."""
    stamp = private_folder() / "ready"
    if chosen := chosen_python():
        candidates = [Path(chosen)]
    else:
        current = stamp.is_file() and stamp.read_text() == needs()
        candidates = [python_in(ROOT / ".venv"), *[python_in(private_folder() / "env")] * current]
    return next((python for python in candidates if python.is_file()), None)


def engine_command(module: str, python: Path | None = None) -> list[str]:
    if not (python := python or find_python()):
        raise TerraDeltaError("The engine is not installed; install it from the TerraDelta dock.")
    return [str(python), "-I", str(ROOT / "engine" / "launch.py"), module]


def start(command: list[str], environment: dict[str, str], **streams: Any) -> subprocess.Popen[str]:
    """A child that speaks UTF-8 and opens no console. No shell is involved."""
    hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    try:
        return subprocess.Popen(  # nosec B603
            command, env=environment, encoding="utf-8", errors="replace", creationflags=hidden, **streams
        )
    except OSError as error:
        raise TerraDeltaError(
            "{program} cannot be started; repair the engine, or choose its Python under Settings.", program=command[0]
        ) from error


def clean_environment(programs: Path) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not _is_qgis_own(name, value)}
    system = str(Path(os.environ["SYSTEMROOT"], "System32")) if os.name == "nt" else _UNIX_PROGRAMS
    environment.update(PATH=os.pathsep.join([str(programs), system]), HF_HUB_DISABLE_TELEMETRY="1")
    # QGIS hands its proxy to GDAL, and remote files need it in the engine too.
    environment.update({name: value for name in _PROXY if (value := gdal.GetConfigOption(name))})
    return {**environment, **proxy_variables()}


def _is_qgis_own(name: str, value: str) -> bool:
    """OSGeo4W points many more variables into itself. Its certificate file would hide the system's from uv."""
    osgeo4w = os.environ.get("OSGEO4W_ROOT")
    return name.upper().startswith(_QGIS_OWN) or bool(osgeo4w and value.startswith(osgeo4w))


def proxy_variables() -> dict[str, str]:
    """QGIS's proxy, as pip, uv and Python's libraries read it."""
    network = QgsNetworkAccessManager.instance()
    proxy = network.fallbackProxy()
    if network.useSystemProxy():
        proxy = QNetworkProxyFactory.systemProxyForQuery(QNetworkProxyQuery(QUrl("https://github.com")))[0]
    if not proxy.hostName():
        return {}
    scheme = "socks5" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@" if proxy.user() else ""
    variables = dict.fromkeys(("http_proxy", "https_proxy"), f"{scheme}://{login}{proxy.hostName()}:{proxy.port()}")
    variables["no_proxy"] = ",".join(urlsplit(address).hostname or address for address in network.noProxyList())
    return {**variables, **{name.upper(): value for name, value in variables.items()}}
