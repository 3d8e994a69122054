"""`make bench-waits`: the waits that a user feels, for each feature through each interface.

`ARGS=features` or `ARGS=own-classes` gives one of its two tables.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import rasterio

from .. import api
from ..engine.formatting import markdown_table
from ..engine.runs.files import PROBABILITY
from .scenes import Scene, make_picture, make_scene, make_sentinel2

SIZES = (1024, 4096)
LARGE_PICTURE = 10_240
INTERFACES = ("Dock", "Processing", "Command line", "API")


def seconds(call: Callable[[], Any]) -> float:
    started = perf_counter()
    call()
    return perf_counter() - started


def steps(scene: Scene, image: Path, folder: Path) -> dict[str, tuple[list[Path], dict[str, Any]]]:
    """Each feature's arguments and options."""
    run = folder / "run"
    return {
        "detect": ([scene.before, scene.after], {"out": run}),
        "tune": ([run], {"threshold": 0.5}),
        "assess": ([run, scene.truth], {}),
        "export": ([run, folder / "out.gpkg"], {}),
        "report": ([run, folder / "out.html"], {}),
        "explain": ([run], {}),
        "classify": ([image], {"out": folder / "cover"}),
    }


def on_command_line(feature: str, *arguments: Path, **options: Any) -> None:
    flags = [f"--{name}={value}" for name, value in options.items()]
    command = [str(Path(sys.executable).with_name("terradelta")), feature, *map(str, arguments), *flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def crowded_run(scene: Scene, folder: Path) -> str:
    """A run with over 100,000 changes: its probabilities are replaced by a field of dots."""
    run = api.detect(scene.before, scene.after, folder, model="irmad", min_area=0).run
    with rasterio.open(folder / PROBABILITY, "r+") as file:
        dots = np.arange(file.width) % 12 < 6
        file.write(np.outer(dots, dots).astype(np.float32), 1)
    return api.tune(run).run


def in_desktop(scratch: Path, **given: Any) -> Any:
    """The figures that desktop.py measures inside QGIS."""
    here, out = Path(__file__).parent, scratch / "desktop.json"
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 2400x1400x24"]
    command = [*screen, here.parent / "scripts" / "qgis", scratch, "--code", here / "desktop.py"]
    environment = os.environ | {"TERRADELTA_BENCH": json.dumps(given | {"out": str(out)})}
    subprocess.run(list(map(str, command)), env=environment, timeout=900)
    return json.loads(out.read_text())


def time_desktop(inputs: dict[int, tuple[Scene, Path]], scratch: Path) -> dict[str, dict[str, float]]:
    scenes = {size: list(map(str, (s.before, s.after, s.truth, image))) for size, (s, image) in inputs.items()}
    return in_desktop(scratch, scenes=scenes, crowded=crowded_run(inputs[SIZES[-1]][0], scratch / "crowded"))


def own_classes() -> None:
    with TemporaryDirectory() as folder:
        figures = in_desktop(Path(folder), picture=str(make_picture(LARGE_PICTURE)))
    rows = [[name, *(f"{figure:.1f}" for figure in both)] for name, both in figures.items()]
    print(markdown_table(["A draft of your own classes", "Seconds", "Processor seconds"], rows))


def features() -> None:
    inputs = {size: (make_scene(size), make_sentinel2(size // 2)) for size in SIZES}
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        figures = defaultdict(dict, time_desktop(inputs, scratch))
        for name, (arguments, options) in steps(*inputs[SIZES[0]], scratch / "warming").items():
            getattr(api, name)(*arguments, **options)
        for size, (scene, image) in inputs.items():
            for interface in INTERFACES[2:]:
                for name, (arguments, options) in steps(scene, image, scratch / f"{interface}{size}").items():
                    call = getattr(api, name) if interface == "API" else partial(on_command_line, name)
                    figures[name][f"{interface} {size}"] = seconds(partial(call, *arguments, **options))

    def cell(times: dict[str, float], interface: str) -> str:
        return " / ".join(f"{times[key]:.2g}" for size in SIZES if (key := f"{interface} {size}") in times)

    rows = [[name, *(cell(times, interface) for interface in INTERFACES)] for name, times in figures.items()]
    print(markdown_table(["Seconds, small / large", *INTERFACES], rows))


if __name__ == "__main__":
    parts = {"features": features, "own-classes": own_classes}
    for part in sys.argv[1:] or parts:
        parts[part]()
