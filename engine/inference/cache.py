"""What the engine remembers about this computer. All of it can be deleted."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from .runtime import CORES


def cache_folder() -> Path:
    return Path(os.environ.get("TERRADELTA_CACHE") or user_cache_path("terradelta", appauthor=False))


def expected_speed(architecture: str, device: str) -> float:
    """Tiles a second: as in the last sizeable run, or a guess before there has been one."""
    with suppress(OSError, ValueError):
        return float(_speed_file(architecture, device).read_text())
    return 6.0 * CORES


def remember_speed(architecture: str, device: str, tiles_per_second: float) -> None:
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        _speed_file(architecture, device).write_text(str(tiles_per_second))


def _speed_file(architecture: str, device: str) -> Path:
    return cache_folder() / f"speed-{architecture}-{device}.txt"
