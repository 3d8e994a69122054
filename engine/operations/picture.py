"""A product in natural colour, as a VRT that reads its own files, for the map to show."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement  # nosec B405

import numpy as np
import rasterio.shutil
from rasterio.vrt import WarpedVRT

from ..events import ProgressCallback, Saved
from ..geo.grid import Grid
from ..job import PictureJob
from ..plan import RGB, Band, Scene
from ..scenes.discovery import discover_scenes
from ..scenes.part_names import JOINED
from ..scenes.radiometry import measure_levels
from ..scenes.raster import Raster
from ..scenes.reader import OpenFiles, SceneReader
from ..scenes.sampling import find_samples

CURVE = {-0.1: 1, 0.0: 14, 0.5: 62, 1.0: 102, 2.0: 166, 3.5: 225, 6.0: 255}
"""The shade of each level, where 0 is the scene's dark level and 1 its middle. Shade 0 is kept for no data."""
Curve = list[tuple[float, int]]


def picture(job: PictureJob, progress: ProgressCallback) -> Saved:
    """Imagery without colours, such as radar, is shown in grey."""
    out = Path(job.out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with OpenFiles() as files:
        (scene,) = discover_scenes([replace(job.image, clouds=False)], files)
        stored = [Band(band.name, band.file, band.index) for band in scene.colours or scene.bands[:1] * 3]
        reader = SceneReader(replace(scene, bands=stored), files)
        grid = reader.grid
        root = Element("VRTDataset", rasterXSize=str(grid.width), rasterYSize=str(grid.height))
        if grid.crs:
            SubElement(root, "SRS").text = grid.crs.to_wkt()
            SubElement(root, "GeoTransform").text = ", ".join(map(repr, grid.transform.to_gdal()))
        for colour, band, curve in zip(RGB, stored, _curves(scene, reader), strict=True):
            shown = SubElement(root, "VRTRasterBand", dataType="Byte", band=str(RGB.index(colour) + 1))
            SubElement(shown, "ColorInterp").text = colour.title()
            SubElement(shown, "NoDataValue").text = "0"
            shown.append(_source(reader.rasters[band.file], band, curve, grid, out))
    ElementTree(root).write(out, encoding="utf-8")
    return Saved(str(out))


def _curves(scene: Scene, reader: SceneReader) -> list[Curve]:
    """From each band's stored values to shades."""
    patches = [patch[0] for patch in find_samples([reader], reader.grid, reader.grid.footprint)[1]]
    if patches[0].values.dtype == np.uint8 and len(scene.bands) <= 4 and not scene.reflectance:
        return [[(0, 1), (255, 255)]] * 3  # a picture already
    levels = measure_levels(patches)
    return [[(dark + level * levels.span, shade) for level, shade in CURVE.items()] for dark in levels.dark]


def _source(raster: Raster, band: Band, curve: Curve, grid: Grid, out: Path) -> Element:
    file, own = raster.path, raster.grid
    if isinstance(raster.dataset, WarpedVRT) or file.startswith(JOINED):  # placed by control points, or in parts
        file = str(out.with_suffix(f".{band.name}.vrt"))
        rasterio.shutil.copy(raster.dataset, file, driver="VRT")
    (left, top), (right, bottom) = grid.locate(own)[:, [0, -1], [0, -1]].T
    source = Element("ComplexSource")
    SubElement(source, "SourceFilename").text = file
    SubElement(source, "SourceBand").text = str(band.index if raster.palette is None else 1)
    SubElement(source, "SrcRect", xOff="0", yOff="0", xSize=str(own.width), ySize=str(own.height))
    SubElement(source, "DstRect", xOff=str(left), yOff=str(top), xSize=str(right - left), ySize=str(bottom - top))
    if raster.palette is None:
        SubElement(source, "NODATA").text = str(raster.dataset.nodata or 0)
    else:
        SubElement(source, "ColorTableComponent").text = str(band.index)
    SubElement(source, "LUT").text = ",".join(f"{value:.8g}:{shade}" for value, shade in curve)
    return source
