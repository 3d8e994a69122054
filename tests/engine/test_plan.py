"""A plan is data, and detectors are all alike."""

import json
import pickle
import random
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from support import features, job, run, write

from terradelta import api
from terradelta.codec import from_json
from terradelta.engine import detectors
from terradelta.engine.plan import Plan
from terradelta.engine.planning.planner import make_plan
from terradelta.engine.runs.run import Run
from terradelta.engine.scenes.reader import OpenFiles
from terradelta.engine.scenes.times import acquisition_time
from terradelta.engine.tiles.computer import TileComputer
from terradelta.engine.tiles.executor import Pool, as_finished
from terradelta.engine.tiles.packing import pack_tile, values_of
from terradelta.engine.tiles.store import TileStore
from terradelta.engine.tiles.tiling import Tiling
from terradelta.errors import TerraDeltaError
from terradelta.models.card import Card

WORKER = """
import pickle, sys
from terradelta.engine.scenes.reader import OpenFiles
from terradelta.engine.tiles.computer import TileComputer

with OpenFiles() as files:
    pickle.dump(TileComputer(pickle.load(sys.stdin.buffer), files)([(0, 0)])[0], sys.stdout.buffer)
"""
TOY = """
import numpy as np

from ..plan import KIND, PROBABILITY, Output
from .base import Detector


class Greenness(Detector):
    def outputs(self, scenes):
        return [Output(PROBABILITY, ["change"]), Output(KIND, ["vegetation_lost", "vegetation_gained"])]

    def predict(self, tiles):
        before, after = (date[:, 0] / np.float32(255) for date in tiles.dates)
        return np.stack([abs(after - before), after < before, after > before], axis=1)


DETECTOR = Greenness
"""


@pytest.mark.parametrize("model", ["irmad", "ldgnet-buildings"])
def test_a_plan_gives_the_same_tile_in_a_fresh_process(street, model):
    with OpenFiles() as files:
        plan = make_plan(job(street.before, street.after, "", model=model), files)
        (computed,) = TileComputer(plan, files)([(0, 0)])
    assert from_json(Plan, json.loads(json.dumps(asdict(plan)))) == plan
    elsewhere = subprocess.check_output([sys.executable, "-c", WORKER], input=pickle.dumps(plan))
    np.testing.assert_array_equal(pickle.loads(elsewhere).tile[0, 0].levels, computed.tile[0, 0].levels)
    assert values_of(computed.tile[0, 0].levels).max() > 0.5


def test_an_enlarged_satellite_picture_is_searched_for_buildings_only_if_asked(street, tmp_path):
    dates = [shutil.copy(date, tmp_path / f"sentinel2_{n}.tif") for n, date in enumerate((street.before, street.after))]
    with OpenFiles() as files:
        plans = [make_plan(job(*dates, tmp_path / "run", find=find), files) for find in ([], ["buildings"])]
    assert [plan.questions for plan in plans] == [["any"], ["buildings"]]


def test_a_run_holds_its_plan(street, tmp_path):
    work = job(street.before, street.after, tmp_path / "run", model="irmad")
    with OpenFiles() as files:
        assert Run.open(run(work.before, work.after, work.out, model="irmad").folder).plan == make_plan(work, files)


def test_a_detector_is_one_file_and_a_card_and_its_kinds_stay_apart(tmp_path, monkeypatch):
    (tmp_path / "greenness.py").write_text(TOY)
    monkeypatch.setattr(detectors, "__path__", [*detectors.__path__, str(tmp_path)])
    Card("toy", "Toy", "greenness", ["green"], "any", None, None, "Greener or browner.").save(tmp_path / "toy.json")
    before = np.full((3, 40, 600), 120, np.uint8)
    before[:, 10:20, 480:520], before[:, 10:20, 520:560] = 250, 5
    after = before.copy()
    after[:, 10:20, 480:520], after[:, 10:20, 520:560] = 5, 250
    dates = write(tmp_path / "a.tif", before), write(tmp_path / "b.tif", after)
    result = api.detect(*dates, tmp_path / "run", model=tmp_path / "toy.json", align=False)

    for outcome in (result, api.tune(result.run, threshold=0.7)):
        assert outcome.kinds == pytest.approx({"vegetation_lost": 100, "vegetation_gained": 100}, rel=0.01)
    shapes, fields = features(api.export(result.run, tmp_path / "out.gpkg").path, "changes")
    west_first = np.argsort([shape.centroid.x for shape in shapes])
    assert list(fields["kind"][west_first]) == ["vegetation_lost", "vegetation_gained"]
    assert "Vegetation gained" in Path(api.report(result.run, tmp_path / "r.html").path).read_text(encoding="utf-8")


