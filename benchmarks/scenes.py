"""Benchmark inputs: real pairs, laid side by side into compressed GeoTIFFs of any size."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from numpy.typing import NDArray
from PIL import Image
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from ..engine.confusion import Confusion
from ..engine.demo import SAMPLE
from ..engine.demo.synthetic import CRS, TRANSFORM
from ..engine.scenes.raster import Raster
from ..engine.scenes.sampling import spread_out

FOLDER = Path("build/bench").resolve()
SIDE = 1024
"""Of one pair."""
QUIET = 0.01
"""The share of a quiet pair that changed, at most."""
LAYOUT = {"tiled": True, "compress": "deflate", "predictor": 2, "zlevel": 1, "num_threads": 2, "bigtiff": "if_safer"}


@dataclass(frozen=True)
class Scene:
    before: Path
    after: Path
    truth: Path

    def f1(self, mask: Path) -> float:
        total = Confusion()
        truth, found = (Raster(str(path), classes=True) for path in (self.truth, mask))
        for top in range(0, truth.grid.height, 1024):
            strip = truth.grid.crop(Window(0, top, truth.grid.width, 1024))
            total += Confusion.count(found.read([1], strip).values == 1, truth.read([1], strip).values > 0)
        return total.scores()["f1"]


def make_scene(size: int, reprojected: bool = False) -> Scene:
    """`size` is a multiple of 1024. Files already in FOLDER are used as they are."""
    if not SAMPLE.is_dir():
        sys.exit(f"The benchmark needs real imagery in {SAMPLE}: before.tif, after.tif and truth.tif, 1024 px each.")
    before, after, truth = (_mirrored(SAMPLE / f"{name}.tif", size) for name in ("before", "after", "truth"))
    if reprojected:
        mercator = before.with_stem(f"{before.stem}-3857")
        if not mercator.exists():
            with rasterio.open(before) as file, WarpedVRT(file, crs="EPSG:3857", resampling=Resampling.cubic) as warped:
                rasterio.shutil.copy(warped, mercator, driver="GTiff", **LAYOUT)
        before = mercator
    return Scene(before, after, truth)


def make_picture(size: int) -> Path:
    """The later date alone."""
    return _mirrored(SAMPLE / "after.tif", size)


def make_quiet_scene(size: int, levir: Path) -> Scene:
    """A mosaic of different LEVIR-CD pairs, evenly from those without change to those with just under 1 %."""
    masks = sorted(levir.glob("*/label/*"))
    shares = {mask: float((_picture(mask) > 127).mean()) for mask in masks}
    quiet = spread_out(
        sorted((mask for mask in masks if shares[mask] < QUIET), key=shares.__getitem__), (size // SIDE) ** 2
    )
    if not quiet:
        sys.exit(f"The quiet scene needs LEVIR-CD as SPLIT/A, B and label in {levir}; give --levir, or other --cases.")

    def mosaic(name: str, folder: str) -> Path:
        def sheet(row: int, column: int) -> NDArray[Any]:
            mask = quiet[(row + column * (size // SIDE)) % len(quiet)]
            values = _picture(mask.parent.with_name(folder) / mask.name)
            return (values[:1] > 127).astype(np.uint8) if folder == "label" else values[:3]

        return _mosaic(FOLDER / f"quiet-{name}-{size}.tif", size, sheet)

    return Scene(mosaic("before", "A"), mosaic("after", "B"), mosaic("truth", "label"))


def make_sentinel2(size: int) -> Path:
    """The four 10 m bands of a real city, mirrored to any size."""
    path = FOLDER / f"sentinel2-{size}.tif"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        codes, city = ("B02", "B03", "B04", "B08"), SAMPLE.parent / "oscd_montpellier" / "after"
        place = {"crs": CRS, "transform": TRANSFORM @ Affine.scale(20), "dtype": "uint16", "interleave": "band"}
        with rasterio.open(path.with_suffix(".part"), "w", "GTiff", size, size, 4, **place, **LAYOUT) as file:
            file.descriptions = codes
            for index, code in enumerate(codes, 1):
                with rasterio.open(next(city.glob(f"*{code}.tif"))) as band:
                    file.write(np.pad(band.read(1), (0, size - min(band.shape)), "symmetric")[:size, :size], index)
        path.with_suffix(".part").replace(path)
    return path


def _picture(path: Path) -> NDArray[Any]:
    return np.atleast_3d(np.asarray(Image.open(path))).transpose(2, 0, 1)


def _mirrored(original: Path, size: int) -> Path:
    with rasterio.open(original) as file:
        values = file.read()
    return _mosaic(
        FOLDER / f"{original.stem}-{size}.tif",
        size,
        lambda row, column: np.flip(values, (1,) * (row % 2) + (2,) * (column % 2)),
    )


def _mosaic(path: Path, size: int, sheet: Callable[[int, int], NDArray[Any]]) -> Path:
    if path.exists():
        return path
    FOLDER.mkdir(parents=True, exist_ok=True)
    partial, bands = path.with_suffix(".part"), len(sheet(0, 0))
    with rasterio.open(partial, "w", "GTiff", size, size, bands, CRS, TRANSFORM, "uint8", **LAYOUT) as file:
        for row, column in product(range(size // SIDE), repeat=2):
            file.write(sheet(row, column), window=Window(column * SIDE, row * SIDE, SIDE, SIDE))
    return partial.replace(path)
