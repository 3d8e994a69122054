"""Flat padding is not observed, and flat ground is."""

import io

import numpy as np
import PIL.Image
import pytest
import shapely
from rasterio.windows import Window
from support import pixels_of, read, run, write

from terradelta.engine.demo.synthetic import TRANSFORM
from terradelta.engine.geo.shapes import apply_affine
from terradelta.engine.job import Area, Blank, Image
from terradelta.engine.scenes.raster import Raster
from terradelta.errors import TerraDeltaError

ROWS, COLUMNS = np.mgrid[:380, :380]
WEDGE = ROWS + COLUMNS < 200
OUTSIDE_DIAMOND = abs(ROWS - 190) + abs(COLUMNS - 190) > 200


def padded(values, where, fill, dtype=np.uint8):
    return np.where(where, np.reshape(fill, (-1, 1, 1)), values).astype(dtype)


@pytest.mark.parametrize("where", [WEDGE, OUTSIDE_DIAMOND, COLUMNS > 374], ids=["wedge", "all round", "thin"])
@pytest.mark.parametrize(
    ("fill", "dtype"),
    [
        (255, "u1"), (128, "u1"), (1, "u1"), ((255, 0, 255), "u1"), (65535, "u2"), (9999, "u2"), (-9999, "i2"),
        (-32768, "i2"), (-9999, "f4"), (-1, "f4"), (-3.4028235e38, "f4"), (-1.7e308, "f8"),
    ],
)  # fmt: skip
def test_a_collar_of_any_value_is_not_observed(street, tmp_path, where, fill, dtype):
    path = write(tmp_path / "collared.tif", padded(read(street.after), where, fill, dtype))
    assert (pixels_of(path).valid == ~where).all()


@pytest.mark.parametrize("dtype", ["u2", "i2", "f4"])
def test_a_hole_filled_with_nines_is_not_observed(street, tmp_path, dtype):
    hole = np.hypot(ROWS - 150, COLUMNS - 150) < 40
    assert (pixels_of(write(tmp_path / "a.tif", padded(read(street.after), hole, 9999, dtype))).valid == ~hole).all()


@pytest.mark.parametrize("fill", [255, 128])
@pytest.mark.parametrize("still_jpeg", [True, False])
def test_a_jpeg_fringe_goes_with_its_collar(street, tmp_path, fill, still_jpeg):
    values = padded(read(street.after), WEDGE, fill)
    if still_jpeg:
        path = write(tmp_path / "a.tif", values, compress="JPEG", photometric="YCBCR", tiled=True)
    else:
        PIL.Image.fromarray(np.dstack(list(values))).save(file := io.BytesIO(), "JPEG")
        path = write(tmp_path / "a.tif", np.array(PIL.Image.open(file)).transpose(2, 0, 1))
    valid = pixels_of(path).valid
    assert valid[WEDGE].mean() < 0.002
    assert valid[ROWS + COLUMNS > 225].all()


@pytest.mark.parametrize("collar", [False, True])
def test_saturated_roofs_and_calm_water_stay_observed_in_any_window(suburb, tmp_path, collar):
    values = read(suburb.after)
    values[:, 300:420, 300:500] = values[:, 600:660, -50:] = 255
    values[:, -150:] = np.reshape([20, 45, 60], (3, 1, 1))
    values[:, 400:500, 700:800] = 128
    hidden = collar & (np.add.outer(*map(np.arange, values.shape[1:])) < 400)
    hidden[:, -50:] = False
    values[:, 600:660, -50:] = 250 if collar else 255  # a roof that the edge cuts must differ from a collar
    raster = Raster(str(write(tmp_path / "town.tif", padded(values, hidden, 255))))
    for window in (Window(0, 0, *values.shape[:0:-1]), Window(350, 330, 40, 40), Window(90, 90, 300, 300)):
        assert (raster.read([1, 2, 3], raster.grid.crop(window)).valid == ~hidden[window.toslices()]).all()


