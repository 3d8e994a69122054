"""One timed run in a process of its own, so that its peak memory is its own. Prints its figures as JSON.

The clock runs from files in to polygons out, with the model already loaded.
"""

import json
import re
import sys
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest.mock import patch

import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

from ..engine.detectors import ldgnet
from ..engine.detectors.first_pass import load_first_pass
from ..engine.events import Event, Found
from ..engine.job import TILE, DetectJob, Image
from ..engine.operations import looking
from ..engine.operations.detect import detect
from ..engine.runs.run import Run
from ..engine.runtimes.runtime import load_runtime, resolve_device
from ..engine.tiles.memory import reuse_freed_memory
from ..engine.tiles.tiling import Tiling
from ..models.catalog import find_model
from .baselines import like_deepness, like_geoai
from .scenes import Scene

MODEL = find_model("ldgnet-buildings")
PARTS = ("reading", "network", "writing")


def _load_networks(scene: Scene, device: str, full_precision: bool) -> None:
    """Those that the run will use, and no more, which would count towards its memory."""
    load_runtime(MODEL, device, full_precision)
    with rasterio.open(scene.after) as file:
        tiles = len(Tiling(file.width, file.height).all_keys())
    if tiles >= looking.LEAST_TILES and resolve_device(device) == "cpu":
        load_first_pass(MODEL, device, full_precision)


def time_ours(scene: Scene, out: Path, device: str, full_precision: bool) -> dict[str, float]:
    _load_networks(scene, device, full_precision)
    dates = Image(str(scene.before)), Image(str(scene.after))
    job = DetectJob(*dates, str(out), MODEL.card.name, device=device, full_precision=full_precision)
    found_at: list[float] = []

    def report(event: Event) -> None:
        if isinstance(event, Found) and not found_at:
            found_at.append(perf_counter())

    started = perf_counter()
    result = detect(job, report)
    seconds, timings = perf_counter() - started, Run.open(out).record.timings
    figures = {
        "seconds": seconds,
        "first": min(found_at, default=started + seconds) - started,
        "polygons": result.changes,
    }
    return figures | {part: timings[f"{part}_cpu"] for part in (*PARTS, "serial")}


def time_without_network(scene: Scene, out: Path, device: str) -> dict[str, float]:
    """Every tile gets the network's answer for the first, so that there is as much to outline as usual."""

    def first_tile(path: Path) -> NDArray[Any]:
        with rasterio.open(path) as file:
            return file.read(window=Window(0, 0, TILE, TILE))[None]

    detector = ldgnet.ChangeNetwork(MODEL)
    detector.warm_up(device, full_precision=False)
    answer = detector.look_closely(first_tile(scene.before), first_tile(scene.after))
    with patch.object(ldgnet.ChangeNetwork, "predict", lambda _, tiles: answer.repeat(len(tiles.observed), axis=0)):
        return time_ours(scene, out, device, full_precision=False)


def time_baseline(scene: Scene, out: Path, device: str, onnx: Path | None) -> dict[str, float]:
    baseline = like_deepness(onnx) if onnx else like_geoai(MODEL, resolve_device(device))
    started = perf_counter()
    figures = baseline.run(scene, out)
    seconds = perf_counter() - started
    return figures | {
        "seconds": seconds,
        "first": seconds,
        "writing": seconds - figures["reading"] - figures["network"],
    }


def main(name: str, device: str, onnx: str, out: str, *files: str) -> None:
    scene = Scene(*map(Path, files))
    if name not in ("a", "b"):
        reuse_freed_memory()  # as the engine does before its first job
    if name == "ours-full":
        looking.LEAST_TILES = sys.maxsize
    if name == "constant":
        figures = time_without_network(scene, Path(out), device)
    elif name.startswith("ours"):
        figures = time_ours(scene, Path(out), device, full_precision=name == "ours-f32")
    else:
        figures = time_baseline(scene, Path(out), device, Path(onnx) if name == "a" else None)
    # getrusage would report the parent's peak if that were higher.
    (peak,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps(figures | {"megabytes": int(peak) / 1024}))


if __name__ == "__main__":
    main(*sys.argv[1:])
