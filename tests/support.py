"""Making rasters and reading results, for the tests."""

import csv
import json
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyogrio
import rasterio
import shapely
from rasterio.enums import ColorInterp

from terradelta.engine.confusion import Confusion
from terradelta.engine.demo.synthetic import CRS, TRANSFORM
from terradelta.engine.geo.grid import Grid
from terradelta.engine.geo.plain_path import plain_path
from terradelta.engine.geo.shapes import parse_crs
from terradelta.engine.geo.vectors import append_rows
from terradelta.engine.job import DetectJob, Image
from terradelta.engine.operations.detect import detect
from terradelta.engine.scenes.discovery import discover_scenes
from terradelta.engine.scenes.raster import Raster
from terradelta.engine.scenes.reader import OpenFiles, SceneReader


def write(path, values, crs=CRS, transform=TRANSFORM, colours=None, names=None, driver="GTiff", **options):
    """Save (bands, height, width). Bands carry no colour tags unless `colours` names them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    if driver == "GTiff":
        options.setdefault("photometric", "MINISBLACK")
    with rasterio.open(path, "w", driver, width, height, count, crs, transform, values.dtype, **options) as file:
        if colours:
            file.colorinterp = [ColorInterp[colour] for colour in colours.split()]
        if names:
            file.descriptions = names
        file.write(values)
    return path


def read(path):
    with rasterio.open(path) as file:
        return file.read()


@contextmanager
def served(folder):
    """The address of a server on this computer that gives out the folder's files in ranges."""
    script = Path(__file__).parent / "engine" / "range_server.py"
    with subprocess.Popen([sys.executable, script], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


def features(path, layer):
    with plain_path(path) as file:
        about, _, geometries, columns = pyogrio.raw.read(file, layer=layer)
    return shapely.from_wkb(geometries), dict(zip(about["fields"], columns, strict=True))


def image(source):
    return source if isinstance(source, Image) else Image(str(source))


def job(before, after, out, **settings):
    return DetectJob(image(before), image(after), str(out), **settings)


def run(before, after, out, **settings):
    detect(job(before, after, out, **settings))
    return Run(Path(out))


def pixels_of(source, names=("red", "green", "blue")):
    """A source as the engine reads it, on its own grid."""
    with OpenFiles() as files:
        (scene,) = discover_scenes([image(source)], files)
        reader = SceneReader(replace(scene, bands=[scene.band(name) for name in names]), files)
        return reader.read(reader.grid)


def scenes_of(*sources):
    with OpenFiles() as files:
        return discover_scenes(map(image, sources), files)


@dataclass
class Run:
    folder: Path

    @property
    def record(self):
        return json.loads((self.folder / "run.json").read_text(encoding="utf-8"))

    @property
    def mask(self):
        return read(self.folder / "mask.tif")[0]

    @property
    def probability(self):
        return read(self.folder / "probability.tif")[0]

    @property
    def changes(self):
        """The polygons, and their attributes by name."""
        return features(self.folder / "changes.gpkg", "changes")

    def judge(self, verdict, shapes, note=""):
        """Give verdicts as the review screen does."""
        fields = {"verdict": np.full(len(shapes), verdict, object), "note": np.full(len(shapes), note, object)}
        append_rows(self.folder / "review.gpkg", "verdicts", fields, np.array(shapes, object), parse_crs(CRS))

    def mask_on(self, grid):
        with closing(Raster(str(self.folder / "mask.tif"), classes=True)) as raster:
            pixels = raster.read([1], grid)
        return np.where(pixels.valid, pixels.values[0], 255)

    def f1(self, scene):
        return Confusion.count(self.mask_on(scene.grid) == 1, scene.truth).scores()["f1"]


@dataclass
class Scene:
    before: Path
    after: Path
    truth_file: Path

    @property
    def truth(self):
        return read(self.truth_file)[0] > 0

    @property
    def grid(self):
        with rasterio.open(self.after) as file:
            return Grid(file.crs, file.transform, file.width, file.height)

    def save(self, path, values, **options):
        """Save pixels at this scene's place."""
        return write(path, values, **{"crs": self.grid.crs, "transform": self.grid.transform, **options})


def read_transitions(folder):
    with (folder / "transitions.csv").open(newline="", encoding="utf-8-sig") as file:
        return [row | {name: int(row[name]) for name in ("changes", "area_m2")} for row in csv.DictReader(file)]
