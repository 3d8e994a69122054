"""Finding imagery, against `rustac serve` and a range server on loopback. No test names a public catalogue."""

import base64
import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import rasterio
import requests
import shapely
import stac_items
from PIL import Image as Picture
from stac_items import AREA, CLEARINGS, CRS, NORTH, WEST, ground
from support import Run, pixels_of, scenes_of

from terradelta import api
from terradelta.engine.catalogues import access, client
from terradelta.engine.catalogues.items import parse_item
from terradelta.engine.catalogues.known import known_catalogue
from terradelta.engine.catalogues.passes import Place, group_passes
from terradelta.engine.cli import main
from terradelta.engine.job import Area, DetectJob, Image
from terradelta.engine.operations.dispatch import perform
from terradelta.engine.operations.preview import preview
from terradelta.engine.runs.run import Run as Stored
from terradelta.errors import TerraDeltaError

AOI = Area(AREA.wkt, CRS)
INSIDE = np.s_[..., 40:200, 40:200]
COLOURS = ("red", "green", "blue", "nir")


@dataclass
class Catalogue:
    root: str
    folder: Path

    @property
    def address(self):
        return f"{self.root}/api/stac/v1"

    def search(self, *periods, collection=None, aoi=AOI, **options):
        periods = [(period, period) if isinstance(period, str) else period for period in periods]
        return api.search(aoi, *periods, catalog=self.address, collection=collection, **options)

    def set(self, **settings):
        requests.get(f"{self.root}/set", params=settings, timeout=10)

    def log(self):
        return requests.get(f"{self.root}/log", timeout=10).json()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogue")
    stac_items.write_catalogue(folder, stac_items.write_sentinel2(folder) + stac_items.write_others(folder))
    command = [sys.executable, Path(__file__).with_name("stac_gateway.py")]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        yield Catalogue(server.stdout.readline().strip(), folder)


@pytest.fixture
def catalogue(served, monkeypatch):
    """Buckets and signed stores are on loopback too."""
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_S3_ENDPOINT", served.root.removeprefix("http://"))
    monkeypatch.setenv("AWS_HTTPS", "NO")
    monkeypatch.setenv("AWS_VIRTUAL_HOSTING", "FALSE")
    served.set(refusals=0, token_uses=10**6, token_seconds=3600, offline=0, pages=10**6)
    served.log()
    return served


@pytest.fixture
def signing(catalogue, monkeypatch):
    monkeypatch.setattr(access, "SIGNED_STORES", ("127.0.0.1",))
    return catalogue


def chosen(found):
    return [scene.time[:10] for scene in found.scenes if scene.chosen]


def assert_shows(file, day):
    pixels = pixels_of(file, COLOURS)
    assert pixels.valid[INSIDE].all()
    assert np.abs(pixels.values - [ground(day)[name] for name in COLOURS])[INSIDE].max() < 2e-4


def test_cloud_is_measured_over_the_area_and_the_pair_is_clear_and_of_one_season(catalogue):
    found = catalogue.search("2021", "2023", thumbnails=True)
    assert [scene.cloud for scene in found.scenes] == pytest.approx([0, 0, 50, 1.2, 37.5, 100], abs=2)
    assert chosen(found) == ["2021-07-01", "2023-07-03"]
    pictures = [np.array(Picture.open(io.BytesIO(base64.b64decode(scene.thumbnail)))) for scene in found.scenes]
    assert pictures[-1].min() == 255
    assert np.abs(pictures[3][-8:].astype(int) - pictures[4][-8:]).max() <= 1, "alike with and without the offset"


def test_cloud_is_filled_from_the_period_whatever_each_scenes_offset(catalogue, tmp_path):
    before, after = catalogue.search("2021", "2023", out=tmp_path).files
    assert_shows(before, "2021-07-01")
    assert_shows(after, "2023-07-03")
    (scene,) = scenes_of(after)
    assert (scene.sensor, scene.time) == ("sentinel-2", "2023-07-03T10:07:31")
    assert "S2B_33TWL_20230708_0_L2A (2%)" in " ".join(scene.notes)


def test_scenes_are_joined_where_the_area_crosses_them(catalogue, tmp_path):
    found = catalogue.search("2022", out=tmp_path)
    assert [(len(scene.items), scene.coverage) for scene in found.scenes] == [(2, 100)]
    with rasterio.open(found.files[0]) as file:
        red = file.read(1, window=file.window(*AREA.bounds)) * file.scales[0] + file.offsets[0]
    assert np.abs(red - ground("2022-07-04")["red"][INSIDE]).max() < 2e-4


