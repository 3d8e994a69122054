"""Putting items on a layout's page. Places and sizes are in millimetres."""

from __future__ import annotations

import re
import textwrap
from dataclasses import replace
from typing import Any

from qgis.core import (
    QgsLayerTreeLayer,
    QgsLayoutFrame,
    QgsLayoutItemLabel,
    QgsLayoutItemLegend,
    QgsLayoutItemManualTable,
    QgsLayoutItemMap,
    QgsLayoutItemPicture,
    QgsLayoutItemScaleBar,
    QgsLegendRenderer,
    QgsLegendStyle,
    QgsMapLayer,
    QgsMapLayerLegendUtils,
    QgsPrintLayout,
    QgsRasterLayer,
    QgsScaleBarSettings,
    QgsTableCell,
    QgsTextFormat,
    QgsUnitTypes,
)
from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QColor, QFont, QFontDatabase

from ...engine.events import PageTable

NORTH_ARROW = ":/images/north_arrows/layout_default_north_arrow.svg"
NUMBER_WIDTH, CELL_MARGIN = 11, 0.7
CHARACTER, LINE = 0.21, 0.44
"""About how wide and how high they are, for each point of type."""
LEGEND_ROW, ELLIPSIS = 4.5, "…"


def literal(text: str) -> str:
    """A label would otherwise run what stands between [% and %]."""
    return re.sub(r"\[(?=%)|\$(?=CURRENT_DATE)", r"[% '\g<0>' %]", text)


class Page:
    def __init__(self, layout: QgsPrintLayout) -> None:
        self.layout = layout

    def place(self, item: Any, name: str, box: QRectF) -> Any:
        item.setId(name)
        self.layout.addLayoutItem(item)
        item.attemptSetSceneRect(box)
        return item

    def label(self, name: str, text: str, box: QRectF, points: float, bold: bool = False) -> None:
        """The type is made smaller if the text would not fit otherwise."""
        label = QgsLayoutItemLabel(self.layout)
        label.setText(text)
        _set_type(label, _fitting(len(text), box, points), bold)
        label.setHAlign(Qt.AlignmentFlag.AlignLeft)
        self.place(label, name, box)

    def tables(self, tables: list[PageTable], box: QRectF, gap: float) -> float:
        """One below another, up to a row that marks what does not fit. Returns where the next item may start."""
        top, width = box.top(), box.width()
        for table, following in zip(tables, [*tables[1:], None]):
            spare = gap + _table_height(_cut(following, 0), width) if following else 0
            if _table_height(table, width) + spare <= box.bottom() - top:
                top += self._table(table, box.left(), top, width) + gap
                continue
            cuts = (_cut(table, count) for count in range(min(len(table.rows), int(box.height())), 0, -1))
            cut = next((cut for cut in cuts if _table_height(cut, width) <= box.bottom() - top), _cut(table, 0))
            return top + self._table(cut, box.left(), top, width) + gap
        return top

    def _table(self, table: PageTable, left: float, top: float, width: float) -> float:
        """Returns its height."""
        rows = []
        for line, texts in enumerate([[table.title, *table.heads[1:]], *table.rows]):
            rows.append([QgsTableCell(text) for text in texts])
            for place, cell in enumerate(rows[-1]):
                cell.setTextFormat(_format(7, bold=not line))
                if place in table.numeric:
                    cell.setHorizontalAlignment(Qt.AlignmentFlag.AlignRight)
        item = QgsLayoutItemManualTable.create(self.layout)
        self.layout.addMultiFrame(item)
        item.setCellMargin(CELL_MARGIN)
        item.setContentTextFormat(_format(7))
        item.setVerticalGrid(False)
        item.setGridColor(QColor("#cccccc"))
        item.setGridStrokeWidth(0.1)
        item.setWrapBehavior(QgsLayoutItemManualTable.WrapBehavior.WrapText)
        item.setTableContents(rows)
        item.setColumnWidths(_column_widths(table, width))
        item.setRowHeights(_row_heights(table, width))
        height = _table_height(table, width)
        frame = QgsLayoutFrame(self.layout, item)
        frame.setId(table.title)
        frame.attemptSetSceneRect(QRectF(left, top, width, height))
        item.addFrame(frame)
        return height

    def legend(
        self, layers: list[QgsMapLayer], classes: list[str], map_item: QgsLayoutItemMap, box: QRectF
    ) -> QgsLayoutItemLegend:
        """Of a raster, it lists only these `classes`, and leaves out the last of them if the box is too low."""
        legend = QgsLayoutItemLegend(self.layout)
        legend.setLinkedMap(map_item)
        legend.setAutoUpdateModel(False)
        root = legend.model().rootGroup()
        root.clear()
        for layer in layers:
            node = root.addLayer(layer)
            if legend.model().legendNodeEmbeddedInParent(node) is None:  # its symbols have their own names
                QgsLegendRenderer.setNodeLegendStyle(node, QgsLegendStyle.Style.Hidden)
        rasters = [node for node in root.findLayers() if isinstance(node.layer(), QgsRasterLayer)]
        names = [_entries(legend, node) for node in rasters]
        listed = [name for name in dict.fromkeys(classes) if any(name in own for own in names)]
        others = sum(len(_entries(legend, node)) for node in root.findLayers()) - sum(map(len, names))
        if len(listed) > (room := max(int(box.height() / LEGEND_ROW) - others, 1)):
            listed = listed[: room - 1]
            more = root.addLayer(rasters[0].layer())  # a title alone; QGIS draws no empty group
            more.setCustomProperty("legend/title-label", ELLIPSIS)
            QgsLegendRenderer.setNodeLegendStyle(more, QgsLegendStyle.Style.Subgroup)
            rasters, names = [*rasters, more], [*names, []]
        for node, own in zip(rasters, names):
            QgsMapLayerLegendUtils.setLegendNodeOrder(node, [i for i, name in enumerate(own) if name in listed])
            legend.model().refreshLayerLegend(node)
        for style in (QgsLegendStyle.Style.Subgroup, QgsLegendStyle.Style.SymbolLabel):
            _set_type(legend.rstyle(style), 8)
        legend.setStyleMargin(QgsLegendStyle.Style.Symbol, QgsLegendStyle.Side.Top, 1.2)
        legend.setSymbolWidth(5)
        legend.setSymbolHeight(3)
        legend.setBoxSpace(CELL_MARGIN)
        legend.setBackgroundEnabled(False)
        self.place(legend, "legend", box)
        return legend

    def scale_bar(self, map_item: QgsLayoutItemMap, box: QRectF, short: bool) -> None:
        """A `short` one stays in metres, as an atlas needs."""
        bar = QgsLayoutItemScaleBar(self.layout)
        bar.setLinkedMap(map_item)
        bar.applyDefaultSettings()
        bar.setStyle("Line Ticks Up")
        bar.setTextFormat(_format(7))
        bar.applyDefaultSize(QgsUnitTypes.DistanceUnit.DistanceMeters if short else bar.guessUnits())
        bar.setSegmentSizeMode(QgsScaleBarSettings.SegmentSizeMode.SegmentSizeFitWidth)
        bar.setNumberOfSegmentsLeft(0)
        bar.setNumberOfSegments(2)
        bar.setMinimumBarWidth(box.width() / 3)
        bar.setMaximumBarWidth(box.width())
        bar.setHeight(1.5)
        bar.setLabelBarSpace(1)
        self.place(bar, "scale bar", box)

    def north_arrow(self, map_item: QgsLayoutItemMap, box: QRectF) -> None:
        arrow = QgsLayoutItemPicture(self.layout)
        arrow.setPicturePath(NORTH_ARROW)
        arrow.setLinkedMap(map_item)
        arrow.setNorthMode(QgsLayoutItemPicture.NorthMode.TrueNorth)
        self.place(arrow, "north arrow", box)


