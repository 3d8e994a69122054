"""Which of an item's assets hold its bands and its cloud mask, however the catalogue names them."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

from ..plan import RGB
from ..scenes.labels import MASKS, UNUSED, band_code, is_number, resolution
from ..scenes.sensors.base import Sensor
from ..scenes.sensors.hls import fmask_holds_flags

CLOUD_MASKS = ("scl", "qa_pixel", "fmask")
SHARPER = 1.5
"""How many times finer a picture must be than the bands to count as sharpened."""
_RASTER = re.compile(r"(?i)tiff|jp2|\.tiff?(\?|$)")


@dataclass(frozen=True)
class AssetBand:
    name: str
    """A common name, or the scheme of a mask; empty if the item does not say."""
    index: int = 1
    scale: float | None = None
    offset: float | None = None
    """As the item states them."""


@dataclass(frozen=True)
class Asset:
    key: str
    href: str
    bands: tuple[AssetBand, ...]
    """Those of use. There are none if the item does not describe the file."""
    jpeg2000: bool = False
    nodata: float | None = None
    in_bucket: str | None = None
    """Its s3:// address, if it has that as well."""


def choose_assets(
    described: dict[str, Any], sensor: Sensor | None, sharpest: bool = False
) -> tuple[list[Asset], Asset | None]:
    """The imagery, with each band from the best asset that has it and the colours first; and the cloud mask."""
    rasters = sorted(((key, own) for key, own in described.items() if _is_raster(own)), key=_preference)
    assets = [_asset(key, own, sensor) for key, own in rasters]
    mask = next((asset for asset in assets if asset.bands and asset.bands[0].name in CLOUD_MASKS), None)
    if mask and mask.bands[0].name == "fmask" and not fmask_holds_flags(sensor.name if sensor else None):
        mask = replace(mask, bands=(AssetBand("fmask_classes"),))
    pictures = [asset for asset in assets if _is_picture(asset.key, described[asset.key])]
    measured = [asset for asset in assets if asset not in pictures]
    if sharpest and _pixel_size(pictures, described) < _pixel_size(measured, described) / SHARPER < math.inf:
        measured = []
    undescribed = [asset for asset in measured + pictures if not asset.bands]
    return _each_band_once(measured) or _each_band_once(pictures) or undescribed[:1], mask


def _pixel_size(assets: list[Asset], described: dict[str, Any]) -> float:
    """The finest that is stated for red."""
    with_red = (described[asset.key] for asset in assets if any(band.name == "red" for band in asset.bands))
    sizes = ((own.get("proj:transform") or [own.get("gsd")])[0] for own in with_red)
    return min((size for size in sizes if isinstance(size, int | float)), default=math.inf)


def _each_band_once(assets: list[Asset]) -> list[Asset]:
    taken, chosen = {*MASKS, *UNUSED}, []
    for asset in assets:
        if bands := tuple(band for band in asset.bands if band.name not in taken):
            taken |= {band.name for band in bands}
            chosen.append(replace(asset, bands=bands))
    return sorted(chosen, key=lambda asset: RGB.index(name) if (name := asset.bands[0].name) in RGB else len(RGB))


def _is_raster(asset: dict[str, Any]) -> bool:
    previews = {"thumbnail", "overview"} & set(asset.get("roles") or ())
    return bool(_RASTER.search(asset.get("type") or asset["href"])) and not previews


def _is_picture(key: str, asset: dict[str, Any]) -> bool:
    return "visual" in (asset.get("roles") or ()) or bool(re.match(r"(?i)visual|tci", key))


def _is_jpeg2000(asset: dict[str, Any]) -> bool:
    return "jp2" in (asset.get("type") or asset["href"]).lower()


def _preference(entry: tuple[str, dict[str, Any]]) -> tuple[bool, int]:
    """Earth Search has each band as JPEG 2000 too, at a charge; Copernicus has each at up to three pixel sizes."""
    key, asset = entry
    return _is_jpeg2000(asset), resolution(key)


def _asset(key: str, asset: dict[str, Any], sensor: Sensor | None) -> Asset:
    """STAC 1.0 describes bands in two lists; 1.1 has one, and puts what they share on the asset."""
    spectral = asset.get("eo:bands") or asset.get("bands") or [{}]
    stored = asset.get("raster:bands") or []
    bands, nodata = [], None
    for index, own in enumerate(spectral):
        facts = asset | own | (stored[index] if index < len(stored) else {})
        nodata = facts.get("nodata")
        # The common name comes last, as several bands share "rededge".
        labels = (key if len(spectral) == 1 else "", own.get("name"), own.get("common_name"), own.get("eo:common_name"))
        codes = filter(None, (band_code(label) for label in labels if label))
        names = (sensor.band_name(code) if sensor else None if is_number(code) else code for code in codes)
        if name := next(filter(None, names), None):
            scale, offset = (facts.get(word, facts.get(f"raster:{word}")) for word in ("scale", "offset"))
            bands.append(AssetBand(name, index + 1, scale, offset))
    in_bucket = (asset.get("alternate") or {}).get("s3", {}).get("href")
    return Asset(key, asset["href"], tuple(bands), _is_jpeg2000(asset), nodata and float(nodata), in_bucket)
