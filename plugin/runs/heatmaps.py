"""Grad-CAM on the map."""

from __future__ import annotations

from pathlib import Path

from ...engine.events import Explained
from ...engine.runs.evidence import evidence_styles
from ...engine.runs.files import COVERS, EXPLAINED_PLACES, GRADCAM, LABELS
from ...engine.runs.layers import Layer, stock_style
from ...engine.runs.run import Run
from ...engine.runs.severity import RASTER as SEVERITY
from ...i18n import tr
from .hiding import FOR_HEATMAP, hide, unhide
from .layers import (
    add_layer,
    hide_layers,
    layers_in,
    nodes_of,
    raster_layer,
    remove_layers,
    show_run,
)

_WAS_SHOWN = "terradelta/heatmap-shown"
"""Way is made only as a heatmap comes on, so the analyst can switch the mask back on under it."""


def show_heatmap(explained: Explained) -> None:
    run, file = Run.open(explained.run), Path(explained.path)
    show_run(run)
    remove_layers(file)
    hide_layers(run.folder / GRADCAM)  # a place's heatmap has the same colours as the area's
    by_date = evidence_styles(raster_layer(file, "").bandCount())
    for title, style in by_date.items():
        add_layer(run, Layer("gradcam", file, style), title)
    whole = Layer("gradcam", file, stock_style("gradcam"), shown=not by_date)
    add_layer(run, whole, tr("Grad-CAM: {name}", name=explained.class_name))
    follow_heatmaps(run)


def follow_heatmaps(run: Run) -> None:
    """The mask, burn severity and land cover have much the same colours, so they make way while one is on."""
    heatmaps = nodes_of(layers_in(run.folder / GRADCAM, run.folder / EXPLAINED_PLACES))
    shown = [node for node in heatmaps if node.itemVisibilityChecked()]
    covers = (run.folder / cover / LABELS for cover in COVERS.values())
    under = layers_in(run.map_file, run.folder / SEVERITY, *covers)
    if not shown:
        unhide(FOR_HEATMAP, under)
    elif not any(node.customProperty(_WAS_SHOWN) for node in shown):
        hide(under, FOR_HEATMAP)
    for node in heatmaps:
        if node.itemVisibilityChecked():
            node.setCustomProperty(_WAS_SHOWN, True)
        else:
            node.removeCustomProperty(_WAS_SHOWN)
