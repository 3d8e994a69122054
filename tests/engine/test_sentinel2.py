import re
import shutil

import numpy as np
import pytest
import rasterio
from affine import Affine
from scipy import ndimage
from support import pixels_of, read, run, scenes_of, write

from terradelta.engine.job import Image
from terradelta.engine.scenes.sensors.sentinel2 import MSI
from terradelta.errors import TerraDeltaError

GROUND = np.random.default_rng(0).integers(100, 3000, (120, 120), np.uint16)
NAMES = ("red", "nir", "swir22")


def at(metres):
    return Affine(metres, 0, 500_000, 0, -metres, 4_000_000)


def band_file(path, metres, added=0, values=GROUND):
    step = metres // 10
    lossless = {"driver": "JP2OpenJPEG", "quality": 100, "reversible": True} if path.suffix == ".jp2" else {}
    return write(path, values[None, ::step, ::step] + added, transform=at(metres), **lossless)


def safe(folder, offset):
    """A small L2A product, with a cloud and its shadow."""
    images = folder / "GRANULE" / "L2A_T14SNE" / "IMG_DATA"
    classes = np.full((120, 120), 4, np.uint8)
    classes[20:50, 20:50], classes[60:80, 20:50] = 9, 3
    ground = np.where(classes == 4, GROUND, np.where(classes == 9, 8000, 50)).astype(np.uint16)
    for metres, codes in {10: "B02 B03 B04 B08", 20: "B04 B11 B12", 60: "B01 B04"}.items():
        for code in codes.split():
            band_file(images / f"R{metres}m" / f"T14SNE_20230101T000000_{code}_{metres}m.jp2", metres, offset, ground)
    band_file(images / "R20m" / "T14SNE_20230101T000000_SCL_20m.jp2", 20, values=classes)
    band_file(images.parent / "QI_DATA" / "MSK_DETFOO_B04.jp2", 60)
    (folder / "MTD_MSIL2A.xml").write_text("<BOA_ADD_OFFSET>-1000</BOA_ADD_OFFSET>" if offset else "<old/>")
    return folder


def folder_of(folder, added=0, values=GROUND):
    for code in ("B2", "B3", "B4", "B8", "B12"):
        band_file(folder / f"{code}.tif", 10, added, values)
    return folder


FORMS = {
    "folder": lambda product: product,
    "ZIP": lambda product: shutil.make_archive(product.with_suffix(""), "zip", product.parent, product.name),
    "metadata": lambda product: product / "MTD_MSIL2A.xml",
    "as QGIS opens it": lambda product: f"SENTINEL2_L2A:{product}/MTD_MSIL2A.xml:10m:EPSG_32614",
    "one band": lambda product: next(product.rglob("*B04_60m.jp2")),
}


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("form", FORMS)
def test_a_product_reads_as_reflectance_without_its_clouds(tmp_path, form, offset):
    pixels = pixels_of(FORMS[form](safe(tmp_path / "S2A_MSIL2A.SAFE", offset)), NAMES)
    np.testing.assert_allclose(pixels.values[0][pixels.valid], GROUND[pixels.valid] / 1e4, atol=1e-6)
    assert not pixels.valid[20:50, 20:50].any()
    assert not pixels.valid[60:80, 20:50].any()
    assert pixels.valid[:, 56:].all()


def test_an_offset_on_one_date_and_clouds_on_it_are_no_change(tmp_path):
    result = run(folder_of(tmp_path / "before"), safe(tmp_path / "after.SAFE", 1000), tmp_path / "run")
    assert [result.record[date]["bands"][0]["offset"] for date in ("before", "after")] == [0, -0.1]
    assert (result.mask[20:50, 20:50] == 255).all()
    assert (result.mask == 1).mean() < 0.001


@pytest.mark.parametrize("added", [0, 1000])
def test_an_offset_tag_is_believed_only_if_the_pixels_agree(tmp_path, added):
    for path in folder_of(tmp_path, added).iterdir():
        with rasterio.open(path, "r+") as file:
            file.scales, file.offsets = [1e-4], [-0.1]
    np.testing.assert_allclose(pixels_of(tmp_path).values[0], GROUND / 1e4, atol=1e-6)


