"""`python -m terradelta.benchmarks.accuracy.resampling DATA/oscd`: land-cover maps before and after a warp."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.shutil import copy
from rasterio.vrt import WarpedVRT
from rasterio.warp import reproject

from ... import api
from ...engine.formatting import markdown_table

CITIES = ("abudhabi", "beihai", "milano", "nantes", "valencia")
"""None of them served to set the rules of texture against blur."""
BANDS = ("B02", "B03", "B04", "B08", "B11", "B12")
CRS, PLACE, SIDE = "EPSG:32633", Affine(10, 0, 6e5, 0, -10, 53e5), 320
WARPS = {
    "To degrees, nearest": ("EPSG:4326", Resampling.nearest),
    "To degrees, bilinear": ("EPSG:4326", Resampling.bilinear),
    "To the next UTM zone, cubic": ("EPSG:32632", Resampling.cubic),
}


def stack(city: Path, path: Path) -> Path:
    files = [rasterio.open(next((city / "imgs_2").glob(f"*{band}.tif"))) for band in BANDS]
    with rasterio.open(path, "w", "GTiff", SIDE, SIDE, len(BANDS), CRS, PLACE, "uint16", nodata=0) as stacked:
        stacked.write(np.array([file.read(1, out_shape=files[0].shape)[:SIDE, :SIDE] for file in files]))
        stacked.descriptions = BANDS
    return path


def labels_of(image: Path) -> NDArray[np.uint8]:
    """On the unwarped image's map, without its rim."""
    run, labels = api.classify(image, image.with_name("run"), overwrite=True).run, np.zeros((SIDE // 2,) * 2, np.uint8)
    with rasterio.open(Path(run, "labels.tif")) as file:
        reproject(rasterio.band(file, 1), labels, dst_crs=CRS, dst_transform=PLACE @ Affine.scale(2))
    return labels[4:-4, 4:-4]


def main(oscd: Path) -> None:
    alike: dict[str, list[float]] = {name: [] for name in WARPS}
    with TemporaryDirectory() as folder:
        for city in CITIES:
            image, saved = stack(oscd / "images" / city, Path(folder, "plain.tif")), Path(folder, "warped.tif")
            plain = labels_of(image)
            for name, (crs, resampling) in WARPS.items():
                with rasterio.open(image) as file, WarpedVRT(file, crs=crs, resampling=resampling) as warped:
                    copy(warped, saved)
                alike[name].append(100 * float(np.mean(labels_of(saved) == plain)))
    lines = [[name, f"{np.mean(own):.1f}", f"{min(own):.1f}"] for name, own in alike.items()]
    print(markdown_table(["Warp", "Pixels that keep their class, %", "In the worst city"], lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