def test_a_series_is_clear_spread_out_and_never_filled_from_another_day(catalogue):
    found = catalogue.search(("2021-06", "2024"), dates=4)
    assert chosen(found) == ["2021-07-01", "2022-07-04", "2023-07-03", "2024-07-22"]
    assert not any(scene.fill for scene in found.scenes)
    mostly_sea = Area(AREA.buffer(2000).wkt, CRS)
    assert len(chosen(catalogue.search(("2021", "2024"), dates=20, aoi=mostly_sea))) == 8


def test_items_are_dates_and_the_run_is_explained_and_repeated_offline(signing, tmp_path):
    before, after = (scene.items[0] for scene in signing.search("2021", "2023", collection="planetary-l2a").scenes)
    seen = preview(DetectJob(Image(before), Image(after), "", "irmad", AOI))
    assert (seen.problem, seen.size) == ("", pytest.approx(AREA.area, rel=0.02))
    api.detect(before, after, tmp_path / "run", find="vegetation", aoi=AOI, labels=False)
    mask = Run(tmp_path / "run").mask
    assert (mask == 1).sum() == pytest.approx(30 * 30 + 30 * 40, rel=0.1)
    assert not [file for file in tmp_path.rglob("*.*") if b"SECRET" in file.read_bytes()]

    signing.set(offline=1)
    signing.log()
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    api.detect(before, after, moved, find="vegetation", aoi=AOI, labels=False, overwrite=True)
    assert api.explain(moved, at=(WEST + 750, NORTH - 750)).finding
    perform(replace(Stored.open(moved).job, out=str(tmp_path / "again"), overwrite=False))
    assert np.array_equal(Run(tmp_path / "again").mask, Run(moved).mask)
    assert signing.log() == []


@pytest.mark.parametrize("expiry", [{"token_uses": 12}, {"token_seconds": 0}])
def test_signatures_are_renewed_when_they_run_out_or_are_refused(signing, tmp_path, expiry):
    signing.set(**expiry)
    (file,) = signing.search("2023", collection="planetary-l2a", out=tmp_path).files
    assert_shows(file, "2023-07-01")
    assert sum("/token/" in request["path"] for request in signing.log()) > 2


def test_links_that_a_catalogue_signs_itself_are_renewed_and_not_stored(catalogue, tmp_path):
    catalogue.set(token_uses=12)
    assert_shows(catalogue.search("2023", collection="presigned", out=tmp_path).files[0], "2023-07-01")
    assert sum("/items/" in request["path"] for request in catalogue.log()) > 1
    assert not [file for file in tmp_path.iterdir() if b"SECRET" in file.read_bytes()]


def test_a_series_of_items_is_dated_and_takes_a_further_one(catalogue, tmp_path):
    scenes = catalogue.search(("2021-06", "2024")).scenes
    items = {scene.time[:10]: scene.items[0] for scene in scenes}
    first = [items[day] for day in ("2021-07-01", "2023-07-03", "2024-07-02")]
    api.monitor(first, tmp_path, find="vegetation", aoi=AOI)
    api.monitor([first[0], items["2024-07-22"]], tmp_path)
    assert len(list(tmp_path.glob("fetched/*.tif"))) == 4
    assert str(Run(tmp_path).changes[1]["first_seen"].min())[:10] == "2023-07-03"


def test_items_of_different_years_are_not_joined(catalogue, tmp_path):
    features = json.loads((catalogue.folder / "served.json").read_text())["features"]
    (tmp_path / "all.json").write_text(json.dumps({"type": "FeatureCollection", "features": features[:6]}))
    with pytest.raises(TerraDeltaError, match="differ too much in time"):
        api.classify(tmp_path / "all.json", tmp_path / "run")


def test_a_store_that_refuses_leaves_a_message_and_no_files(signing, tmp_path):
    signing.set(token_uses=0)
    (scene,) = signing.search("2023", collection="planetary-l2a").scenes
    assert (scene.cloud, scene.cloud_over_area) == (0.1, False)
    with pytest.raises(TerraDeltaError, match="cannot be read") as refusal:
        api.classify(scene.items[0], tmp_path / "run")
    assert "SECRET" not in str(refusal.value)
    assert not list(tmp_path.iterdir())


