"""Each family of products, as its maker and the usual tools name, scale and pack it."""

import os
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from generated import GROUND, SIX, at, band_files, check_reflectance, field, names_of, stack, stored
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from scipy.io import netcdf_file
from support import pixels_of, read, scenes_of, served, write

from terradelta.engine.job import Image, PictureJob
from terradelta.engine.operations.dispatch import perform
from terradelta.engine.scenes.raster import Raster
from terradelta.engine.scenes.sensors.landsat import OLI, TM
from terradelta.engine.scenes.sensors.sentinel2 import MSI
from terradelta.errors import TerraDeltaError

LEVEL_2 = {"scale": 2.75e-5, "offset": -0.2}
EIGHT, FIVE = ({code[1:]: name for code, name in table.items() if int(code[1:]) < 8} for table in (OLI, TM))
PADDED = {code if len(code) == 3 else f"B0{code[1]}": name for code, name in MSI.items()}
SCENE = "LC08_L2SP_119038_20140317_20200907_02_T1"
FOUR = ("blue", "green", "red", "nir")
MODIS = {"1": "red", "2": "nir", "3": "blue", "4": "green", "5": "nir", "6": "swir16", "7": "swir22"}

BAND_FILES = {
    "MOD09A1.061_sur_refl_b0{}_doy2020001_aid0001.tif": ("modis", "2020-01-01", MODIS, {"metres": 463}),
    "LC09_L2SP_119038_20220317_20220319_02_T1_SR_B{}.TIF": ("landsat-8", "2022-03-17", EIGHT, LEVEL_2),
    "LT05_L2SP_119038_20000317_20200907_02_T1_SR_B{}.TIF": ("landsat-5", "2000-03-17", FIVE, LEVEL_2),
    "LE07_L1TP_119038_20000317_20170212_01_T1_sr_band{}.tif": ("landsat-5", "2000-03-17", FIVE, {"dtype": np.int16}),
    "LC08_CU_003008_20200502_20210504_02_SR_B{}.TIF": ("landsat-8", "2020-05-02", EIGHT, LEVEL_2),
    "L08.002_SR_B{}_CU_doy2020123_aid0001.tif": ("landsat-8", "2020-05-02", EIGHT, LEVEL_2),
    "landsat_vs_sentinel/B{}.tif": ("landsat-8", None, EIGHT, LEVEL_2),
    "renamed/B{}.tif": ("landsat-5", None, FIVE, LEVEL_2),
    "HLS.L30.T31TEJ.2015224T103000.v2.0.B0{}.tif": ("hls-l30", "2015-08-12", EIGHT, {"dtype": np.int16}),
    "HLSL30.020_B0{}_doy2015224_aid0001_31N.tif": ("hls-l30", "2015-08-12", EIGHT, {"scale": 1, "dtype": np.float32}),
    "HLS.S30.T31TEJ.2017303T104151.v2.0.{}.tif": ("hls-s30", "2017-10-30", PADDED | {"B8A": "nir", "B08": "red"}, {}),
    "S2B_31TEJ_20200101_0_L2A/{}.tif": ("sentinel-2", "2020-01-01", {name: name for name in SIX}, {"metres": 10}),
    "red_river.{}.tif": ("sentinel-2", None, MSI, {"metres": 30}),
    "2020-07-01-00_00_2020-07-01-23_59_Sentinel-2_Quarterly_Mosaics_{}_(Raw).tiff": (
        "sentinel-2", "2020-07-01", PADDED, {"metres": 10},
    ),
    "2020-07-01-00_00_2020-07-01-23_59_Sentinel-2_L2A_{}_(Raw).tiff": (
        "sentinel-2", "2020-07-01", PADDED, {"metres": 10, "scale": 1 / 65535},
    ),
}  # fmt: skip


@pytest.mark.parametrize("pattern", BAND_FILES)
def test_band_files_read_as_reflectance(tmp_path, pattern):
    sensor, day, bands, storage = BAND_FILES[pattern]
    band_files(tmp_path / "x", pattern, bands, **storage)
    assert check_reflectance(tmp_path / "x" / pattern.format(list(bands)[2]), sensor).time == day


