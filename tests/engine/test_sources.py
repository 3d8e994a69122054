"""Which pixels are real, and which band is which."""

from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.control import GroundControlPoint
from rasterio.windows import Window
from support import pixels_of, read, run, scenes_of, write

from terradelta.engine.confusion import Confusion
from terradelta.engine.demo.synthetic import TRANSFORM
from terradelta.engine.geo.shapes import apply_affine
from terradelta.engine.job import Area, Image
from terradelta.engine.scenes.raster import Raster
from terradelta.errors import TerraDeltaError

GAP = np.zeros((380, 380), bool)
GAP[20:180, 200:] = True


def with_gap(values, fill, dtype=np.uint8):
    return np.where(GAP, fill, values.astype(dtype)).astype(dtype)


def mask_band(path, values):
    with rasterio.open(write(path, with_gap(values, 90)), "r+") as file:
        file.write_mask(~GAP)
    return path


def alpha(dtype, opaque, **options):
    return lambda p, v: write(p, np.concatenate([with_gap(v, 90), ~GAP[None] * opaque]).astype(dtype), **options)


def masked_by(name, codes):
    return lambda p, v: Image(str(write(p, with_gap(v, 250))), mask=str(write(p.with_name(name), codes[None])))


GAPS = {
    "nodata": lambda p, v: write(p, with_gap(v, 255), nodata=255),
    "negative nodata": lambda p, v: write(p, with_gap(v, -3.4e38, np.float32), nodata=np.float32(-3.4e38)),
    "the layer's nodata": lambda p, v: Image(str(write(p, with_gap(v, 7, np.uint16) * 2)), nodata=[14]),
    "NaN": lambda p, v: write(p, with_gap(v, np.nan, np.float32)),
    "alpha": alpha(np.uint8, 255, colours="red green blue alpha"),
    "untagged 16-bit alpha": alpha(np.uint16, 65535),
    "mask band": mask_band,
    "collar": lambda p, v: write(p, with_gap(v, 0)),
    "collar in a JPEG": lambda p, v: write(p, with_gap(v, 0), compress="JPEG", photometric="YCBCR", tiled=True),
    "mask raster": masked_by("clouds.tif", GAP.astype(np.uint8)),
    "mask polygons": lambda p, v: Image(
        str(write(p, with_gap(v, 250))), hidden=Area(apply_affine(shapely.box(200, 20, 500, 180), TRANSFORM).wkt)
    ),
}


@pytest.mark.parametrize("kind", GAPS)
def test_a_gap_is_not_observed_and_never_change(street, tmp_path, kind):
    before = GAPS[kind](tmp_path / "before.tif", read(street.after))
    mask = run(before, street.after, tmp_path / "run").mask
    assert ((mask == 255) == GAP).mean() > 0.995
    assert not (mask == 1).any()


def test_black_that_is_real_stays_observed(street, tmp_path):
    values = read(street.after)
    values[:, 300:306, 300:306] = 0  # a shadow
    values[:, 40:160, :120] = 2
    values[:, 50:150, :110] = 0  # a pond that clips to black
    values[0, 200:300, 200:300] = 0
    assert pixels_of(write(tmp_path / "plain.tif", values)).valid.all()
    assert pixels_of(write(tmp_path / "tagged.tif", values, nodata=0)).valid[200:300, 200:300].all()


@given(st.integers(-60, 60), st.integers(-60, 60), st.integers(1, 70), st.integers(1, 70), st.sampled_from([0, 0.5]))
def test_any_window_reads_the_ground_that_it_covers(ramps, left, top, width, height, fraction):
    pixels = ramps.read([1, 2], ramps.grid.crop(Window(left, top, width, height)).shifted(fraction, 0))
    columns, rows = np.meshgrid(np.arange(width) + left + fraction, np.arange(height) + top)
    inner = (columns > 2) & (columns < 47) & (rows >= 0) & (rows < 40)
    assert pixels.valid[inner].all()
    assert not pixels.valid[(columns < -1) | (columns >= 50) | (rows < 0) | (rows >= 40)].any()
    np.testing.assert_allclose(pixels.values[:, inner], [columns[inner] + 1, rows[inner] + 1], atol=0.01)


@pytest.fixture(scope="module")
def ramps(tmp_path_factory):
    values = np.array(np.meshgrid(np.arange(50), np.arange(40)), np.float32) + 1
    return Raster(str(write(tmp_path_factory.mktemp("ramps") / "ramps.tif", values)))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_shift_and_a_warp_resample_alike(street, tmp_path, dtype):
    raster = Raster(str(write(tmp_path / "street.tif", read(street.after).astype(dtype))))
    grid = raster.grid.crop(Window(40, 40, 200, 200)).shifted(0.4, -0.3)
    barely_turned = replace(grid, transform=grid.transform @ Affine.rotation(0.01))
    shifted, warped = (raster.read([1, 2, 3], target).values.astype(float) for target in (grid, barely_turned))
    assert np.abs(shifted - warped).mean() < 0.5


