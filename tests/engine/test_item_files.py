"""Fetching items whose files are not as plain as most: placed by control points, or with odd codes and values."""

import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import stac_items
from rasterio.control import GroundControlPoint
from stac_items import AREA, COG, CRS, NORTH, NOWHERE, SIDE, WEST, ground
from support import pixels_of, read

from terradelta.engine.catalogues.access import Access
from terradelta.engine.catalogues.choosing import best_scene, filling
from terradelta.engine.catalogues.items import parse_item
from terradelta.engine.catalogues.mosaic import write_mosaic
from terradelta.engine.catalogues.passes import Place, group_passes
from terradelta.engine.catalogues.reading import AssetReader
from terradelta.engine.events import ignore
from terradelta.engine.geo.grid import Grid
from terradelta.engine.job import Area, DetectJob, Image
from terradelta.engine.operations.fetch import items_as_files
from terradelta.errors import TerraDeltaError

DAY = "2021-07-01"
INSIDE = np.s_[..., 40:200, 40:200]


def beside(folder, feature):
    """The item, with its files in the folder."""
    return parse_item(json.loads(json.dumps(feature).replace("{root}/open/", "")), str(folder / "item.json"))


def fetched(folder, feature):
    write_mosaic([beside(folder, feature)], None, folder / "fetched.tif", ignore)
    return pixels_of(folder / "fetched.tif", ("red",))


@pytest.mark.parametrize("shrink", [1, 2])
def test_radar_that_control_points_place_is_read_where_it_lies(tmp_path, shrink):
    ramp = np.broadcast_to(np.arange(100, 100 + 10 * SIDE, 10, np.uint16), (SIDE, SIDE))
    corners = [(row, column) for row in (0, SIDE) for column in (0, SIDE)]
    points = [GroundControlPoint(r, c, WEST + 10 * (SIDE - c), NORTH - 10 * r) for r, c in corners]
    with rasterio.open(tmp_path / "vv.tif", "w", "GTiff", SIDE, SIDE, 1, CRS, dtype="uint16", gcps=points) as file:
        file.write(ramp[:, ::-1], 1)
        file.build_overviews([2])
    item = beside(tmp_path, stac_items.item("radar", "grd", DAY, {"vv": {"href": "vv.tif", "type": COG}}))
    grid = Grid(rasterio.CRS.from_string(CRS), rasterio.Affine(10, 0, WEST, 0, -10, NORTH), SIDE, SIDE).coarser(shrink)
    with AssetReader(item, item.imagery[0], Access()) as reader:
        np.testing.assert_allclose(reader.read(grid).values[0], ramp[::shrink, ::shrink], atol=10)


def test_a_band_for_the_air_that_is_0_hides_no_ground(tmp_path):
    feature = stac_items.earth_search(tmp_path, DAY)
    vapour = stac_items.save(tmp_path / "vapour.tif", np.eye(SIDE // 6, dtype=np.uint16), 60)
    feature["assets"]["nir09"] = {"href": vapour, "type": COG}
    assert fetched(tmp_path, feature).valid[INSIDE].all()


def test_fmask_has_classes_unless_it_is_from_hls(tmp_path):
    feature = stac_items.earth_search(tmp_path, DAY)
    del feature["assets"]["scl"], feature["assets"]["scl-jp2"]
    classes = stac_items.save(tmp_path / "fmask.tif", stac_items.mask(1, 2, np.s_[:100], np.uint8))
    feature["assets"]["oa_fmask"] = {"href": classes, "type": COG}
    valid = fetched(tmp_path, feature).valid
    assert not valid[:100].any()
    assert valid[110:].all()


@pytest.mark.parametrize(
    ("has_flag", "darkest", "dark", "offset"), [(False, 650, 1300, 1000), (False, 870, 940, 1000), (True, 830, 900, 0)]
)
def test_a_claimed_offset_needs_most_of_the_ground_to_bear_it_out(tmp_path, has_flag, darkest, dark, offset):
    feature = stac_items.earth_search(tmp_path, DAY, added=offset, applied=False)
    if not has_flag:
        del feature["properties"]["earthsearch:boa_offset_applied"]
    blue = stac_items.mask(dark, darkest, np.s_[:8], np.uint16)
    stac_items.save(tmp_path / f"{feature['id']}_blue.tif", blue)
    np.testing.assert_allclose(fetched(tmp_path, feature).values[0][INSIDE], ground(DAY)["red"][INSIDE], atol=2e-4)


def test_a_scene_of_unknown_cloud_comes_second_and_one_out_of_reach_fills_nothing(tmp_path):
    features = [
        stac_items.earth_search(tmp_path, day, NOWHERE, cloud) for day, cloud in ((DAY, 2), ("2021-07-06", None))
    ]
    known, unknown = group_passes([beside(tmp_path, own) for own in features], Place.of(Area(AREA.wkt, CRS)))
    assert best_scene([known, unknown]) is known
    cloudy = replace(known, cloud=known.covered)
    assert filling(cloudy, [unknown]) == [unknown]
    assert filling(cloudy, [replace(unknown, readable=False)]) == []


def test_a_composite_lasts_until_its_end(tmp_path):
    feature = stac_items.earth_search(tmp_path, DAY)
    feature["properties"] |= {"datetime": None, "start_datetime": "2021-04-01", "end_datetime": "2021-06-30T23:59:59Z"}
    item = beside(tmp_path, feature)
    assert (item.time.month, item.end.month) == (4, 6)


def test_an_end_that_is_no_time_is_refused(tmp_path):
    feature = stac_items.earth_search(tmp_path, DAY)
    feature["properties"] |= {"datetime": None, "start_datetime": "2021-04-01", "end_datetime": "June"}
    with pytest.raises(TerraDeltaError, match="no whole STAC item"):
        beside(tmp_path, feature)


@pytest.mark.parametrize(
    ("asked", "picture_pixel", "bands"),
    [({}, 5, 3), ({}, 10, 4), ({"find": ["water"]}, 5, 4), ({"model": "vegetation-index"}, 5, 4)],
)
def test_a_sharpened_picture_is_taken_unless_infrared_is_needed(tmp_path, asked, picture_pixel, bands):
    def asset(name, colours, pixel, dtype):
        side = SIDE * 10 // pixel
        href = stac_items.save(tmp_path / f"{name}.tif", np.full((len(colours), side, side), 99, dtype), pixel)
        described = [{"common_name": colour} for colour in colours]
        return {"href": href, "type": COG, "eo:bands": described, "proj:transform": [pixel, 0, WEST, 0, -pixel, NORTH]}

    assets = {
        "visual": asset("visual", ["red", "green", "blue"], picture_pixel, np.uint8),
        "ms_analytic": asset("ms", ["blue", "green", "red", "nir08"], 10, np.uint16),
    }
    (tmp_path / "item.json").write_text(json.dumps(stac_items.item("strip", "ard", DAY, assets)))
    image = Image(str(tmp_path / "item.json"))
    with items_as_files(DetectJob(image, image, str(tmp_path / "run"), **asked), ignore) as job:
        assert len(read(job.after.path)) == bands
