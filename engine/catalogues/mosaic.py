"""One date as a local GeoTIFF: the windows that an area needs, from items that fill each other's gaps and clouds."""

import json
import math
import re
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from ...errors import TerraDeltaError
from ...i18n import tr
from ...redact import redact_all
from ..events import ProgressCallback, with_progress
from ..geo.grid import Grid
from ..geo.shapes import apply_affine, clip_area
from ..job import OVERLAP, TILE, Area, check_size
from ..plan import RGB
from ..scenes.probe import ORIGIN_TAG
from ..scenes.raster import CACHE_BYTES
from ..scenes.sensors.sentinel2 import SENTINEL2
from .access import Access
from .items import Item
from .layers import ItemLayer

STRIDE = TILE - OVERLAP
BLOCK = 2 * STRIDE
"""Side of what is read at once, in pixels."""
CONNECTIONS = 6
FILL_WITHIN, JOIN_FLIGHTS_WITHIN = timedelta(45), timedelta(180)
"""A patch from another season would look like change. An aerial survey takes months, and has no second try."""


def file_stem(item: Item) -> str:
    """With the day first, as the dock orders layers by their names."""
    return f"{item.time:%Y-%m-%d}_{re.sub(r'[^A-Za-z0-9-]+', '_', item.id)[:64]}"


def write_mosaic(
    items: list[Item], area: Area | None, path: Path, progress: ProgressCallback, has_offset: bool | None = None
) -> None:
    """The first item gives the grid, the bands and the time. The file appears only when it is whole."""
    lead, access, partial = items[0], Access(), path.with_suffix(".part")
    _check_one_date(items)
    with ExitStack() as stack:
        stack.enter_context(rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES))
        opened, pool = stack.enter_context(ExitStack()), stack.enter_context(ThreadPoolExecutor(CONNECTIONS))
        layers = [opened.enter_context(ItemLayer(item, access, pool, has_offset)) for item in items]
        grounds = [layer.ground(layers[0].grid.crs) for layer in layers]
        grid, blocks = _lay_out(layers[0].grid, shapely.union_all(grounds), area, lead)
        stack.callback(partial.unlink, missing_ok=True)
        used: Counter[Item] = Counter()
        with _create(partial, grid, layers[0], blocks) as file:
            for window in with_progress(blocks, tr("Fetching {name}", name=lead.id), progress):
                block = grid.crop(window)
                near = [layer for layer, own in zip(layers, grounds, strict=True) if own.intersects(block.footprint)]
                file.write(_compose(block, layers[0], near, used), window=window)
            if not used.total():
                raise TerraDeltaError("{item} shows nothing in the area; choose another scene.", item=lead.id)
            file.update_tags(**_tags(lead, +used))
        features = [item.feature for item in items if used[item] or item is lead]
        origin = json.dumps(redact_all({"type": "FeatureCollection", "features": features}), indent=1)
        path.with_suffix(".stac.json").write_text(origin, encoding="utf-8")
        partial.replace(path)


def reach(lead: Item) -> timedelta:
    """How far in time another item may lie that fills this one."""
    return JOIN_FLIGHTS_WITHIN if lead.sensor and lead.sensor.name == "naip" else FILL_WITHIN


def can_fill(lead: Item, other: Item) -> bool:
    masks = [item.mask and item.mask.bands[0].name for item in (lead, other)]
    return set(lead.band_names) <= set(other.band_names) and masks[0] == masks[1]


def _check_one_date(items: list[Item]) -> None:
    lead = items[0]
    for item in items:
        if not can_fill(lead, item) or abs(item.time - lead.time) > reach(lead) + timedelta(1):
            raise TerraDeltaError(
                "{other} and {lead} differ too much in time or bands to make one date; give one of them.",
                other=item.id,
                lead=lead.id,
            )


def _lay_out(own: Grid, ground: shapely.Geometry, area: Area | None, lead: Item) -> tuple[Grid, list[Window]]:
    """A grid that holds the same tiles as the whole scene would have over the area, and its blocks to read."""
    wanted = clip_area(area, ground, own.crs) if area else ground
    if not wanted.area > 0:
        raise TerraDeltaError("The area lies outside {item}; choose another scene.", item=lead.id)
    wanted = apply_affine(wanted, ~own.transform)
    limits = np.round(apply_affine(ground, ~own.transform).bounds, 2)
    left, top = (
        max(math.floor((edge - OVERLAP) / STRIDE), math.floor(limit / STRIDE)) * STRIDE
        for edge, limit in zip(wanted.bounds[:2], limits[:2], strict=True)
    )
    right, bottom = (
        min(math.floor(edge / STRIDE) * STRIDE + TILE, math.ceil(limit))
        for edge, limit in zip(wanted.bounds[2:], limits[2:], strict=True)
    )
    check_size((right - left) * (bottom - top))
    with_context = wanted.buffer(TILE, join_style="mitre")
    shapely.prepare(with_context)
    blocks = [
        Window(column - left, row - top, min(BLOCK, right - column), min(BLOCK, bottom - row))
        for row, column in product(range(top, bottom, BLOCK), range(left, right, BLOCK))
        if with_context.intersects(shapely.box(column, row, column + BLOCK, row + BLOCK))
    ]
    return own.crop(Window(left, top, right - left, bottom - top)), blocks


