"""A layer of zones, such as parcels or districts, laid over a run."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Container
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from qgis.core import (
    QgsExpression,
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsFeatureRequest,
    QgsProject,
    QgsSpatialIndex,
    QgsVectorLayer,
)

from ...engine.events import Summarized
from ...engine.runs.files import BY_ZONE, CHANGES, REVIEW
from ...engine.runs.layers import Layer
from ...engine.runs.run import Run
from ...engine.runs.verdicts import TABLE
from ...i18n import tr
from .layers import add_layer, find_layer, layers_in, remove_layers, show_run, vector_layer


@dataclass(frozen=True)
class Zone:
    name: str
    changes: set[int]
    """The feature ids of those that reach into it."""


def zones_with_changes(run: Run, zones: QgsVectorLayer) -> dict[int, Zone]:
    """By feature id, and named as QGIS names the layer's features."""
    changes = vector_layer(f"{run.folder / CHANGES}|layername=changes", "")
    index = QgsSpatialIndex(changes.getFeatures(), None, QgsSpatialIndex.Flag.FlagStoreFeatureGeometries)
    nearby = QgsFeatureRequest().setDestinationCrs(changes.crs(), QgsProject.instance().transformContext())
    naming = QgsExpression(zones.displayExpression())
    context = QgsExpressionContext(QgsExpressionContextUtils.globalProjectLayerScopes(zones))
    inside: dict[int, set[int]] = defaultdict(set)
    names = {}
    for zone in zones.getFeatures(nearby.setFilterRect(changes.extent())):
        if candidates := index.intersects(zone.geometry().boundingBox()):
            ground = zone.geometry().makeValid()
            inside[zone.id()] = {key for key in candidates if index.geometry(key).intersection(ground).area() > 0}
            context.setFeature(zone)
            names[zone.id()] = str(naming.evaluate(context) or zone.id())
    return {key: Zone(names[key], found) for key, found in inside.items() if found}


def show_shaded(summary: Summarized, zones: str = "") -> None:
    """Put a summary on the map, in the place of the run's last one. Its style is in its file."""
    if summary.layer:
        file = Path(summary.layer)
        show_run(run := Run.open(file.parent))
        remove_layers(file)
        title = tr("By zone: {zones}", zones=zones) if zones else tr("By zone")
        outlines = sum(find_layer(run, name) is not None for name in (REVIEW, CHANGES))
        add_layer(run, Layer("zones", file, "", "zones"), title, place=outlines).loadDefaultStyle()


def mark_outdated(folder: Path) -> None:
    """Say in the shaded layer's name that the run's totals have changed since it was made."""
    for shaded in layers_in(folder / BY_ZONE):
        if not shaded.name().endswith(mark := tr(" (outdated)")):
            shaded.setName(shaded.name() + mark)


def follow_shaded(run: Run, reopened: Container[str]) -> None:
    """Restyle the shaded layer if its file was `reopened`, and mark it if the outlines or verdicts are newer."""
    if not (copies := layers_in(run.folder / BY_ZONE)):
        return
    for shaded in copies if BY_ZONE in reopened else []:
        shaded.setName(tr("By zone"))
        shaded.loadDefaultStyle()
    outlined = datetime.fromisoformat(run.record.outlined or run.record.finished).timestamp()
    changed = max(outlined, _last_change(run.folder / CHANGES, "changes"), _last_change(run.folder / REVIEW, TABLE))
    if 0 < _last_change(run.folder / BY_ZONE, "zones") < changed:
        mark_outdated(run.folder)


def _last_change(file: Path, table: str) -> float:
    """When a GeoPackage's table was last written, in Unix time; or 0 if it has never had a row.

    Unlike the file's own time, that stays as the file is copied or merely opened.
    """
    query = """SELECT (julianday(last_change) - julianday('1970-01-01')) * 86400 FROM gpkg_contents
               JOIN sqlite_sequence ON name = table_name WHERE name = ? AND seq > 0"""
    address = f"{file.as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, timeout=0, uri=True)) as package:
        return max((seconds or 0.0 for (seconds,) in package.execute(query, [table])), default=0.0)
    return 0.0
