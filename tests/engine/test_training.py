import json
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import torch
from affine import Affine
from safetensors.torch import load_file
from scipy.ndimage import maximum_filter, minimum_filter
from support import read, write

from terradelta.engine.cli import main
from terradelta.engine.confusion import Confusion
from terradelta.engine.operations.evaluate import evaluate
from terradelta.engine.training import train as trainer
from terradelta.engine.training.change.crops import Batches, Pool
from terradelta.engine.training.change.datasets import LAYOUTS, find_pairs
from terradelta.engine.training.change.examples import Example, load_examples
from terradelta.engine.training.change.fields import Farmer
from terradelta.engine.training.change.losses import change_loss, lovasz_softmax
from terradelta.engine.training.change.mixing import change_task
from terradelta.engine.training.change.validation import validate
from terradelta.engine.training.recipe import read_recipe, seeded
from terradelta.engine.training.trainer import MOST_SKIPPED, Trainer
from terradelta.errors import TerraDeltaError
from terradelta.models import int8
from terradelta.models.catalog import Model, find_model
from terradelta.models.weights import build_network, inherit_weights, load_network

BRIEF = read_recipe("ldgnet-buildings", imagenet=False, steps=4, batch=2, crop=64, validate_every=2)


def lay_out(folder, scene, layout=LAYOUTS[0], suffix=".png", splits=("train", "val", "test")):
    pictures = [
        read(scene.before).transpose(1, 2, 0),
        read(scene.after).transpose(1, 2, 0),
        scene.truth * np.uint8(255),
    ]
    for split in splits:
        for name, values in zip(layout, pictures, strict=True):
            (folder / split / name).mkdir(parents=True)
            PIL.Image.fromarray(values).save(folder / split / name / f"street{suffix}")
    return folder


def test_lovasz_of_a_hard_prediction_is_one_minus_mean_iou():
    found, truth = torch.rand(2, 500, generator=torch.Generator().manual_seed(0)) > 0.6
    ious = [(a & b).sum() / (a | b).sum() for a, b in ((found, truth), (~found, ~truth))]
    assert lovasz_softmax(found.float(), truth.float()).item() == pytest.approx(1 - float(sum(ious)) / 2, abs=1e-5)
    assert lovasz_softmax(torch.zeros(9), torch.zeros(9)) == 0


def test_ground_of_unknown_truth_teaches_nothing():
    logits, known = torch.randn(1, 1, 8, 8, requires_grad=True), torch.rand(1, 1, 8, 8) > 0.5
    change_loss(logits, torch.rand(1, 1, 8, 8) > 0.5, known).backward()
    assert ((logits.grad != 0) == known).all()
    assert change_loss(logits, known, torch.zeros_like(known)) == 0


def test_another_sets_changes_are_taught_without_their_rims(street, tmp_path):
    lay_out(tmp_path / "abroad", street, splits=["train", "val"])
    recipe = replace(BRIEF, pairs_from={"abroad": 0.25})
    home, abroad = change_task(lay_out(tmp_path / "home", street), recipe.make_card(), recipe).batches.pools
    inner, outer = (change(street.truth, 7) for change in (minimum_filter, maximum_filter))
    assert (home.share, abroad.share) == (0.75, 0.25)
    assert home.examples[0].known.all()
    assert (abroad.examples[0].known.numpy() == inner | ~outer).all()
    assert (inner & abroad.examples[0].truth.numpy()).any()


def test_a_tint_colours_the_dates_and_leaves_the_truth():
    grey, truth = torch.full((3, 64, 64), 128, dtype=torch.uint8), torch.zeros(64, 64, dtype=torch.bool)
    pools = [Pool([Example(grey, grey, truth, ~truth)])]
    plain, tinted = (
        Batches(pools, BRIEF.make_card(), replace(BRIEF, batch=8, jitter=0, degrade=0, tint=share))[0]
        for share in (0, 1)
    )
    assert plain[0].std(1).mean() < 0.001
    assert min(date.std(1).mean() for date in tinted[:2]) > 0.03
    assert not tinted[2].any()


def test_a_network_with_more_bands_starts_as_its_parent():
    parent = find_model("ldgnet-buildings")
    card = replace(parent.card, bands=[*parent.card.bands, "nir"])
    network, dates = build_network(card).eval(), torch.rand(2, 1, 4, 64, 64)
    inherit_weights(network, card, parent)
    torch.testing.assert_close(network(*dates), load_network(parent)(*dates[:, :, :3]), atol=1e-4, rtol=1e-4)
    with pytest.raises(TerraDeltaError, match="must begin with"):
        inherit_weights(network, replace(card, bands=card.bands[::-1]), parent)


