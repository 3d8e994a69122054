"""A STAC item: where and when it was taken, by what, and in which files."""

import json
import os
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import shapely
from shapely.errors import ShapelyError

from ...errors import TerraDeltaError
from ..geo.shapes import repair
from ..geo.wrapping import unwrap
from ..scenes.labels import RADAR
from ..scenes.sensors import SENSORS
from ..scenes.sensors.base import Sensor
from .assets import Asset, choose_assets
from .sources import features_in, is_address, names_items
from .web import read_json


@dataclass(frozen=True, eq=False)
class Item:
    id: str
    address: str
    """Where a catalogue has it; empty if that is not known."""
    time: datetime
    end: datetime
    """Later than its time if it has only a span, as a composite has."""
    footprint: shapely.Geometry
    """In longitude and latitude."""
    sensor: Sensor | None
    imagery: list[Asset]
    mask: Asset | None
    feature: dict[str, Any]
    """As it was read, but with absolute links to its assets."""

    @property
    def properties(self) -> dict[str, Any]:
        return self.feature["properties"]

    @property
    def band_names(self) -> list[str]:
        return [band.name for asset in self.imagery for band in asset.bands]

    @property
    def radar(self) -> bool:
        return any(name in RADAR for name in self.band_names)

    @property
    def platform(self) -> str:
        return str(self.properties.get("platform") or (self.sensor.title if self.sensor else ""))

    @property
    def orbit(self) -> str:
        """Scenes of one orbit see the ground from the same side."""
        parts = (self.properties.get(name) for name in ("sat:orbit_state", "sat:relative_orbit"))
        return " ".join(str(part) for part in parts if part)

    def sharpest(self) -> "Item":
        """With its picture as its imagery, if that was sharpened to finer pixels than its bands have."""
        return replace(self, imagery=choose_assets(self.feature["assets"], self.sensor, sharpest=True)[0])


def read_items(source: str) -> list[Item]:
    """From an item's address, or a JSON file of one item or several."""
    if is_address(source):
        document = read_json(source)
    elif not os.path.isfile(source) or not names_items(source):
        raise TerraDeltaError("{source} is no STAC item in reach; give its https address, or a file.", source=source)
    else:
        try:
            document = json.loads(Path(source).read_bytes())
        except ValueError as error:
            raise TerraDeltaError("{path} is cut short or damaged; download it again.", path=source) from error
    items = [parse_item(feature, source) for feature in features_in(document) or [{}]]
    return [replace(items[0], address=source)] if len(items) == 1 and is_address(source) else items


def parse_item(feature: dict[str, Any], source: str) -> Item:
    """`source` is the file or address that it came from."""
    try:
        item = _parse(feature, source)
    except (KeyError, TypeError, ValueError, AttributeError, ShapelyError) as error:
        raise TerraDeltaError(
            "{source} holds no whole STAC item, with a time, a place and assets.", source=source
        ) from error
    if not item.imagery:
        raise TerraDeltaError("{item} has no imagery as GeoTIFF or JPEG 2000; choose another.", item=item.id)
    return item


def _parse(feature: dict[str, Any], source: str) -> Item:
    properties, name = feature["properties"], str(feature["id"])
    own_link = next((link["href"] for link in feature.get("links", []) if link.get("rel") == "self"), "")
    address = urljoin(source, own_link) if own_link and is_address(source) else own_link
    address = address if is_address(address) else ""
    assets = {key: own | {"href": _absolute(own["href"], source, address)} for key, own in feature["assets"].items()}
    time = _in_utc(properties.get("datetime") or properties["start_datetime"])
    end = _in_utc(properties.get("datetime") or properties.get("end_datetime") or properties["start_datetime"])
    sensor = _sensor(name, " ".join(str(properties.get(key, "")) for key in ("platform", "constellation")))
    imagery, mask = choose_assets(assets, sensor)
    return Item(name, address, time, end, _footprint(feature), sensor, imagery, mask, feature | {"assets": assets})


def _in_utc(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _absolute(href: str, source: str, address: str) -> str:
    """An item from a server can only name addresses, never a file of this computer."""
    if re.match(r"\w\w+://", href):
        return href
    if is_address(source):
        return urljoin(address or source, href)
    beside = os.path.abspath(os.path.join(os.path.dirname(source), href))
    return urljoin(address, href) if address and not os.path.exists(beside) else beside


def _sensor(name: str, platform: str) -> Sensor | None:
    named = (sensor for sensor in SENSORS.values() if re.search(sensor.identifier, name))
    flown = (sensor for sensor in SENSORS.values() if re.search(sensor.nickname, platform))
    return next(named, None) or next(flown, None)


def _footprint(feature: dict[str, Any]) -> shapely.Geometry:
    if feature.get("geometry"):
        shape = shapely.geometry.shape(feature["geometry"])
    else:
        corners = feature["bbox"]
        shape = shapely.box(*corners[:2], *corners[len(corners) // 2 :][:2])
    # Not every catalogue cuts a scene in two at 180°.
    return repair(shapely.GeometryCollection([unwrap(part, 360, 90, 0.9) for part in shapely.get_parts(shape)]))
