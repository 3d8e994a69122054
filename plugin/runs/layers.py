"""A run's layers on the map."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import Path

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsColorRampLegendNodeSettings,
    QgsFillSymbol,
    QgsLayerTreeGroup,
    QgsLayerTreeLayer,
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtXml import QDomDocument

from ...engine.kinds import COLOURS, OTHER, kind_text
from ...engine.runs.files import CHANGES, COVERS, EXPLAINED_PLACES, RECORD, REVIEW
from ...engine.runs.layers import Layer, layers_of
from ...engine.runs.run import Run, intact_runs
from ...errors import TerraDeltaError
from ...i18n import tr

_OURS = "terradelta/result"
_TITLE = "terradelta/title"
FOR_LAYOUT = "terradelta/for-layout"
"""The property of a print layout's own layers, which do not stand for their run on the map."""
_WITH_LEGENDS = ("changes", "zones", "labels", "gradcam", "errors", "severity", "magnitude")


def title_of(run: Run) -> str:
    images = " → ".join(run.names)
    return tr("Changes: {images}", images=images) if run.kind == "change" else tr("Land cover: {image}", image=images)


def show_run(run: Run, names: Collection[str] = ()) -> None:
    """Put a run on the map if it is not there; and if it is, add those of the named layers that it lacks."""
    group, layers = _group_of(run), layers_of(run)
    if group is None:
        group, names = _new_group(title_of(run)), [layer.name for layer in layers]
        group.setCustomProperty(_TITLE, title_of(run))
    above: list[QgsMapLayer] = []
    for layer in layers:
        present = find_layer(run, layer.file)
        if present is None and layer.name in names:
            title = _titles().get(layer.name, layer.name.capitalize())
            present = add_layer(run, layer, title, group, _place_below(above, group))
        above += [] if present is None else [present]


def add_layer(
    run: Run, layer: Layer, title: str, group: QgsLayerTreeGroup | None = None, place: int = 0
) -> QgsMapLayer:
    """By default on top of the run's group."""
    group = group if group is not None else _group_of(run)
    added = (
        vector_layer(f"{layer.file}|layername={layer.table}", title) if layer.table else raster_layer(layer.file, title)
    )
    group = group if group is not None else QgsProject.instance().layerTreeRoot()
    adopt(added, layer.style)
    if layer.name == "gradcam" and added.isValid():
        _label_ramp(added)
    node = group.insertLayer(min(place, len(group.children())), added)
    node.setItemVisibilityChecked(layer.shown)
    node.setExpanded(layer.shown and layer.name in _WITH_LEGENDS)
    return added


def find_layer(run: Run, file: Path | str) -> QgsMapLayer | None:
    """`file` is a path, or a name in the run's folder."""
    return next(iter(layers_in(run.folder / file)), None)


def show_other_kinds(layer: QgsVectorLayer) -> None:
    """A change that is drawn by hand has no kind, and the legend would leave it out."""
    renderer = layer.renderer()
    is_by_kind = isinstance(renderer, QgsCategorizedSymbolRenderer) and renderer.classAttribute() == "kind"
    if is_by_kind and all(category.value() for category in renderer.categories()):
        symbol = QgsFillSymbol.createSimple({"style": "no", "outline_color": COLOURS[OTHER], "outline_width": "0.5"})
        renderer = renderer.clone()
        renderer.addCategory(QgsRendererCategory("", symbol, kind_text(OTHER)))
        layer.setRenderer(renderer)


def restyle(run: Run) -> None:
    """Give a run's layers the look that they would have if it were new."""
    for layer in layers_of(run):
        for shown in layers_in(layer.file):
            set_style(shown, layer.style)


def retitle(run: Run) -> None:
    """Its group names its first and last dates, which may change. What the analyst has called it stays."""
    group = _group_of(run)
    if group is not None and (earlier := group.customProperty(_TITLE)) and earlier != title_of(run):
        group.setName(group.name().replace(earlier, title_of(run)))
        group.setCustomProperty(_TITLE, title_of(run))


def check_edits_saved(run: Run) -> None:
    """The engine reads the files, which lack whatever the map shows unsaved."""
    for layer in layers_in(run.folder / CHANGES, run.folder / REVIEW):
        if layer.isModified():
            raise TerraDeltaError("{name} has unsaved edits; save or discard them first.", name=layer.name())


def remove_layers(*places: Path) -> None:
    QgsProject.instance().removeMapLayers([layer.id() for layer in layers_in(*places)])


def hide_layers(place: Path) -> None:
    for node in nodes_of(layers_in(place)):
        node.setItemVisibilityChecked(False)


