"""`python -m terradelta.engine.demo FOLDER` leaves a run, a GeoPackage and a picture there."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import rasterio

from ..charts import chart
from ..exports.wording import summary_text
from ..job import DetectJob, ExportJob, Image
from ..operations.detect import detect
from ..operations.export import export
from ..runs.files import MASK
from . import SAMPLE
from .synthetic import write_scene


def run_demo(folder: Path) -> None:
    if SAMPLE.is_dir():
        before, after = SAMPLE / "before.tif", SAMPLE / "after.tif"
        caption = "LEVIR-CD (Chen and Shi, 2020; academic use only)"
    else:
        before, after, _ = write_scene(folder)
        caption = "Synthetic scene: not a real place, and no measure of accuracy"

    run = folder / "run"
    result = detect(DetectJob(Image(str(before), before.stem), Image(str(after), after.stem), str(run), overwrite=True))
    package = export(ExportJob(str(run), str(folder / "changes.gpkg"), overwrite=True))
    with chart(folder / "changes.png", 15, 5.5) as figure:
        _draw(figure, before, after, run / MASK, caption)
    print(f"{caption}\n{summary_text(result)} Ran on {result.device}.\n{package.path}\n{folder / 'changes.png'}")


def _draw(figure: Any, before: Path, after: Path, mask: Path, caption: str) -> None:
    panels = figure.subplots(1, 3)
    for axes, title, path in zip(panels, ("Before", "After", "Changes"), (before, after, after), strict=True):
        with rasterio.open(path) as image:
            axes.imshow(image.read().transpose(1, 2, 0))
        axes.set_title(title)
        axes.set_axis_off()
    with rasterio.open(mask) as found:
        panels[2].contour(found.read(1) == 1, [0.5], colors="#ffe600", linewidths=0.9)
    figure.supxlabel(caption)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    run_demo(parser.parse_args().folder.resolve())
