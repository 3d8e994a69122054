import shutil

import numpy as np
import pytest
import shapely
import torch
from pytorch_grad_cam import GradCAM
from scipy import ndimage
from support import read, run, write

from terradelta import api
from terradelta.engine.detectors import gradcam
from terradelta.engine.detectors.gradcam import evidence, fold_batch_norms, log_odds
from terradelta.engine.job import ExplainJob, Place
from terradelta.engine.operations import cold_tiles
from terradelta.engine.operations.explain import explain
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import find_model
from terradelta.models.weights import load_network

COVER = find_model("wrn-b4-eca-eurosat")
SEA, HOUSES = (list(COVER.card.classes).index(name) for name in ("Sea, lake", "Residential"))


class OnStackedDates(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, dates):
        return self.network.head(self.network.features(*dates.chunk(2, 1)))


@pytest.fixture(params=["change", "cover"])
def case(request, street, samples):
    """A network on one tensor, the layer to explain, a tile that holds the class in part, and the class."""
    if request.param == "change":
        network = load_network(find_model("ldgnet-buildings"))
        dates = np.concatenate([read(street.before), read(street.after)])[None, :, 60:316, :256]
        return OnStackedDates(network), network.decoder[0], network.head, torch.tensor(dates) / 255, 0
    network = load_network(COVER)
    bands = [read(next((samples / "oscd_montpellier/after").glob(f"*{code}.tif")))[0] for code in ("B04", "B03", "B02")]
    tile = torch.tensor(np.array(bands)[None, :, 150:214, 150:214] / 1e4).float()
    tile[..., 32:] = torch.tensor([0.03, 0.05, 0.085])[:, None, None]
    return network, network.body, network.head, tile, SEA


def heat_of(model, layer, head, tile, index):
    seen = []
    with layer.register_forward_hook(lambda *call: seen.append(call[2])), torch.no_grad():
        model(tile)
    heat = torch.tensor(evidence(seen[0], head, index, True)).relu()
    return torch.nn.functional.interpolate(heat, tile.shape[2:], mode="bilinear")[0, 0].numpy()


def test_one_tile_matches_the_library(case):
    model, layer, _, tile, index = case
    theirs = GradCAM(model, [layer])(tile, [lambda logits: log_odds(logits, index, True)])[0]
    ours = heat_of(*case)
    np.testing.assert_allclose((ours - ours.min()) / np.ptp(ours), theirs, atol=0.02)


@torch.no_grad()
def score(model, tile, index):
    logits = model(tile)[0]
    return float(logits.sigmoid().mean() if logits.ndim == 3 else log_odds(logits, index, True))


