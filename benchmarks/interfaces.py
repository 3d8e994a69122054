"""The second half of `make bench`: the waits that a user feels, on the command line and in the dock."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from .scenes import Scene, make_scene

SIZES = (1024, 4096)


def time_command(*arguments: str | Path, cache: Path | None = None) -> float:
    environment = os.environ | ({"TERRADELTA_CACHE": str(cache)} if cache else {})
    started = perf_counter()
    command = [Path(sys.executable).with_name("terradelta"), *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
    return perf_counter() - started


def time_dock(scenes: dict[int, Scene], scratch: Path) -> dict[str, float]:
    here, out = Path(__file__).parent, scratch / "dock.json"
    given = {"scenes": {size: [str(s.before), str(s.after)] for size, s in scenes.items()}, "out": str(out)}
    command = ["xvfb-run", "--auto-servernum", here.parent / "scripts" / "qgis", scratch, "--code", here / "dock.py"]
    subprocess.run(list(map(str, command)), env=os.environ | {"TERRADELTA_BENCH": json.dumps(given)}, timeout=180)
    return json.loads(out.read_text())


def main() -> None:
    scenes, figures = {size: make_scene(size) for size in SIZES}, {}
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        for size, scene in scenes.items():
            detect = ("detect", scene.before, scene.after, "--out", scratch / "run", "--overwrite")
            if size == SIZES[0]:
                figures[f"Command line, {size} px, empty cache"] = time_command(*detect, cache=scratch / "cache")
            figures[f"Command line, {size} px, detect"] = median(time_command(*detect) for _ in range(3))
            figures[f"Command line, {size} px, export"] = time_command(
                "export", scratch / "run", scratch / f"{size}.gpkg"
            )
        figures |= {f"Dock, {name}": seconds for name, seconds in time_dock(scenes, scratch).items()}
    print("\n| Wait | Seconds |\n|---|---|", *(f"| {name} | {s:.3f} |" for name, s in figures.items()), sep="\n")


if __name__ == "__main__":
    main()
