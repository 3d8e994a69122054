import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from support import read
from timm.models._efficientnet_blocks import SqueezeExcite
from torch.utils.flop_counter import FlopCounterMode

from terradelta.engine.training.change.losses import change_loss
from terradelta.models.catalog import Model, find_model
from terradelta.models.ldgnet.excitation import LocalExcitation
from terradelta.models.ldgnet.heads import SubPixelHead, kind_shares
from terradelta.models.ldgnet.network import LDGNet
from terradelta.models.weights import load_network, save_model

BUILDINGS = find_model("ldgnet-buildings")


@pytest.fixture
def dates(street):
    return [torch.tensor(read(path)[None, :, 20:148, 200:328]) / 255 for path in (street.before, street.after)]


def test_size_and_cost_are_the_papers():
    network, tile = LDGNet().eval(), torch.zeros(1, 3, 256, 256)
    with FlopCounterMode(display=False) as counter:
        network(tile, tile)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(3.43e6, rel=0.1)
    assert counter.get_total_flops() / 2 <= 1.12e9


@pytest.mark.parametrize(
    ("bands", "dgm", "dadf"), [(3, True, True), (1, False, True), (13, True, False), (4, False, False)]
)
def test_every_parameter_of_every_variant_learns(bands, dgm, dadf):
    torch.manual_seed(0)
    network = LDGNet(bands, dgm, dadf)
    logits = network(*torch.rand(2, 2, bands, 64, 96))
    assert logits.shape == (2, 1, 64, 96)
    change_loss(logits, torch.rand_like(logits) > 0.8, torch.ones_like(logits)).backward()
    assert [name for name, p in network.named_parameters() if p.grad is None or not p.grad.isfinite().all()] == []
    assert any("guides" in name for name in network.state_dict()) == dgm
    assert any("decoder.0.attention" in name for name in network.state_dict()) == dadf


@torch.no_grad()
def test_four_views_are_the_mean_of_four_passes(dates):
    one, four = LDGNet().eval(), LDGNet(views=4).eval()
    for network in (one, four):
        network.load_state_dict(load_network(find_model("ldgnet-land")).state_dict())
    before, after = (torch.cat([date[..., :64, :96], date[..., 64:, 32:]]) for date in dates)
    orders = {(): (before, after), (2, 3): (after, before), (3,): (before, after), (2,): (after, before)}
    passes = [one(*(date.flip(axes) for date in order)).flip(axes) for axes, order in orders.items()]
    torch.testing.assert_close(four(before, after), sum(passes) / 4, atol=1e-4, rtol=1e-4)


@torch.no_grad()
@pytest.mark.parametrize("name", ["ldgnet-buildings", "ldgnet-buildings-open"])
def test_what_lies_at_the_far_end_of_a_tile_does_not_sway_a_building(dates, name):
    network, answers = load_network(find_model(name)), []
    for far_ground in (0.1, 0.9):
        tiles = [date.repeat(1, 1, 1, 5)[..., :544] for date in dates]
        for tile in tiles:
            tile[..., 300:] = far_ground
        answers.append(network(*tiles)[..., :128].sigmoid())
    assert answers[0].max() > 0.9
    assert (answers[0] - answers[1]).abs().max() < 0.05


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([8, 16, 32]))
def test_local_attention_is_the_usual_one_on_even_ground(height, width, stride):
    whole = SqueezeExcite(8, gate_layer="hard_sigmoid")
    even = torch.linspace(-2, 2, 8).view(1, 8, 1, 1).repeat(1, 1, height, width)
    torch.testing.assert_close(LocalExcitation(whole, stride)(even), whole(even))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_agrees_and_survives_extremes(dates, dtype):
    noise = (torch.rand_like(dates[0]) > 0.5).float()
    before = torch.cat([dates[0], torch.zeros_like(noise), noise])
    after = torch.cat([dates[1], torch.ones_like(noise), 1 - noise])
    with torch.no_grad():
        expected = load_network(BUILDINGS)(*dates) > 0
        logits = load_network(BUILDINGS).to(dtype)(before.to(dtype), after.to(dtype))
    assert logits.isfinite().all()
    assert expected.any()
    assert ((logits[:1] > 0) == expected).float().mean() > 0.995


def test_gradients_are_finite_in_mixed_precision(dates):
    network = load_network(BUILDINGS).train()
    with torch.autocast("cpu", torch.bfloat16):
        logits = network(*(torch.cat([date[..., :64, :64], date[..., 64:, 64:]]) for date in dates))
    change_loss(logits, torch.rand_like(logits) > 0.8, torch.ones_like(logits)).backward()
    assert all(p.grad.isfinite().all() for name, p in network.named_parameters() if not name.startswith("buildings"))


@pytest.mark.filterwarnings("ignore")
def test_it_exports_to_onnx(dates, tmp_path):
    network = load_network(BUILDINGS)
    torch.onnx.export(network, tuple(dates), tmp_path / "net.onnx", input_names=["before", "after"], dynamo=False)
    other = [date.flip(2) for date in dates]
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    (found,) = session.run(None, {"before": other[0].numpy(), "after": other[1].numpy()})
    np.testing.assert_allclose(found, network(*other).detach(), atol=1e-3)


def test_weights_in_8_bits_take_less_room_and_give_the_same_answer(dates, tmp_path):
    model = find_model("ldgnet-sentinel2")
    assert {t.dtype for name, t in load_file(model.weights).items() if name.endswith("weight")} == {torch.float16}
    network = load_network(model)
    small = Model.at(save_model(network, model.card, tmp_path, eight_bit=True))
    small.verify()
    assert small.weights.stat().st_size < 0.6 * model.weights.stat().st_size
    pair = [date[..., :32, :32].repeat(1, 2, 1, 1) for date in dates]
    exact = network(*pair)
    assert (load_network(small)(*pair) - exact).abs().mean() < 0.05 * exact.abs().mean()


def test_the_finer_head_starts_as_the_plain_one():
    plain, fine, features = torch.nn.Conv2d(24, 1, 1), SubPixelHead(24), torch.randn(1, 24, 9, 7)
    fine.imitate(plain.weight, plain.bias)
    enlarged = torch.nn.functional.interpolate(plain(features), scale_factor=2, mode="bilinear")
    torch.testing.assert_close(fine(features), enlarged)


@pytest.mark.parametrize(("earlier", "later", "kind"), [(-5, 5, 0), (5, -5, 1), (5, 5, 2)])
def test_a_building_has_one_kind_right_to_its_edge(earlier, later, kind):
    change, buildings = torch.full((1, 1, 40, 40), -8.0), torch.full((1, 2, 20, 20), 5.0)  # among old neighbours
    change[..., 12:28, 12:28] = 8
    buildings[:, 0, 6:14, 6:14], buildings[:, 1, 6:14, 6:14] = earlier, later
    buildings[..., 9, 9] *= -1
    assert (kind_shares(change, buildings).argmax(1)[:, 5:15, 5:15] == kind).all()