def test_copernicus_items_are_read_from_their_bucket_without_a_search_for_keys(catalogue, tmp_path, monkeypatch):
    monkeypatch.setenv("CPL_AWS_EC2_API_ROOT_URL", f"{catalogue.root}/metadata")
    monkeypatch.setenv("CPL_AWS_AUTODETECT_EC2", "NO")
    assert_shows(catalogue.search("2023", collection="copernicus-l2a", out=tmp_path).files[0], "2023-07-01")
    assert {request["path"].split("/")[1] for request in catalogue.log()} == {"api", "eodata"}


def test_landsat_is_read_as_reflectance_under_its_own_flags(catalogue, tmp_path):
    found = catalogue.search("2021", "2023", collection="landsat", out=tmp_path)
    assert [scene.cloud for scene in found.scenes] == pytest.approx([0, 50], abs=2)
    pixels = pixels_of(found.files[1], COLOURS)
    assert not pixels.valid[:40].any()
    assert np.abs(pixels.values[3] - ground("2023-07-05")["nir"][::3, ::3])[42:].max() < 2e-4


def test_radar_is_paired_within_one_orbit(signing, tmp_path):
    found = signing.search("2021", "2023", collection="sentinel-1", out=tmp_path)
    assert chosen(found) == ["2021-07-01", "2023-08-20"]
    decibels = pixels_of(found.files[0], ["vv"]).values[0]
    assert decibels == pytest.approx(10 * np.log10(0.4 * ground("2021-07-01")["nir"]), abs=0.01)


def test_an_aerial_survey_is_joined_across_its_flights(signing, tmp_path):
    (file,) = signing.search("2022", collection="naip", out=tmp_path).files
    pixels = pixels_of(file, COLOURS)
    assert pixels.valid[INSIDE].all()
    assert np.array_equal(pixels.values[3][INSIDE], (ground("2022-06-01")["nir"] * 600).astype(np.uint8)[INSIDE])


def test_only_the_windows_around_the_area_are_read(catalogue, tmp_path):
    noise = np.random.default_rng(0).integers(1, 255, (1, 2560, 2560), np.uint8)
    name = stac_items.save(catalogue.folder / "wide.tif", noise)
    item = stac_items.item("wide", "own", "2020-01-01", {"data": {"href": f"{catalogue.root}/open/{name}"}})
    (tmp_path / "item.json").write_text(json.dumps(item))
    api.detect(tmp_path / "item.json", tmp_path / "item.json", tmp_path / "run", aoi=AOI, model="irmad")
    spans = [request["range"].removeprefix("bytes=").split("-") for request in catalogue.log() if request["range"]]
    assert sum(int(last) - int(first) for first, last in spans) < noise.size / 4
    (kept,) = (tmp_path / "run" / "fetched").glob("*.tif")
    with rasterio.open(kept) as file:
        assert np.array_equal(file.read(), noise[:, :544, :544])


def test_a_saved_item_finds_the_files_beside_it(tmp_path):
    for day in ("2021-07-01", "2022-07-01"):
        item = stac_items.earth_search(tmp_path, day) | {"geometry": None, "bbox": [14.9, 46, 15.1, 46.1]}
        text = json.dumps(item).replace("{root}/open", ".")
        (tmp_path / f"{day}.json").write_text(text)
    api.detect(
        tmp_path / "2021-07-01.json", tmp_path / "2022-07-01.json", tmp_path / "run", find="vegetation", labels=False
    )
    assert (Run(tmp_path / "run").mask[CLEARINGS["2022-01-01"]] == 1).mean() > 0.9
    assert Run(tmp_path / "run").mask.shape == (stac_items.SIDE, stac_items.SIDE)
    (tmp_path / "cut.json").write_text(text[:200])
    with pytest.raises(TerraDeltaError, match="cut short"):
        api.classify(tmp_path / "cut.json", tmp_path / "other")


def test_every_page_is_read_through_a_rate_limit(catalogue, monkeypatch):
    catalogue.set(refusals=1)
    assert len(catalogue.search("2021", collection="daily").scenes) == 120
    assert sum("/search" in request["path"] for request in catalogue.log()) >= 2
    monkeypatch.setattr(client, "MOST_ITEMS", 110)
    with pytest.raises(TerraDeltaError, match="More than 110 scenes"):
        catalogue.search("2021", collection="daily")


