"""From detections to a checked deliverable, on real imagery, as a new user would go."""

import re
import shutil
import sqlite3
from contextlib import closing
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

from analyst import (
    LEFT,
    NONE,
    PLAIN,
    RIGHT,
    centres,
    choices,
    choose,
    click,
    click_polygon,
    detect,
    dock,
    explain_at,
    finish,
    groups,
    in_dialog,
    layers_by_name,
    load,
    message,
    outlook,
    pause,
    pick,
    record,
    results,
    run_folder,
    save_as,
    screenshot,
    wait_until,
)
from osgeo_utils.samples import validate_gpkg
from qgis.core import QgsCoordinateReferenceSystem, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from qgis.PyQt.QtGui import QMouseEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QMessageBox
from qgis.utils import iface


def press(keys):
    for key in keys:
        QTest.keyClick(results().check.review.focusWidget() or results().check.review, key)


def stored(folder, query="SELECT verdict, note FROM verdicts ORDER BY fid", file="review.gpkg"):
    with closing(sqlite3.connect(folder / file)) as package:
        return package.execute(query).fetchall()


def slide(slider, value):
    slider.setValue(value)
    painted = "New threshold" in layers_by_name()
    wait_until(lambda: "New threshold" not in layers_by_name() and not dock().session.busy)
    return painted