@pytest.mark.parametrize("form", ["folder", "tar", "gztar", "zip", "MTL", "member"])
def test_a_landsat_download_opens_in_every_form(tmp_path, form):
    folder = band_files(tmp_path / SCENE, SCENE + "_SR_B{}.TIF", EIGHT, **LEVEL_2)
    band_files(folder, SCENE + "_{}.TIF", dict.fromkeys(["ST_B10", "ST_QA", "SR_QA_AEROSOL", "QA_RADSAT"], "lwir"))
    write(folder / f"{SCENE}_QA_PIXEL.TIF", np.full((1, 60, 60), 21824, np.uint16), transform=at(30))
    (folder / f"{SCENE}_MTL.txt").write_text('DATE_ACQUIRED = 2014-03-17\nSCENE_CENTER_TIME = "02:31:10.5Z"\n')
    source = {"folder": folder, "MTL": folder / f"{SCENE}_MTL.txt"}.get(form)
    source = source or shutil.make_archive(folder, "tar" if form == "member" else form, folder)
    before = sorted(tmp_path.rglob("*"))
    scene = check_reflectance(f"/vsitar/{source}/{SCENE}_SR_B4.TIF" if form == "member" else source, "landsat-8")
    assert (scene.time, [mask.scheme for mask in scene.masks]) == ("2014-03-17T02:31:10", ["qa_pixel"])
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("scene", ["LC08_L1TP_028035_20170621_20200907_02_T1", "LC80280352017172LGN00"])
@pytest.mark.parametrize("metadata", [True, False])
def test_landsat_level_1_allows_for_the_sun(tmp_path, scene, metadata):
    elevation = 30 if metadata else 64  # midsummer at 36° north
    sun = np.sin(np.radians(elevation))
    band_files(tmp_path, scene + "_B{}.TIF", EIGHT, scale=2e-5 / sun, offset=-0.1 / sun)
    write(tmp_path / f"{scene}_B8.TIF", np.full((1, 120, 120), 7000, np.uint16), transform=at(15))
    if metadata:
        (tmp_path / f"{scene}_MTL.xml").write_text("<SUN_ELEVATION>30.0</SUN_ELEVATION>")
    check_reflectance(tmp_path, "landsat-8", atol=0.01)


def test_landsat_bytes_need_their_gains_but_keep_their_names(tmp_path):
    scene = "LT05_L1TP_119038_20000317_20200907_02_T1"
    band_files(tmp_path / "new", scene + "_B{}.TIF", FIVE, scale=0.003, dtype=np.uint8)
    gains = "".join(f"REFLECTANCE_MULT_BAND_{n} = 1.5E-03\nREFLECTANCE_ADD_BAND_{n} = 0.0\n" for n in "123457")
    (tmp_path / "new" / f"{scene}_MTL.txt").write_text(gains + "SUN_ELEVATION = 30\n")
    check_reflectance(tmp_path / "new", "landsat-5", atol=0.002)

    band_files(tmp_path / "old", "L71119038_03820000317_B{}0.TIF", FIVE, scale=0.003, dtype=np.uint8)
    (tmp_path / "old/L71119038_03820000317_B70.TIF").rename(tmp_path / "old/L72119038_03820000317_B70.TIF")
    (old,) = scenes_of(tmp_path / "old")
    assert (tuple(band.name for band in old.bands), old.reflectance, old.time) == (SIX, False, "2000-03-17")


@pytest.mark.parametrize(
    ("pattern", "numbers", "names"),
    [
        ("LM02_L1TP_170034_19770710_20200907_02_T2_B{}.TIF", "4 5 6 7", "green red rededge2 nir"),
        ("AST_L1T_00306102004_B{}.tif", "01 02 3N 04", "green red nir swir16"),
        ("CBERS_4_MUX_20200610_157_125_L4_BAND{}.tif", "5 6 7 8", "blue green red nir"),
        ("CBERS_4_AWFI_20200610_157_123_L4_BAND{}.tif", "13 14 15 16", "blue green red nir"),
        ("AMAZONIA_1_WFI_20220810_035_019_L4_BAND{}.tif", "1 2 3 4", "blue green red nir"),
    ],
)
def test_numbers_mean_what_their_own_maker_says(tmp_path, pattern, numbers, names):
    band_files(tmp_path, pattern, dict(zip(numbers.split(), names.split(), strict=True)), scale=0.003, dtype=np.uint8)
    assert names_of(tmp_path) == names


