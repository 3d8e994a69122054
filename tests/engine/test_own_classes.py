import json
import shutil
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from scipy import ndimage
from support import Run, read, read_transitions, run, write

from terradelta import api
from terradelta.engine.cli import main
from terradelta.engine.demo.synthetic import CRS, TRANSFORM
from terradelta.engine.detectors.value_range import ValueRange
from terradelta.engine.geo.shapes import apply_affine, parse_crs, reproject
from terradelta.engine.geo.vectors import append_rows
from terradelta.engine.job import Image, LearnJob
from terradelta.engine.operations.learn import learn
from terradelta.engine.scenes.pixels import Pixels
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import find_model

SIDE, WIDTH = 128, 64
SQUARES = {name: [(WIDTH * place + 20, top, 12) for top in (15, 55, 95)] for place, name in enumerate("abc")}


def stripes(bands=3):
    """Three stripes. The first two have the same shades, which no per-pixel classifier could tell apart."""
    rng = np.random.default_rng(0)
    speckled = rng.choice([70, 130], (SIDE, WIDTH))
    ribbed = np.broadcast_to(np.where(np.arange(WIDTH) // 4 % 2, 70, 130), (SIDE, WIDTH))
    grey = np.hstack([speckled, ribbed, np.full((SIDE, WIDTH), 30)])
    return (grey + rng.integers(0, 12, (bands, *grey.shape))).astype(np.uint8)


def square(left, top, side, transform=TRANSFORM):
    return apply_affine(shapely.box(left, top, left + side, top + side), transform)


def examples(squares=SQUARES):
    return {name: api.Area(shapely.MultiPolygon([square(*own) for own in owns]).wkt) for name, owns in squares.items()}


def share_right(folder):
    return (read(Path(folder) / "labels.tif")[0] == np.arange(3 * WIDTH) // WIDTH + 1).mean()


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    image = write(folder / "image.tif", stripes())
    return image, api.learn(image, examples(), "stripes", out=folder)


def test_classes_that_differ_only_in_texture_are_learned_and_the_model_stands_alone(taught, tmp_path):
    image, learned = taught
    assert (learned.polygons, learned.accuracy) == ({"a": 3, "b": 3, "c": 3}, 100)
    for suffix in (".json", ".safetensors"):
        shutil.copy(Path(learned.path).with_suffix(suffix), tmp_path)
    assert share_right(api.classify(image, tmp_path / "run", model=tmp_path / "stripes.json").run) > 0.9
    assert "no terms but those of your" in find_model(learned.path).card.terms


@pytest.mark.parametrize("factor", [4, 257])
def test_the_same_imagery_on_another_scale_gets_the_same_map(taught, tmp_path, factor):
    deep = write(tmp_path / "deep.tif", stripes().astype(np.uint16) * factor)
    assert share_right(api.classify(deep, tmp_path / "run", model=taught[1].path).run) > 0.9


@pytest.mark.parametrize(("dtype", "factor"), [("uint16", 4), ("uint16", 257), ("float32", 1 / 255)])
def test_a_dark_clip_in_another_depth_stays_dark(taught, tmp_path, dtype, factor):
    clip = write(tmp_path / "clip.tif", (stripes()[..., 2 * WIDTH :] * float(factor)).astype(dtype))
    assert (read(Path(api.classify(clip, tmp_path / "run", model=taught[1].path).run, "labels.tif")) == 3).all()


@pytest.mark.parametrize(
    ("part", "gain"),
    [(lambda v: v[v < 400], 1), (lambda v: v // 16, 16), (lambda v: v[v < 400] / 65535, 65535)],
    ids=["a dark clip", "fewer bits", "a dark clip in fractions"],
)
def test_deep_imagery_is_scaled_only_if_it_is_stored_otherwise(part, gain):
    def measure(values):
        return ValueRange.measure([[Pixels(values[None, None], np.ones((1, len(values)), bool))]])

    whole = np.random.default_rng(0).triangular(200, 200, 5000, 200_000).astype(np.uint16)
    assert measure(part(whole)).gain_onto(measure(whole)) == pytest.approx(gain, rel=0.01)


@pytest.mark.parametrize(("taught_as", "given_as"), [((11, 1), (12, 16)), ((12, 16), (10, 1)), ((12, 16), (11, 1))])
def test_the_step_between_values_does_not_scale_another_depth(taught_as, given_as):
    ground = np.random.default_rng(0).triangular(0.1, 0.2, 0.9, (1, 1, 200_000))
    taught, given = (
        ValueRange.measure([[Pixels((ground * 2**bits).astype(np.uint16) * step, ground[0] > 0)]])
        for bits, step in (taught_as, given_as)
    )
    assert given.gain_onto(taught) * given.white == pytest.approx(taught.white, rel=0.01)


def test_a_clip_from_any_corner_gets_the_scores_of_the_whole_image(taught, tmp_path):
    image, learned = taught
    clip = write(tmp_path / "clip.tif", stripes()[:, 5:, 11:], transform=TRANSFORM @ Affine.translation(11, 5))
    whole, part = (
        read(Path(api.classify(own, tmp_path / own.stem, model=learned.path).run, "scores.tif")).astype(int)
        for own in (image, clip)
    )
    assert np.abs(whole[:, 5:, 11:] - part)[:, 32:, 32:].max() <= 8


def test_a_model_taught_on_l2a_maps_l1c_alike(samples, tmp_path):
    surface, hazy = (samples / "sentinel2_levels" / f"637U_{level}.tif" for level in ("l2a", "l1c"))
    green, infrared = read(surface)[[2, 7]].astype(np.float32)
    kinds = (
        ndimage.uniform_filter(infrared, 9) > np.median(infrared),
        ndimage.uniform_filter(green, 9) > np.median(green),
    )
    with rasterio.open(surface) as file:
        place = file.transform
    drawn = defaultdict(list)
    for row, column in product(range(10, 210, 25), repeat=2):
        drawn[str([bool(kind[row + 2, column + 2]) for kind in kinds])].append(square(column, row, 5, place))
    polygons = {f"kind {index}": api.Area(shapely.MultiPolygon(own).wkt) for index, own in enumerate(drawn.values())}
    model = api.learn(surface, polygons, "fields", out=tmp_path).path
    maps = [
        read(Path(api.classify(image, tmp_path / image.stem, model=model).run, "labels.tif"))
        for image in (surface, hazy)
    ]
    assert np.equal(*maps).mean() > 0.75


@pytest.mark.parametrize("bands", [1, 6])
def test_any_bands_will_do_and_polygons_come_from_a_file(bands, tmp_path):
    """The file is in another CRS, has numbers for classes, and a feature without one."""
    image = write(tmp_path / "image.tif", stripes(bands).astype(np.float32) / 10 - 25)
    shapes = [reproject(square(*own), parse_crs(CRS), parse_crs("EPSG:4326")) for o in SQUARES.values() for own in o]
    fields = {"id": np.arange(10), "code": np.array([*np.repeat([10.0, 20, 30], 3), np.nan])}
    append_rows(tmp_path / "own.gpkg", "own", fields, np.array([*shapes, shapes[0]]), parse_crs("EPSG:4326"))
    with pytest.raises(TerraDeltaError, match="from: id, code"):
        api.learn(image, tmp_path / "own.gpkg", "mine")
    main(["learn", str(image), str(tmp_path / "own.gpkg"), "--field", "CODE", "--name", "mine"])
    result = api.classify(image, tmp_path / "run", model="mine")
    assert list(result.areas) == ["10", "20", "30"]
    assert share_right(result.run) > 0.9


def test_from_what_to_what_in_ones_own_classes(taught, tmp_path):
    """One change turns the first class into the third, and another leaves the third what it was."""
    before, after = stripes(), stripes()
    after[:, 40:80, 10:50] = before[:, 40:80, 140:180]
    after[0, 90:120, 145:175] -= 25
    dates = write(tmp_path / "before.tif", before), write(tmp_path / "after.tif", after)
    result = run(*dates, tmp_path / "run", model="irmad", labeller=taught[1].path, align=False, min_area=50)
    fields = result.changes[1]
    assert set(zip(fields["class_before"], fields["class_after"], strict=True)) == {("a", "c"), ("c", "c")}
    assert [(row["before"], row["after"]) for row in read_transitions(result.folder)] == [("a", "c")]
    assert json.loads((result.folder / "cover-after" / "run.json").read_text())["model"]["name"] == "stripes"
    assert Run(result.folder).record["labelled"]


def test_bad_lessons_are_refused_and_leave_no_model(taught, tmp_path):
    image, learned = taught
    for squares, message in (({"a": SQUARES["a"]}, "2 to 50 classes"), (SQUARES | {"far": [(900, 9, 9)]}, "of far")):
        with pytest.raises(TerraDeltaError, match=message):
            api.learn(image, examples(squares), "bad", out=tmp_path)
    with pytest.raises(TerraDeltaError, match="already a model"):
        api.learn(image, examples(), "stripes", out=Path(learned.path).parent)
    assert not list(tmp_path.iterdir())
    with pytest.raises(TerraDeltaError, match="needs bands"):
        api.classify(write(tmp_path / "six.tif", stripes(6)), tmp_path / "run", model=learned.path)


def test_a_draft_of_a_wide_view_has_coarser_pixels(tmp_path):
    shades = np.repeat([40, 120, 200], WIDTH) + np.random.default_rng(0).integers(0, 12, (3, SIDE, 3 * WIDTH))
    image = write(tmp_path / "image.tif", shades.astype(np.uint8))
    learned = learn(LearnJob(Image(str(image)), examples(), "draft", out=str(tmp_path), coarser=4))
    labels = read(Path(api.classify(image, tmp_path / "run", model=learned.path).run, "labels.tif"))[0]
    assert labels.shape == (SIDE // 4, 3 * WIDTH // 4)
    assert (labels == np.arange(labels.shape[1]) // (WIDTH // 4) + 1).mean() > 0.85