def legend_height(legend: QgsLayoutItemLegend) -> float:
    """QGIS sizes a legend only as it draws it."""
    return LEGEND_ROW * sum(len(_entries(legend, node)) or 1 for node in legend.model().rootGroup().findLayers())


def _entries(legend: QgsLayoutItemLegend, node: QgsLayerTreeLayer) -> list[str]:
    return [entry.data(Qt.ItemDataRole.DisplayRole) for entry in legend.model().layerLegendNodes(node, False)]


def _cut(table: PageTable, count: int) -> PageTable:
    return replace(table, rows=[*table.rows[:count], [ELLIPSIS, *("" for _ in table.heads[1:])]])


def _column_widths(table: PageTable, width: float) -> list[float]:
    numbers = [NUMBER_WIDTH + 6 * (place == len(table.numeric)) for place in table.numeric]
    return [width - sum(numbers) - 2 * CELL_MARGIN * len(table.heads), *numbers]


def _row_heights(table: PageTable, width: float) -> list[float]:
    characters = int(_column_widths(table, width)[0] / (CHARACTER * 7))
    names = [table.title, *(row[0] for row in table.rows)]
    return [(len(textwrap.wrap(name, characters)) or 1) * LINE * 7 for name in names]


def _table_height(table: PageTable, width: float) -> float:
    return sum(height + 2 * CELL_MARGIN + 0.2 for height in _row_heights(table, width)) + 1


def _fitting(characters: int, box: QRectF, points: float) -> float:
    while points > 3 and characters * CHARACTER * points > box.width() * max(box.height() // (LINE * points), 1):
        points -= 0.5
    return points


def _set_type(item: QgsLayoutItemLabel | QgsLegendStyle, points: float, bold: bool = False) -> None:
    if hasattr(item, "setTextFormat"):
        item.setTextFormat(_format(points, bold))
    else:  # QGIS 3.22
        item.setFont(_font(points, bold))


def _font(points: float, bold: bool = False) -> QFont:
    font = QFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont).family())
    font.setPointSizeF(points)
    font.setBold(bold)
    return font


def _format(points: float, bold: bool = False) -> QgsTextFormat:
    return QgsTextFormat.fromQFont(_font(points, bold))
