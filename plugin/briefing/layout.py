"""The briefing's page, on A4 on its side: two maps, with the totals and legend beside them and the method below."""

from __future__ import annotations

import math
import shutil
from itertools import count
from pathlib import Path

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsLayoutItemMap,
    QgsLayoutObject,
    QgsLayoutPoint,
    QgsMapLayer,
    QgsPrintLayout,
    QgsProject,
    QgsProperty,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRectF

from ...engine.events import Briefed
from ...engine.runs.layers import veil
from ...engine.runs.run import Run
from ...errors import TerraDeltaError
from ...i18n import tr
from ..runs.layers import raster_layer
from .layers import ZONES, BriefingLayers
from .page import Page, legend_height, literal

LEFT, WIDTH, GAP = 10, 277, 3
MAP_TOP, MAP_WIDTH, MAP_HEIGHT = 34, 103, 128
SIDEBAR = LEFT + 2 * (MAP_WIDTH + GAP) + 1
FOOT = 204
LEAST_PIXELS = 120
"""Of imagery, across an atlas's map."""


def make_layout(run: Run, briefed: Briefed, atlas: str | None = None) -> QgsPrintLayout:
    """It joins the project's layouts. An `atlas` is of changes or of zones."""
    project, ground = QgsProject.instance(), raster_layer(run.map_file, "")
    try:
        layers = BriefingLayers.of(run, briefed, atlas, ground.extent())
    except TerraDeltaError:
        shutil.rmtree(Path(briefed.package).parent, ignore_errors=True)
        raise
    layout = QgsPrintLayout(project)
    layout.initializeDefaults()
    layout.setName(_unused_name(tr("Briefing: {title}", title=briefed.title)))
    layers.join_project(layout.name())

    page = Page(layout)
    page.label("title", literal(briefed.title), QRectF(LEFT, 8, WIDTH, 10), 18, bold=True)
    subtitle = '[% "heading" %]\n[% "caption" %]' if atlas else literal(briefed.subtitle)
    page.label("subtitle", subtitle, QRectF(LEFT, 17.5, WIDTH, 11), 10)
    area = QgsRectangle(*briefed.bounds)
    extent = area.buffered(area.perimeter() / 100).intersect(ground.extent())
    aspect = extent.height() / extent.width()
    height = MAP_HEIGHT if atlas else min(max(MAP_WIDTH * aspect, MAP_HEIGHT / 2), MAP_HEIGHT)
    bottom, maps = MAP_TOP + height, []
    for side, (name, caption, shown) in enumerate(zip(("before", "after"), briefed.captions, layers.maps)):
        left = LEFT + side * (MAP_WIDTH + GAP)
        page.label(f"{name} date", literal(caption), QRectF(left, MAP_TOP - 5, MAP_WIDTH, 5), 9, bold=True)
        maps.append(_map(page, name, QRectF(left, MAP_TOP, MAP_WIDTH, height), shown, run, ground, extent))
    if run.pixel_size:
        page.scale_bar(maps[0], QRectF(LEFT, bottom + 1, 70, 9), short=bool(atlas))
        page.north_arrow(maps[1], QRectF(SIDEBAR - 14, bottom + 1.5, 10, 10))
    _sidebar(page, briefed, layers.in_legend, maps[1], bool(atlas))
    for side, (title, text) in enumerate(((tr("Method"), briefed.method), (tr("Credits"), briefed.credits))):
        left = LEFT + side * (MAP_WIDTH + GAP)
        page.label(f"{title} heading", title, QRectF(left, bottom + 12, MAP_WIDTH, 4), 8, bold=True)
        page.label(title, literal(text), QRectF(left, bottom + 16, MAP_WIDTH - 2, FOOT - bottom - 16), 7)
    if layers.pages is not None:
        _make_atlas(layout, layers.pages, maps, ground.rasterUnitsPerPixelX(), 10 if atlas == ZONES else 100)
    project.layoutManager().addLayout(layout)
    return layout


def _map(
    page: Page,
    name: str,
    box: QRectF,
    layers: list[QgsMapLayer],
    run: Run,
    ground: QgsRasterLayer,
    extent: QgsRectangle,
) -> QgsLayoutItemMap:
    item = page.place(QgsLayoutItemMap(page.layout), name, box)
    item.setCrs(crs := _true_to_scale(run, ground))
    item.setLayers(layers)
    item.setKeepLayerSet(True)
    item.setFrameEnabled(True)
    item.zoomToExtent(QgsCoordinateTransform(ground.crs(), crs, QgsProject.instance()).transformBoundingBox(extent))
    return item


def _true_to_scale(run: Run, ground: QgsRasterLayer) -> QgsCoordinateReferenceSystem:
    """The run's own CRS if its unit is a metre on the ground, and otherwise the UTM zone, for the scale bar's sake."""
    pixel = abs(run.plan.grid.transform[0])
    if not run.pixel_size or not ground.crs().isValid() or math.isclose(pixel, run.pixel_size, rel_tol=0.01):
        return ground.crs()
    to_degrees = QgsCoordinateTransform(ground.crs(), QgsCoordinateReferenceSystem("EPSG:4326"), QgsProject.instance())
    centre = to_degrees.transform(ground.extent().center())
    zone = math.floor((centre.x() + 180) / 6) % 60 + 1
    return QgsCoordinateReferenceSystem(f"EPSG:{(32600 if centre.y() >= 0 else 32700) + zone}")


def _sidebar(
    page: Page, briefed: Briefed, in_legend: list[QgsMapLayer], map_item: QgsLayoutItemMap, is_atlas: bool
) -> None:
    width, top = LEFT + WIDTH - SIDEBAR, float(MAP_TOP)
    heading = tr("Totals of the whole run") if is_atlas else tr("Totals")
    page.label("totals heading", heading, QRectF(SIDEBAR + 0.7, top - 5, width, 5), 9, bold=True)
    classes = [*veil(), *(row[0] for table in briefed.totals for row in table.rows)]
    legend = page.legend(in_legend, classes, map_item, QRectF(SIDEBAR, top, width, (FOOT - top) / 2))
    bottom = FOOT - legend_height(legend) - GAP
    top = page.tables(briefed.totals, QRectF(SIDEBAR, top, width, bottom - top), GAP)
    legend.attemptMove(QgsLayoutPoint(SIDEBAR, top))


def _make_atlas(
    layout: QgsPrintLayout, pages: QgsVectorLayer, maps: list[QgsLayoutItemMap], pixel: float, margin: int
) -> None:
    """`margin` is the least that surrounds a page's feature, in percent."""
    atlas = layout.atlas()
    atlas.setCoverageLayer(pages)
    atlas.setPageNameExpression('"heading"')
    atlas.setEnabled(True)
    longest = "max(bounds_width(@atlas_geometry), bounds_height(@atlas_geometry))"
    percent = QgsProperty.fromExpression(f"max({margin}, 100 * ({LEAST_PIXELS * pixel} / {longest} - 1))")
    for item in maps:
        item.setAtlasDriven(True)
        item.setAtlasScalingMode(QgsLayoutItemMap.AtlasScalingMode.Auto)
        item.dataDefinedProperties().setProperty(QgsLayoutObject.DataDefinedProperty.MapAtlasMargin, percent)


def _unused_name(name: str) -> str:
    names = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(name for name in names if QgsProject.instance().layoutManager().layoutByName(name) is None)