@pytest.mark.parametrize("label", ["sur_refl_b0{}", "Nadir_Reflectance_Band{}", None])
def test_modis_starts_with_red(tmp_path, label):
    path = tmp_path / ("export.tif" if label else "modis.tif")
    labels = label and [label.format(number) for number in MODIS]
    check_reflectance(stack(path, " ".join(MODIS.values()), 500, labels), "modis")


def test_modis_state_hides_cloud_and_shadow_but_not_what_is_unset(tmp_path):
    band_files(tmp_path, "MOD09GA.061_sur_refl_b0{}_1_doy2020001_aid0001.tif", MODIS, metres=463)
    states = np.tile(np.array([0, 1, 2, 3, 1 << 2, 1 << 10], np.uint16).repeat(5) | 1 << 3, (1, 30, 1))
    write(tmp_path / "MOD09GA.061_state_1km_1_doy2020001_aid0001.tif", states, transform=at(926))
    assert pixels_of(tmp_path, SIX).valid[30, 5::10].tolist() == [True, False, False, True, False, False]


STACKS = {
    "Sentinel-2 exported as coarsely as MODIS": ("sentinel-2", 500, "B2 B3 B4 B8 B11 B12", {}),
    "Earth Engine's Landsat 8": ("landsat-8", 30, "SR_B2 SR_B3 SR_B4 SR_B5 SR_B6 SR_B7", LEVEL_2),
    "Earth Engine's Landsat 5": ("landsat-5", 30, "SR_B1 SR_B2 SR_B3 SR_B4 SR_B5 SR_B7", LEVEL_2),
    "Earth Engine's Sentinel-2": ("sentinel-2", 10, "B2 B3 B4 B8 B11 B12", {"scale": 1, "dtype": np.float32}),
    "odc-stac's Landsat": ("landsat-8", 30, "blue green red nir08 swir16 swir22", LEVEL_2),
    "stackstac's Sentinel-2": ("sentinel-2", 10, "blue green red nir swir16 swir22", {"dtype": np.float64}),
    "in German": ("sentinel-2", 10, "Blau Grün Rot NIR SWIR1 SWIR2", {}),
    "with the offset": ("sentinel-2", 20, "B02 B03 B04 B8A B11 B12", {"offset": -0.1}),
    "Landsat exported at 10 m": ("landsat-8", 10, "SR_B2 SR_B3 SR_B4 SR_B5 SR_B6 SR_B7", LEVEL_2),
    "and as reflectance": ("landsat-8", 10, "SR_B2 SR_B3 SR_B4 SR_B5 SR_B6 SR_B7", {"scale": 1, "dtype": np.float32}),
    "unlabelled Landsat at 15 m": ("landsat-8", 15, None, LEVEL_2),
    "unlabelled": ("sentinel-2", 10, None, {}),
}


@pytest.mark.parametrize("kind", STACKS)
def test_stacks_read_as_reflectance(tmp_path, kind):
    sensor, metres, labels, storage = STACKS[kind]
    check_reflectance(stack(tmp_path / "export.tif", " ".join(SIX), metres, labels, **storage), sensor)


@pytest.mark.parametrize("scale", [1e-2, 1e-3])
def test_reflectance_in_percent_or_thousandths(tmp_path, scale):
    codes = [code for code in MSI if code != "B10"]
    order = " ".join(MSI[code] for code in codes)
    check_reflectance(stack(tmp_path / "a.tif", order, 10, codes, scale=scale, dtype=np.float32), "sentinel-2")


@pytest.mark.parametrize(("driver", "saved", "given"), [("netCDF", "a.nc", "a.nc"), ("ENVI", "a.dat", "a.hdr")])
def test_a_stack_that_gdal_converted(tmp_path, driver, saved, given):
    rasterio.shutil.copy(stack(tmp_path / "stack.tif", " ".join(SIX), 10), tmp_path / saved, driver=driver)
    check_reflectance(tmp_path / given, "sentinel-2")


def test_all_of_earth_engines_sentinel_2_bands(tmp_path):
    others = {"AOT": 90, "SCL": 4, "TCI_R": 80, "TCI_G": 70, "TCI_B": 60, "MSK_CLDPRB": 0, "QA60": 0}
    values = np.concatenate([stored(MSI.values()), [np.full((60, 60), level, np.uint16) for level in others.values()]])
    path = write(tmp_path / "export.tif", values, transform=at(10), names=[*MSI, *others])
    assert [mask.scheme for mask in check_reflectance(path, "sentinel-2").masks] == ["scl", "qa60"]


