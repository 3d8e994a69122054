"""A fire and a flood, from download to report, with nothing set."""

import shutil

import numpy as np
import processing
import pytest
from analyst import (
    LEFT,
    PLAIN,
    choices,
    choose,
    click,
    detect,
    dock,
    finish,
    groups,
    layers_by_name,
    load,
    outlook,
    results,
    save_as,
    screen_point,
    screenshot,
    wait_until,
)
from osgeo import gdal
from qgis.core import QgsRasterLayer
from qgis.PyQt.QtTest import QTest
from qgis.utils import iface

from terradelta.engine.events import Explained
from terradelta.plugin.choices.dates import likely_pair
from terradelta.plugin.runs.heatmaps import show_heatmap


def report(tmp_path):
    save_as(results().export.report, tmp_path / "report.html")
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_fire_is_graded_explained_tuned_and_reported(sample, tmp_path):
    for date, folder in zip(choices().dates, sorted(sample("sentinel2_fire").iterdir())):
        date.use_product(str(folder))
    outlook()
    assert choices().question.about.text().startswith("Burned area, flooded or dried ground")
    assert not choices().model.isVisible()
    screenshot("fire-choices")
    click(choices().start)
    wait_until(lambda: not dock().session.busy, 180)  # the classifier may have to be compiled first
    layers = layers_by_name()
    assert "Burn severity: high" in results().summary.text()
    assert "severity is rough" in results().notes.text()

    click(results().look.explain)
    QTest.mouseClick(iface.mapCanvas().viewport(), LEFT, PLAIN, screen_point(layers["Burn severity"], 0.55, 0.45))
    wait_until(results().look.spectra.isVisible)
    assert results().look.spectra.finding.text().startswith("Marked as: Burned.")
    screenshot("fire")
    screenshot("fire-spectra", results().look.spectra)
    results().look.stop()

    run = results().picker.run
    show_heatmap(Explained(str(run.folder), str(shutil.copy(run.map_file, run.folder / "gradcam.tif")), "change", 0))
    assert not groups()[0].findLayer(layers["Burn severity"]).isVisible()

    summary = results().summary.text()
    results().tune.min_area.setValue(results().tune.min_area.maximum())
    wait_until(lambda: results().summary.text() != summary)
    finish()
    assert "Found 1 change" in results().summary.text()
    assert layers["Burn severity"].source().endswith("severity.tif")
    assert "Herbaceous vegetation → Herbaceous" not in (page := report(tmp_path))
    assert "Burn severity" in page


def test_the_earlier_date_is_told_by_names_and_folders():
    for paths in (
        ["pre_fire/creek_20200817", "post_fire/creek_20200817"],
        ["creek_2020_prefire", "creek_2020_postfire"],
        ["pre_flood", "flood"],
        ["river", "river_during"],
        ["new/2018", "old/2020"],
        ["new/before", "new/truth", "new/after"],
    ):
        layers = [QgsRasterLayer(f"/{path}.tif", path.split("/")[-1]) for path in paths]
        assert likely_pair(layers) == likely_pair(layers[::-1]) == [layers[0], layers[-1]]


@pytest.fixture
def radar(tmp_path):
    """Speckled decibels, in which 48 ha go under water."""
    random = np.random.default_rng(0)
    for name in ("20240901.tif", "20240913.tif"):
        values = np.full((200, 200), -10.0)
        values[70:130, 60:140] = -22 if "13" in name else -10
        file = gdal.GetDriverByName("GTiff").Create(str(tmp_path / name), 200, 200, 1, gdal.GDT_Float32)
        file.SetProjection("EPSG:32633")
        file.SetGeoTransform((500_000, 10, 0, 5_000_000, 0, -10))
        file.GetRasterBand(1).SetDescription("VV")
        file.GetRasterBand(1).WriteArray(values + 10 * np.log10(random.gamma(4.4, 1 / 4.4, values.shape)))
        del file
    return load(tmp_path / "20240901.tif", tmp_path / "20240913.tif")


def test_a_flood_in_radar_is_reported_and_a_burn_cannot_be_looked_for(radar, tmp_path):
    outlook()
    choose(choices().question.combo, "Burned area")
    outlook("needs a near-infrared band")
    choose(choices().question.combo, "What suits")
    outlook()
    (flood,) = detect()["Changes"].getFeatures()
    assert (flood["kind"], flood["area_m2"]) == ("flooded", pytest.approx(48e4, rel=0.08))
    screenshot("flood")
    assert "Looked for flooded or dried ground" in report(tmp_path)

    dates = {"BEFORE": radar[0], "AFTER": radar[1], "RUN": str(tmp_path / "run"), "LOAD": False}
    assert processing.run("terradelta:detect", {**dates, "FIND": ["water"]})["COUNT"] == 1
