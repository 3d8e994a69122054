"""Looking closely only where a first pass at half resolution sees something."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from support import Run, read, run, write

from terradelta import api
from terradelta.engine.detectors.first_pass import FirstPass, first_pass_of, load_first_pass
from terradelta.engine.detectors.ldgnet import ChangeNetwork
from terradelta.engine.detectors.windows import CELL, CELLS, answered, cover
from terradelta.engine.job import TILE
from terradelta.engine.operations import looking
from terradelta.engine.runtimes.runtime import load_runtime
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import Model, find_model

MODEL = find_model("ldgnet-buildings")
PLAIN = {"model": MODEL.card.name, "device": "cpu", "align": False, "match": False}


def overlap(first, second):
    return (first & second).sum() / max((first | second).sum(), 1)


def test_it_finds_what_a_full_run_does_at_any_threshold(outskirts, tmp_path):
    quick = run(*outskirts, tmp_path / "quick", **PLAIN)
    full = run(*outskirts, tmp_path / "full", threshold=0.01, **PLAIN)
    assert (quick.record["first_pass_from"], full.record["first_pass_from"]) == (MODEL.card.threshold, None)
    assert overlap(*(result.probability >= MODEL.card.threshold for result in (quick, full))) > 0.9
    assert full.probability[:, 500:].max() < MODEL.card.threshold

    api.tune(tmp_path / "quick", threshold=0.01)
    lowered = Run(tmp_path / "quick")
    assert lowered.record["first_pass_from"] is None
    np.testing.assert_array_equal(lowered.probability, full.probability)
    np.testing.assert_array_equal(lowered.mask, full.mask)


def test_busy_ground_gets_no_first_pass(texas, tmp_path, monkeypatch):
    monkeypatch.setattr(looking, "LEAST_TILES", 4)
    assert run(texas.before, texas.after, tmp_path / "run", **PLAIN).record["first_pass_from"] is None


def test_without_its_imagery_a_run_can_be_tuned_only_upwards(outskirts, tmp_path):
    run(*outskirts, tmp_path / "run", **PLAIN)
    (tmp_path / "before.tif").unlink()
    changes = api.tune(tmp_path / "run", threshold=0.9).changes
    with pytest.raises(TerraDeltaError, match="needs a second look"):
        api.tune(tmp_path / "run", threshold=0.1)
    assert Run(tmp_path / "run").record["result"]["changes"] == changes


def test_a_lone_house_is_found_without_showing_the_network_a_whole_tile(outskirts, street, tmp_path, monkeypatch):
    before, after = map(read, outskirts)
    row, column = np.argwhere(street.truth)[0]
    house = read(street.after)[:, max(row - 12, 0) : row + 40, max(column - 8, 0) : column + 36]
    before[:, :, :400] = before[:, :, 400:800]
    after[:, :, :400] = after[:, :, 400:800]
    after[:, 200 : 200 + house.shape[1], 1200 : 1200 + house.shape[2]] = house
    dates = write(tmp_path / "a.tif", before), write(tmp_path / "b.tif", after)
    with monkeypatch.context() as patch:
        patch.delattr(ChangeNetwork, "look_closely")
        quick = run(*dates, tmp_path / "quick", **PLAIN).mask == 1
    monkeypatch.setattr(looking, "LEAST_TILES", 60)
    full = run(*dates, tmp_path / "full", **PLAIN).mask == 1
    assert overlap(quick, full) > 0.7


@given(st.lists(st.tuples(*[st.integers(0, TILE - 1)] * 2, *[st.integers(1, 250)] * 2), max_size=6))
def test_windows_give_the_whole_of_each_change_of_which_one_cell_was_suspected(boxes):
    """The network is one that copies the later date."""
    after, suspect = np.zeros((1, TILE, TILE), np.uint8), np.zeros((1, 1, CELLS, CELLS))
    for top, left, height, width in boxes:
        after[:, top : top + height, left : left + 1 + width // 20] = 1
        suspect[..., top // CELL, left // CELL] = 1
    maps = np.zeros(after.shape, np.float32)
    if FirstPass(lambda *_: suspect, 0.5, lambda _, later: later).fill(maps, after, after):
        np.testing.assert_array_equal(maps, after)
    else:
        assert len(boxes) > 1


@pytest.mark.parametrize(("probability", "drawn"), [(0.1, True), (0.6, False), (0.95, True)])
def test_a_broad_change_that_is_in_doubt_is_left_to_the_whole_tile(probability, drawn):
    after, suspect = np.zeros((1, TILE, TILE), np.uint8), np.zeros((1, 1, CELLS, CELLS))
    after[:, 200:240, 200:240], suspect[..., 13, 13] = 1, 1
    first_pass = FirstPass(lambda *_: suspect, 0.5, lambda _, later: later * np.float32(probability))
    assert first_pass.fill(np.zeros(after.shape, np.float32), after, after) == drawn


@given(st.lists(st.tuples(*[st.integers(0, CELLS - 1)] * 2), min_size=1, max_size=12))
def test_windows_answer_for_every_suspect_cell_or_are_given_up(places):
    suspect = np.zeros((CELLS, CELLS), bool)
    suspect[*np.transpose(places)] = True
    corners = cover(suspect, len(places))
    assert np.any([answered(corner) for corner in corners], axis=0)[suspect].all()
    assert cover(suspect, len(corners) - 1) is None


def test_an_unchanged_field_is_not_shown_to_the_network(outskirts, tmp_path, monkeypatch):
    monkeypatch.setattr(looking, "LEAST_TILES", 1)
    monkeypatch.delattr(ChangeNetwork, "look_closely")
    dates = (write(path.with_stem(f"{path.stem}-field"), read(path)[:, :, 500:]) for path in outskirts)
    assert not (run(*dates, tmp_path / "run", **PLAIN).probability > 0).any()


def test_it_suspects_every_house_that_the_network_finds_under_a_colour_cast(texas):
    teal = np.reshape([1.7, 0.85, 1], (3, 1, 1))
    pictures = (read(path)[:, :TILE, 400 : 400 + TILE] / 255 for path in (texas.before, texas.after))
    dates = [(255 * picture**teal).round().astype(np.uint8) for picture in pictures]
    probability = load_runtime(MODEL, "cpu")(*(date[None] for date in dates))[0, 0]
    houses, count = ndimage.label(probability >= MODEL.card.threshold)
    suspect = load_first_pass(MODEL, "cpu", False).suspects(*dates).repeat(CELL, 0).repeat(CELL, 1)
    assert count > 80
    assert ndimage.maximum(suspect, houses, range(1, count + 1)).all()


def test_an_analysts_own_model_has_none(tmp_path):
    copied = shutil.copy(MODEL.weights.with_suffix(".json"), tmp_path)
    assert first_pass_of(MODEL).card.commercial == MODEL.card.commercial
    assert not first_pass_of(Model.at(tmp_path / copied))