def test_empty_flags_and_a_ratio_beside_the_bands_are_passed_over(tmp_path):
    others = np.full((2, 60, 60), [[[2.5]], [[np.nan]]], np.float32)
    values = np.concatenate([others, stored(MSI.values(), dtype=np.float32)])
    check_reflectance(write(tmp_path / "a.tif", values, transform=at(10), names=["B8/B12", "QA10", *MSI]), "sentinel-2")


@pytest.mark.parametrize(("dtype", "offset"), [(np.int16, 0.015), (np.uint16, -0.2)])
def test_a_stack_is_unpacked_by_its_own_scale_and_offset(tmp_path, dtype, offset):
    path = stack(tmp_path / "a.tif", " ".join(SIX), 10, "B2 B3 B4 B8 B11 B12", scale=2e-5, offset=offset, dtype=dtype)
    with rasterio.open(path, "r+") as file:
        file.scales, file.offsets = [2e-5] * 6, [offset] * 6
    check_reflectance(path, "sentinel-2")


@pytest.mark.parametrize(("later", "offset"), [((1.0, 0.09, 0.0), 0), ((0.3, 0.1, 0.1), -0.1)], ids=["smoke", "char"])
def test_the_other_date_tells_an_offset_from_smoke_even_beside_char(tmp_path, later, offset):
    """`later` is a factor on some rows, and what is added to blue and to the rest."""
    dry = np.random.default_rng(0).normal([[[0.085]], [[0.11]], [[0.15]], [[0.25]], [[0.24]]], 0.004, (5, 60, 60))
    after = dry.copy()
    after[:, :12] *= later[0]
    after += np.reshape([later[1], *[later[2]] * 4], (5, 1, 1))
    names = ["B2", "B3", "B4", "B8", "B12"]
    dates = (
        write(tmp_path / f"{n}.tif", (own * 1e4).astype(np.uint16), transform=at(10), names=names)
        for n, own in enumerate((dry, after))
    )
    assert [scene.bands[0].offset for scene in scenes_of(*dates)] == [0, offset]


def test_an_unnamed_radar_stack_may_have_its_cross_polarisation_first(tmp_path):
    values = np.random.default_rng(0).normal([[[-17]], [[-10]]], 2, (2, 60, 60)).astype(np.float32)
    assert names_of(write(tmp_path / "S1A_IW_GRDH_1SDV_20240501_TC.tif", values, transform=at(10))) == "vh vv"


def test_small_untagged_gaps_and_those_of_one_band_are_not_observed(tmp_path):
    plain, landsat = stored(SIX), stored(SIX, **LEVEL_2)
    plain[:, 20:24, 20:24] = landsat[3, 20:24, 20:24] = 0
    masked = write(tmp_path / "a.tif", plain, transform=at(10), names=["B2", "B3", "B4", "B8", "B11", "B12"])
    striped = write(tmp_path / "b.tif", landsat, transform=at(30), names=[f"SR_B{n}" for n in range(2, 8)], nodata=0)
    assert [np.count_nonzero(~pixels_of(path, SIX).valid) for path in (masked, striped)] == [4 * 4, 6 * 6]


def test_overviews_of_what_a_file_held_before_are_not_used(tmp_path):
    path = write(tmp_path / "a.tif", np.full((1, 64, 64), 50, np.uint8))
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open(path, "r+") as file:
        file.build_overviews([4])
    os.utime(f"{path}.ovr", (0, 0))
    os.replace(write(tmp_path / "b.tif", np.full((1, 64, 64), 90, np.uint8), names=["red"]), path)
    with closing(Raster(str(path))) as raster:
        coarse = replace(raster.grid, transform=raster.grid.transform @ Affine.scale(16), width=4, height=4)
        assert (raster.read([1], coarse).values == 90).all()
        assert raster.dataset.descriptions == ("red",)


