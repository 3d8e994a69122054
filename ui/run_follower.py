"""Keeping the map true to its runs, which Processing or the command line may change at any time."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from qgis.core import Qgis, QgsMapLayer, QgsProject
from qgis.PyQt.QtCore import QFileSystemWatcher, QObject, QTimer, pyqtSignal

from ..engine.runs.files import ERRORS, ESSENTIAL, GRADCAM, REVIEW
from ..engine.runs.layers import layers_of
from ..engine.runs.run import Run, intact_runs
from ..errors import TerraDeltaError
from ..i18n import tr
from ..plugin.runs.dated_legend import add_new_dates
from ..plugin.runs.heatmaps import follow_heatmaps
from ..plugin.runs.layers import file_of, is_result, restyle, retitle, run_of, show_run, title_of
from ..plugin.runs.reopening import Released, identity
from ..plugin.runs.zones import follow_shaded
from .messages import tell
from .repair_follower import RepairFollower

SETTLING_MS = 200
"""How long a folder must rest before it is looked at."""
ON_REQUEST = (REVIEW, ERRORS, GRADCAM)
"""Files that whoever asks for them puts on the map, or not."""


class RunFollower(QObject):
    """`checking` asks others to let go of replaced files, and `checked` says whether any run has changed."""

    checking, checked = pyqtSignal(), pyqtSignal(bool)

    def __init__(self) -> None:
        super().__init__()
        self._opened: dict[str, int | None] = {}
        self._warned: set[str] = set()
        self._legends: dict[Path, object] = {}
        self._loading = False
        """While a project is read, its layers are not yet in their tree."""
        self._had: dict[Path, set[str]] = {}
        self._folders, self._soon = QFileSystemWatcher(self), QTimer(self, singleShot=True, interval=SETTLING_MS)
        self._repairs = RepairFollower(self)
        self._repairs.repaired.connect(self._check_soon)
        self._soon.timeout.connect(self.check)
        self._folders.directoryChanged.connect(self._check_soon)
        QgsProject.instance().layerLoaded.connect(self._wait_for_project)
        for ended in (QgsProject.instance().readProject, QgsProject.instance().cleared):
            ended.connect(self._project_ready)
        QgsProject.instance().layersAdded.connect(self._take_in)
        QgsProject.instance().layersRemoved.connect(self._check_soon)
        QgsProject.instance().layerTreeRoot().visibilityChanged.connect(self._check_soon)
        self._take_in(QgsProject.instance().mapLayers().values())

    def check(self) -> None:
        if self._loading:
            return
        self.checking.emit()
        relinked = self._repairs.relink_runs()
        layers = {layer: run_of(layer) for layer in QgsProject.instance().mapLayers().values()}
        folders = {folder for folder in layers.values() if folder}
        # Opening a run waits for a job that is moving its files in.
        reopened = [
            self._follow(run, [layer for layer, folder in layers.items() if folder == run.folder])
            for run in intact_runs(folders)
        ]
        self._watch({str(file_of(layer).parent) for layer in _results()})
        self.checked.emit(relinked or any(reopened))

    def _follow(self, run: Run, layers: list[QgsMapLayer]) -> bool:
        outdated = [layer for layer in layers if identity(file_of(layer)) != self._opened.get(layer.id())]
        for layer in (layer for layer in outdated if layer.isEditable() and layer.id() not in self._warned):
            self._warned.add(layer.id())
            lost = tr("{name} was replaced while you edit it, so the edits will not reach the run.", name=layer.name())
            tell(lost, Qgis.MessageLevel.Warning, seconds=0)
        outdated = [layer for layer in outdated if not layer.isEditable()]
        names, files = {file_of(layer).name for layer in outdated}, Released()
        files.let_go(outdated)
        files.reopen()
        legend = run.plan.kinds, run.classes, bool(run.plan.series)
        if names and self._legends.get(run.folder, legend) != legend:  # the old one would leave the new run out
            restyle(run)
        self._legends[run.folder] = legend
        self._show_gained(run)
        retitle(run)
        add_new_dates(run)
        follow_shaded(run, names)
        follow_heatmaps(run)
        if names & set(ESSENTIAL[run.kind][:2]):
            changed = tr("Another job has changed “{run}”; the map now shows it as it is.", run=title_of(run))
            tell(changed, Qgis.MessageLevel.Info)
        return bool(names)

    def _show_gained(self, run: Run) -> None:
        """Layers that it did not have before, such as land cover. Those that the analyst removed stay away."""
        with suppress(TerraDeltaError):  # a date's land cover may be damaged
            has = {layer.name for layer in layers_of(run) if layer.file.name not in ON_REQUEST}
            had, self._had[run.folder] = self._had.get(run.folder, has), has
            if has - had:
                show_run(run, has - had)

    def _wait_for_project(self) -> None:
        self._loading = True

    def _project_ready(self) -> None:
        self._loading = False
        self._check_soon()

    def _take_in(self, layers: Iterable[QgsMapLayer]) -> None:
        for layer in filter(is_result, layers):
            self._note(layer)
            layer.dataSourceChanged.connect(self._note_sender)
            layer.editingStopped.connect(self._check_soon)

    def _note_sender(self) -> None:
        self._note(self.sender())

    def _note(self, layer: QgsMapLayer) -> None:
        self._opened[layer.id()] = identity(file_of(layer))
        self._warned.discard(layer.id())
        self._check_soon()

    def _watch(self, folders: set[str]) -> None:
        watched = set(self._folders.directories())
        for folder in watched - folders:
            self._folders.removePath(folder)
        for folder in folders - watched:
            self._folders.addPath(folder)

    def _check_soon(self) -> None:
        self._soon.start()


def _results() -> list[QgsMapLayer]:
    """Those that have a file, even while a job has taken the run's record away."""
    layers = QgsProject.instance().mapLayers().values()
    return [layer for layer in layers if is_result(layer) and file_of(layer).is_absolute()]