def nodes_of(layers: Iterable[QgsMapLayer]) -> list[QgsLayerTreeLayer]:
    """Topmost first. A layer may be in the tree more than once."""
    wanted = {layer.id() for layer in layers}
    return [node for node in QgsProject.instance().layerTreeRoot().findLayers() if node.layerId() in wanted]


def is_result(layer: QgsMapLayer) -> bool:
    return bool(layer.customProperty(_OURS))


def file_of(layer: QgsMapLayer) -> Path:
    return Path(layer.source().split("|layername=")[0])


def run_of(layer: QgsMapLayer | None) -> Path | None:
    """The run folder that a result layer comes from."""
    if layer is None or not is_result(layer) or layer.providerType() == "memory" or layer.customProperty(FOR_LAYOUT):
        return None
    folder = file_of(layer).parent
    places = [folder.parent, folder] if folder.name in (*COVERS.values(), EXPLAINED_PLACES) else [folder]
    return next((place.resolve() for place in places if (place / RECORD).is_file()), None)


def runs_on_map() -> list[Run]:
    """Those that can still be opened, topmost first."""
    folders = map(run_of, QgsProject.instance().layerTreeRoot().layerOrder())
    return intact_runs(dict.fromkeys(filter(None, folders)))


def vector_layer(source: str, name: str, provider: str = "ogr") -> QgsVectorLayer:
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True  # results of plain pictures have no CRS
    return QgsVectorLayer(source, name, provider, options)


def open_for_writing(layer: QgsVectorLayer) -> None:
    """Before it is drawn: QGIS's first write changes a GeoPackage's journal, which breaks a drawing under way."""
    layer.dataProvider().enterUpdateMode()


def raster_layer(source: Path | str, name: str) -> QgsRasterLayer:
    options = QgsRasterLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    return QgsRasterLayer(str(source), name, "gdal", options)


def set_style(layer: QgsMapLayer, style: str) -> None:
    document = QDomDocument()
    document.setContent(style)
    layer.importNamedStyle(document)


def adopt(layer: QgsMapLayer, style: str) -> QgsMapLayer:
    """Style a layer, and add it to the project but not yet to its tree."""
    set_style(layer, style)
    layer.setCustomProperty(_OURS, True)
    return QgsProject.instance().addMapLayer(layer, False)


def _label_ramp(heatmap: QgsRasterLayer) -> None:
    """In words and on one line, so that the legends of a place's four heatmaps fit in the panel."""
    legend = QgsColorRampLegendNodeSettings()
    legend.setOrientation(Qt.Orientation.Horizontal)
    legend.setMinimumLabel(tr("none"))
    legend.setMaximumLabel(tr("strong"))
    heatmap.renderer().shader().rasterShaderFunction().setLegendSettings(legend)


def _titles() -> dict[str, str]:
    return {
        "review": tr("Verdicts"),
        "changes": tr("Changes"),
        "errors": tr("Errors"),
        "gradcam": tr("Grad-CAM"),
        "severity": tr("Burn severity"),
        "dnbr": tr("dNBR"),
        "magnitude": tr("Change in NDVI"),
        "mask": tr("Mask"),
        "probability": tr("Probability"),
        "labels_before": tr("Land cover before"),
        "labels_after": tr("Land cover after"),
        "labels": tr("Land cover"),
        "label_polygons": tr("Land-cover polygons"),
    }


def layers_in(*places: Path) -> list[QgsMapLayer]:
    """Our layers of these files, or of the files in these folders."""
    wanted = {place.resolve() for place in places}
    ours = (layer for layer in QgsProject.instance().mapLayers().values() if run_of(layer))
    return [layer for layer in ours if wanted & {file_of(layer).resolve(), file_of(layer).resolve().parent}]


def _group_of(run: Run) -> QgsLayerTreeGroup | None:
    nodes = QgsProject.instance().layerTreeRoot().findLayers()
    return next((node.parent() for node in nodes if run_of(node.layer()) == run.folder.resolve()), None)


def _place_below(layers: list[QgsMapLayer], group: QgsLayerTreeGroup) -> int:
    nodes = nodes_of(layers)
    return max((place for place, node in enumerate(group.children(), 1) if node in nodes), default=0)


def _new_group(title: str) -> QgsLayerTreeGroup:
    root = QgsProject.instance().layerTreeRoot()
    taken = {group.name() for group in root.findGroups()}
    names = (title if number == 1 else f"{title} ({number})" for number in range(1, len(taken) + 2))
    return root.insertGroup(0, next(name for name in names if name not in taken))