@pytest.mark.parametrize("order", ["yx", "xy"])
@pytest.mark.parametrize("is_cropped", [False, True])
def test_a_netcdf_file_with_a_variable_for_each_band(tmp_path, is_cropped, order):
    """Cropped in xarray, it has bare coordinates and the GeoTransform of the whole."""
    with netcdf_file(tmp_path / "a.nc", "w") as file:
        for axis, places in {"y": 4e6 - 10 * np.arange(60), "x": 5e5 + 10 * np.arange(60)}.items():
            file.createDimension(axis, 60)
            coordinates = file.createVariable(axis, "d", [axis])
            coordinates[:] = places
            if not is_cropped:
                coordinates.standard_name = f"projection_{axis}_coordinate"
        mapping = file.createVariable("spatial_ref", "i", [])
        mapping.crs_wkt = mapping.spatial_ref = rasterio.CRS.from_epsg(32614).to_wkt()
        mapping.GeoTransform = "499000 10 0 4001000 0 -10" if is_cropped else "499995 10 0 4000005 0 -10"
        for name in SIX:
            band = file.createVariable(name, "f", list(order))
            band[:], band.grid_mapping = GROUND[name] if order == "yx" else GROUND[name].T, "spatial_ref"
    (scene,) = scenes_of(tmp_path / "a.nc")
    assert (scene.sensor, scene.reflectance, [band.name for band in scene.bands]) == ("sentinel-2", True, list(SIX))
    with closing(Raster(scene.bands[0].file)) as raster:
        placed = replace(raster.grid, transform=Affine(10, 0, 499_995, 0, -10, 4_000_005))
        assert raster.grid.footprint.equals(placed.footprint)
        np.testing.assert_allclose(raster.read([1], placed, nearest=True).values[0], GROUND["blue"], 1e-6)


def test_landsats_negative_water_does_not_make_it_level_1(tmp_path):
    source = {name: np.where(field(5, 60) > 0.5, -0.05, GROUND[name]) for name in EIGHT.values()}
    (scene,) = scenes_of(band_files(tmp_path, SCENE + "_SR_B{}.TIF", EIGHT, source=source, **LEVEL_2))
    assert scene.bands[0].scale == LEVEL_2["scale"]


def test_landsat_in_degrees_in_the_far_north_is_not_sentinel_2(tmp_path):
    place = {"crs": "EPSG:4326", "transform": Affine(0.00027, 0, 20, 0, -0.00027, 69)}
    names = ["B2", "B3", "B4", "B5", "B6", "B7"]
    check_reflectance(write(tmp_path / "a.tif", stored(SIX, 1, dtype=np.float32), names=names, **place), "landsat-8")


def test_a_vrt_is_known_by_its_sources_and_has_their_mask(tmp_path):
    band_files(tmp_path / "scene", SCENE + "_SR_B{}.TIF", EIGHT, **LEVEL_2)
    write(tmp_path / "scene" / f"{SCENE}_QA_PIXEL.TIF", np.full((1, 60, 60), 21824, np.uint16), transform=at(30))
    source = f"<SourceFilename relativeToVRT='1'>scene/{SCENE}_SR_B{{}}.TIF</SourceFilename>"
    band = f"<VRTRasterBand dataType='UInt16'><SimpleSource>{source}</SimpleSource></VRTRasterBand>"
    place = f"<SRS>EPSG:32614</SRS><GeoTransform>{str(at(30).to_gdal())[1:-1]}</GeoTransform>"
    bands = "".join(map(band.format, "754326"))
    (tmp_path / "a.vrt").write_text(f"<VRTDataset rasterXSize='60' rasterYSize='60'>{place}{bands}</VRTDataset>")
    scene = check_reflectance(tmp_path / "a.vrt", "landsat-8")
    assert (scene.time, [mask.scheme for mask in scene.masks]) == ("2014-03-17", ["qa_pixel"])


def test_snap_names_its_bands_in_its_own_ways(tmp_path):
    folder = tmp_path / "subset.data"
    for code, name in MSI.items():
        for prefix in ("", "view_zenith_"):
            write(folder / f"{prefix}{code}.img", stored([name]), transform=at(10), driver="ENVI")
    (tmp_path / "subset.dim").write_text("<Dimap_Document/>")
    check_reflectance(tmp_path / "subset.dim", "sentinel-2")

    path = stack(tmp_path / "subset.tif", "swir22 swir16 nir red green blue", 10)
    with open(path, "ab") as file:
        file.write("".join(f"<BAND_NAME>B{number}</BAND_NAME>" for number in (12, 11, 8, 4, 3, 2)).encode())
    check_reflectance(path, "sentinel-2")


