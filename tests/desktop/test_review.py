"""The review screen, as a newcomer meets it."""

from analyst import (
    LEFT,
    PLAIN,
    RIGHT,
    add_zones,
    choose,
    click,
    detect,
    in_dialog,
    layers_by_name,
    message,
    outlook,
    pause,
    pick,
    results,
    screen_point,
    screenshot,
    wait_until,
)
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsProject,
)
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QTextBrowser
from qgis.utils import iface

from terradelta.plugin.runs import tally as counting


def test_a_newcomer_reviews_a_zone_and_is_led_on_to_what_was_missed(street, monkeypatch):
    outlook()
    changes = detect()["Changes"].featureCount()
    add_zones(street[1], "districts", 2, 1)
    iface.mapCanvas().setDestinationCrs(QgsCoordinateReferenceSystem("EPSG:3857"))
    click(results().check.start_review)
    screen, tally = results().check.review, results().tally
    assert not tally.isVisible()

    choose(screen.filter.zones, "districts")
    choose(screen.filter.zone, "Île 1")
    in_the_west = len(screen.review)
    assert 0 < in_the_west < changes
    assert screen.review.item().geometry.boundingBox().xMinimum() < street[1].extent().center().x()
    being_drawn = layers_by_name()["Verdicts"].getFeatures()
    QTest.keyClicks(screen, "r" + "a" * (in_the_west - 1))
    assert len(list(being_drawn)) == in_the_west
    assert "Choose another" in screen.about.text()
    assert tally.text().startswith(f"After review: {changes - 1} changes")
    choose(screen.filter.zones, "Anywhere")
    QTest.keyClicks(screen, "a" * changes)
    assert "what the model missed" in screen.about.text()

    iface.mapCanvas().zoomToFullExtent()
    theirs = iface.mapCanvas().mapTool()
    QTest.keyClick(screen, "m")
    for button, corner in ((LEFT, (0.01, 0.01)), (LEFT, (0.03, 0.01)), (LEFT, (0.03, 0.04)), (RIGHT, (0.03, 0.04))):
        QTest.mouseClick(iface.mapCanvas().viewport(), button, PLAIN, screen_point(street[1], *corner))
    assert f"({changes - 1} accepted, 1 rejected, 1 missed, 0 unreviewed)" in tally.text()
    assert (iface.mapCanvas().mapTool(), message()) == (theirs, "")
    choose(screen.filter.zones, "districts")
    screenshot("led-on")
    live = tally.text()
    screen.close()
    results().picker.refresh()
    assert tally.text() == live
    results().picker.refresh()
    monkeypatch.setattr(counting, "Tally", None)  # nothing is counted again
    results().picker.refresh()
    assert tally.text() == live

    in_dialog(lambda dialog: screenshot("measure-dialog", dialog))
    pick(results().check.measure, "reference")


def test_a_checked_area_leaves_out_what_the_map_hides_and_is_undone_after_tuning(street):
    outlook()
    changes = detect()["Changes"]
    click(results().check.start_review)
    screen, viewport = results().check.review, iface.mapCanvas().viewport()
    changes.setSubsetString("fid <= 3")
    iface.mapCanvas().zoomToFullExtent()
    rejected = screen.review.item().geometry
    QTest.keyClicks(screen, "rc")
    QTest.mousePress(viewport, LEFT, PLAIN, screen_point(street[1], -0.01, -0.01))
    QTest.mouseRelease(viewport, LEFT, PLAIN, screen_point(street[1], 1.01, 1.01))
    hidden = screen.review.tally.count("unreviewed")
    assert hidden >= len(screen.review) - 4
    assert f"hides {hidden} changes" in message()

    changes.setSubsetString("")
    results().tune.threshold.setValue(60)
    wait_until(lambda: changes.providerType() == "memory")
    copy = QgsProject.instance().addMapLayer(changes.clone())
    wait_until(lambda: screen.review is not None)
    assert copy.featureCount() == changes.featureCount() > 3
    QTest.keyClick(screen, "u")
    assert screen.progress.text().startswith("0 accepted, 1 rejected")
    QTest.keyClick(screen, "u")
    assert screen.review.item().geometry.intersects(rejected)
    assert layers_by_name()["Verdicts"].featureCount() == 0

    screen.classes.show_classes({f"Land cover of class {number}": "#338844" for number in range(15)})
    pause(50)
    assert all(button.width() >= button.sizeHint().width() for button in screen.classes.buttons.values())


def test_a_long_message_is_shown_whole():
    from terradelta.ui.messages import tell

    tell("The useful half comes last. " * 20, Qgis.MessageLevel.Warning)
    pause(100)
    box = iface.messageBar().currentItem().findChild(QTextBrowser)
    assert (
        box.visibleRegion().boundingRect().height()
        >= box.document().size().height()
        > 2 * box.fontMetrics().lineSpacing()
    )
    screenshot("long-message")
