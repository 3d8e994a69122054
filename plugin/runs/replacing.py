"""Taking layers off the map while a job replaces their files, and putting them back if it does not."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from qgis.core import QgsLayerTreeLayer
from qgis.PyQt.QtXml import QDomDocument

from ...engine.runs.layers import Layer
from .layers import add_layer, file_of, layers_in, nodes_of, remove_layers, run_of, runs_on_map


class TakenOff:
    """Our layers of these files, or of the files in these folders. Windows cannot replace a file that is open."""

    def __init__(self, places: Sequence[Path]) -> None:
        self._layers = [_TakenLayer(node) for node in nodes_of(layers_in(*places))]
        remove_layers(*places)

    def put_back(self) -> None:
        for layer in self._layers:
            layer.put_back()


class _TakenLayer:
    def __init__(self, node: QgsLayerTreeLayer) -> None:
        layer, style = node.layer(), QDomDocument()
        layer.exportNamedStyle(style)
        table = layer.source().partition("|layername=")[2].partition("|")[0] or None
        self._layer = Layer("", file_of(layer), style.toString(), table, node.itemVisibilityChecked())
        self._title, self._folder = layer.name(), run_of(layer)
        self._place = [sibling is node for sibling in node.parent().children()].index(True)

    def put_back(self) -> None:
        """As the analyst had it, unless its run has left the map."""
        for run in runs_on_map():
            if run.folder.resolve() == self._folder and self._layer.file.is_file():
                add_layer(run, self._layer, self._title, place=self._place)
