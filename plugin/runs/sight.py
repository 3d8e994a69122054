"""Which of a run's changes a map shows."""

from __future__ import annotations

from qgis.core import (
    QgsFeatureRequest,
    QgsMapLayer,
    QgsMapSettings,
    QgsRasterLayer,
    QgsRectangle,
    QgsRenderContext,
    QgsVectorLayer,
    QgsVectorLayerTemporalContext,
)

from ...engine.runs.files import CHANGES
from ...engine.runs.run import Run
from .layers import is_result, layers_in


def changes_in_sight(run: Run, view: QgsMapSettings, place: QgsRectangle) -> set[int]:
    """The feature ids of those in a place that no filter, legend, scale, time or imagery above them hides."""
    own, seen = layers_in(run.folder / CHANGES), set()
    for layer in (layer for layer in view.layers() if layer.isInScaleRange(view.scale()) and layer.opacity()):
        if layer in own:
            seen |= _drawn(layer, view, place)
        elif _covers(layer, view):
            break
    return seen


def _covers(layer: QgsMapLayer, view: QgsMapSettings) -> bool:
    is_opaque = isinstance(layer, QgsRasterLayer) and not is_result(layer) and layer.opacity() == 1
    return is_opaque and view.layerExtentToOutputExtent(layer, layer.extent()).intersects(view.visibleExtent())


def _drawn(layer: QgsVectorLayer, view: QgsMapSettings, place: QgsRectangle) -> set[int]:
    request, context = QgsFeatureRequest(place), QgsRenderContext.fromMapSettings(view)
    context.expressionContext().appendScope(layer.createExpressionContextScope())
    if view.isTemporal():
        timed = QgsVectorLayerTemporalContext()
        timed.setLayer(layer)
        if at_this_time := layer.temporalProperties().createFilterString(timed, view.temporalRange()):
            request.setFilterExpression(at_this_time)

    renderer, drawn = layer.renderer().clone(), set()
    renderer.startRender(context, layer.fields())
    for change in layer.getFeatures(request):
        context.expressionContext().setFeature(change)
        if renderer.willRenderFeature(change, context):
            drawn.add(change.id())
    renderer.stopRender(context)
    return drawn