def test_texas(sample, tmp_path):
    folder = sample("levir_texas")
    _, after = load(folder / "before.tif", folder / "after.tif")
    iface.mapCanvas().setDestinationCrs(QgsCoordinateReferenceSystem("EPSG:3857"))
    iface.mapCanvas().zoomToFullExtent()
    QgsProject.instance().write(str(folder / "project.qgz"))
    click_polygon(after, [(0.04, 0.3), (0.45, 0.04), (0.96, 0.08), (0.96, 0.9), (0.1, 0.96)])
    outlook()
    screenshot("choices")
    layers = detect()
    run, (places, true) = run_folder(layers), centres(layers["Changes"], folder / "truth.tif")
    assert len(true) > 150
    assert true.mean() > 0.8
    screenshot("results")

    compare_dates()
    assert explain_at(after, *places[len(places) // 2]).name() == "Grad-CAM: change"
    screenshot("explain")
    give_way_to_heatmaps(layers["Mask"])
    review(run)
    tune(run, layers)
    measure(folder, run)
    teach()
    export(run, tmp_path)
    come_back(folder, tmp_path)


def give_way_to_heatmaps(mask):
    under, heatmaps = groups()[0].findLayer(mask), groups()[0].findLayers()[:5]
    assert not under.isVisible()
    legend = heatmaps[1].layer().renderer().shader().rasterShaderFunction().legendSettings()
    assert legend.maximumLabel() == "strong"
    for node in heatmaps:
        node.setItemVisibilityChecked(False)
    wait_until(under.isVisible)


def compare_dates():
    look, viewport = results().look, iface.mapCanvas().viewport()
    click(look.swipe)
    wait_until(lambda: not look.comparison.cover.pixmap().isNull())
    middle = look.comparison.cover.pixmap().toImage()
    move = QMouseEvent(QEvent.Type.MouseMove, QPointF(0.6 * viewport.width(), 9), NONE, NONE, PLAIN)
    QApplication.sendEvent(viewport, move)
    assert look.comparison.cover.pixmap().toImage() != middle
    screenshot("swipe")
    click(look.flicker)
    wait_until(lambda: look.comparison.split == 0)
    wait_until(lambda: look.comparison.split == 1)
    click(look.flicker)
    assert (look.comparison, look.swipe.isChecked()) == (None, False)


def review(run):
    click(results().check.start_review)
    screen = results().check.review
    press("aarun")
    QTest.keyClicks(screen.note, "a <b>barn")
    press([Qt.Key.Key_Return, "r", Qt.Key.Key_Left])
    assert screen.about.text().startswith("3 of")
    assert ("rejected" in screen.about.text(), screen.note.text()) == (True, "a <b>barn")
    assert stored(run) == [("accepted", ""), ("accepted", ""), ("unreviewed", "a <b>barn"), ("rejected", "a <b>barn")]
    screenshot("review")

    viewport = screen.maps.canvases[1].viewport()
    press("m")
    for button, corner in ((LEFT, (20, 40)), (LEFT, (60, 40)), (LEFT, (60, 80)), (RIGHT, (60, 80))):
        QTest.mouseClick(viewport, button, PLAIN, QPoint(*corner))
    press("c")
    QTest.mousePress(viewport, LEFT, PLAIN, QPoint(5, 5))
    QTest.mouseRelease(viewport, LEFT, PLAIN, QPoint(viewport.width() - 5, viewport.height() - 5))
    assert [verdict for verdict, _ in stored(run)[4:]] == ["missed", "checked"]
    press("a" * 25)
    confidence = float(screen.about.text().split()[-1])
    choose(screen.order, "doubtful")
    assert float(screen.about.text().split()[-1]) < confidence
    press("rrr")


def tune(run, layers):
    """With the review still open."""
    area, screen = record(layers)["result"]["changed_area"], results().check.review
    choices().settings.cluster.workers.setValue(2)  # which only a lower threshold could need
    with patch.object(dock().session, "perform", wraps=dock().session.perform) as perform:
        assert slide(results().tune.threshold, 80)
    choices().settings.cluster.workers.setValue(0)
    assert perform.call_args.args[1].workers == 2
    assert slide(results().tune.min_area, results().tune.min_area.value() + 6)
    assert record(layers)["job"]["threshold"] == 0.8
    assert record(layers)["result"]["changed_area"] < area
    assert layers["Changes"].featureCount() == record(layers)["result"]["changes"]
    assert f"Found {layers['Changes'].featureCount()} changes" in results().summary.text()
    assert (layers["Mask"].renderer().type(), layers["Changes"].subsetString()) == ("paletted", "")
    assert f"of {layers['Changes'].featureCount()} " in screen.about.text()
    assert not list(run.glob("*edited*"))
    press("r")  # the doubtful changes that were rejected may all lie under the new threshold
    screen.close()


def measure(folder, run):
    def against_truth(dialog):
        choose(dialog.reference, "truth")
        screenshot("measure-dialog", dialog)
        dialog.accept()

    QgsProject.instance().layerTreeRoot().findLayer(load(folder / "truth.tif")[0]).setItemVisibilityChecked(False)
    in_dialog(against_truth)
    pick(results().check.measure, "reference")
    finish()
    assert re.search(r"Precision (8|9|100)", results().check.accuracy.text())
    assert layers_by_name()["Errors"].renderer().type() == "paletted"
    screenshot("errors")
    label_a_sample(run)


def label_a_sample(run):
    in_dialog(lambda dialog: (dialog.setIntValue(20), dialog.accept()))
    pick(results().check.measure, "sample")
    finish()
    assert not any(node.isVisible() for node in groups()[0].findLayers())
    assert "uilding" in results().check.review.about.text()
    keys = {"marked": cycle("a"), "doubtful": cycle("ar")}
    for (stratum,) in stored(run, "SELECT stratum FROM sample ORDER BY fid", "sample.gpkg")[:-1]:
        press("r" if stratum == "clear" else next(keys[stratum]))
    assert "95 % interval, from 19 points" in results().check.accuracy.text()
    screenshot("sample")
    results().check.review.close()
    assert layers_by_name()["Changes"] in [node.layer() for node in groups()[0].findLayers() if node.isVisible()]


def teach():
    def briefly(dialog):
        dialog.minutes.setDecimals(2)
        dialog.minutes.setRange(0.01, 0.01)
        screenshot("teach-dialog", dialog)
        dialog.accept()

    def delete_it(manager):
        manager.list.setCurrentRow(manager.list.count() - 1)
        screenshot("models", manager)
        QTimer.singleShot(50, lambda: QApplication.activeModalWidget().button(QMessageBox.StandardButton.Yes).click())
        click(manager.delete)

    in_dialog(briefly)
    click(results().check.teach)
    finish()
    assert "Saved my-model-1. F1 went from" in dock().progress.status.text()
    screenshot("taught")
    assert choices().model.combo.currentData() == "my-model-1"
    choices().folds[1].setCollapsed(False)
    click(choices().model.manage)
    choices().folds[1].setCollapsed(True)
    delete_it(choices().model.manager)
    choices().model.manager.close()
    assert choices().model.combo.findData("my-model-1") == -1
    iface.messageBar().clearWidgets()


def export(run, tmp_path):
    """Into a GeoPackage that is open, and being edited, in this QGIS."""
    package = shutil.copy(run / "sample.gpkg", tmp_path / "office.gpkg")
    own = QgsProject.instance().addMapLayer(QgsVectorLayer(f"{package}|layername=sample", "own"))
    own.startEditing()
    own.deleteFeature(1)
    save_as(results().export.package, package)
    assert own.commitChanges()
    assert own.featureCount() == 19
    QgsProject.instance().removeMapLayer(own)
    save_as(results().export.package, tmp_path / "alone.gpkg")
    for path in (package, tmp_path / "alone.gpkg"):
        assert validate_gpkg.check(str(path), abort_at_first_error=False, extra_checks=True) == []

    changes = QgsVectorLayer(f"{package}|layername=run2_changes")
    assert changes.uniqueValues(changes.fields().indexOf("verdict")) == {"accepted", "rejected", "missed", "unreviewed"}
    assert "verdict" in changes.renderer().classAttribute()
    standing = sum(change["verdict"] != "rejected" for change in changes.getFeatures())
    assert results().tally.text().startswith(f"After review: {standing} changes")
    save_as(results().export.report, tmp_path / "report.html")
    assert "95 % interval" in (tmp_path / "report.html").read_text(encoding="utf-8")


def come_back(folder, tmp_path):
    verdicts = layers_by_name()["Verdicts"].featureCount()
    QgsProject.instance().write()
    QgsProject.instance().clear()
    moved = folder.rename(tmp_path / "moved")
    assert QgsProject.instance().read(str(moved / "project.qgz"))
    wait_until(lambda: results().picker.run and moved in results().picker.run.folder.parents)
    assert layers_by_name()["Verdicts"].featureCount() == verdicts
    choose(results().check.review.order, "Largest")
    click(results().check.start_review)
    assert int(results().check.review.about.text().split()[0]) > 3

    iface.messageBar().clearWidgets()
    pick(results().picker.more, "Repeat")
    finish()
    assert (len(groups()), message(), record(layers_by_name())["job"]["threshold"]) == (2, "", 0.8)
    QgsProject.instance().removeMapLayers([layer.id() for layer in layers_by_name().values()])
    QgsProject.instance().layerTreeRoot().removeChildNode(groups()[0])
    pause(150)
    results().picker.combo.activated.emit(1)
    assert run_folder(layers_by_name()).name.endswith("_2")


def transitions_shown():
    """The number of changes in each row."""
    click(results().look.transitions)
    dialog = QApplication.activeModalWidget()
    counts = [int(dialog.table.topLevelItem(row).text(2)) for row in range(dialog.table.topLevelItemCount())]
    screenshot("transitions", dialog)
    dialog.close()
    return counts


def test_montpellier(sample, tmp_path):
    folder = sample("oscd_montpellier")
    (after,) = load(next((folder / "after").glob("*B04.tif")))
    choices().before.use_product(str(folder / "before"))
    choose(choices().after.layer, "B04")
    outlook()
    layers = detect()
    assert list(layers)[-2:] == ["Land cover after", "Land cover before"]
    detected = transitions_shown()
    assert len(detected) > 1
    click(results().check.start_review)
    press("aaaaaarrr")
    assert all(canvas.layers()[-1].bandCount() == 3 for canvas in results().check.review.maps.canvases)
    screenshot("montpellier-review")
    press("r" * 12)  # the largest changes kept their class
    results().check.review.close()
    assert 0 < sum(detected) - sum(transitions_shown()) <= 15
    assert slide(results().tune.threshold, 30)
    compare_dates()
    label_a_sample(run_folder(layers))
    teach()
    save_as(results().export.package, tmp_path / "city.gpkg")
    assert validate_gpkg.check(str(tmp_path / "city.gpkg"), abort_at_first_error=False) == []
    assert QgsRasterLayer(f"GPKG:{tmp_path / 'city.gpkg'}:labels_after").isValid()

    iface.messageBar().clearWidgets()
    dock().tabs.setCurrentIndex(1)
    wait_until(lambda: choices().after.thumbnail.isVisible() and choices().start.text() == "Classify land cover")
    assert (choices().model.combo.currentData(), choices().before.picker.isVisible()) == ("wrn-b4-eca-eurosat", False)
    screenshot("cover-choices")
    labels = detect()["Land cover"]
    assert "Residential" in [item.label for item in labels.renderer().classes()]
    screenshot("cover")
    save_as(results().export.briefing, tmp_path / "cover.pdf")
    (layout,) = QgsProject.instance().layoutManager().layouts()
    legend = layout.itemById("legend").model()
    listed = [
        entry.data(Qt.ItemDataRole.DisplayRole) for entry in legend.layerLegendNodes(legend.rootGroup().findLayers()[0])
    ]
    assert "Residential" in listed
    assert len(listed) < len(labels.renderer().classes())
    assert all(Path(layer.source()).is_file() for layer in layout.itemById("after").layers())
    assert explain_at(after, 0.5, 0.5).name().startswith("Grad-CAM: ")
    pick(results().look.explain_all, "Residential")
    finish()
    assert groups()[0].findLayers()[0].name() == "Grad-CAM: Residential"
    screenshot("cover-explain")
    whole_area = groups()[0].findLayers()[0]
    assert explain_at(after, 0.5, 0.5).itemVisibilityChecked()
    assert not whole_area.itemVisibilityChecked()

    run = results().picker.run.folder
    QgsProject.instance().removeMapLayers(groups()[0].findLayerIds())
    results().picker.open_run(run)  # of which the briefing has kept a layer
    assert groups()[0].findLayers()[0].isVisible()
