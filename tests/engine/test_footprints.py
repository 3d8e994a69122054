import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from shapely import affinity

from terradelta.engine.blocks.footprints import clean_footprints, without_overlaps
from terradelta.engine.blocks.outlines import outline_labels
from terradelta.engine.geo.shapes import rasterize

SIDE = 160
LIMIT = shapely.box(0, 0, SIDE, SIDE)
angles = st.floats(0, 180)


def traced(mask):
    return outline_labels(ndimage.label(mask)[0], 0, 0, mask)


def cleaned(shape, angle=0):
    shape = affinity.rotate(shape, angle, (80, 80))
    return shape, clean_footprints(traced(rasterize(shape, (SIDE, SIDE), Affine.identity())), LIMIT)[0]


def iou(first, second):
    return (first & second).area / (first | second).area


@given(angles, st.integers(12, 40), st.integers(12, 60))
def test_a_rectangle_gets_four_square_corners(angle, width, length):
    house, (footprint,) = cleaned(shapely.box(60, 60, 60 + width, 60 + length), angle)
    assert len(footprint.exterior.coords) == 5
    assert footprint.area == pytest.approx(footprint.minimum_rotated_rectangle.area)
    assert iou(house, footprint) > 0.85


@given(angles)
def test_an_l_keeps_its_shape_and_is_not_split(angle):
    house, (footprint,) = cleaned(shapely.box(50, 50, 100, 70) | shapely.box(50, 50, 70, 105), angle)
    assert len(footprint.exterior.coords) == 7
    assert iou(house, footprint) > 0.93


@given(angles)
def test_an_h_keeps_its_wings(angle):
    wings = shapely.box(35, 35, 57, 125) | shapely.box(103, 35, 125, 125)
    school, (footprint,) = cleaned(wings | shapely.box(50, 70, 110, 90), angle)
    assert iou(school, footprint) > 0.9


@given(angles)
def test_corners_are_square_on_the_ground_where_pixels_are_not(angle):
    house = affinity.rotate(shapely.box(50, 60, 90, 85), angle)
    outlines = traced(rasterize(house, (SIDE, SIDE), Affine.scale(0.85, 1)))
    footprint = affinity.scale(*clean_footprints(outlines, LIMIT, 0.85)[0], 0.85, origin=(0, 0))
    assert footprint.area == pytest.approx(footprint.minimum_rotated_rectangle.area)


@given(angles)
def test_a_row_of_joined_houses_is_parted(angle):
    houses = [shapely.box(30 + 25 * place, 65, 52 + 25 * place, 95) for place in range(4)]
    _, footprints = cleaned(shapely.union_all([*houses, shapely.box(35, 75, 120, 83)]), angle)
    assert shapely.area(footprints) == pytest.approx([22 * 30] * 4, rel=0.1)


def test_a_tank_stays_round_a_pinhole_goes_and_a_courtyard_stays():
    tank, (footprint,) = cleaned(shapely.Point(80, 80).buffer(30))
    assert iou(tank, footprint) > 0.94
    _, (footprint,) = cleaned(shapely.box(40, 40, 120, 120) - shapely.box(70, 70, 95, 95) - shapely.box(50, 50, 53, 53))
    assert [shapely.Polygon(hole).area for hole in footprint.interiors] == pytest.approx([625], rel=0.05)


@given(st.integers(0, 10**6), st.floats(0.5, 6), st.floats(0.2, 0.9))
def test_any_mask_gives_valid_polygons_that_do_not_overlap(seed, smoothness, unchanged):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).random((64, 64)), smoothness)
    outlines, limit = traced(noise > np.quantile(noise, unchanged)), shapely.box(0, 0, 64, 64)
    footprints, _ = without_overlaps(clean_footprints(outlines, limit)[0])
    assert shapely.is_valid(footprints).all()
    assert set(shapely.get_type_id(footprints)) == {shapely.GeometryType.POLYGON}
    assert shapely.area(footprints).sum() == pytest.approx((shapely.union_all(footprints) & limit).area)
