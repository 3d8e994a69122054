"""`python -m terradelta.benchmarks.accuracy.coarse_cover DATA/oscd`: land-cover maps at 30 m against those at 10 m."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from rasterio.enums import Resampling
from scipy import ndimage

from ... import api
from ...engine.formatting import markdown_table
from .cover_maps import BUILT, CROPS, GRASS, WATER
from .resampling import BANDS, CRS, PLACE

SENSORS = {"Averaged, as in HLS": (0, 0), "Blurred too": (1.6, 5), "Blurred and noisy, like Landsat 7": (1.3, 25)}
"""The standard deviations of the blur, in 10 m pixels, and of the noise, in reflectance x 10,000."""
GROUPS = (BUILT, CROPS | GRASS, WATER, {"Bare ground", "Sand"})


def read_city(city: Path) -> NDArray[np.float32]:
    files = [rasterio.open(next((city / "imgs_2").glob(f"*{band}.tif"))) for band in BANDS]
    height, width = (side // 6 * 6 for side in files[0].shape)
    bands = [file.read(1, out_shape=files[0].shape, resampling=Resampling.bilinear) for file in files]
    return np.array(bands, np.float32)[:, :height, :width]


def classes_of(bands: NDArray[Any], scale: int) -> NDArray[np.str_]:
    """The name of each pixel's class, on a grid of 30 m."""
    _, height, width = bands.shape
    with TemporaryDirectory() as folder:
        image, place = Path(folder, "sentinel2.tif"), PLACE @ Affine.scale(scale)
        with rasterio.open(image, "w", "GTiff", width, height, len(BANDS), CRS, place, "uint16") as file:
            file.write(bands.clip(1).astype(np.uint16))
            file.descriptions = BANDS
        result = api.classify(image, Path(folder, "run"))
        with rasterio.open(Path(result.run, "labels.tif")) as file:
            codes = file.read(1, out_shape=(height * scale // 3, width * scale // 3))
    return np.asarray(np.array(list(result.areas)).take(codes - 1, mode="clip"))


def agreement(fine: NDArray[np.str_], coarse: NDArray[np.str_]) -> list[float]:
    alike = np.any([fine == coarse, *(np.isin([fine, coarse], list(group)).all(0) for group in GROUPS)], axis=0)
    was_built, is_built = np.isin([fine, coarse], list(BUILT))
    return [100 * own.mean() for own in (fine == coarse, alike, was_built & ~is_built, is_built & ~was_built)]


def main(oscd: Path) -> None:
    rng, found = np.random.default_rng(0), {name: list[list[float]]() for name in SENSORS}
    for city in (oscd / "images" / "test.txt").read_text().strip().split(","):
        bands = read_city(oscd / "images" / city)
        fine = classes_of(bands, 1)
        for name, (blur, noise) in SENSORS.items():
            blurred = ndimage.gaussian_filter(bands, blur, axes=(1, 2))
            coarse = blurred.reshape(len(BANDS), len(fine), 3, -1, 3).mean((2, 4))
            found[name].append(agreement(fine, classes_of(coarse + rng.normal(0, noise, coarse.shape), 3)))
    lines = [[name, *(f"{share:.1f}" for share in np.mean(own, axis=0))] for name, own in found.items()]
    print(markdown_table(["At 30 m", "Same class, %", "Same group, %", "Built lost, %", "Built gained, %"], lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
