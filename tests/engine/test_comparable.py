"""Shift and brightness between the dates."""

import numpy as np
import pytest
from scipy import ndimage
from support import read, run, write

from terradelta.engine.confusion import Confusion
from terradelta.engine.scenes.pixels import Pixels
from terradelta.engine.scenes.radiometry import measure_levels


def moved(values, columns, rows):
    return (
        ndimage.shift(values.astype(np.float32), (0, rows, columns), mode="nearest").round().clip(0, 255).astype("u1")
    )


COPIES = {
    "itself": lambda v: v,
    "darker": lambda v: (v * 0.7).astype(np.uint8),
    "much darker": lambda v: (v * 0.3).astype(np.uint8),
    "hazy": lambda v: (v * 0.5 + 110).astype(np.uint8),
    "noisy": lambda v: (v + np.random.default_rng(0).normal(0, 6, v.shape)).clip(1, 255).astype(np.uint8),
    "shifted": lambda v: moved(v, 8, -5),
    "shifted by a fraction": lambda v: moved(v, -17.4, 9.6),
}


@pytest.mark.parametrize("model", ["ldgnet-buildings", "ldgnet-land", "irmad"])
@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("name", ["texas", "street"])
def test_a_copy_is_no_change(request, tmp_path, name, copy, model):
    scene = request.getfixturevalue(name)
    before = scene.save(tmp_path / "copy.tif", COPIES[copy](read(scene.after)))
    assert (run(before, scene.after, tmp_path / "run", model=model).mask == 1).mean() < 0.0005


@pytest.mark.parametrize("shift", [(8, 0), (-6, 5), (2.5, -0.4), (19.3, -20)])
def test_a_shift_is_measured_to_a_fraction_and_costs_at_most_a_point(suburb, suburb_run, tmp_path, shift):
    before = suburb.save(tmp_path / "before.tif", moved(read(suburb.before), *shift))
    result = run(before, suburb.after, tmp_path / "run")
    assert np.subtract(result.record["before"]["shift"], suburb_run.record["before"]["shift"]) == pytest.approx(
        shift, abs=0.3
    )
    assert result.f1(suburb) >= suburb_run.f1(suburb) - 1


def test_irmad_marks_one_small_change_in_a_resampled_copy_and_little_else(street, tmp_path):
    values = moved(read(street.after), 0.4, -0.3)
    values[:, 100:125, 200:225] = np.array([30, 60, 220], np.uint8)[:, None, None]
    marked = run(street.save(tmp_path / "copy.tif", values), street.after, tmp_path / "run", model="irmad").mask == 1
    assert marked[101:124, 201:224].all()
    assert marked.sum() < 1.5 * 25**2


def test_swapping_the_dates_costs_at_most_two_points(texas, tmp_path):
    """Unaligned, or the swapped results would lie on the other image, 6 px from the labels."""
    forward = run(texas.before, texas.after, tmp_path / "forward", align=False)
    assert run(texas.after, texas.before, tmp_path / "back", align=False).f1(texas) >= forward.f1(texas) - 2


@pytest.mark.parametrize("shift", [(2.5, -0.4), (-1.3, 3)])
def test_a_plain_picture_is_still_observed_when_moved_by_a_fraction(street, tmp_path, shift):
    before = write(tmp_path / "a.tif", moved(read(street.before), *shift), None, None)
    result = run(before, write(tmp_path / "b.tif", read(street.after), None, None), tmp_path / "run")
    assert result.record["result"]["unobserved"] < 0.03
    assert Confusion.count(result.mask == 1, street.truth).scores()["f1"] > 80


def test_corrections_are_recorded_and_can_be_switched_off(street, tmp_path):
    before = street.save(tmp_path / "before.tif", moved(read(street.after), 6, 0) // 4)
    on = run(before, street.after, tmp_path / "on").record["before"]
    off = run(before, street.after, tmp_path / "off", align=False, match=False).record["before"]
    assert (on["shift"], on["tone"]["gain"][0]) == ([6, 0], pytest.approx(4, rel=0.1))
    assert (off["shift"], off["tone"]) == ([0, 0], None)


@pytest.mark.parametrize("brightness", [2000, 9000])
@pytest.mark.parametrize("cover", [0.05, 0.3])
def test_a_bright_cloud_does_not_shift_the_stretch(cover, brightness):
    rng = np.random.default_rng(0)
    clear = rng.gamma(6, 100, (3, 600, 600)).mean(0, keepdims=True).repeat(3, 0)
    cloudy = clear.copy()
    cloudy[:, : int(600 * cover)] = brightness + rng.normal(0, brightness / 100, (int(600 * cover), 600))
    first, second = (measure_levels([Pixels(values, np.ones((600, 600), bool))]) for values in (clear, cloudy))
    assert second.span == pytest.approx(first.span, rel=0.03)
    assert second.dark == pytest.approx(first.dark, rel=0.03)


def test_values_that_follow_the_light_keep_their_bright_roofs_and_a_pictures_changes(texas, texas_run, tmp_path):
    dates = [
        texas.save(tmp_path / path.name, (150 + 1800 * (read(path) / 255) ** 2.2).astype("u2"))
        for path in (texas.before, texas.after)
    ]
    finished = run(*dates, tmp_path / "run")
    assert finished.record["after"]["tone"]["white"] > 400
    found, wanted = finished.mask == 1, texas_run.mask == 1
    assert (found & wanted).sum() / (found | wanted).sum() > 0.93


def test_two_dark_pictures_give_the_changes_of_bright_ones(street, tmp_path):
    dark = [street.save(tmp_path / path.name, read(path) // 6) for path in (street.before, street.after)]
    found, wanted = (
        run(*dates, tmp_path / name).mask == 1
        for name, dates in (("dark", dark), ("bright", (street.before, street.after)))
    )
    assert (found & wanted).sum() / (found | wanted).sum() > 0.93
