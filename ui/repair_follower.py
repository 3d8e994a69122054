"""Passing on to the project's runs what the analyst tells QGIS about imagery that has moved."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from qgis.core import Qgis, QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..engine.runs.lock import BusyError
from ..engine.runs.run import runs_in
from ..i18n import tr
from ..plugin.choices.job_request import runs_folder
from ..plugin.runs.layers import is_result, runs_on_map
from ..plugin.runs.relinking import relink
from .messages import tell, warning_of_problems


class RepairFollower(QObject):
    """`repaired` says that a layer whose file is gone has been given another."""

    repaired = pyqtSignal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._sources: dict[str, list[str]] = {}
        """All that each layer has had."""
        self._moves: dict[str, str] = {}
        self._refused: set[Path] = set()
        """Runs that cannot be written, of which the analyst is told once."""
        QgsProject.instance().layersAdded.connect(self._take_in)
        QgsProject.instance().cleared.connect(self._forget)
        self._take_in(QgsProject.instance().mapLayers().values())

    def relink_runs(self) -> bool:
        """Those on the map, and the project's earlier ones. Returns whether any had lost a file."""
        relinked = False
        for run in [*runs_on_map(), *runs_in(runs_folder())] if self._moves else []:
            if run.folder not in self._refused:
                self._refused.add(run.folder)
                with warning_of_problems():
                    with suppress(BusyError):  # the job's end brings the next try
                        relinked |= relink(run, self._moves)
                    self._refused.remove(run.folder)
        if relinked:
            tell(tr("Runs now read their imagery from where you repaired its layer."), Qgis.MessageLevel.Info)
        return relinked

    def _take_in(self, layers: Iterable[QgsMapLayer]) -> None:
        for layer in layers:
            if isinstance(layer, QgsRasterLayer) and not is_result(layer):
                self._sources[layer.id()] = [layer.source()]
                layer.dataSourceChanged.connect(self._note_sender)

    def _note_sender(self) -> None:
        layer = self.sender()
        sources, new = self._sources.setdefault(layer.id(), []), layer.source()
        gone = [os.path.realpath(old) for old in sources if os.path.isabs(old) and not os.path.exists(old)]
        sources.append(new)
        if gone and os.path.exists(new):
            self._moves |= dict.fromkeys(gone, os.path.realpath(new))
            self._refused.clear()
            self.repaired.emit()

    def _forget(self) -> None:
        self._sources.clear()
        self._moves.clear()
