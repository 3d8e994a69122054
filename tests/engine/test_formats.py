"""What users stored with earlier releases opens whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely
from support import Run, features, read

from terradelta import api
from terradelta.engine.runs import run as records
from terradelta.engine.runs.migrations import FORMAT
from terradelta.errors import TerraDeltaError
from terradelta.models.catalog import find_model


@pytest.fixture
def formats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(Path(__file__).parents[1] / "formats", tmp_path / "formats")


@pytest.mark.parametrize("name", ["run-1", "run-2", "run-2-labelled"])
def test_an_earlier_run_exports_reports_and_tunes(formats, name):
    old = Run(formats / name)
    stored, (shapes, _), mask = old.record, old.changes, old.mask
    exported, fields = features(api.export(old.folder, "out.gpkg").path, "changes")
    assert shapely.equals(exported, shapes).all()
    assert set(fields["kind"]) == {"other"}
    assert stored["model"]["name"] in Path(api.report(old.folder, "r.html").path).read_text(encoding="utf-8")
    assert old.record == stored

    assert api.tune(old.folder).changes == stored["result"]["changes"] == len(shapes)
    np.testing.assert_array_equal(old.mask, mask)
    assert old.record["format"] == FORMAT
    for key in ("model", "grid", "job", "before", "after", "result", "timings"):
        assert within(stored[key], old.record[key])


def test_a_run_that_has_lost_its_land_cover_is_reported_and_tuned(formats):
    folder = formats / "run-2-labelled"
    shutil.rmtree(folder / "cover-after")
    api.report(folder, "r.html")
    assert api.tune(folder).changes
    assert not (folder / "transitions.csv").exists()


def within(stored, kept):
    """Whether all that was stored is kept, at any depth, whatever has been added."""
    if isinstance(stored, dict):
        return all(within(value, kept[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(kept) and all(map(within, stored, kept))
    return stored == kept


def test_an_earlier_verdict_and_export_survive_a_new_export(formats):
    package = formats / "export-2.gpkg"
    layers = set(pyogrio.list_layers(package)[:, 0])
    api.export(formats / "run-2", package, overwrite=True)
    _, fields = features(package, "changes")
    assert (fields["verdict"][0], fields["note"][0], fields["kind"][0]) == ("rejected", "a shed", "other")
    assert layers <= set(pyogrio.list_layers(package)[:, 0])
    assert not any(name.startswith("run2_") for name in pyogrio.list_layers(package)[:, 0])


def test_earlier_land_cover_is_explained_from_its_record_but_only_by_the_same_weights(formats):
    run = records.Run.open(formats / "run-2-labelled")
    cover = run.labelled_dates()["after"]
    assert cover.plan.scenes["image"].reflectance
    with pytest.raises(TerraDeltaError, match="repeat the run"):
        api.explain(run.folder, class_name="Forest")
    stored = json.loads((cover.folder / "run.json").read_bytes())
    stored["model"]["sha256"] = find_model(cover.model.name).card.sha256.removeprefix("sha256:")
    (cover.folder / "run.json").write_text(json.dumps(stored), encoding="utf-8")
    assert read(api.explain(run.folder, class_name="Forest").path).shape == (1, 32, 32)


@pytest.mark.parametrize("name", ["card-1.json", "card-2.json"])
def test_an_earlier_card_keeps_its_fields(formats, name):
    stored, card = json.loads((formats / name).read_bytes()), find_model(str(formats / name)).card
    assert (card.change, card.network, card.task) == (stored["change"], stored["network"], "change")