def test_covering_the_hottest_ground_lowers_the_score_most(case):
    """Squares of 8 pixels are covered, since scattered single pixels would be a texture of their own."""
    model, _, _, tile, index = case
    heat = heat_of(*case).reshape(tile.shape[2] // 8, 8, -1, 8).mean((1, 3))
    hottest = heat > np.quantile(heat, 0.75)

    def covered(squares):
        cover = torch.tensor(np.kron(squares, np.ones((8, 8), bool)))
        return score(model, torch.where(cover, tile.mean((2, 3), keepdim=True), tile), index)

    at_random = [covered(np.random.default_rng(n).permutation(hottest.ravel()).reshape(heat.shape)) for n in range(3)]
    assert covered(hottest) < min(score(model, tile, index), *at_random)


def test_change_is_hot_without_seams_and_the_rest_is_cold(own_run, suburb, monkeypatch):
    monkeypatch.setattr("terradelta.engine.operations.explain.AREA_TILE", 288)  # so that tiles meet among the houses
    heat = read(api.explain(own_run.folder).path)[0]
    assert heat[suburb.truth].mean() > 0.3
    assert (heat[own_run.probability < 0.02] < 0.1).mean() > 0.999  # smaller tiles show the network a little less
    steps = np.abs(np.diff(heat, axis=1)).mean(0)
    assert steps[[511, 543]].max() < 2 * np.median(steps[500:560])

    shape = max(own_run.changes[0], key=shapely.area)
    here = explain(ExplainJob(str(own_run.folder), place=Place(*shape.centroid.coords[0])))
    assert read(here.path).max() > 0.4
    np.testing.assert_array_equal(read(own_run.folder / "gradcam.tif")[0], heat)


def test_the_evidence_is_in_the_date_that_shows_the_house(street, tmp_path):
    """The dates are swapped, so the houses are in the earlier one."""
    result = run(street.after, street.before, tmp_path / "run", model="ldgnet-buildings")
    _, before, after = read(api.explain(result.folder).path)
    assert before.sum() > 4 * after.sum()
    shapes, fields = result.changes
    here = api.explain(result.folder, at=shapes[fields["pixels"].argmax()].point_on_surface().coords[0])
    _, before, after, *_ = read(here.path)
    assert before.sum() > after.sum()
    assert "for this change is in the earlier image" in here.notes[0]

    row, column = np.unravel_index(ndimage.distance_transform_edt(result.mask == 0).argmax(), result.mask.shape)
    miss = api.explain(result.folder, at=street.grid.transform @ (column + 0.5, row + 0.5))
    assert read(miss.path)[3:].max() > 0
    assert "counts against it" in miss.notes[0]


@pytest.mark.parametrize("name", ["ldgnet-buildings", "ldgnet-land"])
def test_folding_the_batch_norms_changes_nothing(name):
    network, dates = load_network(find_model(name)), torch.rand(2, 1, 3, 64, 64, generator=torch.manual_seed(0))
    with torch.no_grad():
        expected = network.features(*dates)
        fold_batch_norms(network)
        torch.testing.assert_close(network.features(*dates), expected, atol=1e-3, rtol=1e-3)


def test_ground_without_a_sign_of_change_is_cold_without_the_network(street, tmp_path, monkeypatch):
    """East of the street both dates are alike, and their last columns are not observed."""
    before, after = (read(date)[:, :256, :256] for date in (street.before, street.after))
    beyond = np.tile(before, 5)
    beyond[..., -50:] = 0
    dates = [
        write(tmp_path / f"{index}.tif", np.concatenate([date, beyond], axis=2), nodata=0)
        for index, date in enumerate((before, after))
    ]
    result, seen = run(*dates, tmp_path / "run", model="ldgnet-buildings"), []
    monkeypatch.setattr(gradcam, "evidence", lambda *given, **named: seen.append(1) or evidence(*given, **named))
    heat = read(api.explain(result.folder).path)
    assert 0 < len(seen) < 4  # one pass for each tile that needs it
    np.testing.assert_array_equal(heat[0] < 0, result.mask == 255)
    monkeypatch.setattr(cold_tiles, "COLD", -1)
    np.testing.assert_allclose(heat, read(api.explain(result.folder).path), atol=0.03)


def test_an_absent_class_stays_cold(montpellier, tmp_path):
    folder = shutil.copytree(montpellier.folder / "cover-after", tmp_path / "run")
    labels, explained = read(folder / "labels.tif")[0], api.explain(folder)
    assert read(explained.path)[0][labels == list(COVER.card.classes).index(explained.class_name) + 1].mean() > 0.15
    assert np.percentile(read(api.explain(folder, class_name="SEA").path), 95) < 0.01


def test_what_cannot_be_explained(own_run, street, tmp_path):
    with pytest.raises(TerraDeltaError, match="no class Forest"):
        api.explain(own_run.folder, class_name="Forest")
    with pytest.raises(TerraDeltaError, match="outside the run"):
        api.explain(own_run.folder, aoi=api.Area(shapely.box(0, 0, 1, 1).wkt))
    with pytest.raises(TerraDeltaError, match="no network"):
        api.explain(run(street.before, street.after, tmp_path / "irmad", model="irmad").folder)
