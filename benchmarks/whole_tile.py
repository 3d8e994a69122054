"""`python -m terradelta.benchmarks.whole_tile [SIDE]`: time and memory to classify a Sentinel-2 tile."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from .scenes import make_sentinel2


def main(side: str = "10980") -> None:
    maker = f"from terradelta.benchmarks.scenes import make_sentinel2; make_sentinel2({int(side)})"
    subprocess.run([sys.executable, "-c", maker], check=True)  # apart, or its memory would count as the command's
    with TemporaryDirectory() as run:
        started = perf_counter()
        command = [
            str(Path(sys.executable).with_name("terradelta")),
            "classify",
            str(make_sentinel2(int(side))),
            "--out",
            run,
        ]
        _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    print(f"{side} px: {perf_counter() - started:.0f} s, {usage.ru_maxrss / 1e3:.0f} MB at most")
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main(*sys.argv[1:])
