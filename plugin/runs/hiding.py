"""Switching layers off for a while. They are marked in the project, so one that is saved meanwhile can be mended."""

from __future__ import annotations

from collections.abc import Iterable

from qgis.core import QgsMapLayer, QgsProject

from .layers import nodes_of

FOR_TUNING, FOR_SAMPLE = "terradelta/hidden-for-tuning", "terradelta/hidden-for-sample"
FOR_HEATMAP = "terradelta/hidden-for-heatmap"


def hide(layers: Iterable[QgsMapLayer], reason: str) -> None:
    for node in nodes_of(layers):
        if node.itemVisibilityChecked():
            node.setItemVisibilityChecked(False)
            node.setCustomProperty(reason, True)


def unhide(reason: str) -> None:
    for node in QgsProject.instance().layerTreeRoot().findLayers():
        if node.customProperty(reason):
            node.removeCustomProperty(reason)
            node.setItemVisibilityChecked(True)
