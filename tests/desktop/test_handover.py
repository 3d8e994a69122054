"""A parcel list, a district table and a briefing, by clicks."""

import csv
import os
import re
import shutil
from types import SimpleNamespace

import processing
import pytest
from analyst import (
    add_zones,
    choose,
    click,
    detect,
    dock,
    drag_rectangle,
    finish,
    in_dialog,
    layers_by_name,
    message,
    outlook,
    pick,
    results,
    run_folder,
    screenshot,
)
from qgis.core import QgsFeedback, QgsPrintLayout, QgsProject, QgsVectorLayer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QLineEdit
from qgis.utils import iface, plugins

from terradelta.engine.events import PageTable
from terradelta.engine.runs.layers import paletted
from terradelta.plugin.briefing import layout as briefing
from terradelta.plugin.briefing.page import Page
from terradelta.plugin.briefing.pdf import save_pdf
from terradelta.plugin.runs.layers import set_style


def name_the_file(path):
    def name_it(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    iface.messageBar().clearWidgets()
    in_dialog(name_it)


def sum_by(zones, path, changed_only=False):
    def fill_in(dialog):
        choose(dialog.zones, zones)
        dialog.changed_only.setChecked(changed_only)
        screenshot("zones-dialog", dialog)
        name_the_file(path)
        dialog.accept()

    in_dialog(fill_in)
    click(results().export.by_zone)
    finish()
    assert "Saved" in message()


def pages_in(pdf):
    if folder := os.environ.get("TERRADELTA_SCREENSHOTS"):
        shutil.copy(pdf, folder)
    return len(re.findall(rb"/Type /Page\b", pdf.read_bytes()))


def test_a_briefing_greys_out_the_rest_and_shows_imagery_that_the_map_hides(suburb, tmp_path):
    drag_rectangle(suburb[1], (0.4, 0.2), (0.95, 0.56))
    outlook()
    run = str(run_folder(detect()))
    suburb[1].setOpacity(0)
    made = processing.run("terradelta:briefing", {"RUN": run, "OUTPUT": str(tmp_path / "part.pdf")})
    layouts = QgsProject.instance().layoutManager()
    layout = layouts.layoutByName(made["LAYOUT"])
    *_, veil, imagery = layout.itemById("after").layers()
    assert (veil.name(), imagery.opacity()) == ("Not examined", 1)
    assert layout.itemById("after").extent().width() < 0.7 * suburb[1].extent().width()
    layouts.removeLayout(layout)


@pytest.mark.parametrize(("tables", "rows"), [(1, 60), (12, 3)])
def test_a_crowded_sidebar_stays_on_the_page(suburb, tmp_path, tables, rows):
    names = [f"Class {number}" for number in range(rows)]
    totals = [PageTable("By class", ["", "ha", "%"], [[name, "1", "2"] for name in names], [1, 2])] * tables
    set_style(suburb[0], paletted(dict.fromkeys(names, "#336699"), 1))
    layout = QgsPrintLayout(QgsProject.instance())
    layout.initializeDefaults()
    briefing._sidebar(Page(layout), SimpleNamespace(totals=totals), suburb[:1], None, False)
    save_pdf(layout, tmp_path / f"crowded-{tables}.pdf", QgsFeedback())
    assert pages_in(tmp_path / f"crowded-{tables}.pdf") == 1
    assert layout.multiFrames()[-1].tableContents()[-1][0].content() == "…"
    assert briefing.FOOT - 20 < layout.itemById("legend").sceneBoundingRect().bottom() < briefing.FOOT + 3


def test_a_parcel_list_a_district_table_and_a_briefing(street, tmp_path):
    outlook()
    layers = detect()
    changes, export = layers["Changes"].featureCount(), results().export
    add_zones(street[1], "parcels", 12, 12)
    districts = add_zones(street[1], "districts", 2, 1)
    click(results().check.start_review)
    QTest.keyClicks(results().check.review, "aar")
    results().check.review.close()

    export.options.setCollapsed(False)
    choose(export.register, "districts")
    sum_by("parcels", tmp_path / "parcels.csv", changed_only=True)
    with open(tmp_path / "parcels.csv", encoding="utf-8-sig", newline="") as file:
        parcels = list(csv.DictReader(file))
    assert len(parcels) < 144
    assert sum(int(parcel["changes"]) for parcel in parcels) == changes - 1
    assert all(parcel["code"].startswith("0") and parcel["unregistered_count"] == "0" for parcel in parcels)
    assert layers_by_name()["By zone: parcels"].renderer().type() == "RuleRenderer"
    screenshot("by-zone")

    choose(export.register, "None")
    choose(export.unit, "ha")
    sum_by("districts", tmp_path / "districts")
    table = QgsVectorLayer(f"{tmp_path / 'districts.xlsx'}|layername=zones")
    assert [(row["name"], row["code"]) for row in table.getFeatures()] == [("Île 1", "001"), ("Île 2", "002")]
    assert sum(row["changed_ha"] for row in table.getFeatures()) > 0

    export.title.setText("Ward [% 1 + 1 %] <b>")
    name_the_file(tmp_path / "briefing.pdf")
    click(export.briefing)
    finish()
    assert pages_in(tmp_path / "briefing.pdf") == 1
    (layout,) = QgsProject.instance().layoutManager().layouts()
    assert layout.itemById("title").currentText() == export.title.text()
    assert all(map(layout.itemById, ("before", "after", "legend", "scale bar", "north arrow", "Method", "Credits")))
    export.title.clear()
    choose(export.unit, "Automatic")
    name_the_file(tmp_path / "atlas.pdf")
    pick(export.briefing, "accepted change")
    finish()
    assert pages_in(tmp_path / "atlas.pdf") == 2

    click(results().check.start_review)
    assert "By zone: districts" in layers_by_name()
    QTest.keyClicks(results().check.review, "r")
    assert "By zone: districts (outdated)" in layers_by_name()
    results().check.review.close()
    (shaded := layers_by_name()["By zone: districts (outdated)"]).setName("as it was saved")
    plugins["terradelta"]._follower.check()
    assert shaded.name() == "as it was saved (outdated)"

    run = {"RUN": str(run_folder(layers)), "ZONES": districts}
    summed = processing.run("terradelta:summarize", {**run, "UNIT": 4, "OUTPUT": str(tmp_path / "t.gpkg")})
    assert "changed_acres" in QgsVectorLayer(summed["SHADED"]).fields().names()
    processing.run("terradelta:briefing", {**run, "PAGES": 2, "OUTPUT": str(tmp_path / "zones.pdf")})
    assert pages_in(tmp_path / "zones.pdf") == 2
    assert not dock().session.busy
