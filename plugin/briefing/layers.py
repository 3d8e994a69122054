"""The layers that a briefing's maps show. They join the project, switched off, so that the layout stays editable."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from osgeo import gdal
from qgis.core import (
    QgsFillSymbol,
    QgsGeometryGeneratorSymbolLayer,
    QgsLineSymbol,
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsRuleBasedRenderer,
    QgsSimpleLineSymbolLayer,
    QgsVectorLayer,
)

from ...engine.events import Briefed
from ...engine.kinds import COLOURS, OTHER
from ...engine.runs.files import LABELS
from ...engine.runs.layers import VEIL_OPACITY, changes_style, layers_of, paletted, veil
from ...engine.runs.run import Run
from ...engine.runs.verdicts import ACCEPTED, MISSED
from ...errors import TerraDeltaError
from ...i18n import tr
from ..runs.imagery import date_layers
from ..runs.layers import FOR_LAYOUT, adopt, raster_layer, set_style, vector_layer

CHANGES, ZONES = "changes", "zones"
"""What an atlas may give a page to."""
PAGE_FILTERS = {CHANGES: f"verdict IN ('{ACCEPTED}', '{MISSED}')", ZONES: '"size" > 0'}
MOST_ZONES = 200
"""More outlines than this would hide the ground of an overview."""


@dataclass(frozen=True)
class BriefingLayers:
    maps: list[list[QgsMapLayer]]
    """Of the left map and the right, topmost first."""
    in_legend: list[QgsMapLayer]
    pages: QgsVectorLayer | None
    """An atlas's coverage."""

    @classmethod
    def of(cls, run: Run, briefed: Briefed, atlas: str | None, ground: QgsRectangle) -> BriefingLayers:
        near = ground.buffered(ground.perimeter() / 60)
        pages = _pages(briefed, atlas, near) if atlas else None
        files = (Path(briefed.package).with_name(f"date-{number}.vrt") for number in count())
        dates = [[_lasting(layer, next(files)) for layer in date] for date in date_layers(run, briefed.unpictured)]
        outlines = []
        if CHANGES in briefed.layers:
            outlines.append(changes := _layer(briefed, CHANGES, tr("Changes")))
            kinds = changes.uniqueValues(changes.fields().indexOf("kind"))
            set_style(changes, changes_style([kind for kind in COLOURS if kind in kinds] or [OTHER]))
        if ZONES in briefed.layers:
            zones = _outlined(_layer(briefed, ZONES, tr("Zones")), near, "230,230,230", 0.3)
            outlines += [zones] if atlas or zones.featureCount() <= MOST_ZONES else []
        cover = []
        for layer in layers_of(run) if run.kind == "cover" else []:
            if layer.file.name == LABELS:
                cover.append(raster_layer(layer.file, tr("Land cover")))
                set_style(cover[0], layer.style)
        veils = [_veil(Path(briefed.examined))] if briefed.examined else []
        over = [*([] if pages is None else [pages]), *outlines, *veils]
        return cls([[*over, *dates[0]], [*over, *cover, *dates[-1]]], [*outlines, *cover, *veils], pages)

    def join_project(self, name: str) -> None:
        group = QgsProject.instance().layerTreeRoot().addGroup(name)
        for layer in {layer.id(): layer for layer in (*self.maps[1], *self.maps[0])}.values():
            layer.setCustomProperty(FOR_LAYOUT, True)
            group.addLayer(adopt(layer, ""))
        group.setItemVisibilityChecked(False)
        group.setExpanded(False)


def _pages(briefed: Briefed, atlas: str, near: QgsRectangle) -> QgsVectorLayer:
    if atlas not in briefed.layers and atlas == ZONES:
        raise TerraDeltaError("An atlas of zones needs zones; sum the run by zone first.")
    if atlas not in briefed.layers:
        raise TerraDeltaError("A land-cover run has no changes; make an atlas of zones.")
    pages = _layer(briefed, atlas, tr("This page"))
    pages.setSubsetString(PAGE_FILTERS[atlas])
    if not pages.featureCount() and atlas == ZONES:
        raise TerraDeltaError("Nothing changed in any zone, so the atlas would have no pages.")
    if not pages.featureCount():
        raise TerraDeltaError("The atlas would have no pages; accept some changes in Review changes first.")
    return _outlined(pages, near, "255,255,255", 0.9, "$id = @atlas_featureid")


def _veil(examined: Path) -> QgsRasterLayer:
    layer = raster_layer(examined, *veil())
    set_style(layer, paletted(veil(), int(layer.dataProvider().sourceNoDataValue(1)), VEIL_OPACITY))
    layer.dataProvider().setUseSourceNoDataValue(1, False)
    return layer


def _layer(briefed: Briefed, table: str, title: str) -> QgsVectorLayer:
    return vector_layer(f"{briefed.package}|layername={table}", title)


def _outlined(layer: QgsVectorLayer, near: QgsRectangle, rgb: str, width: float, only: str = "") -> QgsVectorLayer:
    """A light line on a dark casing, which reads on imagery and on paper. Zones are cut off beyond what is `near`."""
    lines = QgsLineSymbol.createSimple({"color": "20,20,20,150", "width": str(width + 0.3)})
    lines.appendSymbolLayer(QgsSimpleLineSymbolLayer.create({"color": rgb, "width": str(width)}))
    edges = f"intersection(boundary($geometry), geom_from_wkt('{near.asWktPolygon()}'))"
    generator = QgsGeometryGeneratorSymbolLayer.create({"geometryModifier": edges, "SymbolType": "Line"})
    generator.setSubSymbol(lines)
    symbol = QgsFillSymbol()
    symbol.changeSymbolLayer(0, generator)  # given to the constructor, it crashes QGIS 3.22
    root = QgsRuleBasedRenderer.Rule(None)
    root.appendChild(QgsRuleBasedRenderer.Rule(symbol, filterExp=only, label=layer.name()))
    layer.setRenderer(QgsRuleBasedRenderer(root))
    return layer


def _lasting(layer: QgsRasterLayer, file: Path) -> QgsRasterLayer:
    """Bands that were stacked in memory would be gone when the project is next opened."""
    if layer.source().startswith("/vsimem/"):
        gdal.GetDriverByName("VRT").CreateCopy(str(file), gdal.Open(layer.source())).FlushCache()
        stored = raster_layer(file, layer.name())
        stored.setRenderer(layer.renderer().clone())
        stored.setCrs(layer.crs())
        return stored
    return layer
