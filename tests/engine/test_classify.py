import csv
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from estate import csv_rows
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from support import Run, features, read, read_transitions, run, write

from terradelta import api
from terradelta.engine.detectors.guided_filter import guided_filter
from terradelta.engine.runs.transition_table import write_transitions
from terradelta.engine.runtimes.patches import over_patches
from terradelta.errors import CancelledError, TerraDeltaError
from terradelta.models.catalog import find_model

CLASSES = list(find_model("wrn-b4-eca-eurosat").card.legend)
WATER = [CLASSES.index(name) + 1 for name in ("River", "Sea, lake")]
TEN_METRES = Affine(10, 0, 5e5, 0, -10, 4e6)


@pytest.fixture(scope="module")
def levels(samples, tmp_path_factory):
    """The run folder for each place and level."""
    files = (samples / "sentinel2_levels").glob("*_l??.tif")
    return {file.stem: Run(Path(api.classify(file, tmp_path_factory.mktemp(file.stem)).run)) for file in files}


def labels_of(result):
    return read(result.folder / "labels.tif")[0]


def sentinel2(path, values):
    return write(path, values, transform=TEN_METRES, names=("B02", "B03", "B04"))


@given(st.sampled_from([32, 64, 120]), st.sampled_from([288, 544]), st.sampled_from([1, 4, 8]))
def test_patches_cover_a_tile_evenly_and_keep_their_place(patch, side, cells):
    """The network's answer is each cell's mean, on a tile that rises from west to east."""
    tile = np.broadcast_to(np.arange(side, dtype=np.float32), (1, side, side))
    (blended,) = over_patches(
        tile, patch, 50, lambda p: p.reshape(len(p), 1, cells, -1, cells, patch // cells).mean((3, 5))
    )
    inner = slice(patch // 2, -patch // 2)
    assert np.ptp(blended, axis=0).max() < 1e-2
    np.testing.assert_allclose(blended[0, inner], tile[0, 0, ::2][inner] + 0.5, atol=patch / cells / 4)


def test_a_blurred_edge_moves_to_the_one_in_the_image():
    guide = np.broadcast_to(np.arange(60) >= 33, (1, 60, 60)).astype(np.float32)
    blurred = np.broadcast_to(np.clip((np.arange(60, dtype=np.float32) - 22) / 16, 0, 1), (1, 60, 60))
    assert ((guided_filter(blurred, guide, 8) > 0.5) == guide).all()


def test_the_two_processing_levels_agree(levels):
    agreement = [labels_of(levels[f"{p}_l1c"]) == labels_of(levels[f"{p}_l2a"]) for p in ("282D", "433D", "637U")]
    assert np.mean(agreement) >= 0.85


@pytest.mark.parametrize("level", ["l1c", "l2a"])
def test_water_is_water(levels, samples, level):
    """The reference also calls the beach water, which is dry on this date."""
    wet, bands = (read(samples / "sentinel2_levels" / f"282D_{name}.tif")[:, ::2, ::2] for name in ("landcover", "l2a"))
    water = (wet[0] == 1) & (bands[7] < 500)
    found = np.isin(labels_of(levels[f"282D_{level}"]), WATER)
    assert found[water].mean() > 0.9
    assert found[wet[0] != 1].mean() < 0.02


def test_labels_scores_and_polygons_agree(levels):
    result = levels["433D_l2a"]
    with rasterio.open(result.folder / "labels.tif") as labels, rasterio.open(result.folder / "scores.tif") as scores:
        assert (labels.res, list(scores.descriptions), scores.scales[0]) == ((20, 20), CLASSES, 0.01)
        assert labels.colormap(1)[CLASSES.index("Forest") + 1] == (0x1B, 0x6E, 0x3A, 255)
        top = np.take_along_axis(scores.read(), labels.read() - 1, 0)[0]
        assert (top == scores.read().max(0)).all()
        assert abs(scores.read().sum(0, int) - 100).max() <= 4
        shapes, fields = features(result.folder / "labels.gpkg", "labels")
        codes = [code for (code,) in labels.sample(shapely.get_coordinates(shapely.point_on_surface(shapes)))]
    assert [CLASSES[code - 1] for code in codes] == list(fields["class"])
    assert shapely.is_valid(shapes).all()
    assert fields["pixels"].sum() == top.size
    assert "<Category>Sea, lake</Category>" in (result.folder / "labels.tif.aux.xml").read_text()


def test_an_area_and_a_resumed_run_give_the_whole_scenes_labels(samples, tmp_path):
    def cancel(event):
        if event.fraction:
            raise CancelledError("Cancelled.")

    values = np.tile(read(samples / "sentinel2_levels" / "637U_l2a.tif")[1:4], 4)[:, :201, :701]
    image = sentinel2(tmp_path / "wide.tif", values)
    with pytest.raises(CancelledError):
        api.classify(image, tmp_path / "whole", progress=cancel)
    api.classify(image, tmp_path / "whole")
    api.classify(image, tmp_path / "part", aoi=api.Area(shapely.box(505200, 3999000, 506000, 4e6).wkt))
    whole, part = Run(tmp_path / "whole"), labels_of(Run(tmp_path / "part"))
    assert whole.record["timings"]["tiles_resumed"] >= 1
    assert labels_of(whole).shape == (101, 351)
    assert (part[:, :4] == 255).all()
    np.testing.assert_array_equal(part[:, 4:], labels_of(whole)[:50, 260:300])


def test_a_threshold_that_cannot_serve_is_remarked_on(samples, tmp_path):
    api.classify(next((samples / "sentinel2_levels").glob("*_l??.tif")), tmp_path / "run", threshold=0.9)
    assert "threshold has no effect" in Run(tmp_path / "run").record["notes"][-1]


def test_imagery_that_does_not_fit_is_refused(street, samples, tmp_path):
    for image in (street.after, samples / "landsat_taizhou" / "2000TM"):
        with pytest.raises(TerraDeltaError, match="No model fits"):
            api.classify(image, tmp_path / "run")
    with pytest.raises(TerraDeltaError, match="does not label land cover"):
        api.classify(street.after, tmp_path / "run", model="irmad")
    with pytest.raises(TerraDeltaError, match="does not find changes"):
        run(street.before, street.after, tmp_path / "run", model="wrn-b4-eca-eurosat")
    assert not list(tmp_path.iterdir())


def test_a_flood_is_labelled_and_a_pond_and_a_ditch_are_not(samples, tmp_path, monkeypatch):
    """The run first labels nothing, as a large one does that finds no change."""
    monkeypatch.setattr("terradelta.engine.operations.make_run.ground_to_label", lambda *_: None)
    before = read(samples / "sentinel2_levels" / "637U_l2a.tif")[1:4]
    after, water = before.copy(), np.array([520, 450, 260], np.uint16)[:, None, None]
    after[:, 20:100, 20:100] = after[:, 200:208, 40:48] = after[:, 14:214, 180:183] = water
    before[:, 200:208, 40:48] = before[:, 14:214, 180:183] = before[:, 20:100, 20:100] = 2500
    result = run(sentinel2(tmp_path / "a.tif", before), sentinel2(tmp_path / "b.tif", after), tmp_path / "run")
    (tmp_path / "a.tif").rename(tmp_path / "away.tif")
    api.tune(result.folder)
    assert "Land cover is not labelled" in result.record["notes"][-1]
    (tmp_path / "away.tif").rename(tmp_path / "a.tif")
    api.tune(result.folder)
    assert "Land cover is not labelled" not in str(result.record["notes"])
    assert "no near-infrared" in Run(result.folder / "cover-after").record["notes"][-1]
    largest, *others = result.changes[1]["class_after"][np.argsort(-result.changes[1]["pixels"])]
    assert (largest, set(others)) == ("Sea, lake", {None})
    assert sum(row["area_m2"] for row in read_transitions(result.folder)) == pytest.approx(706400, rel=0.02)

    api.tune(result.folder, min_area=100_000)
    assert list(result.changes[1]["class_after"]) == ["Sea, lake"]
    assert len(read_transitions(result.folder)) == 1

    split = {"Forest": 30, "Pasture": 26, "Annual crop": 22, "Herbaceous vegetation": 22}
    for date, scores in (("before", split), ("after", {"Cloud": 100})):
        with rasterio.open(result.folder / f"cover-{date}" / "scores.tif", "r+", IGNORE_COG_LAYOUT_BREAK="YES") as file:
            for band, name in enumerate(CLASSES, 1):
                file.write(np.full(file.shape, scores.get(name, 0), np.uint8), band)
    api.tune(result.folder)
    assert [(row["before"], row["after"]) for row in read_transitions(result.folder)] == [("Pasture", "unlabelled")]


def test_a_scar_is_burned_among_the_transitions_and_in_its_zone(samples, tmp_path):
    result = run(*sorted((samples / "sentinel2_fire").iterdir()), tmp_path / "run", find="burn")
    assert {row["after"] for row in read_transitions(result.folder)} == {"Burned"}
    notes = str(Run(result.folder / "cover-before").record["image"]["notes"])
    assert "offset, as in the change run" in notes
    assert "looked for" not in notes
    api.summarize(result.folder, result.folder / "changes.gpkg", tmp_path / "zones.csv")
    for zone in csv_rows(tmp_path / "zones.csv"):
        after = {name: float(area) for name, area in zone.items() if name.startswith("after_")}
        assert after.pop("after_burned_m2") == pytest.approx(float(zone["burned_m2"]), rel=0.01)
        assert sum(after.values()) < 1


def test_a_class_name_stays_text_in_a_spreadsheet(tmp_path):
    write_transitions(tmp_path, [("=1+1", "Sea, lake", 1, 5)])
    with (tmp_path / "transitions.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "Sea, lake", "1", "5"]


def test_a_town_stays_a_town_when_its_image_is_resampled(samples, tmp_path):
    bands = ("B02", "B03", "B04", "B08")
    values = np.array([read(next((samples / "oscd_montpellier" / "after").glob(f"*{band}*"))) for band in bands])
    values = values.reshape(len(bands), *values.shape[-2:])[:, :256, :256].astype(np.float32)
    shifted = ndimage.shift(values, (0, 0.3, 0.3), order=1, mode="nearest")
    plain, resampled = (
        api.classify(
            write(tmp_path / f"{n}.tif", own.astype("u2"), transform=TEN_METRES, names=bands), tmp_path / n
        ).areas
        for n, own in (("plain", values), ("resampled", shifted))
    )
    assert resampled["Residential"] == pytest.approx(plain["Residential"], rel=0.25)
