"""From what to what: each change's land cover before and after."""

from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from ..charts import draw_transitions
from ..geo.shapes import apply_affine, reproject
from ..geo.vectors import Rows, append_rows, read_batches
from ..kinds import COLOURS, kind_text
from .classes import PERCENT
from .files import CHANGES, SCORES, TRANSITION_CHART
from .rasters import NOT_OBSERVED, StoredRaster
from .run import Run
from .severity import BURNED
from .transition_table import write_transitions

LEAST_SCORE = 1 / 3
"""A change is named only by a class that scores this much over it, on average."""
MOST_SIDE = 256
"""Scores under a larger change are sampled."""


def label_changes(folder: Path, covers: dict[str, Run]) -> None:
    """Add each date's class to the changes in `folder`, and write the table and chart of areas by transition.

    These leave out changes that kept their class.
    """
    totals: dict[tuple[str, ...], list[Any]] = defaultdict(lambda: [0, 0.0])
    labelled = folder / f"labelled-{CHANGES}"
    try:
        with ExitStack() as files:
            scores = {date: StoredRaster(cover.folder / SCORES, files) for date, cover in covers.items()}
            labelled.unlink(missing_ok=True)
            for rows in read_batches(folder / CHANGES, "changes"):
                classes = {f"class_{date}": _classes_of(rows, covers[date], scores[date]) for date in covers}
                # The classifier knows no char, and would take a scar for the ground that it was.
                classes["class_after"][rows.fields["kind"] == BURNED] = kind_text(BURNED)
                append_rows(labelled, "changes", rows.fields | classes, rows.shapes, rows.crs)
                for area, *names in zip(np.nan_to_num(rows.fields["area_m2"]), *classes.values(), strict=True):
                    if names[0] and names[0] == names[1]:
                        continue
                    total = totals[tuple(names) if all(names) else ("", "")]
                    total[:] = total[0] + 1, total[1] + area
        labelled.replace(folder / CHANGES)
    finally:
        labelled.unlink(missing_ok=True)

    table = sorted(
        ((before, after, n, round(area)) for (before, after), (n, area) in totals.items()), key=lambda row: -row[3]
    )
    write_transitions(folder, table)
    colours = next(iter(covers.values())).classes | {kind_text(BURNED): COLOURS[BURNED]}
    draw_transitions([(before, after, area) for before, after, _, area in table], colours, folder / TRANSITION_CHART)


def _classes_of(rows: Rows, cover: Run, scores: StoredRaster) -> NDArray[Any]:
    """None for a change that is smaller or thinner than the classifier resolves, or that it is unsure of."""
    least_area = cover.model.min_area
    least_width = (least_area / scores.grid.pixel_area()) ** 0.5 / 2
    names = np.full(len(rows.shapes), None, object)
    for index in np.flatnonzero(~(rows.fields["area_m2"] < least_area)):  # a plain picture has no areas
        shape = apply_affine(reproject(rows.shapes[index], rows.crs, scores.grid.crs), ~scores.grid.transform)
        if shapely.maximum_inscribed_circle(shape, least_width / 8).length < least_width / 2:
            continue
        under = _scores_under(shape, scores)
        if under.size and under.mean(1).max() >= LEAST_SCORE * PERCENT:
            names[index] = list(cover.classes)[under.mean(1).argmax()]
    return names


def _scores_under(shape: shapely.Geometry, scores: StoredRaster) -> NDArray[np.uint8]:
    """(classes, pixels) for a shape given in pixels."""
    left, top, right, bottom = np.clip(np.round(shape.bounds), 0, scores.grid.shape[::-1] * 2).astype(int).tolist()
    height, width = min(bottom - top, MOST_SIDE), min(right - left, MOST_SIDE)
    if not height * width:
        return np.zeros((0, 0), np.uint8)
    window = Window(left, top, right - left, bottom - top)
    values = scores.dataset.read(window=window, out_shape=(scores.dataset.count, height, width))
    rows, columns = np.ogrid[:height, :width]
    places = left + (columns + 0.5) * window.width / width, top + (rows + 0.5) * window.height / height
    return values[:, shapely.contains_xy(shape, *places) & (values[0] != NOT_OBSERVED)]
