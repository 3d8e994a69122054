"""Keeping the legend of a series' changes in step with its dates."""

from __future__ import annotations

from qgis.core import QgsCategorizedSymbolRenderer, QgsRendererCategory, QgsSymbol

from ...engine.runs.date_colours import date_colours
from ...engine.runs.files import CHANGES
from ...engine.runs.layers import dated_style
from ...engine.runs.run import Run
from .layers import layers_in, set_style, vector_layer

_OFFERED = "terradelta/dates"
"""The dates that a layer's legend has had, of which the analyst may have removed or merged some."""


def add_new_dates(run: Run) -> None:
    """The colours are spread over all the dates again, except where the analyst has chosen a symbol."""
    for layer in layers_in(run.folder / CHANGES) if run.plan.series else []:
        renderer = layer.renderer()
        if not isinstance(renderer, QgsCategorizedSymbolRenderer) or renderer.classAttribute() != "first_seen":
            continue
        listed = [day for day in run.plan.periods if renderer.categoryIndexForValue(day) >= 0]
        offered = {*listed, *layer.customProperty(_OFFERED, "").split()}
        if not layer.customProperty(_OFFERED) or not offered >= set(run.plan.periods):
            layer.setCustomProperty(_OFFERED, " ".join(run.plan.periods))
        if offered >= set(run.plan.periods):
            continue
        renderer, earlier = renderer.clone(), _symbols(dated_style(run, others=date_colours(listed)))
        own = _symbols_of(renderer)
        for day, symbol in _symbols(dated_style(run)).items():
            if day not in offered:
                renderer.addCategory(QgsRendererCategory(day, symbol, day))
            elif day in listed and _look(own[day]) == _look(earlier[day]):
                renderer.updateCategorySymbol(renderer.categoryIndexForValue(day), symbol)
        renderer.sortByValue()
        layer.setRenderer(renderer)
        layer.triggerRepaint()


def _symbols(style: str) -> dict[str, QgsSymbol]:
    layer = vector_layer("Polygon", "", "memory")
    set_style(layer, style)
    return _symbols_of(layer.renderer())


def _symbols_of(renderer: QgsCategorizedSymbolRenderer) -> dict[str, QgsSymbol]:
    return {str(category.value()): category.symbol().clone() for category in renderer.categories()}


def _look(symbol: QgsSymbol) -> object:
    return symbol.opacity(), [part.properties() for part in symbol.symbolLayers()]