@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize("ends_inside", [False, True])
def test_a_white_gap_between_sheets_is_not_observed_in_any_window(suburb, tmp_path, upright, ends_inside):
    values = np.tile(read(suburb.after)[:, :600, :601], (1, 2 + 2 * ends_inside))
    rows, columns = np.indices(values.shape[1:])
    gap = (abs(rows - 300 - columns / (12 + 24 * ends_inside)) < 30) & (columns >= 200 * ends_inside) & (columns < 2000)
    values, gap = (values.swapaxes(1, 2), gap.T) if upright else (values, gap)
    raster = Raster(str(write(tmp_path / "mosaic.tif", padded(values, gap, 255))))
    for window in (Window(0, 0, 544, 544), Window(305, 305, 20, 20), Window(250, 250, 300, 300)):
        valid, hidden = raster.read([1, 2, 3], raster.grid.crop(window)).valid, gap[window.toslices()]
        assert not valid[hidden].any()
        assert np.count_nonzero(~valid & ~hidden) < 20


@pytest.mark.parametrize("fill", [0, 254, 255])
@pytest.mark.parametrize(("width", "slope"), [(1, 0), (1.1, 0.03), (3, 0.2), (9, -0.1)])
def test_hairlines_between_sheets_are_not_observed(suburb, tmp_path, fill, width, slope):
    values = np.tile(read(suburb.after)[:, :600, :600], (1, 2))
    rows, columns = np.indices(values.shape[1:])
    seams = (abs(rows - 300 - slope * (columns - 500)) < width / 2) | (columns == 700)
    raster = Raster(str(write(tmp_path / "mosaic.tif", padded(values, seams, fill))))
    for window in (Window(0, 0, 544, 544), Window(512, 56, 544, 544), Window(420, 250, 100, 100)):
        valid = raster.read([1, 2, 3], raster.grid.crop(window)).valid
        np.testing.assert_array_equal(~valid, seams[window.toslices()])


def test_a_winding_white_track_and_a_long_white_roof_are_observed(suburb, tmp_path):
    values = read(suburb.after)[:, :600, :600]
    rows, columns = np.indices(values.shape[1:])
    white = (abs(rows - 300 - 20 * np.sin(columns / 15)) < 2) | ((abs(rows - 100) < 5) & (abs(columns - 300) < 150))
    assert pixels_of(write(tmp_path / "farm.tif", padded(values, white, 255))).valid.all()


def test_an_area_on_the_collar_is_refused(street, tmp_path):
    before = street.save(tmp_path / "before.tif", padded(read(street.before), WEDGE, 255))
    area = Area(apply_affine(shapely.Polygon([(0, 0), (180, 0), (0, 180)]), TRANSFORM).wkt)
    with pytest.raises(TerraDeltaError, match="choose an area on the imagery"):
        run(before, street.after, tmp_path / "run", model="irmad", area=area)


def test_the_background_of_a_drawing_is_observed(tmp_path):
    values = np.full((3, 300, 300), 90, np.uint8)
    values[:, 120:180, 100:200] = 200
    assert pixels_of(write(tmp_path / "drawing.tif", values)).valid.all()


def test_a_collar_is_hidden_from_a_model_that_takes_the_nearest_pixel(street, tmp_path):
    raster = Raster(str(write(tmp_path / "a.tif", padded(read(street.after), WEDGE, -9999, "i2"))))
    assert (raster.read([1], raster.grid, nearest=True).valid == ~WEDGE).all()


@pytest.mark.parametrize("blank", [Blank([254, 0, 254], [255, 0, 255], [1, 2, 3]), Blank([0], [0], [2])])
def test_a_colour_that_is_called_transparent_is_not_observed_in_any_band(street, tmp_path, blank):
    hole = (abs(ROWS - 190) < 20) & (abs(COLUMNS - 190) < 20)
    path = write(tmp_path / "holed.tif", padded(read(street.after).clip(1), hole, (255, 0, 255)))
    raster = Raster(str(path), nodata=[blank])
    assert (raster.read([1], raster.grid).valid == ~hole).all()


def test_a_range_of_nodata_may_be_of_any_width(street, tmp_path):
    hole = (abs(ROWS - 190) < 20) & (abs(COLUMNS - 190) < 20)
    path = write(tmp_path / "holed.tif", padded(read(street.after), hole, 5000, "u2"))
    result = run(Image(str(path), nodata=[Blank([255.5], [1e38])]), street.after, tmp_path / "run", model="irmad")
    assert ((result.mask == 255) == hole).all()