def test_far_finer_imagery_is_averaged_down_in_place(street, tmp_path):
    values = read(street.after)
    fine = Raster(
        str(write(tmp_path / "fine.tif", values.repeat(9, 1).repeat(9, 2), transform=TRANSFORM @ Affine.scale(1 / 9)))
    )
    pixels = fine.read([1, 2, 3], street.grid)
    assert pixels.valid.all()
    assert np.abs(pixels.values.astype(int) - values).mean() < 1.5


def bands_of(source):
    (scene,) = scenes_of(source)
    return [band.name for band in scene.bands], [scene.bands.index(band) + 1 for band in scene.colours] or None


@pytest.mark.parametrize(
    ("saved", "known", "rgb"),
    [
        ({}, {}, [1, 2, 3]),
        ({}, {"rendered": [3, 2, 1]}, [3, 2, 1]),
        ({}, {"rendered": [4, 3, 2]}, [3, 2, 1]),
        ({}, {"rendered": [4, 1, 2]}, [1, 2, 3]),
        ({"colours": "red green blue undefined"}, {"rendered": [4, 1, 2]}, [1, 2, 3]),
        ({"names": ("NIR", "Red", "Green", "Blue")}, {"rendered": [1, 2, 3]}, [2, 3, 4]),
        ({"names": ("band_blue", "band_green", "Red Edge", "band_red")}, {}, [4, 2, 1]),
        ({"names": ("Blue", "Green", "Red", "NIR")}, {"rgb": [2, 3, 1]}, [2, 3, 1]),
    ],
)
def test_which_bands_are_red_green_and_blue(tmp_path, saved, known, rgb):
    path = write(tmp_path / "four.tif", np.random.default_rng(0).integers(1, 250, (4, 20, 20), np.uint8), **saved)
    assert bands_of(Image(str(path), **known))[1] == rgb


def test_naip_has_infrared_and_runs_across_its_two_grids(samples, tmp_path):
    before, after = sorted((samples / "naip_dakota").iterdir())
    assert bands_of(before) == (["red", "green", "blue", "nir"], [1, 2, 3])
    record = run(before, after, tmp_path).record
    assert record["model"]["name"] == "irmad"
    assert record["result"]["unobserved"] < 0.01


def test_landsat_is_known_by_its_wavelengths(samples):
    names, rgb = bands_of(samples / "landsat_taizhou" / "2000TM")
    assert (names, rgb) == (["blue", "green", "red", "nir", "swir16", "swir22"], [3, 2, 1])


def test_radar_in_decibels_reads_as_it_is(samples):
    path = next((samples / "bigearthnet" / "S1").glob("*/*VV.tif"))
    pixels = pixels_of(path, ["vv"])
    assert pixels.valid.all()
    np.testing.assert_array_equal(pixels.values, read(path))


def test_irmad_on_taizhou(samples, tmp_path):
    folder = samples / "landsat_taizhou"
    found = run(folder / "2000TM", folder / "2003TM", tmp_path).mask == 1
    changed, unchanged = (read(folder / name)[0] > 0 for name in ("change.bmp", "unchanged.bmp"))
    labelled = changed | unchanged
    scores = Confusion.count(found[labelled], changed[labelled]).scores()
    assert scores["f1"] >= 94


def test_control_points_take_the_crs_given_and_must_span_the_image(tmp_path):
    def placed(name, corners):
        points = [GroundControlPoint(row, column, 5e5 + column, 4e6 - row) for row, column in corners]
        with rasterio.open(
            tmp_path / name, "w", "GTiff", 20, 20, 1, rasterio.CRS(), dtype="uint8", gcps=points
        ) as file:
            file.write(np.ones((1, 20, 20), np.uint8))
        return Raster(str(tmp_path / name), "EPSG:32614")

    assert placed("spread.tif", [(0, 0), (0, 20), (20, 0)]).grid.footprint.area == pytest.approx(400)
    with pytest.raises(TerraDeltaError, match="control points"):
        placed("line.tif", [(0, 0), (0, 10), (0, 20)])


def test_a_picture_with_a_world_file_takes_its_crs_from_beside_it(tmp_path):
    PIL.Image.new("L", (20, 20), 9).save(tmp_path / "sheet.png")
    (tmp_path / "sheet.pgw").write_text("1\n0\n0\n-1\n500000\n4000000\n")
    (tmp_path / "sheet.prj").write_text(rasterio.CRS.from_epsg(32614).to_wkt(version="WKT1_ESRI"))
    assert Raster(str(tmp_path / "sheet.png")).grid.crs.to_epsg() == 32614
