"""Switching layers off for a while. They are marked in the project, so one that is saved meanwhile can be mended."""

from __future__ import annotations

from collections.abc import Iterable

from qgis.core import QgsLayerTreeLayer, QgsMapLayer, QgsProject

from .layers import nodes_of

FOR_TUNING, FOR_SAMPLE = "terradelta/hidden-for-tuning", "terradelta/hidden-for-sample"
FOR_HEATMAP = "terradelta/hidden-for-heatmap"
_REASONS = FOR_TUNING, FOR_SAMPLE, FOR_HEATMAP


def hide(layers: Iterable[QgsMapLayer], reason: str) -> None:
    """Those that the analyst has switched off are left alone."""
    for node in nodes_of(layers):
        if node.itemVisibilityChecked():
            for overruled in _REASONS:
                node.removeCustomProperty(overruled)
        elif not _has_reason(node):
            continue
        node.setItemVisibilityChecked(False)
        node.setCustomProperty(reason, True)


def unhide(reason: str, layers: Iterable[QgsMapLayer] | None = None) -> None:
    """These layers, or all. Each comes back when its last reason has gone."""
    for node in QgsProject.instance().layerTreeRoot().findLayers() if layers is None else nodes_of(layers):
        if node.customProperty(reason):
            node.removeCustomProperty(reason)
            if not _has_reason(node):
                node.setItemVisibilityChecked(True)


def _has_reason(node: QgsLayerTreeLayer) -> bool:
    return any(map(node.customProperty, _REASONS))
