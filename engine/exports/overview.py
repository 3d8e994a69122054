"""The report's two pictures: before and after, with the changes on both."""

import io
import math
from contextlib import ExitStack
from typing import Any

import numpy as np
import shapely
from affine import Affine
from matplotlib.collections import LineCollection
from numpy.typing import NDArray
from scipy.ndimage import binary_erosion

from ...models.legends import rgb_of
from ..charts import chart
from ..geo.grid import Grid
from ..geo.shapes import apply_affine, rasterize
from ..plan import Scene
from ..runs.layers import VEIL, VEIL_OPACITY, reviewed_legend, veil
from ..runs.rasters import NOT_OBSERVED, StoredRaster
from .backdrop import ground_picture
from .captions import shown_scenes
from .summary import Summary

SIDE, WIDTH = 900, 3.6
"""Pixels along a picture's longer side, and its width in inches."""
MOST_ZONES = 200
"""More outlines than this would hide the ground."""
_TAG = {"boxstyle": "round,pad=0.25", "fc": "white", "lw": 0.4}


class Overview:
    def __init__(self, summary: Summary) -> None:
        self._summary, run, whole = summary, summary.run, summary.findings.grid
        scale = max(whole.shape) / SIDE
        height, width = (max(round(side / scale), 1) for side in whole.shape)
        self._grid = Grid(whole.crs, whole.transform @ Affine.scale(scale), width, height)
        self._legend = {name: (name, colour) for name, colour in run.classes.items()} or reviewed_legend(run)
        with ExitStack() as files:
            stored = StoredRaster(run.map_file, files).dataset.read(1, out_shape=self._grid.shape)
        self._codes = stored if run.classes else self._change_codes()
        self._is_veiled = (stored == NOT_OBSERVED) & summary.has_gaps

    def legend(self) -> list[tuple[str, str]]:
        """The text and colour of what is shown."""
        shown = [entry for code, entry in enumerate(self._legend.values(), 1) if code in self._codes]
        return [*shown, *veil().items()] if self._is_veiled.any() else shown

    def pictures(self) -> list[bytes]:
        """JPEGs, over the imagery if that can still be read. Changes are outlined, so that they can be seen."""
        palette = np.zeros((256, 4), np.uint8)
        palette[1 : len(self._legend) + 1] = [(*rgb_of(colour), 255) for _, colour in self._legend.values()]
        marks = palette[self._codes]
        if self._summary.run.classes:
            marks[..., 3] = np.minimum(marks[..., 3], 180)
            overlays = [np.zeros_like(marks), marks]
        else:
            marks[binary_erosion(self._codes > 0, iterations=3), 3] = 45
            overlays = [marks, marks]
        for overlay in overlays:
            overlay[self._is_veiled & (overlay[..., 3] == 0)] = (*rgb_of(VEIL), round(255 * VEIL_OPACITY))
        first, last = shown_scenes(self._summary.run)
        return [self._picture(first, overlays[0], numbered=False), self._picture(last, overlays[1], numbered=True)]

    def _picture(self, scenes: list[Scene], overlay: NDArray[np.uint8], numbered: bool) -> bytes:
        grid, file, zones = self._grid, io.BytesIO(), self._summary.findings.zones
        with chart(file, WIDTH, WIDTH * min(max(grid.height / grid.width, 0.15), 1.4), dpi=250, kind="jpeg") as figure:
            axes = figure.add_axes((0, 0, 1, 1))
            figure.set_layout_engine("none")
            axes.set_axis_off()
            axes.imshow(ground_picture(scenes, grid, self._summary.findings.notes))
            axes.imshow(overlay)
            if zones and len(near := zones.placed[~shapely.is_empty(zones.placed)]) <= MOST_ZONES:
                rings = shapely.get_rings(shapely.get_parts(apply_affine(near, ~grid.transform)))
                lines = LineCollection(
                    [shapely.get_coordinates(ring) for ring in rings], colors="white", linewidths=0.6
                )
                axes.add_collection(lines, autolim=False)
            for change in self._summary.largest if numbered else []:
                x, y = ~grid.transform @ change["shape"].representative_point().coords[0]
                inwards = math.copysign(8, grid.width / 2 - x), math.copysign(8, y - grid.height / 2)
                centred = {"ha": "center", "va": "center"}
                axes.annotate(
                    str(change["number"]), (x, y), inwards, textcoords="offset points", size=6, bbox=_TAG, **centred
                )
            if not numbered and (size := grid.pixel_size()):
                _scale_bar(axes, size, grid)
        return file.getvalue()

    def _change_codes(self) -> NDArray[np.uint8]:
        """Each change by its place in the legend, from 1. A change smaller than a pixel of the map still shows."""
        grid, legend = self._grid, list(self._legend)
        codes = np.zeros(grid.shape, np.uint8)
        for rows in (batch.rows for batch in self._summary.batches):
            verdicts = rows.fields["verdict"]
            entries = np.where(np.isin(verdicts, legend), verdicts, rows.fields["kind"])
            for code, entry in enumerate(legend, 1):
                codes[rasterize(rows.shapes[entries == entry], grid.shape, grid.transform, all_touched=True)] = code
        return codes


def _scale_bar(axes: Any, pixel_size: float, grid: Grid) -> None:
    most = pixel_size * grid.width / 4
    metres = max(step for digit in (1, 2, 5) if (step := digit * 10 ** math.floor(math.log10(most))) <= most)
    left, level = 0.02 * SIDE, grid.height - 0.03 * SIDE
    right = left + metres / pixel_size
    for colour, width in (("white", 4), ("black", 2)):
        axes.plot([left, right], [level, level], color=colour, lw=width, scalex=False, scaley=False)
    text = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    axes.text(right + left, level, text, va="center", size=6, bbox=_TAG)