def test_bright_ground_is_not_mistaken_for_the_offset(tmp_path):
    before, after = folder_of(tmp_path / "before", 700), folder_of(tmp_path / "after", 900)
    assert [scene.bands[0].offset for scene in scenes_of(before, after)] == [0, 0]
    np.testing.assert_allclose(
        pixels_of(Image(str(after), sentinel2_offset=False)).values[0], GROUND / 1e4 + 0.09, atol=1e-6
    )


@pytest.mark.parametrize("added", [0, 1000])
def test_a_desert_has_the_offset_only_if_it_does(tmp_path, added):
    for code, level in {"B2": 1400, "B3": 2100, "B4": 3000, "B8": 3600, "B12": 4300}.items():
        band_file(tmp_path / f"{code}.tif", 10, added + level, GROUND // 10)
    assert scenes_of(tmp_path)[0].bands[0].offset == -added / 1e4


@pytest.mark.parametrize("added", [0, 1000])
@pytest.mark.parametrize("red", [2600, 2100])
def test_a_few_shadows_show_that_a_desert_town_has_no_offset(tmp_path, added, red):
    is_shade = np.random.default_rng(0).random(GROUND.shape) < 0.006
    for code, sand, shade in (("B2", 1900, 1200), ("B4", red, 850), ("B8", 2900, 1100), ("B12", 2700, 700)):
        band_file(tmp_path / f"{code}.tif", 10, added, np.where(is_shade, shade, sand + GROUND // 10).astype(np.uint16))
    assert scenes_of(tmp_path)[0].bands[0].offset == -added / 1e4


def test_dry_ground_in_the_infrared_alone_leaves_the_offset_in_doubt(tmp_path):
    for code in ("B8", "B11"):
        band_file(tmp_path / f"S2_{code}.tif", 10, 1300, GROUND // 10)
    with pytest.raises(TerraDeltaError, match="Add its red band"):
        scenes_of(tmp_path)
    assert scenes_of(Image(str(tmp_path), sentinel2_offset=False))[0].bands[0].offset == 0
    for green, offset in ((500, 0), (1300, -0.1)):
        band_file(tmp_path / "S2_B3.tif", 10, green, GROUND // 10)
        assert scenes_of(tmp_path)[0].bands[0].offset == offset
    band_file(tmp_path / "S2_B3.tif", 10, 1050, GROUND // 10)
    with pytest.raises(TerraDeltaError, match="Add its red band"):
        scenes_of(tmp_path)


@pytest.mark.parametrize("order", ["product", "EuroSAT", "named"])
def test_a_stack_finds_b8a_wherever_it_is(tmp_path, order):
    levels = {code: 20 if code == "B10" else 200 * (index + 1) for index, code in enumerate(MSI)}
    codes = {"product": list(levels), "EuroSAT": sorted(levels, key="B8A".__eq__), "named": sorted(levels)}[order]
    values = np.array([np.full((9, 9), levels[code], np.uint16) for code in codes])
    path = write(tmp_path / "stack.tif", values, transform=at(10), names=codes if order == "named" else None)
    found = pixels_of(path, list(MSI.values())).values[:, 0, 0]
    assert found == pytest.approx(np.array(list(levels.values())) / 1e4)


@pytest.mark.parametrize("bands", [1, 3])
def test_map_sheets_called_b1_b2_b3_are_not_bands(tmp_path, bands):
    for sheet in (1, 2, 3):
        place = at(10) @ Affine.translation(120 * sheet * (bands == 1), 0)
        write(tmp_path / f"sheet_B{sheet}.tif", np.array([GROUND + sheet] * bands), transform=place)
    np.testing.assert_array_equal(pixels_of(tmp_path / "sheet_B2.tif").values, [GROUND + 2] * 3)


def test_two_scenes_in_one_folder_are_not_mixed(tmp_path):
    for date, added in (("20200101", 0), ("20210101", 500)):
        for code in ("B02", "B03", "B04"):
            band_file(tmp_path / f"T14SNE_{date}_{code}.tif", 10, added)
    with pytest.raises(TerraDeltaError, match="several scenes"):
        pixels_of(tmp_path)
    np.testing.assert_allclose(
        pixels_of(tmp_path / "T14SNE_20210101_B03.tif").values[0], GROUND / 1e4 + 0.05, atol=1e-6
    )


@pytest.mark.parametrize("name", ["282D_l1c", "282D_l2a", "433D_l1c", "433D_l2a", "637U_l1c", "637U_l2a"])
def test_real_stacks_lose_the_offset_only_where_they_have_it(samples, name):
    path = samples / "sentinel2_levels" / f"{name}.tif"
    offset = 1000 * (name in ("282D_l1c", "433D_l1c", "433D_l2a"))
    pixels = pixels_of(path, ("red", "nir08"))
    np.testing.assert_allclose(
        pixels.values[:, pixels.valid], (read(path)[[3, 8]][:, pixels.valid] - offset) / 1e4, atol=1e-6
    )


@pytest.mark.parametrize(
    ("pattern", "full_scale"),
    [
        ("oscd_montpellier/[ab]*", 1e4),
        ("sentinel2_punjab/*", 1e4),
        ("sentinel2_jp2", 1e4),
        ("bigearthnet/S2/*", 1e4),
        ("sentinel2_fire/*", 65535),
    ],
)
def test_real_band_folders_read_as_reflectance(samples, pattern, full_scale):
    folders = list(samples.glob(pattern))
    assert folders
    for folder in folders:
        red = read(next(path for path in folder.iterdir() if re.search(r"B0?4.*\.(tiff?|jp2)$", path.name)))[0]
        pixels = pixels_of(folder, ("red", "swir16"))
        assert pixels.valid.mean() > 0.9
        np.testing.assert_allclose(pixels.values[0][pixels.valid], red[pixels.valid] / full_scale, atol=1e-6)


def test_the_browsers_files_keep_their_scale_when_stacked(samples, tmp_path):
    folder, codes = min((samples / "sentinel2_fire").iterdir()), ["B02", "B03", "B04", "B08", "B11"]
    values = np.concatenate([read(next(folder.glob(f"*_{code}_*")))[:1] for code in codes])
    (scene,) = scenes_of(write(tmp_path / "stack.tif", values, transform=at(10), names=codes))
    assert (scene.bands[0].scale, scene.bands[0].offset) == (1 / 65535, 0)


def test_real_product_metadata_settles_the_offset(samples, tmp_path):
    for original in (samples / "sentinel2_safe_metadata").iterdir():
        metadata, product = next(original.glob("MTD*.xml")), tmp_path / original.name
        for name in re.findall(r"<IMAGE_FILE>(.+?B0[234].*?)<", metadata.read_text(encoding="utf-8")):
            band_file(product / f"{name}.jp2", 10, 1000)
        shutil.copy(metadata, product)
        expected = GROUND / 1e4 + (0 if "N0400" in original.name else 0.1)
        np.testing.assert_allclose(pixels_of(product).values[0], expected, atol=1e-6)


def test_montpellier_gets_a_metric_grid_and_the_model_that_fits(montpellier):
    record = montpellier.record
    assert (record["model"]["name"], record["grid"]["crs"]) == ("ldgnet-sentinel2", "EPSG:32631")


def test_the_fire_runs_on_the_bands_that_both_dates_have(samples, tmp_path):
    result = run(*sorted((samples / "sentinel2_fire").iterdir()), tmp_path, labels=False)
    assert {"nir08", "swir22"}.isdisjoint(band["name"] for band in result.record["before"]["bands"])
    scar = np.bincount(ndimage.label(result.mask == 1)[0].ravel())[1:].max()
    assert 0.2 < scar / result.mask.size < 0.45


def test_crops_are_not_urban_change(samples, tmp_path):
    result = run(*sorted((samples / "sentinel2_punjab").iterdir()), tmp_path, labels=False)
    assert result.record["model"]["name"] == "ldgnet-sentinel2"
    assert (result.mask == 1).mean() < 0.01


@pytest.mark.parametrize("place", ["282D", "433D", "637U"])
def test_another_processing_level_is_not_change(samples, tmp_path, place):
    levels = (samples / "sentinel2_levels" / f"{place}_{level}.tif" for level in ("l1c", "l2a"))
    assert (run(*levels, tmp_path, model="ldgnet-sentinel2", labels=False).mask == 1).mean() < 0.01
