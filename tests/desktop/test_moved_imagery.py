"""Imagery that is moved after its run, and whose layers the analyst repairs."""

import shutil
from pathlib import Path

from analyst import (
    GIVEN,
    click,
    detect,
    explain_at,
    groups,
    layers_by_name,
    load,
    message,
    outlook,
    results,
    save_as,
    wait_until,
)
from qgis.core import QgsDataProvider, QgsProject, QgsRasterLayer
from qgis.utils import iface

from terradelta.engine.runs.access import reading
from terradelta.engine.runs.run import Run


def repair(layer, file):
    """As Repair Data Source and Handle Unavailable Layers do."""
    iface.messageBar().clearWidgets()
    layer.setDataSource(str(file), layer.name(), "gdal", QgsDataProvider.ProviderOptions())


def read_by(run):
    return [Path(scene.files[0]) for scene in run.plan.scenes.values()]


def test_a_run_follows_the_repaired_layers_of_its_imagery(tmp_path):
    old, new, page = tmp_path / "downloads", tmp_path / "archive", results()
    old.mkdir()
    for name, path in zip(("before.tif", "after.tif"), GIVEN["street"]):
        shutil.copy(path, old / name)
    before, after = load(old / "before.tif", old / "after.tif")
    outlook()
    detect()
    old.rename(new)
    (new / "after.tif").rename(new / "2024.tif")
    click(page.check.start_review)
    assert "repair its layer's source" in message()

    with reading(page.picker.run.folder):  # a job at work puts it off
        repair(before, new / "2024.tif")
        repair(after, new / "2024.tif")
        page.check.review.outdated.emit()
        assert not message()
    wait_until(lambda: read_by(page.picker.run) == [new / "2024.tif"] * 2)
    explain_at(after, 0.5, 0.5)
    assert "2024.tif has changed since" in message()
    repair(before, new / "before.tif")
    wait_until(lambda: read_by(page.picker.run) == [new / "before.tif", new / "2024.tif"])

    assert explain_at(after, 0.5, 0.5).name().startswith("Grad-CAM")
    save_as(page.export.report, tmp_path / "report.html")
    assert "not pictured" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    click(page.check.start_review)
    shown = [Path(canvas.layers()[-1].source()) for canvas in page.check.review.maps.canvases]
    assert shown == [new / "before.tif", new / "2024.tif"]

    repair(after, shutil.copy(new / "before.tif", new / "2025.tif"))
    page.check.review.outdated.emit()
    assert read_by(Run.open(page.picker.run.folder)) == shown

    QgsProject.instance().write(project := str(tmp_path / "project.qgs"))
    QgsProject.instance().layerLoaded.connect(look := lambda: page.check.review.outdated.emit())
    QgsProject.instance().read(project)
    QgsProject.instance().layerLoaded.disconnect(look)
    wait_until(lambda: page.picker.run)
    assert read_by(page.picker.run) == shown
    assert not groups()[0].findLayer(layers_by_name()["Mask"]).isVisible()  # as it is under a heatmap


def test_one_repair_finds_the_files_beside_it_for_an_earlier_run_and_its_land_cover(tmp_path):
    formats, archive = shutil.copytree(Path(GIVEN["root"], "tests", "formats"), tmp_path / "f"), tmp_path / "archive"
    archive.mkdir()
    for name in ("s2-before.tif", "s2-after.tif"):
        (formats / name).rename(archive / name)
    layer = QgsProject.instance().addMapLayer(QgsRasterLayer(str(formats / "s2-before.tif"), "lost"))
    repair(layer, archive / "s2-before.tif")
    results().picker.open_run(formats / "run-2-labelled")
    wait_until(lambda: read_by(results().picker.run) == [archive / "s2-before.tif", archive / "s2-after.tif"])
    assert read_by(results().picker.run.labelled_dates()["after"]) == [archive / "s2-after.tif"]
