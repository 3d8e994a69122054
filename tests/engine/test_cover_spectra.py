"""What the network never saw, and what is narrower than its patches."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
from affine import Affine
from scipy import ndimage
from support import read, write

from terradelta import api
from terradelta.engine.detectors import filters
from terradelta.engine.detectors.fusion import Fusion
from terradelta.engine.detectors.surfaces import Surfaces
from terradelta.engine.runs.run import Run
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import find_model

BANDS = ("B02", "B03", "B04", "B08", "B11", "B12")
SPECTRA = {
    "Sand": (2000, 2700, 3500, 4100, 5200, 4700),
    "Bare ground": (1000, 1300, 1700, 2100, 2900, 2500),
    "Snow, ice": (8500, 8400, 8300, 7500, 600, 700),
    "Cloud": (6000, 5900, 6100, 6400, 4500, 3400),
    "Unknown": (3000, 600, 3000, 1500, 900, 2500),
}
SIDE = 64


def shares(result):
    return {name: area / sum(result.areas.values()) for name, area in result.areas.items()}


def test_ground_that_the_network_never_saw_gets_its_own_name(samples, tmp_path):
    """Squares of each lie in a row, above real countryside."""
    fields = np.tile(read(samples / "sentinel2_levels" / "637U_l2a.tif")[[1, 2, 3, 7, 10, 11]], 2)[..., : 5 * SIDE]
    mottling = 1 + ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(SIDE, 5 * SIDE)), 4) / 3
    squares = np.repeat(list(SPECTRA.values()), SIDE, axis=0).T[:, None] * mottling
    values = np.concatenate([squares, fields], axis=1).astype(np.uint16)
    image = write(tmp_path / "S2A_.tif", values, transform=Affine(10, 0, 5e5, 0, -10, 4e6), names=BANDS)
    result = api.classify(image, tmp_path / "run")
    labels = np.array(["", *result.areas])[read(tmp_path / "run" / "labels.tif")[0]]
    for place, name in enumerate(SPECTRA):
        assert (labels[4:24, place * 32 + 6 : place * 32 + 26] == name).mean() > 0.9, name
    assert np.isin(labels[48:], list(SPECTRA)).mean() < 0.03
    with pytest.raises(TerraDeltaError, match="pixel's spectrum"):
        api.explain(result.run, class_name="Sand")


def test_blue_steel_roofs_are_not_plants_under_thin_cloud():
    def ground(blue, green, red):
        levels = {"blue": blue, "green": green, "red": red, "nir": 0.3, "swir16": 0.25, "swir22": 0.2}
        return Surfaces({name: np.full((32, 32), level, np.float32) for name, level in levels.items()})

    roofs, veiled = ground(0.17, 0.13, 0.11), ground(0.14, 0.14, 0.11)
    assert (roofs.veiled.max(), roofs.strange.min()) == (0, 1)
    assert (veiled.veiled.min(), veiled.strange.max()) == (1, 0)


@pytest.mark.parametrize(
    ("spectrum", "mottling", "network", "right"),
    [
        ({"blue": 0.108, "green": 0.097, "red": 0.081, "nir": 0.1, "swir22": 0.2}, 0.1, "Residential", "Bare ground"),
        ({"blue": 0.108, "green": 0.097, "red": 0.081, "nir": 0.1, "swir16": 0.2}, 0.1, "Residential", "Bare ground"),
        ({"blue": 0.083, "green": 0.071, "red": 0.046, "nir": 0.035, "swir22": 0.14}, 0, "River", "Bare ground"),
        ({"blue": 0.083, "green": 0.071, "red": 0.046, "nir": 0.035, "swir22": 0.01}, 0, "River", "River"),
        ({"blue": 0.075, "green": 0.085, "red": 0.03, "nir": 0.54, "swir22": 0.14}, 0, "Pasture", "Pasture"),
        ({"blue": 0.21, "green": 0.24, "red": 0.3, "nir": 0.34, "swir22": 0.34}, 0.08, "Residential", "Sand"),
        ({"blue": 0.09, "green": 0.08, "red": 0.05}, 0.07, "River", "Forest"),
        ({"blue": 0.086, "green": 0.076, "red": 0.043}, 0.025, "Sea, lake", "Sea, lake"),
        ({"blue": 0.09, "green": 0.09, "red": 0.095, "nir": 0.22}, 0.1, "Residential", "Residential"),
        ({"blue": 0.11, "green": 0.1, "red": 0.09, "nir": 0.16}, 0.1, "Industrial", "Residential"),
        ({"blue": 0.11, "green": 0.1, "red": 0.09, "nir": 0.12}, 0.3, "Industrial", "Industrial"),
    ],
    ids=[
        "char",
        "char by B11",
        "black char",
        "water",
        "a lush crop",
        "sand beside a town",
        "woods beside a river",
        "a green and noisy sea",
        "red roofs",
        "dark roofs",
        "large dark roofs",
    ],
)
def test_the_spectrum_corrects_the_network(spectrum, mottling, network, right):
    card = find_model("wrn-b4-eca-eurosat").card
    texture = 1 + mottling * np.random.default_rng(0).normal(size=(SIDE, SIDE))
    ground = Surfaces({name: (level * texture).astype(np.float32) for name, level in spectrum.items()})
    scores = np.array([np.full((SIDE, SIDE), name == network, np.float32) for name in card.classes])
    labels = Fusion(scores, ground, card, coarse=True).scores().argmax(0)
    assert (labels == list(card.legend).index(right)).mean() > 0.8


@pytest.mark.parametrize(
    ("tints", "grass", "right"),
    [(0.05, 0.1, "Bare ground"), (0.3, 0.1, "Industrial"), (0.05, 0.001, "Industrial")],
    ids=["rock", "roofs of many colours", "white warehouses"],
)
def test_rock_is_told_from_roofs_by_keeping_one_colour(tints, grass, right):
    card = find_model("wrn-b4-eca-eurosat").card
    light, *colours = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(5, SIDE, SIDE)), 1, axes=(1, 2))
    spectrum = zip(("blue", "green", "red", "nir"), (0.16, 0.15, 0.14, 0.14), colours, strict=True)
    bands = {name: level * np.exp(1.3 * light + tints * own) for name, level, own in spectrum}
    ground = Surfaces({name: band.astype(np.float32) for name, band in bands.items()})
    network = {"Industrial": 1 - grass, "Herbaceous vegetation": grass}
    scores = np.array([np.full((SIDE // 2,) * 2, network.get(name, 0), np.float32) for name in card.classes])
    labels = Fusion(scores, ground, card, coarse=False).scores().argmax(0)
    assert (labels == list(card.legend).index(right)).mean() > 0.8


def test_the_filters_equal_scipys():
    values = np.random.default_rng(0).random((2, 3, 20, 30), np.float32)[..., ::2]
    for ours, theirs in (
        (filters.mean_around(values, 41), ndimage.uniform_filter(values, 41, axes=(2, 3))),
        (filters.most_around(values, 5), ndimage.maximum_filter(values, 5, axes=(2, 3))),
        (filters.gaussian_blur(values, 0.8, 2), ndimage.gaussian_filter(values, 0.8, radius=2, axes=(2, 3))),
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_a_beach_is_not_built_up(samples, tmp_path):
    found = shares(api.classify(samples / "sentinel2_levels" / "282D_l2a.tif", tmp_path))
    assert found["Sand"] + found["Bare ground"] > 0.15
    assert found["Industrial"] + found["Residential"] + found["Highway"] < 0.02


def test_montpelliers_roads_are_narrow_and_its_river_runs_through_it(montpellier):
    result = Run.open(montpellier.folder / "cover-before").classified()
    assert 0.01 < shares(result)["Highway"] < 0.07
    river = read(Path(result.run, "labels.tif"))[0] == list(result.areas).index("River") + 1
    assert river.any(axis=1).mean() > 0.6
    assert river.mean() < 0.03


def at_30_m(fine, folder, noise=0):
    """The share of each class, from Sentinel-2's pixels averaged as in HLS."""
    coarse = fine.reshape(6, fine.shape[1] // 3, 3, -1, 3).mean((2, 4))
    coarse = (coarse + np.random.default_rng(0).normal(0, noise, coarse.shape)).clip(1).astype(np.uint16)
    names, place = ("B02", "B03", "B04", "B8A", "B11", "B12"), Affine(30, 0, 5e5, 0, -30, 4e6)
    image = write(folder / "HLS.S30.T14SMF.2020001T170000.v2.0.tif", coarse, transform=place, names=names)
    return shares(api.classify(image, folder / "run"))


def test_coarse_pixels_get_a_map_and_a_heatmap_of_their_own_size(samples, tmp_path):
    found = at_30_m(read(samples / "sentinel2_levels" / "282D_l2a.tif")[[1, 2, 3, 7, 10, 11], :222, :222], tmp_path)
    assert min(found["Forest"], found["River"] + found["Sea, lake"]) > 0.25
    for path in (tmp_path / "run" / "labels.tif", api.explain(tmp_path / "run", class_name="Forest").path):
        with rasterio.open(path) as file:
            assert (file.res, file.shape) == ((30, 30), (74, 74))


def test_at_30_m_small_noisy_fields_are_not_houses(samples, tmp_path):
    date, bands = min((samples / "sentinel2_punjab").glob("*/B2.tif")).parent, []
    for name in BANDS:
        with rasterio.open(date / f"{name.replace('0', '')}.tif") as file:
            bands.append(file.read(1, out_shape=(264, 264)))
    assert at_30_m(np.stack(bands), tmp_path, noise=25)["Residential"] < 0.2
