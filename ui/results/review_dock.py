"""The review screen: each change before and after, and a key for each verdict."""

from __future__ import annotations

from functools import partial
from typing import Callable

from qgis.core import Qgis, QgsFeature, QgsGeometry, QgsMapSettings, QgsProject
from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt.QtCore import QEvent, Qt, pyqtSignal
from qgis.PyQt.QtGui import QKeyEvent
from qgis.PyQt.QtWidgets import QLineEdit, QPushButton

from ...engine.runs.run import Run
from ...engine.runs.verdicts import CHECKED, MISSED, UNREVIEWED
from ...i18n import tr, tr_count
from ...plugin.runs.cover_review import CoverSampleReview
from ...plugin.runs.hiding import FOR_SAMPLE, hide, unhide
from ...plugin.runs.imagery import date_layers
from ...plugin.runs.layers import is_result, layers_in
from ...plugin.runs.review import ChangeReview, Review
from ...plugin.runs.sample_review import SampleReview
from ..messages import tell, warning_of_problems
from ..widgets import button, column, row, text_label
from .class_buttons import ClassButtons
from .main_map import MainMap
from .review_filter import ReviewFilter
from .side_by_side import SideBySide

_KEY = Qt.Key


class ReviewDock(QgsDockWidget):
    judged, outdated = pyqtSignal(), pyqtSignal()

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(tr("TerraDelta review"), iface.mainWindow())
        self.setObjectName("TerraDeltaReview")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._iface, self._main_map = iface, MainMap(iface.mapCanvas())
        self.review: Review | None = None
        self._released: Run | None = None
        self._steps: list[QgsFeature] = []
        """What Undo can take back, kept while the changes are outlined or filtered anew."""
        self.maps, self.about, self.progress = SideBySide(), text_label(), text_label()
        self.note = QLineEdit(placeholderText=tr("Note (N)"))
        self.filter = ReviewFilter()
        self.order = self.filter.order
        self._keys: dict[int, Callable[[], None]] = {
            _KEY.Key_N: self.note.setFocus,
            _KEY.Key_Escape: self._stop_drawing,
        }
        self.accept = self._button("", _KEY.Key_A, lambda review: review.judge(True, self.note.text()))
        self.reject = self._button("", _KEY.Key_R, lambda review: review.judge(False, self.note.text()))
        self.undo = self._button(tr("Undo (U)"), _KEY.Key_U, lambda review: review.undo())
        self.back = self._button("←", _KEY.Key_Left, lambda review: review.step(-1, self.note.text()))
        self.forward = self._button("→", _KEY.Key_Right, lambda review: review.step(1, self.note.text()))
        self.missed = self._draw_button(tr("Draw missed (M)"), _KEY.Key_M, "polygon")
        self.missed.setToolTip(tr("Click the corners of a missed change, here or on the map, and right-click"))
        self.checked = self._draw_button(tr("Area checked (C)"), _KEY.Key_C, "rectangle")
        self.checked.setToolTip(
            tr("Drag a rectangle in which every wrong change is rejected and every missed one drawn")
        )
        self._drawing = row(self.missed, self.checked)

        self.classes = ClassButtons()
        self.classes.chosen.connect(self._choose_class)

        self.progress.setMinimumWidth(28 * self.fontMetrics().averageCharWidth())  # the filter gives way first
        heading = row(self.progress, self.filter)
        verdicts = row(self.back, self.accept, self.reject, self.undo, self.forward)
        self._controls = column(self.classes, verdicts, row(self.note, self._drawing))
        page = column(heading, self.about, self.maps, self._controls, margin=4)
        for stretching, index in ((page, 2), (heading, 0)):
            stretching.layout().setStretch(index, 1)
        self.setWidget(page)
        self.hide()

        self.filter.changed.connect(self._refilter)
        self.note.editingFinished.connect(self.keep_note)
        self.note.returnPressed.connect(self.setFocus)
        self.maps.drawn.connect(self._take_drawing)
        self._main_map.drawn.connect(lambda polygon: self._take_drawing(polygon, iface.mapCanvas().mapSettings()))
        self._main_map.given_up.connect(self._stop_drawing)
        self.closed.connect(self.finish)
        QgsProject.instance().cleared.connect(self.finish)

    def begin(self, run: Run, sample: bool) -> None:
        self._let_go()
        with warning_of_problems():
            self._open(Run.open(run.folder, run.kind), sample)
        if self.review is None:
            self.finish()

    def release(self) -> None:
        """Let go of the changes while they are outlined again."""
        if isinstance(self.review, ChangeReview):
            run = self.review.run
            self._let_go()
            self._released = run

    def release_outdated(self) -> None:
        if self.review is not None and self.review.is_outdated():
            self.release()
            self.close_sample()

    def resume(self) -> None:
        """Unless its run has been taken off the map meanwhile."""
        if self._released and layers_in(self._released.folder):
            self.begin(self._released, sample=False)

    def close_sample(self) -> None:
        if isinstance(self.review, SampleReview):
            self.finish()
            tell(tr("The sample was closed, as its file is gone or its run has changed."), Qgis.MessageLevel.Warning)

    def keep_note(self) -> None:
        if self.review is not None and not self.review.is_outdated():
            with warning_of_problems():
                self.review.annotate(self.note.text())

    def finish(self) -> None:
        self._let_go()
        self._steps = []
        self.maps.show_dates([], [], self._iface.mapCanvas().mapSettings().destinationCrs())
        self._main_map.mark(None)
        self._main_map.put_tool_away()
        unhide(FOR_SAMPLE)
        self.hide()

    def shut_down(self) -> None:
        QgsProject.instance().cleared.disconnect(self.finish)
        self.finish()
        self._main_map.shut_down()
        self._iface.removeDockWidget(self)
        self.deleteLater()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and self._action_for(event):
            event.accept()  # or QGIS would take some letters for its own tools
            return True
        return bool(super().event(event))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if action := self._action_for(event):
            action()

    def _open(self, run: Run, sample: bool) -> None:
        dates = date_layers(run)
        of_sample = CoverSampleReview if run.classes else SampleReview
        self.review = review = of_sample(run) if sample else self.filter.review_of(run)
        if isinstance(review, ChangeReview):
            review.carry_on(self._steps)
            self._steps = review.steps
        self.classes.show_classes(run.classes)
        self.accept.setVisible(not run.classes)
        self.reject.setVisible(not run.classes)
        unhide(FOR_SAMPLE)
        if sample:
            hide(filter(is_result, QgsProject.instance().mapLayers().values()), FOR_SAMPLE)
        self.maps.show_dates(dates, review.outlines() if isinstance(review, ChangeReview) else [], review.crs)
        self.accept.setText(tr("Yes (A)") if sample else tr("Accept (A)"))
        self.reject.setText(tr("No (R)") if sample else tr("Reject (R)"))
        self.filter.setVisible(not sample)
        self._drawing.setVisible(not sample)
        self._controls.setEnabled(True)
        if self._iface.mainWindow().dockWidgetArea(self) == Qt.DockWidgetArea.NoDockWidgetArea:
            self._iface.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, self)
            self._iface.mainWindow().resizeDocks([self], [410], Qt.Orientation.Vertical)
        self.setUserVisible(True)
        self.maps.show_extent(review.extent())
        self._show()
        self._stop_drawing()
        self.judged.emit()

    def _let_go(self) -> None:
        self.keep_note()
        if self.review is not None:
            self.review.close()
            self.maps.drop_outlines()
        self.review = self._released = None
        if self.note.hasFocus():
            self.setFocus()  # or the keys would go to whatever comes next in QGIS
        self._controls.setEnabled(False)

    def _action_for(self, event: QKeyEvent) -> Callable[[], None] | None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            return self.undo.click if event.key() == _KEY.Key_Z and not self.note.hasFocus() else None
        if not self.note.hasFocus() and (of_class := self.classes.for_key(event.key())):
            return partial(of_class.click)
        return None if self.note.hasFocus() and event.key() != _KEY.Key_Escape else self._keys.get(event.key())

    def _button(self, text: str, key: int, action: Callable[[Review], None]) -> QPushButton:
        made = button(text, partial(self._act, action))
        made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._keys[key] = made.click
        return made

    def _draw_button(self, text: str, key: int, tool: str) -> QPushButton:
        def toggle(on: bool) -> None:
            self._stop_drawing()
            if on and isinstance(self.review, ChangeReview):
                made.setChecked(True)
                self.maps.use_tool(tool)
                self._main_map.use_tool(tool, self.review.crs)

        made = QPushButton(text, checkable=True, focusPolicy=Qt.FocusPolicy.NoFocus)
        made.clicked.connect(toggle)
        self._keys[key] = made.click
        return made

    def _choose_class(self, name: str) -> None:
        if isinstance(review := self.review, CoverSampleReview):
            self._act(lambda _: review.choose(name, self.note.text()))

    def _refilter(self) -> None:
        if isinstance(self.review, ChangeReview):
            self.begin(self.review.run, sample=False)

    def _stop_drawing(self) -> None:
        self.missed.setChecked(False)
        self.checked.setChecked(False)
        self.maps.use_tool("pan")
        self._main_map.put_tool_away()
        self.setFocus()

    def _take_drawing(self, polygon: QgsGeometry, view: QgsMapSettings | None = None) -> None:
        """The two pictures need no `view`, as they hide no change."""
        if self._is_current() and isinstance(self.review, ChangeReview):
            with warning_of_problems():
                if hidden := self.review.draw(polygon, MISSED if self.missed.isChecked() else CHECKED, view):
                    left_out = tr_count(
                        "The map hides {count:,} change in that area, which stays unreviewed.",
                        "The map hides {count:,} changes in that area, which stay unreviewed.",
                        hidden,
                    )
                    tell(left_out, Qgis.MessageLevel.Warning)
            self.progress.setText(self.review.progress())
            self.judged.emit()
        self._stop_drawing()

    def _is_current(self) -> bool:
        """If not, the review starts again or closes, since the analyst has not seen what the run now holds."""
        if self.review is not None and self.review.is_outdated():
            self.outdated.emit()
            return False
        return True

    def _act(self, action: Callable[[Review], None]) -> None:
        if self._is_current() and self.review is not None:
            with warning_of_problems():
                action(self.review)
            self._show()
            self.judged.emit()

    def _show(self) -> None:
        if (review := self.review) is None:
            return
        if item := review.item():
            place = tr("{number:,} of {total:,}", number=review.place + 1, total=len(review))
            verdict = "" if item.verdict == UNREVIEWED else review.verdict_text(item.verdict)
            self.about.setText(" · ".join(filter(None, [place, item.about, verdict])))
        else:
            self.about.setText(review.ending())
        self.progress.setText(review.progress())
        self.note.setText(item.note if item else "")
        self.maps.go_to(item.geometry if item else None, abs(review.run.plan.grid.transform[0]))
        self._main_map.mark(item.geometry if item else None, review.crs)
        self.setFocus()
