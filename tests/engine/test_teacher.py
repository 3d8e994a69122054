"""The teacher, with a tiny backbone of random weights in DINOv2's place."""

from functools import partial

import numpy as np
import PIL.Image
import pytest
import timm
import torch

from terradelta.engine.demo.synthetic import draw_scene
from terradelta.engine.training.composed.footprints import read_folders
from terradelta.engine.training.pictures import BUILDING, NO_DATA, OPEN
from terradelta.engine.training.teacher.__main__ import label
from terradelta.engine.training.teacher.labelling import footprints
from terradelta.engine.training.teacher.network import Teacher
from terradelta.errors import TerraDeltaError


@pytest.fixture(autouse=True)
def tiny_backbone(monkeypatch):
    tiny = partial(timm.create_model, embed_dim=6)
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **options: tiny(name, **options))


def save(folder, values):
    folder.mkdir(parents=True)
    PIL.Image.fromarray(values).save(folder / "one.png")


def test_what_it_doubts_is_no_data():
    probability = np.zeros((40, 90), np.float32)
    probability[9:21, 9:21], probability[10:20, 10:20] = 0.3, 0.95  # a building, fading at its edge
    probability[10:20, 40:50], probability[12:14, 42:44] = 0.6, 0.9
    labels = footprints(probability)
    assert np.array_equal(labels == BUILDING, probability == 0.95)
    assert (labels[10:20, 40:50] == NO_DATA).all()
    assert set(labels[:, :30].flat) == {OPEN, BUILDING}


@pytest.mark.parametrize("shape", [(5, 9), (192, 193), (161, 400)])
def test_each_pixel_gets_its_own_answer_whatever_the_size(shape):
    teacher = Teacher(torch.device("cpu"))
    teacher.head = lambda _, pictures: pictures[:, :1].logit()
    image = np.random.default_rng(0).integers(1, 255, (*shape, 3), np.uint8)
    np.testing.assert_allclose(teacher.buildings(image), image[..., 0] / 255, atol=1e-5)


def test_imagery_becomes_a_set_of_footprints_and_nothing_is_overwritten(tmp_path):
    _, image, buildings = draw_scene(256)
    image = image.transpose(1, 2, 0)
    save(tmp_path / "known/town/image", image)
    save(tmp_path / "known/town/label", buildings[0])
    save(tmp_path / "new/village/image", image[:70, :90])
    arguments = tmp_path / "known", tmp_path / "new", tmp_path / "taught", [], 2
    label(*arguments)
    ((sheet,),) = (region.sheets for region in read_folders(tmp_path / "taught", {}))
    assert np.array_equal(sheet.image, image[:70, :90])
    with pytest.raises(TerraDeltaError, match="exists"):
        label(*arguments)
