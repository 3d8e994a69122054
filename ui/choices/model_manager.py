"""Listing, importing, exporting and deleting models."""

from __future__ import annotations

from functools import partial

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QDialog, QFileDialog, QListWidget, QMessageBox, QVBoxLayout, QWidget

from ...engine.events import Outcome, Saved
from ...engine.job import AdoptJob
from ...i18n import tr
from ...models.catalog import Model, all_models
from ...models.library import BIFOLD_MODELS, delete_model, export_model
from ...plugin.session import Session
from ..messages import tell_saved, warning_of_problems
from ..widgets import ask_where_to_save, button, menu_button, row, text_label


class ModelManager(QDialog):
    changed = pyqtSignal()

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, windowTitle=tr("TerraDelta's models"))
        self._session = session
        self._models: list[Model] = []
        self.list, self.about = QListWidget(), text_label()
        self.add, self.export = button(tr("Import…"), self._import), button(tr("Export…"), self._export)
        self.delete = button(tr("Delete…"), self._delete)
        self.download = menu_button(
            tr("Download"), {f"BIFOLD {name}": partial(self._adopt, name) for name in BIFOLD_MODELS}
        )
        self.download.setToolTip(tr("19-class land cover from Hugging Face, 45 to 170 MB. s2 is for Sentinel-2 L2A."))
        layout = QVBoxLayout(self)
        for widget in (
            self.list,
            self.about,
            row(self.add, self.download, self.export, self.delete, button(tr("Close"), self.accept)),
        ):
            layout.addWidget(widget)
        self.resize(560, 420)
        self.list.currentRowChanged.connect(self._describe)

    def showEvent(self, event: object) -> None:
        self._list()
        super().showEvent(event)

    def _list(self) -> None:
        self._models = all_models()
        self.list.clear()
        self.list.addItems([model.card.name for model in self._models])
        self.list.setCurrentRow(0)

    def _describe(self, index: int) -> None:
        if index >= 0:
            model = self._models[index]
            card = model.card
            scores = "; ".join(f"{name}: F1 {scores.get('f1', 0):.1f}" for name, scores in card.scores.items())
            self.about.setText(
                "\n".join(filter(None, [card.purpose, card.trained_on, card.limits, scores, card.terms]))
            )
            self.export.setEnabled(card.learned)
            self.delete.setEnabled(not model.shipped)

    def _import(self) -> None:
        kinds = tr("Exported model, card, or BIFOLD config") + " (*.zip *.json)"
        if path := QFileDialog.getOpenFileName(self, tr("Import a model"), "", kinds)[0]:
            self._adopt(path)

    def _adopt(self, source: str) -> None:
        def ended(outcome: Outcome | None) -> None:
            tell_saved(outcome)
            if isinstance(outcome, Saved):
                self.changed.emit()

        self.accept()  # the dock shows the progress
        self._session.perform(tr("adding a model"), AdoptJob(source), ended)

    def _export(self) -> None:
        model = self._models[self.list.currentRow()]
        if path := ask_where_to_save(self, f"{model.card.name}.zip", "ZIP"):
            with warning_of_problems():
                export_model(model, path)
                tell_saved(Saved(str(path)))

    def _delete(self) -> None:
        model = self._models[self.list.currentRow()]
        question = tr("Delete {name} for good?", name=model.card.name)
        if QMessageBox.question(self, "TerraDelta", question) == QMessageBox.StandardButton.Yes:
            with warning_of_problems():
                delete_model(model)
            self._list()
            self.changed.emit()
