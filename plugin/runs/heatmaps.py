"""Grad-CAM on the map."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProject

from ...engine.events import Explained
from ...engine.runs.evidence import evidence_styles
from ...engine.runs.files import EXPLAINED_PLACES, GRADCAM
from ...engine.runs.layers import Layer, stock_style
from ...engine.runs.run import Run
from ...i18n import tr
from .hiding import FOR_HEATMAP, FOR_SAMPLE, hide, unhide
from .layers import (
    add_layer,
    file_of,
    hide_layers,
    intact_covers,
    is_result,
    layers_in,
    nodes_of,
    raster_layer,
    remove_layers,
    show_run,
)


def show_heatmap(explained: Explained) -> None:
    """Over the imagery alone, since the mask and the land cover have much the same colours."""
    run, file = Run.open(explained.run), Path(explained.path)
    show_run(run)
    remove_layers(file)
    hide_layers(run.folder / GRADCAM)  # a place's heatmap has the same colours as the area's
    by_date = evidence_styles(raster_layer(file, "").bandCount())
    for title, style in by_date.items():
        add_layer(run, Layer("gradcam", file, style), title)
    whole = Layer("gradcam", file, stock_style("gradcam"), shown=not by_date)
    add_layer(run, whole, tr("Grad-CAM: {name}", name=explained.class_name))
    hide(layers_in(*(part.map_file for part in (run, *intact_covers(run).values()))), FOR_HEATMAP)


def follow_heatmaps() -> None:
    """What made way for them comes back once all are switched off or removed."""
    results = filter(is_result, QgsProject.instance().mapLayers().values())
    heatmaps = nodes_of(layer for layer in results if _is_heatmap(file_of(layer)))
    if not any(node.itemVisibilityChecked() or node.customProperty(FOR_SAMPLE) for node in heatmaps):
        unhide(FOR_HEATMAP)


def _is_heatmap(file: Path) -> bool:
    return file.name == GRADCAM or file.parent.name == EXPLAINED_PLACES
