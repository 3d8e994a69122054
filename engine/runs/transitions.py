"""From what to what: each change's land cover before and after."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from ...errors import TerraDeltaError
from ...models.catalog import find_model
from ...models.legends import CLOUD
from ..geo.shapes import apply_affine, reproject
from ..geo.vectors import Rows, append_rows, read_batches
from ..kinds import kind_text
from .classes import PERCENT
from .files import CHANGES, SCORES, TRANSITION_CHART
from .rasters import NOT_OBSERVED, StoredRaster
from .run import Run
from .severity import BURNED
from .transition_chart import draw_transitions
from .transition_table import Transitions, write_transitions

LEAST_SCORE = 1 / 3
"""A change is named only if like classes together score this much over it, on average."""
ALIKE = (("crops", "grass"), ("houses", "industry", "roads"))
"""The covers among which a classifier may split its score, and still be sure what kind of ground it sees."""
MOST_SIDE = 256
"""Scores under a larger change are sampled."""


def label_changes(folder: Path, covers: dict[str, Run]) -> None:
    """Add each date's class to the changes in `folder`, and write the table and chart of areas by transition."""
    transitions = Transitions()
    labelled = folder / f"labelled-{CHANGES}"
    try:
        with ExitStack() as files:
            scores = {date: StoredRaster(cover.folder / SCORES, files) for date, cover in covers.items()}
            labelled.unlink(missing_ok=True)
            for rows in read_batches(folder / CHANGES, "changes"):
                classes = {f"class_{date}": _classes_of(rows, covers[date], scores[date]) for date in covers}
                # The classifier has no class for a scar.
                classes["class_after"][rows.fields["kind"] == BURNED] = kind_text(BURNED)
                append_rows(labelled, "changes", rows.fields | classes, rows.shapes, rows.crs)
                transitions.add(rows.fields | classes)
        labelled.replace(folder / CHANGES)
    finally:
        labelled.unlink(missing_ok=True)

    write_transitions(folder, table := transitions.table())
    draw_transitions(table, covers, folder / TRANSITION_CHART)


def _classes_of(rows: Rows, cover: Run, scores: StoredRaster) -> NDArray[Any]:
    """None for a change that is too small or thin for the classifier, that it is unsure of, or that cloud hides."""
    least_area, classes, alike = cover.model.min_area, list(cover.classes), _alike(cover)
    least_width = (least_area / scores.grid.pixel_area()) ** 0.5 / 2
    names = np.full(len(rows.shapes), None, object)
    for index in np.flatnonzero(~(rows.fields["area_m2"] < least_area)):  # a plain picture has no areas
        shape = apply_affine(reproject(rows.shapes[index], rows.crs, scores.grid.crs), ~scores.grid.transform)
        if shapely.maximum_inscribed_circle(shape, least_width / 8).length < least_width / 2:
            continue
        under = _scores_under(shape, scores)
        if under.size:
            own = under.mean(1)
            together = alike @ own
            best = np.lexsort((own, together))[-1]
            if together[best] >= LEAST_SCORE * PERCENT and classes[best].casefold() != CLOUD.casefold():
                names[index] = classes[best]
    return names


def _alike(cover: Run) -> NDArray[np.bool_]:
    """For each pair of classes. Without the model's card, a class is like itself alone."""
    alike = np.eye(len(cover.classes), dtype=bool)
    with suppress(TerraDeltaError):
        card = find_model(cover.model.name).card
        groups = ([name for kind in kinds for name in card.covers.get(kind, [])] for kinds in ALIKE)
        for group in [] if card.multi_label else (card.water, *groups):
            members = np.isin(list(cover.classes), group)
            alike |= np.outer(members, members)
    return alike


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