def test_a_lasting_rate_limit_is_named(catalogue, monkeypatch):
    monkeypatch.setattr("terradelta.engine.catalogues.web.RETRY.backoff_factor", 0)
    catalogue.set(refusals=99)
    with pytest.raises(TerraDeltaError, match="limiting requests"):
        catalogue.search("2021")


def test_an_error_that_comes_as_a_page_does_not_pass_for_the_last(catalogue):
    catalogue.set(pages=1)
    with pytest.raises(TerraDeltaError, match="did not answer in STAC"):
        catalogue.search("2021", collection="daily")


def test_a_mistyped_collection_is_named(catalogue):
    with pytest.raises(TerraDeltaError, match="no collection “sentinel2-l2a”"):
        catalogue.search("2021", collection="sentinel2-l2a")


def test_an_empty_reply_says_so(catalogue, tmp_path):
    found = catalogue.search("2019", "2021")
    assert chosen(found) == []
    assert found.notes == ["sentinel-2-l2a has no scene of the area from 2019-01-01 to 2019-12-31."]
    elsewhere = Area(shapely.box(WEST, NORTH + 9000, WEST + 500, NORTH + 9500).wkt, CRS)
    with pytest.raises(TerraDeltaError, match="Nothing was saved"):
        catalogue.search("2021", aoi=elsewhere, out=tmp_path)


@pytest.mark.parametrize(
    ("periods", "options", "message"),
    [
        (["03/04/2021"], {}, "is not a date"),
        ([("2022", "2021")], {}, "ends before it starts"),
        (["2021", ("2021-06", "2022")], {}, "must end before"),
        (["2021"], {"dates": 1}, "from 2 to"),
        (["2021"], {"aoi": Area("POLYGON ((0 0, 40 0, 40 40, 0 0))", "EPSG:4326")}, "km across"),
    ],
)
def test_a_bad_question_is_refused_before_going_online(catalogue, periods, options, message):
    with pytest.raises(TerraDeltaError, match=message):
        catalogue.search(*periods, **options)
    assert catalogue.log() == []


def test_catalogue_and_pixels_go_through_the_proxy(catalogue, tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", catalogue.root)
    catalogue.search("2024", out=tmp_path)
    assert {request["proxied"] for request in catalogue.log()} == {True}


def test_the_command_lists_scenes_and_shows_no_key(catalogue, tmp_path, capsys):
    area = stac_items.transform_geom(CRS, "EPSG:4326", AREA)
    (tmp_path / "area.geojson").write_text(json.dumps(area))
    asked = ["search", "--aoi", str(tmp_path / "area.geojson"), "--from", "2021-07-01", "--to", "2021-07-11"]
    assert main([*asked, "--catalog", catalogue.address]) == 0
    assert "* 2021-07-01  S2B_33TWL_20210701_0_L2A  0 % cloud over the area" in capsys.readouterr().out
    catalogue.log()
    assert main([*asked, "--catalog", f"{catalogue.address}?api_key=SECRET", "--json", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert len(json.loads(printed)["scenes"]) == 2
    assert "SECRET" not in printed + next(tmp_path.glob("*.stac.json")).read_text()
    assert all("api_key=SECRET" in own["path"] for own in catalogue.log() if own["path"].startswith("/api/"))


def test_each_kind_of_imagery_has_a_catalogue_by_default():
    titles = [known_catalogue(None, kind).title for kind in (None, "landsat", "sentinel-1", "naip", "landsat-c2l2-sr")]
    assert titles == ["Earth Search", *["Planetary Computer"] * 3, "LandsatLook"]


def test_a_pass_across_the_date_line_is_one_scene_that_covers_the_area():
    def part(name, time, west, east):
        ring = [[west, -17], [east, -17], [east, -16], [west, -16], [west, -17]]
        feature = {"id": name, "geometry": {"type": "Polygon", "coordinates": [ring]}, "properties": {"datetime": time}}
        return parse_item(feature | {"assets": {"red": {"href": "red.tif"}}}, "items.json")

    fiji = Area(shapely.box(179.9, -16.6, 180.1, -16.4).wkt, "EPSG:4326")
    place = Place.of(fiji)
    halves = [part("west", "2024-06-01T23:59:58Z", 179, 180), part("east", "2024-06-02T00:00:03Z", -180, -179)]
    passes = group_passes([*halves, part("uncut", "2024-06-11T23:00:00Z", 179.5, -179.5)], place)
    assert [(len(own.items), own.covered.mean() > 0.98) for own in passes] == [(2, True), (1, True)]