def test_tiles_may_come_in_any_order(tmp_path):
    tiling, levels = Tiling(13, 10, size=4, overlap=1), np.random.default_rng(0).integers(0, 200, (2, 10, 13), np.uint8)
    tiles = {key: pack_tile(levels[:, *tiling.tile(key)], tiling) for key in tiling.all_keys()}
    arriving = random.Random(0).sample(list(tiles.items()), len(tiles))
    with closing(TileStore(tmp_path / "tiles")) as store:
        ordered = list(store.in_order(tiles, iter(arriving)))
        again = list(store.in_order(tiles, iter(())))
    assert ordered == again == list(tiles.items())
    for key, tile in again:
        np.testing.assert_array_equal(tile[0, 0].levels, levels[:, *tiling.block(key)])


def test_a_readers_timeout_ends_the_tile_loop():
    def read(keys):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        list(as_finished(Pool(read, "tiles", 2), [(0, 0)]))


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("S2A_MSIL2A_20170613T101031_N0205_R022_T33UUP_20170613T101608.SAFE", "2017-06-13T10:10:31"),
        ("LC08_L2SP_119038_20200413_20200822_02_T1_SR_B4.TIF", "2020-04-13"),
        ("LT51190382003045BJC00_B3.TIF", "2003-02-14"),
        ("HLS.S30.T10SEG.2021200T184921.v2.0.B04.tif", "2021-07-19"),
        ("2019-03-04-00_00_2019-03-04-23_59_Sentinel-2_L2A_B04_(Raw).tiff", "2019-03-04"),
        ("m_4709963_se_14_1_20120705.tif", "2012-07-05"),
        ("ortho 2019.tif", "2019"),
        ("mosaic_2021-09.tif", "2021-09"),
        ("s2_2020-10m.tif", "2020"),
        ("site_v1.2.2021.tif", "2021"),
        ("winter 2020-21.tif", "2020"),
        ("flight 05.09.2021.tif", "2021-09-05"),
        ("flight_09-20-2021.tif", "2021-09-20"),
        ("flight_05-09-2021.tif", "2021"),
        ("ndvi_30Aug2015.tif", "2015-08-30"),
        ("ndvi_August_2015.tif", "2015-08"),
        ("2021-Jun-30.tif", "2021-06-30"),
        ("ortho_2021-6-3.tif", "2021-06-03"),
        ("MOD13Q1.A2021177.h19v04.061.2021194113512.tif", "2021-06-26"),
        ("ortho_2021-1-5m.tif", "2021"),
        ("Del_Mar_2020-08-14.tif", "2020-08-14"),
        ("May_15_2020.tif", "2020-05-15"),
        ("Cape_May_2019-06.tif", "2019-06"),
        ("Sentinel-2_June_2020.tif", "2020-06"),
        ("ortho_2019_May_10_cm.tif", "2019-05"),
        ("weimar_2019.tif", "2019"),
        ("2019_market.tif", "2019"),
        ("sheet_20195599.tif", None),
        ("2015 to 2019.tif", None),
    ],
)
def test_a_name_gives_the_time(name, time):
    assert acquisition_time(name) == time


@pytest.mark.parametrize(
    ("field", "value"),
    [("bands", "red"), ("pixel_range", ["1", 2]), ("min_area", "5"), ("terms", None), ("network", []), ("patch", 6.5)],
)
def test_a_card_with_a_wrong_type_is_refused_by_name(field, value):
    fields = json.loads((Path(__file__).parents[1] / "formats" / "card-2.json").read_bytes())
    with pytest.raises(TerraDeltaError, match=f"{field} must be"):
        Card.from_fields(fields | {field: value})
