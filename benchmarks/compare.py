"""`make bench`: TerraDelta beside two baselines, with the same weights and files. Prints a Markdown table."""

import json
import subprocess
import sys
import warnings
from argparse import ArgumentParser
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory

from ..engine.detectors.first_pass import load_first_pass
from ..engine.job import DEVICES
from ..engine.runs.files import MASK
from ..engine.runtimes.cores import CORES
from ..engine.runtimes.runtime import load_runtime
from .baselines import export_onnx
from .contender import MODEL, PARTS
from .network import floor_seconds_per_pixel
from .scenes import FOLDER, Scene, make_quiet_scene, make_scene

LEVIR = Path(__file__).resolve().parents[2] / "data" / "levir"
CASES = {"dense": 6144, "quiet": 6144, "small": 1024, "reprojected": 4096, "large": 16384, "polygons": 21504}
"""Side of each scene in pixels. The last holds over 100,000 polygons."""
CONTENDERS = {
    "ours": "TerraDelta",
    "ours-full": "TerraDelta, without the first pass",
    "ours-f32": "TerraDelta, held to f32",
    "a": "(a) Deepness, re-implemented",
    "b": "(b) GeoAI, re-implemented",
}
LARGEST_FOR_ALL, SERIAL_SIDE = 6144, 8192
COLUMNS = (
    "Scene",
    "Program",
    "MP/s",
    "Times (a)",
    "Peak MB",
    "First result, s",
    "F1",
    "Polygons",
    "Read / net / write, %",
)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["dense", "quiet"])
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=["ours", "ours-full", "a"])
    parser.add_argument("--device", choices=DEVICES, default="auto")
    parser.add_argument("--repeats", type=int, default=3, help="for the smaller scenes; the median run is reported")
    parser.add_argument("--levir", type=Path, default=LEVIR, help="the folder of LEVIR-CD, for the quiet scene")
    options = parser.parse_args()

    scenes = {case: _scene(case, options.levir) for case in options.cases}
    if "a" in options.contenders:
        with warnings.catch_warnings(action="ignore"):
            export_onnx(MODEL, FOLDER / "plain.onnx")
    for full_precision in {False, "ours-f32" in options.contenders}:  # so that no timed process has to build a graph
        load_runtime(MODEL, options.device, full_precision)
        load_first_pass(MODEL, options.device, full_precision)
    runtime, floor = load_runtime(MODEL, options.device).description, floor_seconds_per_pixel(options.device)
    print(f"{runtime}, {CORES} cores. The f32 arithmetic floor is {1e-6 / floor:.1f} MP/s.\n")
    print(f"| {' | '.join(COLUMNS)} |\n|{'---|' * len(COLUMNS)}")

    for case, scene in scenes.items():
        small = CASES[case] <= LARGEST_FOR_ALL
        names = [name for name in options.contenders if small or name == "ours"]
        # Taking turns spreads a machine's slow spells over all of them.
        rounds = [[_run(name, scene, options.device) for name in names] for _ in range(options.repeats if small else 1)]
        medians = {
            name: sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]
            for name, runs in zip(names, zip(*rounds, strict=True), strict=True)
        }
        for name, median in medians.items():
            print(f"| {case} | {CONTENDERS[name]} | {_cells(median, CASES[case] ** 2, medians.get('a'))} |", flush=True)

    constant = _run("constant", make_scene(SERIAL_SIDE), options.device)
    speed, share = SERIAL_SIDE**2 / 1e6 / constant["seconds"], constant["serial"] / _processor_time(constant)
    print(
        f"\nWith a constant for the network, the dense scene at {SERIAL_SIDE} px runs at "
        f"{speed:.0f} MP/s, and its serial part is {share:.1%} of the processor time. "
        f"Blending, outlining and writing a million pixels take {constant['writing'] / SERIAL_SIDE**2 * 1e6:.3f} s."
    )


def _scene(case: str, levir: Path) -> Scene:
    return make_quiet_scene(CASES[case], levir) if case == "quiet" else make_scene(CASES[case], case == "reprojected")


def _run(name: str, scene: Scene, device: str) -> dict[str, float]:
    with TemporaryDirectory(dir=FOLDER) as out:
        arguments: list[str | Path] = [name, device, FOLDER / "plain.onnx", out, *astuple(scene)]
        printed = subprocess.check_output([sys.executable, "-m", f"{__package__}.contender", *arguments])
        return json.loads(printed) | {"f1": scene.f1(Path(out, MASK))}


def _processor_time(run: dict[str, float]) -> float:
    return sum(run[part] for part in PARTS)


def _cells(run: dict[str, float], pixels: int, baseline: dict[str, float] | None) -> str:
    shares = " / ".join(f"{100 * run[part] / _processor_time(run):.0f}" for part in PARTS)
    ratio = f"{baseline['seconds'] / run['seconds']:.1f}" if baseline else ""
    return (
        f"{pixels / 1e6 / run['seconds']:.2f} | {ratio} | {run['megabytes']:.0f} | {run['first']:.2f} | "
        f"{run['f1']:.2f} | {run['polygons']:,} | {shares}"
    )


if __name__ == "__main__":
    main()