def test_scores():
    counted = Confusion.count(np.array([1, 1, 1, 0, 0, 0, 0, 0], bool), np.array([1, 1, 0, 1, 1, 0, 0, 0], bool))
    assert (counted + counted).scores() == {"precision": 66.67, "recall": 50, "f1": 57.14, "iou": 40, "accuracy": 62.5}


@pytest.mark.parametrize("variety", [{}, {"turn": 1.0}, {"patchwork": 1.0}, {"at_edge": 1.0}], ids=str)
def test_crops_keep_truth_on_the_change(variety):
    truth = torch.zeros(200, 150, dtype=torch.bool)
    truth[60:110, 40:70] = True
    before = torch.zeros(3, 200, 150, dtype=torch.uint8)
    scene = Example(before, before + truth.byte() * 255, truth, torch.ones_like(truth))
    recipe = replace(BRIEF, batch=40, jitter=0, **variety)
    first, second, label, *_ = Batches([Pool([scene])], recipe.make_card(), recipe)[0]
    changed = label.flatten(1).any(1)
    assert changed.sum() > 10
    agreement = (((first - second).abs()[:, :1] > 0.5) == label)[changed].float().mean()
    assert agreement > (0.995 if variety else 0.999)  # a date may slip, and a turn resamples the edges


def test_painted_fields_differ_between_the_dates_and_spare_real_changes():
    image, truth = torch.rand(3, 64, 64), torch.zeros(64, 64, dtype=torch.bool)
    truth[20:30, 20:30] = True
    farmer = Farmer([Example(image, image.flip(0), truth, torch.ones_like(truth))], ["red", "green", "blue"])
    before, after = farmer.plant([image, image], truth[None], seeded(0))
    assert 0.3 < (before != after).float().mean() < 0.95
    assert (before[:, truth] == image[:, truth]).all()


def test_an_interrupted_training_ends_as_an_unbroken_one(street, tmp_path, monkeypatch):
    data = lay_out(tmp_path / "data", street)
    unbroken = Model.at(trainer.train(data, BRIEF, tmp_path / "unbroken", "cpu"))
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "write_curves", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            trainer.train(data, BRIEF, tmp_path / "resumed", "cpu")
    with pytest.raises(TerraDeltaError, match="another recipe"):
        trainer.train(data, replace(BRIEF, seed=1), tmp_path / "resumed", "cpu")
    resumed = Model.at(trainer.train(data, BRIEF, tmp_path / "resumed", "cpu"))
    torch.testing.assert_close(load_file(resumed.weights), load_file(unbroken.weights))
    resumed.verify()
    assert PIL.Image.open(tmp_path / "resumed" / "curves.png").width > 500


@pytest.mark.parametrize(("lost", "is_rounded"), [("f1", True), ("recall", False)])
def test_a_first_pass_is_rounded_unless_that_costs_recall(street, tmp_path, monkeypatch, lost, is_rounded):
    card = read_recipe("ldgnet-buildings-first-pass").card
    task = trainer.task_for(lay_out(tmp_path, street), replace(BRIEF, steps=1, card=card))
    network = build_network(task.card).eval()
    (exact,) = validate(network, task.validation, [task.card.threshold])
    monkeypatch.setattr(task, "validate", lambda _: exact | {lost: exact[lost] - 1})
    task.finish(network)
    assert any(layer.input_range.any() for layer in int8.marked(network).values()) == is_rounded


def test_a_run_resumes_with_no_other_data_and_no_other_start(street, tmp_path):
    data, recipe = lay_out(tmp_path / "data", street), replace(BRIEF, steps=1)
    first = trainer.train(data, recipe, tmp_path / "first", "cpu")
    written = trainer.train(data, recipe, data / "second", "cpu", Model.at(first)).stat().st_mtime_ns
    assert trainer.train(data, recipe, data / "second", "cpu", Model.at(first)).stat().st_mtime_ns == written
    with pytest.raises(TerraDeltaError, match="another --start"):
        trainer.train(data, recipe, data / "second", "cpu")
    PIL.Image.fromarray(~street.truth).save(data / "train" / "label" / "street.png")
    with pytest.raises(TerraDeltaError, match="other data"):
        trainer.train(data, recipe, data / "second", "cpu", Model.at(first))


