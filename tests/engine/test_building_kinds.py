import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from support import read, run, write

from terradelta.benchmarks.accuracy.kinds import with_other_houses
from terradelta.engine.demo.synthetic import TRANSFORM
from terradelta.engine.detectors.rebuilt import settle_rebuilt


def share_of(kind, finished):
    shapes, fields = finished.changes
    return shapely.area(shapes[fields["kind"] == kind]).sum() / shapely.area(shapes).sum()


def test_a_new_estate_is_built(texas_run):
    assert share_of("built", texas_run) >= 0.95


def test_with_the_dates_swapped_it_is_demolished(texas, tmp_path):
    assert share_of("demolished", run(texas.after, texas.before, tmp_path / "run")) >= 0.95


@pytest.mark.parametrize("metres", [1.25, 2])
def test_the_default_marks_most_of_a_new_street_in_coarse_pixels(street, tmp_path, metres):
    side = round(len(street.truth) * 0.5 / metres)
    dates = []
    for path in (street.before, street.after):
        with rasterio.open(path) as file:
            values = file.read(out_shape=(3, side, side), resampling=rasterio.enums.Resampling.average)
        dates.append(write(tmp_path / path.name, values, transform=TRANSFORM @ Affine.scale(metres / 0.5)))
    (found,) = read(run(*dates, tmp_path / "run").folder / "mask.tif")
    assert np.mean(found[street.truth] == 1) > 0.5


@pytest.mark.parametrize("commercial", [False, True])
def test_a_house_that_gave_way_to_another_is_rebuilt(texas, tmp_path, commercial):
    later = read(texas.after)[:, :512, :512]
    earlier = with_other_houses(later.transpose(1, 2, 0), texas.truth[:512, :512]).transpose(2, 0, 1)
    dates = write(tmp_path / "earlier.tif", earlier), write(tmp_path / "later.tif", later)
    assert share_of("rebuilt", run(*dates, tmp_path / "run", commercial=commercial)) > 0.6


def test_a_building_is_rebuilt_as_a_whole_or_not_at_all():
    maps = np.zeros((4, 64, 64), np.float32)
    maps[0, 8:24, 8:40] = maps[0, 32:48, 8:40] = 0.9
    maps[1], maps[3] = 0.7, 0.3
    maps[1, 8:24, 8:16], maps[3, 8:24, 8:16] = maps[1, 32:48, 8:32], maps[3, 32:48, 8:32] = 0.3, 0.7
    settle_rebuilt(maps)
    kinds = maps[1:].argmax(axis=0)
    assert ({*kinds[8:24, 8:40].ravel()}, {*kinds[32:48, 8:40].ravel()}) == ({0}, {2})
