"""Showing a new threshold at once, while the engine's new outlines follow."""

from __future__ import annotations

from string import Template

from qgis.core import QgsMapLayer, QgsProject

from ...engine.runs.files import CHANGES, ERRORS, MASK, PROBABILITY
from ...engine.runs.layers import Layer, stock_style
from ...engine.runs.run import Run
from ...engine.runs.severity import RASTER as SEVERITY
from ...i18n import tr
from .hiding import FOR_TUNING, hide, unhide
from .layers import add_layer, layers_in, set_style
from .reopening import BLANK, Released

JUST_UNDER = 1e-4
_PAINTED, _OWN_FILTER = "terradelta/preview", "terradelta/own-filter"
"""Properties of the layers that a preview adds and filters. They are saved with the project."""


def show_preview(run: Run, threshold: float, min_area: float) -> None:
    """Paint the probabilities in the mask's place, and filter the small changes out."""
    for changes in (layer for layer in _layers(run, CHANGES) if not layer.isEditable()):
        own = changes.customProperty(_OWN_FILTER, changes.subsetString()) or ""
        changes.setCustomProperty(_OWN_FILTER, own)
        large = f"{run.size_field} >= {min_area:f}"
        changes.setSubsetString(f"({own}) AND {large}" if own else large)
    hide(_layers(run, MASK, SEVERITY), FOR_TUNING)
    style = Template(stock_style("threshold")).substitute(below=threshold - JUST_UNDER)
    if not _marked(_PAINTED):
        add_layer(run, Layer("", run.folder / PROBABILITY, style), tr("New threshold")).setCustomProperty(_PAINTED, 1)
    for painted in _marked(_PAINTED):
        set_style(painted, style)
        painted.triggerRepaint()


def end_preview() -> None:
    _unfilter()
    unhide(FOR_TUNING)
    QgsProject.instance().removeMapLayers([layer.id() for layer in _marked(_PAINTED)])


def release_for_tuning(files: Released, run: Run, threshold: float) -> None:
    """Let go of all that tuning replaces."""
    _unfilter()
    files.let_go(_layers(run, CHANGES, ERRORS))
    looks_again = threshold < (run.plan.first_pass_from or 0)
    if looks_again:  # which replaces the probabilities too
        files.let_go(_layers(run, PROBABILITY))
    files.let_go(_layers(run, MASK, SEVERITY), BLANK if looks_again else str(run.folder / PROBABILITY))


def min_area_steps(run: Run) -> list[float]:
    """Round areas from nothing to some ten thousand pixels, and the run's own."""
    pixel = (run.pixel_size or 1) ** 2
    steps = [digit * 10.0**power for power in range(9) for digit in (1, 2, 3, 5, 7)]
    return sorted({0.0, run.plan.min_area, *(step for step in steps if pixel < step <= 40_000 * pixel)})


def _unfilter() -> None:
    for layer in _marked(_OWN_FILTER):
        if layer.setSubsetString(layer.customProperty(_OWN_FILTER) or ""):
            layer.removeCustomProperty(_OWN_FILTER)


def _layers(run: Run, *names: str) -> list[QgsMapLayer]:
    return layers_in(*(run.folder / name for name in names))


def _marked(mark: str) -> list[QgsMapLayer]:
    return [layer for layer in QgsProject.instance().mapLayers().values() if mark in layer.customPropertyKeys()]
