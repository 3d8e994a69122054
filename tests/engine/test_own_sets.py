"""Training on pairs and masks as users bring them, and what the new model's card then says."""

import numpy as np
import PIL.Image
import pytest
from support import read, write

from terradelta.engine.cli import main
from terradelta.engine.training.change.datasets import find_pairs
from terradelta.engine.training.change.examples import load_examples
from terradelta.engine.training.change.mixing import change_task
from terradelta.engine.training.fingerprint import fingerprint
from terradelta.engine.training.labels import read_label
from terradelta.engine.training.pictures import read_picture
from terradelta.engine.training.recipe import read_recipe
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import Model, find_model

CHANGED = np.eye(64, dtype=np.uint8).cumsum(0, dtype=np.uint8)
LABELLED = np.arange(64) < 50 + 0 * CHANGED
RECIPE = read_recipe("ldgnet-pairs")


def picture(path, values, palette=None):
    image = PIL.Image.fromarray(values.astype(np.uint8))
    if palette:
        image.putpalette(palette)
    image.save(path)
    return path


@pytest.fixture
def pairs(street, tmp_path):
    for name, values in (("A", read(street.before)), ("B", read(street.after)), ("label", street.truth[None])):
        for split in ("train", "val"):
            (folder := tmp_path / "pairs" / split / name).mkdir(parents=True)
            picture(folder / "street.png", values[:, :96, :96].transpose(1, 2, 0).squeeze())
        if name == "label":
            picture(folder.parents[1] / "train" / name / "street.png", np.tri(96))
    return tmp_path / "pairs"


@pytest.mark.parametrize(
    "save",
    [
        lambda path: picture(path / "a.png", CHANGED[..., None] * [255, 0, 0]),
        lambda path: picture(path / "a.png", CHANGED, palette=[0, 0, 0, 100, 0, 0]),
        lambda path: picture(path / "a.png", CHANGED * (1 + np.arange(64) % 2)),
        lambda path: picture(path / "a.png", np.where(CHANGED, 255, np.arange(64))),
        lambda path: write(path / "a.tif", CHANGED[None].astype(np.int64)),
        lambda path: write(path / "a.tif", CHANGED[None].astype(np.float64), nodata=0),
        lambda path: write(path / "a.tif", CHANGED[None] * np.uint8(255), nodata=255),
        lambda path: picture(path / "a.tif", 1 - CHANGED, palette=[255, 255, 255, 0, 0, 0]),
    ],
    ids=["red", "palette", "classes", "stray greys", "int64", "nodata of 0", "nodata of 255", "white first"],
)
def test_a_mask_means_the_same_however_it_was_saved(tmp_path, save):
    changed, known = read_label(save(tmp_path))
    np.testing.assert_array_equal(changed, CHANGED)
    assert known.all()


@pytest.mark.parametrize(("blank", "suffix"), [(255, "png"), (128, "png"), (255, "tif"), (9, "tif")])
def test_ground_without_a_label_is_no_change(tmp_path, blank, suffix):
    values, path = np.where(LABELLED, CHANGED, np.uint8(blank)), tmp_path / f"a.{suffix}"
    changed, known = read_label(
        picture(path, values) if suffix == "png" else write(path, values[None], nodata=blank), 128
    )
    np.testing.assert_array_equal([changed, known], [CHANGED & LABELLED, LABELLED])


def test_a_mask_without_change_has_none_in_its_noise_or_its_collar(tmp_path):
    picture(tmp_path / "a.png", np.where(LABELLED, CHANGED, 255))
    assert not read_label(picture(tmp_path / "b.png", 255 * ~LABELLED))[0].any()
    assert not read_label(picture(tmp_path / "c.png", 3 * np.eye(64)))[0].any()


@pytest.mark.parametrize(("other", "marked"), [(CHANGED + 1, False), (CHANGED, True)])
def test_a_set_tells_whether_1_is_change(tmp_path, other, marked):
    mixed, ones = picture(tmp_path / "a.png", other), picture(tmp_path / "b.png", np.ones((64, 64)))
    np.testing.assert_array_equal(read_label(mixed)[0], CHANGED)
    assert (read_label(ones)[0] == marked).all()


@pytest.mark.parametrize(
    ("own", "message"), [({"network": {"scale": "2"}}, "options"), ({"batch": 1, "crop": 32}, "raise")]
)
def test_a_network_that_cannot_train_is_refused_before_its_data_is_read(tmp_path, own, message):
    recipe = read_recipe("ldgnet-pairs", **own)
    with pytest.raises(TerraDeltaError, match=message):
        change_task(tmp_path, recipe.make_card(), recipe)


@pytest.mark.parametrize(("value", "message"), [(0, "no change"), (2, "everything")])
def test_masks_that_tell_nothing_are_refused(pairs, value, message):
    picture(pairs / "train" / "label" / "street.png", np.full((96, 96), value))
    with pytest.raises(TerraDeltaError, match=message):
        change_task(pairs, RECIPE.make_card(), RECIPE)


def test_eleven_bits_in_sixteen_are_not_read_as_black(pairs, street):
    for name, date in (("A", street.before), ("B", street.after)):
        path = write(pairs / "train" / name / "street.png", read(date)[:, :96, :96] * np.uint16(8), driver="PNG")
    (example,) = load_examples(find_pairs(pairs, "train"), RECIPE.make_card())
    assert example.after.float().mean() > 60
    with pytest.raises(TerraDeltaError, match="16 bits"):
        read_picture(path)


def test_a_mask_that_is_corrected_in_place_is_other_data(pairs, tmp_path):
    prints = []
    for values in (CHANGED, 1 - CHANGED):
        picture(pairs / "train" / "label" / "other.bmp", values)
        prints.append(fingerprint(pairs, None, None, tmp_path / "model"))
    assert prints[0] != prints[1]


def trained(pairs, start, *options):
    out = pairs.with_name("model")
    assert main(["train", str(pairs), "--start", start, "--steps", "1", "--out", str(out), *options]) == 0
    return Model.at(out / "my-changes.json").card, find_model(start).card


def test_by_default_a_model_keeps_its_parents_build_terms_and_credit(pairs):
    card, parent = trained(pairs, "ldgnet-buildings-open")
    assert (card.network, card.terms, card.credit, card.commercial) == (
        parent.network,
        parent.terms,
        parent.credit,
        True,
    )


@pytest.mark.parametrize(
    ("start", "stated"), [("ldgnet-buildings-open", "commercial = false"), ("ldgnet-buildings", "terms = 'MIT.'")]
)
def test_the_stricter_terms_hold(pairs, tmp_path, start, stated):
    recipe = tmp_path / "mine.toml"
    recipe.write_text(f"based_on = 'ldgnet-pairs'\nbatch = 2\ncrop = 64\n[card]\ncredit = 'Ours.'\n{stated}")
    card, parent = trained(pairs, start, "--recipe", str(recipe))
    assert not card.commercial
    assert parent.terms in card.terms
    assert card.credit == f"Ours. From {start}: {parent.credit}"