@pytest.mark.parametrize(
    "given", [f"{SCENE}/{SCENE}_SR_B4.TIF?signature=1", f"{SCENE}.zip?signature=1", f"{SCENE}.tar"]
)
def test_a_product_at_an_address(tmp_path, given):
    folder = band_files(tmp_path / SCENE, SCENE + "_SR_B{}.TIF", EIGHT, **LEVEL_2)
    write(folder / f"{SCENE}_QA_PIXEL.TIF", np.full((1, 60, 60), 21824, np.uint16), transform=at(30))
    (folder / f"{SCENE}_MTL.txt").write_text("DATE_ACQUIRED = 2014-03-17")
    for kind in ("zip", "tar"):
        shutil.make_archive(folder, kind, folder)
    with served(tmp_path) as address:
        assert check_reflectance(f"{address}/{given}", "landsat-8").masks


def test_stretched_bytes_keep_their_names_and_are_not_reflectance(tmp_path):
    path = stack(tmp_path / "s2.tif", "swir16 nir green", 10, "B11 B8 B3", scale=0.003, dtype=np.uint8)
    assert (names_of(path), scenes_of(path)[0].reflectance) == ("swir16 nir green", False)


def test_the_last_letter_of_a_word_with_an_accent_is_no_band(tmp_path):
    assert names_of(stack(tmp_path / "a.tif", "green nir swir22", 20, "Grøn NIR SWIR2")) == "band 1 nir swir22"


def test_files_named_by_colour(tmp_path):
    band_files(tmp_path, "green_valley_{}.tif", {name.title(): name for name in FOUR}, 0.1)
    np.testing.assert_array_equal(pixels_of(tmp_path, FOUR).values, stored(FOUR))


@pytest.mark.parametrize(("gain", "is_reflectance"), [(1, True), (5, False), (0.3, False)])
def test_a_renamed_planet_scene_is_reflectance_if_its_levels_say_so(tmp_path, gain, is_reflectance):
    band_files(tmp_path, "mosaic_B{}.tif", dict(zip("1234", FOUR, strict=True)), metres=4.77, scale=1e-4 / gain)
    (scene,) = scenes_of(tmp_path)
    assert (names_of(tmp_path), scene.reflectance) == (" ".join(FOUR), is_reflectance)


def test_a_lone_blue_band_at_450_nm_is_blue(tmp_path):
    path = stack(tmp_path / "drone.tif", " ".join(FOUR), 0.1)
    with rasterio.open(path, "r+") as file:
        for index, centre in enumerate((450, 560, 650, 840), 1):
            file.update_tags(index, wavelength=centre)
    assert names_of(path) == " ".join(FOUR)


def test_a_planet_order(tmp_path):
    order = "coastal blue green_i green yellow red rededge1 nir"
    scene = tmp_path / "order/files/PSScene/20230601_170000_00_2470_3B"
    stack(Path(f"{scene}_AnalyticMS_SR_8b_clip.tif"), order, 3)
    write(Path(f"{scene}_udm2_clip.tif"), np.zeros((8, 60, 60), np.uint8), transform=at(3))
    found = check_reflectance(shutil.make_archive(tmp_path / "order", "zip", tmp_path / "order"), "planet", FOUR)
    assert (found.time, [mask.scheme for mask in found.masks]) == ("2023-06-01T17:00:00", ["udm2"])


def test_planets_radiance_is_blue_first_whatever_its_tags_and_has_coefficients(tmp_path):
    name = "20170831_172754_101c_3B_AnalyticMS"
    path = stack(tmp_path / f"{name}.tif", " ".join(FOUR), 3, colours="red green blue undefined", scale=2e-5)
    assert (names_of(path), scenes_of(path)[0].reflectance) == (" ".join(FOUR), False)
    (tmp_path / f"{name}_metadata.xml").write_text("<ps:reflectanceCoefficient>2e-05</ps:reflectanceCoefficient>" * 4)
    check_reflectance(path, "planet", FOUR)