def _create(path: Path, grid: Grid, lead: ItemLayer, blocks: list[Window]) -> Any:
    bands = lead.bands + list(lead.item.mask.bands if lead.item.mask else ())
    raw_bytes = sum(block.width * block.height for block in blocks) * len(bands) * np.dtype(lead.dtype).itemsize
    if raw_bytes / 2 > shutil.disk_usage(path.parent).free:
        raise TerraDeltaError("The disk has no room for this much of {name}; choose a smaller area.", name=lead.item.id)
    coloured = tuple(band.name for band in bands[:3]) == RGB
    file = rasterio.open(
        path, "w", "GTiff", grid.width, grid.height, len(bands), grid.crs, grid.transform, lead.dtype, nodata=0,
        tiled=True, blockxsize=STRIDE, blockysize=STRIDE, interleave="band", sparse_ok=True, bigtiff="if_safer",
        compress="deflate", zlevel=1, predictor=2, photometric="rgb" if coloured else "minisblack", alpha="unspecified",
    )  # fmt: skip
    file.descriptions = [band.name for band in bands]
    file.scales, file.offsets = [band.scale or 1 for band in bands], [band.offset or 0 for band in bands]
    return file


def _compose(block: Grid, lead: ItemLayer, layers: list[ItemLayer], used: Counter[Item]) -> NDArray[Any]:
    """Each pixel from the first layer that is clear there, or else from the first that has it at all."""
    values = np.zeros((len(lead.bands) + bool(lead.item.mask), *block.shape), lead.dtype)
    source, clear = np.full(block.shape, -1), np.zeros(block.shape, bool)
    for number, layer in enumerate(layers):
        if clear.all():
            break
        cover = layer.cover(block)
        wanted = (source < 0) | (cover.clear & ~clear)
        if not wanted.any():
            continue
        rows, columns = (np.flatnonzero(wanted.any(axis=axis)) for axis in (1, 0))
        span = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        pixels = layer.read(block.crop(Window.from_slices(*span)))
        taken = wanted[span] & pixels.valid
        bands = _encoded_like(lead, layer, pixels.values[:, taken])
        values[:, *span][:, taken] = [*bands, cover.codes[span][taken]][: len(values)]
        source[span][taken], clear[span][taken] = number, cover.clear[span][taken]
    used.update({layer.item: int((source == number).sum()) for number, layer in enumerate(layers)})
    return values


def _encoded_like(lead: ItemLayer, layer: ItemLayer, values: NDArray[Any]) -> NDArray[Any]:
    """A layer's pixels (bands, count) with the lead's bands, scales and type."""
    names, bands = [band.name for band in layer.bands], []
    for position, wanted in enumerate(lead.bands):
        index = names.index(wanted.name) if lead.item.band_names else position
        own, scale = layer.bands[index], wanted.scale or 1
        bands.append(values[index] * ((own.scale or 1) / scale) + ((own.offset or 0) - (wanted.offset or 0)) / scale)
    if np.dtype(lead.dtype).kind == "f":
        return np.array(bands)
    return np.round(bands).clip(np.iinfo(lead.dtype).min, np.iinfo(lead.dtype).max)


def _tags(lead: Item, used: Counter[Item]) -> dict[str, str]:
    """What lets the file be read like any other product, and the note that a run repeats."""
    shares = ", ".join(f"{item.id} ({count / used.total():.0%})" for item, count in used.most_common())
    tags = {"ACQUISITION_TIME": f"{lead.time:%Y-%m-%dT%H:%M:%S}", "ITEM": lead.id}
    if lead.sensor is SENTINEL2:
        tags["SPACECRAFT_NAME"] = SENTINEL2.title
    if lead.radar and "rtc" in str(lead.feature.get("collection")):
        tags["BACKSCATTER"] = "power"
    return tags | {ORIGIN_TAG: tr("Fetched from {items}.", items=shares)}
