"""Knowing a scene's files again: a digest of each that follows its content, wherever the file has gone.

A small raster is known by all its pixels. A large one is known by samples, so that the cost has a limit.
"""

import hashlib
import math
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import rasterio
from rasterio.errors import RasterioError

from ..geo.grid import Grid, sample_windows
from ..plan import Scene
from .raster import damaged
from .reader import OpenFiles

MOST_VALUES = 2**24
"""Pixels times bands of a small raster."""
MOST_BLOCKS, MOST_SOURCES = 8192, 16
"""Blocks of a TIFF whose sizes are looked up, and sources of a VRT that are opened."""
CHUNK, CHUNKS, FEW_CHUNKS = 2**16, 256, 4
"""Bytes in one sample of a file; samples of a file, and of each in a large mosaic."""

_Item = TypeVar("_Item")


def with_states(scene: Scene, files: OpenFiles) -> Scene:
    """The scene with a state for each of its files, in their order."""
    return replace(scene, states=[_state(scene, file, files) for file in scene.files])


def changed_files(scene: Scene, files: OpenFiles) -> list[str]:
    """Those that are not as they were when the scene got its states."""
    stored = zip(scene.files, scene.states, strict=False)
    return [file for file, state in stored if _state(scene, file, files).split()[0] != state.split()[0]]


def local_files(files: Iterable[str]) -> set[str]:
    """The files on this computer that are read for these, however many VRTs lie between."""
    found: set[str] = set()
    waiting = list(files)
    while waiting:
        if (file := waiting.pop()) not in found and os.path.isfile(file):
            found.add(file)
            if _is_vrt(file):
                with suppress(RasterioError), rasterio.open(file) as dataset:
                    waiting += map(os.path.normpath, dataset.files)
    return found


def _state(scene: Scene, file: str, files: OpenFiles) -> str:
    """A digest. Samples can miss a small edit, so a large file's time follows, to keep a run from resuming on it."""
    masks = [mask for mask in scene.masks if mask.file == file]
    is_band = not masks or any(band.file == file for band in scene.bands + scene.colours)
    raster = files.raster(file, scene.crs, scene.nodata) if is_band else files.raster(file, masks[0].crs, classes=True)
    try:
        digest = hashlib.sha256(repr(list(_traits(raster.dataset))).encode()).hexdigest()[:16]
    except (RasterioError, OSError) as error:
        raise damaged(file) from error
    if _is_small(raster.dataset):
        return digest
    return f"{digest} {max(map(os.path.getmtime, local_files([file])), default=0):.3f}"


def _traits(dataset: Any, depth: int = 0) -> Iterator[object]:
    """What would differ if the pixels did."""
    yield dataset.shape, dataset.count, [f"{value:.10g}" for value in dataset.transform[:6]]
    if _is_small(dataset):
        yield from _pixels(dataset, None)
    elif dataset.driver == "VRT" and depth < MOST_SOURCES:
        yield from _sources(dataset, depth)
    elif dataset.driver == "GTiff" and dataset.compression:
        yield from _block_sizes(dataset)
        yield from _samples(dataset, per_side=1)
    elif dataset.driver not in ("GTiff", "GPKG") and (holder := _on_disk(dataset.files[0] if dataset.files else "")):
        yield _bytes(holder, CHUNKS)  # decoding even a sample of a JPEG 2000 or PNG is slow
    else:
        yield from _samples(dataset, per_side=12 if os.path.isfile(dataset.name) else 2)


def _sources(dataset: Any, depth: int) -> Iterator[object]:
    """Some are opened, and any other on this computer is known by its bytes."""
    own = dataset.name
    sources = [file for file in dataset.files if file != own and not file.startswith(f"{own}.")]
    opened = set(_spread(sources, MOST_SOURCES))
    if os.path.isfile(own) and _is_vrt(own):
        yield re.findall(rb"<(?:SrcRect|DstRect|SourceBand)\b[^<]*", Path(own).read_bytes())
    for file in sources:
        if file in opened or file.lower().endswith(".vrt"):
            try:
                with rasterio.open(file) as source:
                    yield from _traits(source, depth + 1)
            except RasterioError:  # raw pixels, or a part of a mosaic that is missing and may never be needed
                yield os.path.isfile(file) and _bytes(Path(file), CHUNKS)
        elif holder := _on_disk(file):
            yield _bytes(holder, FEW_CHUNKS)


def _block_sizes(dataset: Any) -> Iterator[object]:
    """Nearly any edit changes how well a block compresses; adding overviews does not."""
    rows, columns = (
        math.ceil(side / block) for side, block in zip(dataset.shape, dataset.block_shapes[0], strict=True)
    )
    planes = dataset.count if dataset.profile.get("interleave") == "band" else 1
    for number in _spread(range(planes * rows * columns), MOST_BLOCKS):
        plane, row, column = np.unravel_index(number, (planes, rows, columns))
        yield dataset.get_tag_item(f"BLOCK_SIZE_{column}_{row}", "TIFF", bidx=int(plane) + 1)


def _samples(dataset: Any, per_side: int) -> Iterator[int]:
    for window in sample_windows(Grid(None, dataset.transform, dataset.width, dataset.height), per_side, 64):
        yield from _pixels(dataset, window)


def _pixels(dataset: Any, window: Any) -> Iterator[int]:
    mixed_types = len(set(dataset.dtypes)) > 1
    bands = (dataset.read(index, window=window) for index in dataset.indexes)
    return map(zlib.crc32, bands if mixed_types else dataset.read(window=window))


def _bytes(file: Path, chunks: int) -> tuple[int, int]:
    """The size, and a checksum of samples from start to end. An archive ends with checksums of all its files."""
    size, crc = file.stat().st_size, 0
    with file.open("rb") as content:
        for start in (*_spread(range(0, size, CHUNK), chunks), max(size - CHUNK, 0)):
            content.seek(start)
            crc = zlib.crc32(content.read(CHUNK), crc)
    return size, crc


def _on_disk(path: str) -> Path | None:
    """The file itself, or the archive that it is in."""
    inner = Path(re.sub(r"^(/vsi(zip|tar|gzip|7z|rar)/)+|[{}]", "", path) if path.startswith("/vsi") else path)
    return next((place for place in (inner, *inner.parents) if os.path.isfile(place)), None)


def _is_small(dataset: Any) -> bool:
    return bool(dataset.width * dataset.height * dataset.count <= MOST_VALUES)


def _is_vrt(file: str) -> bool:
    with open(file, "rb") as content:
        return b"<VRTDataset" in content.read(1024)


def _spread(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    return items[:: math.ceil(len(items) / most) or 1]
