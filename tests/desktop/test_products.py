"""Products that are not layers, and bands that are in doubt."""

import numpy as np
import processing
import pytest
from analyst import choices, choose, detect, load, outlook, record, screenshot, wait_until
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProject
from qgis.utils import iface


def shown():
    return QgsProject.instance().layerTreeRoot().layerOrder()


def test_a_chosen_folder_appears_in_natural_colour_under_its_results(sample):
    folder = sample("oscd_montpellier")
    choices().before.use_product(str(folder / "before"))
    wait_until(shown)
    (layer,) = shown()
    assert layer.name() == "before"
    assert iface.mapCanvas().extent().contains(layer.extent().center())
    picture = gdal.Open(layer.source()).ReadAsArray()
    assert 60 < picture.mean() < 140
    red = gdal.Open(str(next((folder / "before").glob("*B04.tif")))).ReadAsArray()
    assert np.corrcoef(picture[0].ravel(), red.ravel())[0, 1] > 0.9

    choices().after.use_product(str(folder / "after"))
    outlook()
    wait_until(lambda: len(shown()) == 2)
    screenshot("products")
    assert [layer.name() for layer in shown()] == ["after", "before"]


@pytest.fixture
def unlabelled(tmp_path):
    """Six bands of noise."""
    for name in ("2019.tif", "2024.tif"):
        file = gdal.GetDriverByName("GTiff").Create(str(tmp_path / name), 80, 80, 6, gdal.GDT_UInt16)
        file.SetProjection("EPSG:32614")
        file.SetGeoTransform((500_000, 30, 0, 4_000_000, 0, -30))
        file.WriteRaster(0, 0, 80, 80, np.random.default_rng(0).integers(200, 3000, (6, 80, 80), np.uint16).tobytes())
        del file
    return load(tmp_path / "2019.tif", tmp_path / "2024.tif")


def test_bands_in_doubt_get_a_question_whose_answer_serves_both_dates(unlabelled):
    outlook("Answer the question")
    names = choices().before.names
    assert names.question.isVisible()
    assert "red, green and blue" in names.asked.text()
    screenshot("question")
    choose(names.answers, "blue,green,red,nir,swir16,swir22")
    outlook("30 m pixels")
    assert not any(date.names.question.isVisible() for date in choices().dates)
    choices().folds[0].setCollapsed(False)
    screenshot("answered")
    choices().folds[0].setCollapsed(True)
    choices().settings.labels.setChecked(False)
    try:
        assert [band["index"] for band in record(detect())["after"]["colours"]] == [3, 2, 1]
    finally:
        choices().settings.labels.setChecked(True)


def test_processing_names_the_parameter_that_settles_the_bands(unlabelled, tmp_path):
    given = {"BEFORE": unlabelled[0], "AFTER": unlabelled[1], "RUN": str(tmp_path / "run"), "LABELS": False}
    with pytest.raises(QgsProcessingException, match="BEFORE_BANDS"):
        processing.run("terradelta:detect", given)
    assert processing.run("terradelta:detect", {**given, "BEFORE_BANDS": "landsat-5"})["COUNT"] == 0
