"""The Python that runs the engine, and an environment in which QGIS's own libraries cannot break it."""

from __future__ import annotations

import os
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsSettings

from ..errors import TerraDeltaError

SETTING = "terradelta/python"
_QGIS_OWN = ("PYTHON", "PROJ_", "GDAL_DATA", "GDAL_DRIVER_PATH", "LD_", "DYLD_", "QT_", "CONDA_")
_PROXY = ("GDAL_HTTP_PROXY", "GDAL_HTTP_PROXYUSERPWD", "GDAL_PROXY_AUTH")


def engine_python() -> Path:
    """The interpreter chosen in the settings, or else the one that `make env` leaves beside the plugin."""
    default = (
        Path(__file__).resolve().parents[1] / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    )
    python = Path(QgsSettings().value(SETTING, "") or default)
    if not python.is_file():
        raise TerraDeltaError(
            "The engine is not installed. Run “make env” in the plugin's folder, or choose its Python under Settings."
        )
    return python


def engine_environment(python: Path) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith(_QGIS_OWN)}
    system = str(Path(os.environ["SYSTEMROOT"], "System32")) if os.name == "nt" else os.defpath
    environment["PATH"] = os.pathsep.join([str(python.parent), system])
    # QGIS hands its proxy to GDAL, and remote files need it in the engine too.
    environment.update({name: value for name in _PROXY if (value := gdal.GetConfigOption(name))})
    return environment