def test_a_rare_overflow_is_skipped_and_a_lasting_one_is_named(street, tmp_path):
    task = trainer.task_for(lay_out(tmp_path, street), BRIEF)
    learner = Trainer(build_network(task.card), task, BRIEF, torch.device("cpu"))
    assert learner.half is None
    before, *rest = (part[:1] for part in task.batches[0])
    start = deepcopy(learner.network.state_dict())
    learner.learn((before * torch.nan, *rest), 0.5, 0.5)
    torch.testing.assert_close(learner.network.state_dict(), start)
    assert learner.learn((before, *rest), 0.5, 0.5).isfinite()
    for _ in range(MOST_SKIPPED):
        learner.learn((before * torch.nan, *rest), 0.5, 0.5)
    with pytest.raises(TerraDeltaError, match="diverged"):
        learner.learn((before * torch.nan, *rest), 0.5, 0.5)


def test_a_refit_trains_on_validation_too_and_claims_no_score(street, tmp_path):
    data, start = lay_out(tmp_path / "data", street), find_model("ldgnet-buildings")
    recipe = replace(BRIEF, steps=2, with_validation=True, freeze_first_stage=True)
    assert len(trainer.task_for(data, recipe).batches.pools[0].examples) == 2
    refit = Model.at(trainer.train(data, recipe, tmp_path / "out", "cpu", start))
    assert refit.card.scores == {}
    old, new = (load_network(model).encoder for model in (start, refit))
    torch.testing.assert_close(list(old[0].parameters()), list(new[0].parameters()))
    assert not torch.equal(next(old[1].parameters()), next(new[1].parameters()))


def test_teaching_only_the_kinds_leaves_the_changes_as_they_were(street, tmp_path):
    start = find_model("ldgnet-buildings")
    recipe = read_recipe("ldgnet-buildings-kinds", steps=2, batch=2, crop=64, composed_from={}, unchanged_from={})
    taught = Model.at(trainer.train(lay_out(tmp_path / "data", street), recipe, tmp_path / "out", "cpu", start))
    old, new = (load_file(model.weights) for model in (start, taught))
    assert {name.partition(".")[0] for name in old if not torch.equal(old[name], new[name])} == {"buildings"}


def test_a_recipe_may_build_on_a_shipped_one(tmp_path):
    (tmp_path / "mine.toml").write_text('based_on = "ldgnet-land-varied"\nsteps = 7\n[card]\nname = "mine"')
    mine, base = read_recipe(str(tmp_path / "mine.toml")), read_recipe("ldgnet-land-varied")
    assert mine == replace(base, steps=7, card=base.card | {"name": "mine"})
    assert mine.network == {"scale": 0.5, "views": 4}


def test_training_learns(street, tmp_path):
    recipe = replace(BRIEF, steps=45, batch=4, validate_every=15, jitter=0, learning_rate=3e-3, on_change=1.0)
    trainer.train(lay_out(tmp_path / "data", street), recipe, tmp_path / "out", "cpu")
    history = np.genfromtxt(tmp_path / "out" / "history.csv", delimiter=",", names=True)
    assert history["loss"][-1] < 0.9 * history["loss"][0]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_training_on_cuda(street, tmp_path):
    model = Model.at(trainer.train(lay_out(tmp_path / "data", street), BRIEF, tmp_path / "out", "cuda"))
    assert all(tensor.isfinite().all() for tensor in load_file(model.weights).values())