def test_maxar_by_its_imd_and_by_its_open_data_names(tmp_path):
    stack(tmp_path / "MUL/scene.TIF", "nir red green blue", 2)
    stack(tmp_path / "PAN/pan.TIF", "pan", 2)
    groups = "".join(f"BEGIN_GROUP = BAND_{band}\nEND_GROUP = BAND_{band}\n" for band in "NRGB")
    (tmp_path / "MUL/scene.IMD").write_text(groups + "firstLineTime = 2012-03-01T17:00:00.1Z;\nEND;")
    for source in (tmp_path, tmp_path / "MUL/scene.IMD"):
        assert (names_of(source), scenes_of(source)[0].time) == ("nir red green blue", "2012-03-01T17:00:00")

    order = "coastal blue green yellow red rededge1 nir nir09"
    write(tmp_path / "10300100E1B9D900-clouds.tif", np.ones((1, 60, 60), np.uint8), transform=at(2))
    path = stack(tmp_path / "10300100E1B9D900-ms.tif", order, 2)
    assert (names_of(path), [mask.scheme for mask in scenes_of(path)[0].masks]) == (order, ["maxar_clouds"])


def test_a_delivery_in_parts_opens_by_its_metadata(tmp_path):
    stack(tmp_path / "18JUN15170000-S2AS_R1C1-058000000010_01_P001.TIF", " ".join(FOUR), 0.5)
    (metadata := tmp_path / "18JUN15170000-S2AS-058000000010_01_P001.IMD").write_text("END;")
    assert names_of(metadata) == " ".join(FOUR)


def test_imagery_that_is_not_orthorectified_is_refused_though_its_corners_are_placed(tmp_path):
    corners = [GroundControlPoint(row, column, column / 1e5, -row / 1e5) for row in (0, 60) for column in (0, 60)]
    terms = [1.0] + [0.0] * 19
    camera = RPC(0, 1, 0, 1, terms, terms, 0, 1, 0, 1, terms, terms, 0, 1)
    for placing in ({}, {"gcps": corners}):
        path = write(tmp_path / "1B.tif", stored(FOUR), "EPSG:4326", None, rpcs=camera, **placing)
        with pytest.raises(TerraDeltaError, match="not orthorectified"):
            scenes_of(path)


def test_the_infrared_half_of_pleiades_neo_is_no_picture(tmp_path):
    path = tmp_path / "IMG_PNEO3_202206151700000_PMS-FS_ORT_1_NED_R1C1.TIF"
    assert names_of(stack(path, "nir rededge1 coastal", 0.3)) == "nir rededge1 coastal"


def test_a_scan_that_stores_white_as_0_is_no_negative(tmp_path):
    grey = stored(["pan"], 0.001, dtype=np.uint8)
    path = write(tmp_path / "scan.tif", 255 - grey, photometric="MINISWHITE")
    np.testing.assert_array_equal(pixels_of(path).values[:1], grey)


@pytest.mark.parametrize(("ids", "order"), [("B2 B1 B0 B3", "red green blue nir"), ("B3 B2 B1", "nir red green")])
def test_pleiades_is_in_the_order_that_its_metadata_displays(tmp_path, ids, order):
    name = "PHR1A_PMS_201202250025599_ORT_123"
    folder = tmp_path / "IMG_PHR1A_PMS_001"
    stack(folder / f"IMG_{name}_R1C1.TIF", order, 0.5)
    channels = zip(("RED", "GREEN", "BLUE", "ALPHA"), ids.split(), strict=False)
    (folder / f"DIM_{name}.XML").write_text("".join(f"<{c}_CHANNEL>{band}</{c}_CHANNEL>" for c, band in channels))
    for source in (tmp_path, folder / f"DIM_{name}.XML"):
        assert (names_of(source), scenes_of(source)[0].time) == (order, "2012-02-25T00:25:59")


def test_naip(tmp_path):
    path = stack(tmp_path / "m_4709963_se_14_060_20210716.tif", "red green blue nir", 0.6, scale=0.003, dtype=np.uint8)
    assert (names_of(path), scenes_of(path)[0].sensor) == ("red green blue nir", "naip")


