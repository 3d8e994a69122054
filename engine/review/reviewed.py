"""A run's changes with the analyst's verdicts on them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS

from ..geo.grid import Grid
from ..geo.placing import ground_areas, on_grid
from ..geo.shapes import polygonal
from ..geo.vectors import Rows, append_rows, read_rows
from ..geo.wrapping import is_on_earth
from ..kinds import OTHER, kind_text
from ..runs.changes import read_changes
from ..runs.files import CHANGES, REVIEW
from ..runs.ownership import was_edited
from ..runs.record import now
from ..runs.run import Run
from ..runs.severity import BURNED
from ..runs.verdicts import (
    ACCEPTED,
    CHECKED,
    DISPUTES,
    MISSED,
    REJECTED,
    SETTLED,
    TABLE,
    UNDECIDED,
    UNREVIEWED,
    Checks,
    check_key,
    verdict_on,
    without_slivers,
)
from ..tables.table import free_name


class Verdicts:
    """Oldest first, in the run's CRS. `kinds` says what each counts as today."""

    def __init__(self, run: Run) -> None:
        self._run, nothing = run, np.array([], object)
        self._rows, fids = Rows(nothing, {"verdict": nothing, "note": nothing}, None), []
        if (path := run.folder / REVIEW).is_file():
            fids, self._rows = _feature_ids(path), read_rows(path, TABLE)
        present, fields = np.flatnonzero(shapely.is_geometry(self._rows.shapes)), self._rows.fields
        self.shapes = shapely.make_valid(self._rows.shapes[present], method="structure", keep_collapsed=False)
        self._stamps = [(fids[row], (fields["time"][row] if "time" in fields else None) or "") for row in present]
        stored = zip(fields["verdict"][present], self._stamps, strict=True)
        self.kinds = np.array([run.record.checks.standing(verdict, *stamp) for verdict, stamp in stored], object)
        self.notes = fields["note"][present]
        self._tree = shapely.STRtree(self.shapes)

    def changes(self) -> Iterator[Rows]:
        """What was detected, with each one's verdict and note, and then what the analyst drew, in the same columns."""
        for rows in self._detected():
            yield rows
        if missed := self._missed():
            shapes, notes = (np.array(column, object) for column in zip(*missed, strict=True))
            fields, kinds = self._sizes(shapes, rows.crs) | {"note": notes}, self._run.plan.kinds
            fields["kind"] = np.full(len(shapes), kinds[0] if len(kinds) == 1 else OTHER, object)
            if kinds == [BURNED]:
                fields["class_after"] = np.full(len(shapes), kind_text(BURNED), object)
            yield _shaped_like(rows, shapes, fields | {"verdict": np.full(len(shapes), MISSED, object)})

    def settle_checks(self) -> Checks:
        """Store what each checked area says of today's outlines, which changes no verdict on them.

        Returns the record's checks for the outlines that come next.
        """
        checks, unsettled = self._run.record.checks, np.flatnonzero(self.kinds == CHECKED)
        areas, accepted = (shapely.STRtree(self.shapes[self.kinds == kind]) for kind in (CHECKED, ACCEPTED))
        for rows in self._detected() if len(unsettled) else ():
            verdicts = rows.fields["verdict"]
            seen = np.isin(np.arange(len(verdicts)), areas.query(rows.shapes, "intersects")[0])
            seen[accepted.query(rows.shapes, "covered_by")[0]] = False
            seen &= verdicts != REJECTED
            if seen.any():
                fields = {"verdict": np.where(verdicts[seen] == ACCEPTED, ACCEPTED, UNDECIDED).astype(object)}
                fields |= {"note": rows.fields["note"][seen], "time": np.full(seen.sum(), now(), object)}
                new = _shaped_like(self._rows, rows.shapes[seen], fields)
                append_rows(self._run.folder / REVIEW, TABLE, new.fields, new.shapes, new.crs, new.geometry_type)
        return replace(checks, settled=checks.settled + [check_key(*self._stamps[index]) for index in unsettled])

    @property
    def newest(self) -> str:
        """The key of the last one that was given."""
        return check_key(*self._stamps[-1]) if self._stamps else ""

    def outlived_by(self, folder: Path, last_day: str) -> list[str]:
        """The keys of those on whose ground the changes in `folder` were mostly first seen after a day."""
        lead = np.zeros(len(self.shapes))
        for rows in read_changes(folder):
            changes, judges = self._tree.query(rows.shapes, "intersects")
            shared = shapely.area(shapely.intersection(rows.shapes[changes], self.shapes[judges]))
            np.add.at(lead, judges, np.where(rows.fields["first_seen"][changes] > last_day, shared, -shared))
        outlived = (lead > DISPUTES * shapely.area(self.shapes)) & np.isin(self.kinds, (ACCEPTED, REJECTED))
        return [check_key(*self._stamps[index]) for index in np.flatnonzero(outlived)]

    def _detected(self) -> Iterator[Rows]:
        """Splitting or reshaping a polygon by hand leaves its attributes as they were, so it is measured again."""
        edited = was_edited(self._run.folder, CHANGES, self._run.record)
        for rows in read_changes(self._run.folder):
            rows = self._measured(rows) if edited else rows
            yield replace(rows, fields=rows.fields | self._on(rows))

    def _measured(self, rows: Rows) -> Rows:
        """On the run's map, each with a kind, and with any field of the analyst's numbered if it has our name."""
        grid = Grid.planned(self._run.plan.grid)
        fields: dict[str, NDArray[Any]] = {}
        for name, column in rows.fields.items():
            fields[free_name(name, ["verdict", "note", *fields])] = column
        fields["kind"] = np.array([kind or OTHER for kind in fields["kind"]], object)
        if is_on_earth(grid.crs) and is_on_earth(rows.crs) and rows.crs != grid.crs:
            rows = replace(rows, shapes=on_grid(polygonal(rows.shapes), rows.crs, grid), crs=grid.crs)
        return replace(rows, fields=fields | self._sizes(polygonal(rows.shapes), rows.crs))

    def _sizes(self, shapes: NDArray[Any], crs: CRS | None) -> dict[str, NDArray[Any]]:
        grid = replace(Grid.planned(self._run.plan.grid), crs=crs)
        pixels = shapely.area(shapes) / abs(grid.transform.determinant)
        areas = ground_areas(shapes, crs, grid) if crs else np.full(len(shapes), np.nan)
        return {"area_m2": areas.round(2), "pixels": pixels.round().astype(np.int64)}

    def _on(self, changes: Rows) -> dict[str, NDArray[Any]]:
        """The fields `verdict` and `note` for these changes."""
        judged, judges = self._tree.query(changes.shapes, "intersects")
        given: list[list[tuple[shapely.Geometry, str, str]]] = [[] for _ in changes.shapes]
        for judge, change in sorted(zip(judges, judged, strict=True), reverse=True):
            given[change].append((self.shapes[judge], self.kinds[judge], self.notes[judge] or ""))
        found = [verdict_on(shape, near, shapely.area) for shape, near in zip(changes.shapes, given, strict=True)]
        verdicts, notes = np.array(found, object).reshape(-1, 2).T
        return {"verdict": verdicts, "note": notes}

    def _missed(self) -> list[tuple[shapely.Polygon, str]]:
        """What the analyst drew, with its notes, less what the run's changes now cover. Drawings that meet are one."""
        drawn, notes = self.shapes[self.kinds == MISSED], self.notes[self.kinds == MISSED]
        drawings, missed = shapely.STRtree(drawn), []
        pixel = abs(Grid.planned(self._run.plan.grid).transform.determinant) ** 0.5
        for patch in shapely.get_parts(shapely.union_all(drawn)):
            found = read_rows(self._run.folder / CHANGES, "changes", bbox=patch.bounds)
            rest = patch - shapely.union_all(found.shapes[self._on(found)["verdict"] != REJECTED])
            for part in without_slivers(list(shapely.get_parts(rest)), patch, pixel, shapely.area):
                own = notes[np.sort(drawings.query(part, "intersects"))]
                missed.append((part, "; ".join(dict.fromkeys(filter(None, own)))))
        return missed

    def truth(self) -> tuple[list[shapely.Geometry], list[shapely.Geometry]]:
        """The ground that is known to have changed, and all the ground that was checked."""
        changed = list(self.shapes[self.kinds == MISSED])
        checked = list(self.shapes[np.isin(self.kinds, (CHECKED, SETTLED))])
        doubtful = list(self.shapes[self.kinds == UNDECIDED])
        for rows in self.changes():
            verdicts = rows.fields["verdict"]
            changed += list(rows.shapes[verdicts == ACCEPTED])
            doubtful += list(rows.shapes[verdicts == UNREVIEWED])
        # What was accepted still changed, even where a higher threshold has since dropped it.
        for index in np.flatnonzero(self.kinds == ACCEPTED):
            later = [other for other in self._tree.query(self.shapes[index]) if other > index]
            overruled = [self.shapes[other] for other in later if self.kinds[other] == REJECTED]
            changed.append(self.shapes[index] - shapely.union_all(overruled))
        tree = shapely.STRtree(doubtful)
        checked = [area - shapely.union_all(tree.geometries[tree.query(area)]) for area in checked]
        return changed, checked + list(self.shapes[np.isin(self.kinds, (ACCEPTED, REJECTED, MISSED))])


def _feature_ids(path: Path) -> list[int]:
    """Empty if the file is damaged, which reading its rows then says. Opening it undoes any write that was killed."""
    try:
        with closing(sqlite3.connect(path)) as package:
            return [fid for (fid,) in package.execute("SELECT rowid FROM verdicts ORDER BY rowid")]
    except sqlite3.DatabaseError:
        return []


def _shaped_like(model: Rows, shapes: NDArray[Any], fields: dict[str, NDArray[Any]]) -> Rows:
    """New rows with all of a layer's columns in its order, and its type of geometry. Other columns are empty."""
    if model.geometry_type == "MultiPolygon":
        shapes = np.array([shapely.multipolygons(shapely.get_parts(shape)) for shape in shapes], object)
    blanks = {name: np.nan if column.dtype.kind == "f" else None for name, column in model.fields.items()}
    columns = {name: fields.get(name, np.full(len(shapes), blank)) for name, blank in blanks.items()}
    return replace(model, shapes=shapes, fields=columns)