def test_the_command_trains_on_a_bare_machine(street, tmp_path):
    absent = ["rasterio", "affine", "pyogrio", "pyproj", "shapely", "scipy", "matplotlib", "openvino", "platformdirs"]
    absent += ["cv2", "isal", "tifffile"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "from terradelta.engine.cli import main; sys.exit(main())"
    arguments = ["train", lay_out(tmp_path / "data", street), "--start", "ldgnet-buildings", "--steps", "1"]
    subprocess.run([sys.executable, "-c", script, *arguments, "--out", tmp_path / "out"], check=True, timeout=200)
    assert Model.at(tmp_path / "out" / "my-changes.json").card.scores["data/val"]["accuracy"] > 80


@pytest.mark.parametrize(("layout", "suffix"), list(zip(LAYOUTS, (".png", ".webp", ".jpg"), strict=True)))
def test_evaluate_reads_each_layout(street, tmp_path, capsys, layout, suffix):
    data = lay_out(tmp_path, street, layout, suffix, ["test"])
    assert main(["evaluate", str(data), "--model", "ldgnet-buildings", "--json", "--error-maps", str(tmp_path)]) == 0
    errors = np.array(PIL.Image.open(tmp_path / "street-errors.png").convert("RGB"))
    assert ((errors[..., 1] == 255) == street.truth).all()  # white or green
    scores = json.loads(capsys.readouterr().out)
    assert list(scores) == ["precision", "recall", "f1", "iou", "accuracy"]
    assert scores["f1"] > 80


def test_evaluate_can_be_told_the_size_of_the_pixels(street, tmp_path):
    data = lay_out(tmp_path, street, splits=["test"])
    for path in data.glob("test/*/*"):
        picture = PIL.Image.open(path)
        picture.resize((picture.width * 3, picture.height * 3), PIL.Image.NEAREST).save(path)
    assert evaluate(data, "test", model="ldgnet-buildings", pixel_size=0.5 / 3)["f1"] > 80
    with pytest.raises(TerraDeltaError, match="positive number of metres"):
        evaluate(data, "test", pixel_size=0)


def test_a_first_pass_starts_from_its_models_encoder(street, tmp_path):
    parent = find_model("ldgnet-buildings")
    alone = {"composed_from": {}, "unchanged_from": {}, "learning_rate": 1e-6}
    recipe = read_recipe("ldgnet-buildings-first-pass", steps=1, batch=2, crop=64, **alone)
    model = Model.at(trainer.train(lay_out(tmp_path / "data", street), recipe, tmp_path / "out", "cpu", parent))
    own, inherited = (load_network(one).encoder[0][0].weight for one in (model, parent))
    torch.testing.assert_close(own, inherited, atol=1e-3, rtol=1e-3)
    assert model.card.terms == parent.card.terms


def test_cities_of_band_files_train_and_score(tmp_path):
    rng, truth = np.random.default_rng(0), np.zeros((64, 64), np.uint8)
    truth[10:20, 30:50] = 255
    for city in ("one", "two", "three"):
        for code in ("B02", "B03", "B04", "B08"):
            ground = (rng.integers(100, 900, (1, 8, 8)).repeat(8, 1).repeat(8, 2)).astype(np.uint16)
            ground += np.uint16(1500 * (code == "B08"))  # or it would be water
            for date, values in (("imgs_1", ground), ("imgs_2", ground + truth * np.uint16(4))):
                write(
                    tmp_path / "images" / city / date / f"{code}.tif", values, transform=Affine(10, 0, 5e5, 0, -10, 4e6)
                )
        (tmp_path / "labels" / city / "cm").mkdir(parents=True)
        PIL.Image.fromarray(truth).convert("RGBA").save(tmp_path / "labels" / city / "cm" / "cm.png")
    (tmp_path / "images" / "train.txt").write_text("one,two\n")
    (tmp_path / "images" / "test.txt").write_text("three")

    assert [find_pairs(tmp_path, split)[0].before.parent.name for split in ("train", "val")] == ["two", "one"]
    assert evaluate(tmp_path, "test", model="irmad", min_area=0)["f1"] == 100
    card = replace(find_model("ldgnet-buildings").card, bands=["nir", "red"], units="reflectance", pixel_size=10)
    (scene,) = load_examples(find_pairs(tmp_path, "train"), card)
    assert (scene.after - scene.before)[:, scene.truth].float().numpy() == pytest.approx(0.102, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stepz = 1\n[card]", "stepz: Unexpected"),
        ('jitter = "1"\n[card]', "jitter: Input should be a valid number"),
        ("", "card: Field required"),
        ("crop = 100\n[card]", "multiple of 32"),
        ('based_on = "recipe.toml"', "based_on must be one of"),
        ('based_on = "ldgnet-land"\nwith_validation = true', "must state one"),
        ("steps =", "line 1|end of"),
    ],
)
def test_a_bad_recipe(tmp_path, text, message):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(TerraDeltaError, match=message):
        read_recipe(str(tmp_path / "recipe.toml"))


def test_a_missing_label_is_named(street, tmp_path):
    (lay_out(tmp_path, street) / "test" / "label" / "street.png").unlink()
    with pytest.raises(TerraDeltaError, match="street is not in all three"):
        find_pairs(tmp_path, "test")