SPECKLE = 10 * np.log10(np.random.default_rng(0).gamma(4.4, 1 / 4.4, (2, 60, 60)))
DECIBELS = (np.array([-10.0, -17.0])[:, None, None] + 2 * field(3, 60) + SPECKLE).astype(np.float32)
RADAR = {
    "S1A_IW_20200101T010203_DVP_RTC30_G_gpuned_AB12_{}.tif": 10 ** (DECIBELS / 10),
    "S1A_IW_20200101T010203_DVP_RTC30_G_gauned_AB12_{}.tif": 10 ** (DECIBELS / 20),
    "Sigma0_{}_db.tif": DECIBELS,
    "unsaid_{}.tif": 10 ** (DECIBELS / 10),
    "root_{}.tif": 10 ** (DECIBELS / 20),
    "tenths_{}.tif": 10 * DECIBELS,
    "thousandths_{}.tif": 1000 * DECIBELS,
    "only_one_converted_{}.tif": np.stack([DECIBELS[0], 10 ** (DECIBELS[1] / 10)]),
    "hundredths_{}.tif": (100 * DECIBELS).round().astype(np.int16),
    "2023-03-18-00_00_2023-03-18-23_59_Sentinel-1_IW_VV+VH_{}_(Raw).tiff": 10 ** (DECIBELS / 10),
}


@pytest.mark.parametrize("pattern", RADAR)
def test_radar_is_read_in_decibels(tmp_path, pattern):
    for name, values in zip(("VV", "VH"), RADAR[pattern], strict=True):
        write(tmp_path / pattern.format(name), values[None], transform=at(10))
    pixels = pixels_of(tmp_path, ("vv", "vh"))
    assert pixels.valid.mean() > 0.99
    np.testing.assert_allclose(pixels.values[:, pixels.valid], DECIBELS[:, pixels.valid], atol=0.01)


def test_radar_in_a_safe_product_in_a_stack_and_in_bytes(tmp_path):
    for number, name in enumerate(("vv", "vh")):
        file = f"s1a-iw-grd-{name}-20200101t010203-20200101t010228-030000-036abc-00{number + 1}.tiff"
        counts = (600 * 10 ** (DECIBELS[number : number + 1] / 20)).round().astype(np.uint16)
        write(tmp_path / "S1A.SAFE/measurement" / file, counts, transform=at(10))
    np.testing.assert_allclose(pixels_of(tmp_path / "S1A.SAFE", ("vv", "vh")).values, DECIBELS, atol=0.5)
    assert names_of(write(tmp_path / "unlabelled.tif", DECIBELS, transform=at(10))) == "vv vh"
    stretched = (DECIBELS * 5 + 200).astype(np.uint8)
    path = write(tmp_path / "bytes.tif", stretched, transform=at(10), names=["VV", "VH"])
    np.testing.assert_array_equal(pixels_of(path, ("vv", "vh")).values, stretched)


@pytest.mark.parametrize(("mode", "ending"), [("iw", ""), ("ew", "-cog"), ("s3", "")])
def test_one_measurement_file_brings_the_other_polarisation(tmp_path, mode, ending):
    files = [
        f"S1A.SAFE/measurement/s1a-{mode}-grd-{name}-20200101t010203-20200101t010228-030000-036abc-{number}{ending}.tiff"
        for name, number in (("vv", "001"), ("vh", "002"))
    ]
    for file, decibels in zip(files, DECIBELS, strict=True):
        write(tmp_path / file, (600 * 10 ** (decibels[None] / 20)).round().astype(np.uint16), transform=at(10))
    with served(tmp_path) as address:
        for given in (tmp_path / "S1A.SAFE", *(tmp_path / file for file in files), f"{address}/{files[0]}"):
            assert names_of(given) == "vv vh"


def test_a_scale_tag_that_was_applied_already_is_not_applied_again(tmp_path):
    path = stack(tmp_path / f"{SCENE}.tif", " ".join(SIX), 30, SIX, scale=1, dtype=np.float32)
    with rasterio.open(path, "r+") as file:
        file.scales, file.offsets = [2.75e-5] * 6, [-0.2] * 6
    np.testing.assert_allclose(pixels_of(path, ["nir"]).values[0], GROUND["nir"], atol=1e-6)


def test_a_product_is_pictured_in_natural_colour(tmp_path):
    archive = shutil.make_archive(
        tmp_path / SCENE, "tar", band_files(tmp_path / "a", SCENE + "_SR_B{}.TIF", EIGHT, **LEVEL_2)
    )
    shown = read(perform(PictureJob(Image(archive), str(tmp_path / "shown.vrt"))).path)
    assert 80 < np.median(shown) < 125
    for band, name in zip(shown, ("red", "green", "blue"), strict=True):
        assert np.corrcoef(band.ravel(), GROUND[name].ravel())[0, 1] > 0.98
