"""Which ground is worth a land-cover label in a change run."""

from pathlib import Path

import numpy as np
import shapely

from ...models.catalog import find_model
from ..geo.grid import Grid
from ..geo.shapes import apply_affine, as_area
from ..job import Area, DetectJob
from ..plan import Plan
from ..planning.planner import planned_area
from ..runs.changes import read_changes
from ..tiles.layout import Layout


def ground_to_label(plan: Plan, folder: Path) -> Area | None:
    """For a run whose changes are in `folder`; None if there is none."""
    if not (plan.labeller and isinstance(plan.job, DetectJob)):
        return None
    if plan.job.label_all or Layout(plan).count_tiles() == 1:
        return plan.area
    return _around_changes(plan, plan.labeller, folder)


def _around_changes(plan: Plan, labeller: str, folder: Path) -> Area | None:
    """The tiles under the changes that are large enough for the classifier.

    A tile is computed whole, so all of it is labelled, but for the edge that would call in its neighbour.
    """
    grid, least_area = Grid.planned(plan.grid), find_model(labeller).card.min_area
    overlap, stride = plan.tiling.overlap, plan.tiling.size - plan.tiling.overlap
    boxes: set[tuple[float, ...]] = set()
    for rows in read_changes(folder):
        too_small = rows.fields["area_m2"] < least_area  # a plain picture has no areas
        bounds = shapely.bounds(apply_affine(rows.shapes[~too_small], ~grid.transform))
        starts = (bounds[:, :2] - overlap) // stride * stride + overlap
        ends = np.ceil(bounds[:, 2:] / stride) * stride
        boxes.update(map(tuple, np.hstack([np.where(starts > overlap, starts, 0), ends]).tolist()))
    if not boxes:
        return None
    tiles = apply_affine(shapely.union_all([shapely.box(*box) for box in sorted(boxes)]), grid.transform)
    parts = shapely.get_parts(tiles & planned_area(plan, grid))
    return as_area(shapely.union_all(parts[shapely.area(parts) > 0]), grid.crs)
